#include "broker/proxy/secret.h"

#include <string.h>

#include "broker/proxy/system.h"

enum { SECRET_BYTES = 16 };

const char *secret_new(struct arena *arena, struct failure *failure)
{
	unsigned char bytes[SECRET_BYTES];
	if (!random_fill(bytes, sizeof(bytes))) {
		fail_setup(failure, "proxy", "the system gave no random bytes for the token");
		return NULL;
	}
	return hex_of(arena, bytes, sizeof(bytes));
}

bool secret_is(const char *given, const char *secret)
{
	size_t length = strlen(secret);
	volatile unsigned char difference = 0;
	if (strlen(given) != length)
		return false;
	for (size_t i = 0; i < length; i++)
		difference |= (unsigned char)(given[i] ^ secret[i]);
	return difference == 0;
}
