/* The entries of network.credentials: keys that the proxy uses on a command's behalf. */
#ifndef LANDSTRIP_POLICY_CREDENTIAL_H
#define LANDSTRIP_POLICY_CREDENTIAL_H

#include "policy/endpoint.h"

struct credential_rule {
	const char *name;         /* for messages: its own, its variable or its upstream */
	const char *variable;     /* NULL if the command gets no stand-in */
	const char *url_variable; /* NULL if the proxy ends TLS for the upstream */
	const char *header;
	const char *file, *command; /* where else the key may come from; or NULL */
	const char *upstream;       /* as written, less a trailing slash */
	const char *authority;      /* the upstream's, as written */
	const char *base;           /* the upstream's path: "" or "/v1" */
	struct endpoint endpoint;
	bool secure;
	struct strings methods, paths; /* empty for any */
	const char *remotes_host;      /* or NULL */
	struct strings remotes;        /* what ${remote} stands for; the proxy fills it in */
	struct strings mutations, denied_fields; /* for GraphQL, if there are mutations */
	const char *
		registries; /* the entry's text, if it stands for those that its `from` files give */
};

/* Returns NULL, or what is wrong with the object. */
const char *credential_parse(struct arena *arena, const char *object, struct credential_rule *rule);
/* Returns NULL, or why the key is not for this request. `target` is a path and perhaps a query. */
const char *credential_refusal(struct arena *arena, const struct credential_rule *rule,
			       const char *method, const char *target);
/*
 * What a command sees of a key: its label, its length and its padding, and otherwise what a masked
 * file would show under that name. With a salt, which may be NULL, it cannot be guessed.
 */
const char *credential_stand_in(struct arena *arena, const char *name, const char *key,
				const char *salt);

#endif
