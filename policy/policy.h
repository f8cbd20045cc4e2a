/* A policy bound to a place, and the one function that says what it allows. */
#ifndef LANDSTRIP_POLICY_H
#define LANDSTRIP_POLICY_H

#include "base/failure.h"
#include "policy/ir.h"

enum entry_type { ENTRY_MISSING, ENTRY_FOLDER, ENTRY_LINK, ENTRY_OTHER };

struct entry {
	enum entry_type type;
	const char *target; /* of a link */
	bool fixed; /* a link that this user could not have made, whatever the policy says */
};

struct listed;
struct listing;

/*
 * Where a policy is bound. Paths are absolute, use "/" and have no trailing one; on Windows they
 * start with a drive ("C:/Users/me").
 */
struct place {
	const char *cwd;
	const char *home;         /* NULL if unknown; an error only if a rule needs it */
	const char *private_temp; /* a fresh folder to grant, or NULL */
	const char *program;      /* kept readable, or NULL */
	/* The policy files, artifact and cache folder in use; relative ones start at cwd. */
	struct strings in_use;
	/* Sockets that the environment names and that start processes outside. */
	struct strings launchers;
	/* Devices that expose whole filesystems to this user. */
	struct strings disks;
	/* Linux only: /dev, from the listing that the disks were found in. */
	const struct listed **devices;
	size_t device_count;
	/* Real folders that ignore case, on a system whose other folders do not. */
	struct strings caseless;
	bool windows;   /* drive letters, and no /dev */
	bool fold_case; /* names compare without regard to ASCII case */
	/* Looks at one path without following its last name. NULL binds by spelling alone. */
	struct entry (*look)(struct arena *arena, const char *path);
	/* Windows only, with `look`. A missing or closed folder is empty; other errors are false. */
	bool (*list)(struct arena *arena, const char *folder, struct listing *listing);
};

/* Why a bound rule exists. */
enum rule_role {
	ROLE_POLICY,  /* the policy has it */
	ROLE_LINK,    /* a symlink on the way to a denied path; `source` is that denial */
	ROLE_IN_USE,  /* a policy file, artifact or cache folder */
	ROLE_BUILTIN, /* devices, the program, the private temp folder, launchers, disks, git */
};

struct bound_rule {
	enum rule_kind kind;
	enum rule_role role;
	const char *path;    /* absolute and real as far as it exists; never a pattern */
	const char *pattern; /* beneath path, as in struct rule; or NULL */
	bool glob;
	enum entry_type type;      /* of path, when bound */
	const struct rule *source; /* never NULL: built-in rules get one too */
};

/* Whether it matches its whole path, and not only some of the names beneath. */
bool rule_covers_its_path(const struct bound_rule *rule);

struct policy {
	const struct ir *ir;
	struct place place; /* with cwd and home made real */
	struct bound_rule *rules;
	size_t rule_count;
	struct strings warnings; /* for launch to print */
	struct matcher *matcher;
};

/* The result lives in the arena, and one thread at a time may use it. */
bool policy_bind(struct arena *arena, const struct ir *ir, const struct place *place,
		 struct policy *policy, struct failure *failure);

/* Grants a private temp folder to a policy that was bound without one. `path` is real. */
void policy_grant_temp(struct arena *arena, struct policy *policy, const char *path);

/* Whether `path` is `root` or lies beneath it, by spelling. */
bool path_within(const char *path, const char *root);
bool paths_overlap(const char *a, const char *b);
/* ".", ".." or nothing: a name that no folder's entry has. */
bool name_is_dots(const char *name);
const char *path_join(struct arena *arena, const char *folder, const char *name);

/*
 * The real location of a path (absolute, or relative to cwd), followed through symlinks as far as
 * it exists. NULL if links loop.
 */
const char *place_resolve(struct arena *arena, const struct place *place, const char *path);

enum operation {
	OP_READ,
	OP_WRITE,
	OP_ALTER,   /* a write to a name or to metadata, which RULE_DEVICE does not open */
	OP_CONNECT, /* to a Unix socket */
	OP_BIND,
};

struct verdict {
	bool allowed;
	bool final; /* denied, and no answer to a query changes that */
	/* NULL when a default or a network switch decided; a denial without a rule is allow_miss. */
	const struct bound_rule *rule;
};

/* `path` is real and absolute. */
struct verdict policy_decide(const struct policy *policy, enum operation operation,
			     const char *path);

struct inet_address {
	bool v6;
	uint8_t bytes[16]; /* the first four for IPv4 */
	uint16_t port;
};

bool inet_is_loopback(const struct inet_address *address);
/* OP_CONNECT or OP_BIND. */
bool network_allows(const struct network *network, enum operation operation,
		    const struct inet_address *address, bool tcp);
/* `name` is without its leading NUL. */
bool network_allows_abstract(const struct network *network, const char *name);

/* "denyWrite *.pem (policy.json:3)" */
void rule_describe(struct text *out, const struct bound_rule *rule);
/* {"key":"denyWrite","entry":"*.pem","origin":"policy.json:3"} */
void rule_describe_json(struct text *out, const struct bound_rule *rule);

#endif
