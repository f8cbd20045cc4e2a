/* The IR: what a merged policy means, before it is tied to a place. */
#ifndef LANDSTRIP_IR_H
#define LANDSTRIP_IR_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

/* Where a program keeps the policy that is attached to it. */
#define POLICY_XATTR "user.landstrip.policy"

/* Artifacts store these values: append, never renumber. */
enum rule_kind {
	RULE_ALLOW_WRITE,
	RULE_DENY_WRITE,
	RULE_DENY_WRITE_EXCEPT,
	RULE_DENY_WRITE_ALWAYS,
	RULE_ALLOW_READ,
	RULE_DENY_READ,
	RULE_DENY_READ_ALWAYS,
	RULE_ALLOW_SOCKET,
	/* Only binding makes the kinds from here on. */
	RULE_DENY_SOCKET, /* a socket that starts processes outside */
	RULE_DEVICE,      /* content that is always usable, such as /dev/null */
	RULE_KINDS
};

enum anchor { ANCHOR_ROOT, ANCHOR_CWD, ANCHOR_HOME };

struct origin {
	/* A file's base name, or a label: "--allow-write", "mode workspace-write", "built-in". */
	const char *source;
	uint32_t line; /* 0 if there is none */
	bool built_in; /* binding added the rule, so no policy file holds it */
};

/*
 * One policy entry gives one rule for each alternative of its braces, and one more concrete rule
 * for its own spelling if it has braces or brackets.
 */
struct rule {
	enum rule_kind kind;
	enum anchor anchor;
	/*
	 * The literal names after the anchor, joined by "/", with none leading or trailing; "" for
	 * the anchor itself. May hold "..". For Windows targets a drive is the first name: "C:/x".
	 */
	const char *path;
	/*
	 * The names from the first wildcard on, joined by "/", or NULL. Each is "**" (any number of
	 * names, none included) or a mix of characters, "*", "?" and well-formed classes: "[a-z]",
	 * "[!a]", "[]a]". There are no braces and no escapes; a literal "[" is "[[]".
	 */
	const char *pattern;
	bool glob;        /* ranks as a glob; true also for a wildcard-free brace alternative */
	const char *text; /* the entry as written */
	struct origin origin;
};

struct network {
	bool allow_all, allow_local_binding, allow_all_unix_sockets;
	uint16_t http_proxy_port, socks_proxy_port; /* 0 if unset */
	struct strings allowed_domains, denied_domains;
};

struct environment {
	struct strings deny, allow; /* name patterns, in the form of one name of rule.pattern */
	struct strings set;         /* NAME=value */
};

struct ir {
	struct rule *rules;
	size_t rule_count;
	struct network network;
	struct environment environment;
	bool private_temp;
	bool git_workspace; /* workspace modes: binding protects what makes git run code */
	bool standard_app_container, allow_windows_loopback;
};

/* The policy key: "allowWrite", "denyRead"... */
const char *rule_kind_name(enum rule_kind kind);
/* One of the four kinds that deny reading or writing; one of the two Always kinds. */
bool rule_is_denial(enum rule_kind kind);
bool rule_is_final(enum rule_kind kind);
bool ir_has_rule(const struct ir *ir, enum rule_kind kind);
bool opens_all_unix_sockets(const struct network *network);
bool opens_any_unix_socket(const struct ir *ir);

#endif
