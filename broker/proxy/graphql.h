/* A limit on what a key does at a GraphQL endpoint, where the method and the path say nothing. */
#ifndef LANDSTRIP_PROXY_GRAPHQL_H
#define LANDSTRIP_PROXY_GRAPHQL_H

#include "policy/credential.h"

/*
 * Returns NULL, or why the key is not for a request with this JSON body. A mutation names its
 * repository by an opaque id. Under `remotes`, `question` is the body that asks the server which
 * one that is; otherwise it is NULL.
 */
const char *graphql_refusal(struct arena *arena, const struct credential_rule *rule,
			    const char *target, const char *body, const char **question);
/* Judges the answer to that question. */
bool graphql_names_a_remote(const struct credential_rule *rule, const char *answer);

#endif
