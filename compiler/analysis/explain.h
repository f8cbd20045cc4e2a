/* One answer of `policy explain`, before it is printed. */
#ifndef LANDSTRIP_EXPLAIN_H
#define LANDSTRIP_EXPLAIN_H

#include "compiler/driver.h"
#include "policy/decide.h"
#include "policy/citation.h"

enum edit_action { EDIT_ADD, EDIT_REMOVE, EDIT_SET };

struct edit {
	enum edit_action action;
	const char *key;      /* with its section: "filesystem.allowWrite" */
	const char *value;    /* an entry; for EDIT_SET, JSON text */
	struct origin origin; /* of what is removed */
};

struct explanation {
	bool allowed, final;
	bool masked;      /* its real text is denied, and a read gives stand-ins for the secrets */
	const char *path; /* real; NULL for an address */
	const char *target; /* the address, otherwise */
	struct citation rule;
	struct citation *beaten;
	size_t beaten_count;
	const char *layer; /* NULL where the back end must be asked what enforces the verdict */
	/* What would give the other answer; or, if no edit would, why not. */
	struct edit *edits;
	size_t edit_count;
	const char *obstacle;
};

struct question {
	struct arena *arena;
	const struct compilation *compilation;
	const struct policy *policy;
	enum operation operation;
	const char *what;
};

/* Names the layer that gave a key, such as "network.allowNetwork", this value. */
struct citation cite_key(const struct question *question, const char *key, const char *entry);
struct edit *suggest(const struct question *question, struct explanation *answer,
		     enum edit_action action, const char *key, const char *value);

/* Files and Unix sockets. */
bool explain_path(const struct question *question, struct explanation *answer,
		  struct failure *failure);
/* Addresses, domains and abstract sockets. */
bool explain_address(const struct question *question, struct explanation *answer,
		     struct failure *failure);
/* Fills in the edits, each tried on a copy of the policy, or else the obstacle. */
void explain_path_fix(const struct question *question, struct explanation *answer);
/* Takes back the advice to open a socket that runs commands, so that no dialog offers it either. */
void explain_launcher(const struct question *question, struct explanation *answer,
		      const char *target);

#endif
