/* The IR: what a merged policy means, before it is tied to a place. */
#ifndef LANDSTRIP_IR_H
#define LANDSTRIP_IR_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "policy/key_table.h"

/* Where a program keeps the policy that is attached to it. */
#define POLICY_XATTR "user.landstrip.policy"

/* Artifacts hold these values, so a new kind needs a new ARTIFACT_REVISION. */
enum rule_kind {
	RULE_ALLOW_WRITE,
	RULE_DENY_WRITE,
	RULE_DENY_WRITE_EXCEPT,
	RULE_DENY_WRITE_ALWAYS,
	RULE_ALLOW_READ,
	RULE_DENY_READ,
	RULE_DENY_READ_ALWAYS,
	RULE_HIDE_CONTENT,
	RULE_ALLOW_SOCKET,
	/* Only binding makes the kinds from here on. */
	RULE_DENY_SOCKET, /* a socket that starts processes outside */
	RULE_DEVICE,      /* content that is always usable, such as /dev/null */
	RULE_LIFT,        /* ends the liftable denials that match here or above */
	RULE_KINDS
};

/* Where a rule's path starts. See policy/parameters.h for those after home. */
enum anchor {
	ANCHOR_ROOT,
	ANCHOR_CWD,
	ANCHOR_HOME,
	ANCHOR_CACHE,
	ANCHOR_PATH,     /* each folder on PATH */
	ANCHOR_VARIABLE, /* the path's first name is that of a variable */
	ANCHOR_PRIVATE,  /* the private home */
	ANCHOR_PROJECT,  /* the work tree that holds the starting directory */
	ANCHOR_TEMP,     /* only in the values of variables, since it is made after binding */
};

/* The profile's name follows. */
#define ORIGIN_PROFILE "profile "
/* The name follows of a file that came with the project, and that nobody chose. */
#define ORIGIN_PROJECT "the project's "
#define ORIGIN_WORKSPACE_WRITE "mode workspace-write"
#define ORIGIN_WORKSPACE_ONLY "mode workspace-only"
#define ORIGIN_GUARD_GIT "filesystem.guardGit"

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
	struct mask *mask; /* binding sets it on the rules of a masked file (policy/masks.h) */
	/* Only binding sets these, for the guard of git (policy/git/guard.h). */
	bool guard_replaces;     /* a supervisor has the guard in its place */
	bool is_git_config;      /* allowGitConfig would lift it */
	bool is_git_unknown;     /* an allowWrite entry for the path would */
	const char *git_advice;  /* more to say after the remedy; only the guard's rules have it */
	const char *git_setting; /* the key; then a newline and its new value, if it has one */
	/* And these for guardFiles (policy/guarded.h). */
	bool guards_file;
	bool removable; /* since the folder that holds it may be removed */
};

/* The field that each type of key has. enum key_type says what they hold. */
#define FIELD_OF_DOMAINS struct strings
#define FIELD_OF_NAMES struct strings
#define FIELD_OF_VARIABLES struct strings
#define FIELD_OF_TEXTS struct strings
#define FIELD_OF_PORTS struct strings
#define FIELD_OF_OBJECTS struct strings
#define FIELD_OF_LISTS struct strings
#define FIELD_OF_SWITCH bool
#define FIELD_OF_PORT uint16_t
#define FIELD_OF_CHOICE uint64_t
#define FIELD_OF_COUNT uint64_t
#define FIELD_OF_SIZE uint64_t
#define FIELD_OF_DURATION uint64_t
#define KEY_FIELD(field, type, ...) FIELD_OF_##type field;

struct network {
	NETWORK_KEYS(KEY_FIELD)
};

struct environment {
	ENVIRONMENT_KEYS(KEY_FIELD)
};

struct ir {
	struct rule *rules;
	size_t rule_count;
	struct network network;
	struct environment environment;
	OTHER_KEYS(KEY_FIELD)
};

/* The profile that a rule comes from, or NULL. */
const char *rule_profile(const struct rule *rule);
/* Whether its origin starts with these words. */
bool rule_is_from(const struct rule *rule, const char *origin);
bool ir_uses_profile(const struct ir *ir);
/* Whether any rule keeps something from being read. */
bool ir_limits_reads(const struct ir *ir);
/* Whether a key of the limits section is set. */
bool ir_has_limits(const struct ir *ir);
/* One of the five kinds that deny reading or writing; one of the two Always kinds. */
bool rule_is_denial(enum rule_kind kind);
bool rule_is_final(enum rule_kind kind);
bool ir_has_rule(const struct ir *ir, enum rule_kind kind);
bool opens_all_unix_sockets(const struct network *network);
bool opens_any_unix_socket(const struct ir *ir);

#endif
