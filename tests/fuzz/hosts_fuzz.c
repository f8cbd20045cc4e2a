/* Whatever a lock file holds, `policy init` takes from it only what is safe to write in a policy. */
/* fuzz-objects: compiler/init/hosts.o */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/init/init.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	struct keyset hosts = { .arena = &arena };
	hosts_collect(&hosts, arena_strndup(&arena, (const char *)data, size),
		      "\"resolved\"|\nurl|<mirror>|maven {");
	for (size_t i = 0; i < hosts.count; i++) {
		const char *host = keyset_text(&hosts, i);
		if (!*host || host[strspn(host, "abcdefghijklmnopqrstuvwxyz0123456789.-:")])
			abort();
	}
	arena_free(&arena);
	return 0;
}
