#include "compiler/analysis/address.h"

#include <string.h>
#include <strings.h>
#ifdef _WIN32
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#include <sys/socket.h>
#endif

bool address_parse(struct arena *arena, const char *what, struct authority *target)
{
	size_t length = strlen(what);
	if (length > 2 && !strcmp(what + length - 2, ":0") && what[length - 3] != ':')
		what = arena_strndup(arena, what, length - 2);
	return authority_parse(what, target);
}

bool address_of(struct arena *arena, const struct authority *authority,
		struct inet_address *address)
{
	const char *host = arena_strndup(arena, authority->host, authority->length);
	*address = (struct inet_address){ .port = authority->port };
	if (inet_pton(AF_INET, strcasecmp(host, "localhost") ? host : "127.0.0.1",
		      address->bytes) == 1)
		return true;
	address->v6 = true;
	return inet_pton(AF_INET6, host, address->bytes) == 1;
}
