/* What a command's resolver does by itself, before or instead of asking us. */
#ifndef LANDSTRIP_PROXY_RESOLVER_FILES_H
#define LANDSTRIP_PROXY_RESOLVER_FILES_H

#include "policy/endpoint.h"

struct search_list {
	struct strings domains;
	long dots; /* a name with fewer is tried under each of them first */
};

struct search_list resolver_search_list(struct arena *arena);
/* The names that /etc/hosts gives this address. */
struct strings resolver_names_of(struct arena *arena, const struct endpoint *address);

#endif
