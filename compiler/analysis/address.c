#include "compiler/analysis/address.h"

#include <string.h>
bool address_parse(struct arena *arena, const char *what, struct endpoint *target)
{
	size_t length = strlen(what);
	if (length > 2 && !strcmp(what + length - 2, ":0") && what[length - 3] != ':')
		what = arena_strndup(arena, what, length - 2);
	return endpoint_parse(what, target);
}

bool address_of(const struct endpoint *target, struct inet_address *address)
{
	*address = (struct inet_address){ .bytes = { 127, 0, 0, 1 }, .port = target->port };
	return !strcmp(target->host, "localhost") || address_of_endpoint(target, address);
}
