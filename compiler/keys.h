/* The keys of a policy file: one table for merging, storing and suggesting. */
#ifndef LANDSTRIP_KEYS_H
#define LANDSTRIP_KEYS_H

#include "compiler/tree.h"
#include "policy/ir.h"

/* The path lists come first, each with the number of its rule kind. */
enum key_id {
	KEY_ALLOWED_DOMAINS = RULE_ALLOW_SOCKET + 1,
	KEY_DENIED_DOMAINS,
	KEY_ENVIRONMENT_DENY,
	KEY_ENVIRONMENT_ALLOW,
	KEY_ENVIRONMENT_SET,
	KEY_PRIVATE_TEMP,
	KEY_ALLOW_NETWORK,
	KEY_ALLOW_LOCAL_BINDING,
	KEY_ALLOW_ALL_UNIX_SOCKETS,
	KEY_HTTP_PROXY_PORT,
	KEY_SOCKS_PROXY_PORT,
	KEY_APP_CONTAINER_MODE,
	KEY_ALLOW_LOOPBACK,
	KEY_COUNT
};

enum key_type {
	TYPE_PATHS,
	TYPE_DOMAINS,
	TYPE_NAMES,
	TYPE_VARIABLES,
	/* The rest are scalars. */
	TYPE_SWITCH,
	TYPE_PORT,
	TYPE_CONTAINER_MODE, /* 0 for lpac, 1 for standard */
};

struct key {
	const char *name; /* "section.key" */
	enum key_type type;
	uint16_t initial;
};

extern const struct key policy_keys[KEY_COUNT];

/* A key of the Anthropic Sandbox Runtime, Claude Code or an agent extension. */
struct foreign_key {
	const char *name;
	/* Set if the key would tighten the sandbox, so that ignoring it would be unsafe. */
	const char *remedy;
};

/* Ends with a NULL name. */
extern const struct foreign_key foreign_keys[];

/* NULL if there is none. */
const struct key *key_named(const char *name);
bool is_section(const char *name);
/* Warns of, or refuses, a member that is not one of our keys. `section` is NULL at the top. */
bool check_other_key(const struct report *report, const char *section, struct member member);

#endif
