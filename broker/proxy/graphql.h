/* A limit on what a key does at a GraphQL endpoint, where the method and the path say nothing. */
#ifndef LANDSTRIP_PROXY_GRAPHQL_H
#define LANDSTRIP_PROXY_GRAPHQL_H

#include "policy/credential.h"

/* Returns NULL, or why the key is not for a request with this JSON body. */
const char *graphql_refusal(struct arena *arena, const struct credential_rule *rule,
			    const char *target, struct bytes body);

#endif
