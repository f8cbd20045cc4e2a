/* The rows of policy/key_table.h as data, and their values in an IR. */
#ifndef LANDSTRIP_POLICY_KEYS_H
#define LANDSTRIP_POLICY_KEYS_H

#include "policy/ir.h"

enum key_type {
	/* Lists, which layers unite. All but the first are strings in the IR. */
	TYPE_PATHS,
	TYPE_DOMAINS,
	TYPE_NAMES,     /* of variables, in the form of one name of rule.pattern */
	TYPE_VARIABLES, /* an object in a file, and NAME=value in the IR */
	TYPE_TEXTS,
	TYPE_PORTS,   /* in decimal */
	TYPE_OBJECTS, /* member_values reads one */
	TYPE_LISTS,   /* an object of lists in a file; in the IR a name, a newline and one item */
	/* Scalars, where a later layer wins. From TYPE_PORT on, 0 means that it is not set. */
	TYPE_SWITCH,
	TYPE_CHOICE, /* the position among `choices` */
	TYPE_PORT,
	TYPE_COUNT,
	TYPE_SIZE,     /* in bytes; a file may say "512M" */
	TYPE_DURATION, /* in milliseconds; a file may say "90s" */
};

/* Which way a change tightens the sandbox. */
enum stricter {
	STRICTER_NEITHER, /* so any change counts as loosening */
	STRICTER_LESS,    /* fewer entries, off, an earlier choice, a lower limit */
	STRICTER_MORE,
};

/* A key that is for one system alone means nothing on the others, and is no gap there. */
enum key_system { ANY_SYSTEM, SYSTEM_MACOS, SYSTEM_WINDOWS, SYSTEM_LINUX };

/* One member of the objects in a list. */
struct member_spec {
	const char *name; /* NULL ends the members */
	bool required, list, may_be_empty;
};

struct key {
	const char *name; /* "section.leaf", or a leaf alone at the top level */
	enum key_type type : 8;
	enum stricter stricter : 8;
	uint16_t offset; /* of its field in struct ir */

	uint32_t initial;
	const char *choices; /* "lpac|standard" */
	enum key_system only_on : 8;
	bool single; /* a file has one object, not a list, and a later layer's replaces it */
	bool by_first_member; /* a later object replaces one whose first member is the same */
	/* `diff` asks both policies about examples, where otherwise it compares the key's values. */
	bool witnessed;
	bool gap_is_listed; /* the manual names the back ends that lack it, so only `strict` refuses */
	bool flag_clears; /* the flag of this switch turns it off */
};

/* What people read and write of a key. It stands apart because the loader does not link it. */
struct key_text {
	const char *about;
	const char *flag, *help;           /* on the command line; or NULL */
	const struct member_spec *members; /* of each object in a policy file; or NULL */
};

#define KEY_ID(field, ...) KEY_ID_##field,
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define COUNT_KEY(...) +1
/* clang-format off */
enum { PATH_KEYS(KEY_ID) NETWORK_KEYS(KEY_ID) ENVIRONMENT_KEYS(KEY_ID) OTHER_KEYS(KEY_ID) KEY_COUNT };
/* clang-format on */
enum { PATH_KEY_COUNT = PATH_KEYS(COUNT_KEY) };

/* A key in a set of keys, by the first column of its row. */
#define KEY_BIT(field) ((uint64_t)1 << KEY_ID_##field)
_Static_assert(KEY_COUNT <= 64, "a set of keys has a bit for each");

/* The lists of paths come first, each at the number of its kind of rule. */
extern const struct key policy_keys[KEY_COUNT];

/* NULL if there is none. */
const struct key *key_named(const char *name);
const struct key_text *key_text(const struct key *key);
/* The name without its section. */
const char *key_leaf(const struct key *key);
/* The policy key: "allowWrite", "denyRead"... */
const char *rule_kind_name(enum rule_kind kind);
bool key_is_list(const struct key *key);
/* The name of a choice. */
const char *key_choice(struct arena *arena, const struct key *key, uint64_t position);

/* Whether the key has any entry, or another value than its default. */
bool ir_sets(const struct ir *ir, const struct key *key);
uint64_t ir_scalar(const struct ir *ir, const struct key *key);
void ir_set_scalar(struct ir *ir, const struct key *key, uint64_t value);
/* The largest value that a scalar's field may hold. */
uint64_t key_largest(const struct key *key);
/* For lists other than paths. */
struct strings ir_list(const struct ir *ir, const struct key *key);
void ir_add_entry(struct arena *arena, struct ir *ir, const struct key *key, const char *entry);

/* In the IR an object is a line "member=value" for each value, in the order of its members. */
struct strings member_values(struct arena *arena, const char *object, const char *member);
/* The first value, or NULL. */
const char *member_value(struct arena *arena, const char *object, const char *member);

#endif
