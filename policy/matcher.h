/*
 * The rules as one automaton over names. A cursor is its state at a path: all that decides the
 * verdicts there and beneath.
 */
#ifndef LANDSTRIP_MATCHER_H
#define LANDSTRIP_MATCHER_H

#include "policy/decide.h"

#define KIND_BIT(kind) (1U << (kind))

enum {
	LIST_DENIALS = KIND_BIT(RULE_DENY_READ) | KIND_BIT(RULE_DENY_READ_ALWAYS),
	READ_DENIALS = LIST_DENIALS | KIND_BIT(RULE_HIDE_CONTENT),
	WRITE_DENIALS = KIND_BIT(RULE_DENY_WRITE) | KIND_BIT(RULE_DENY_WRITE_ALWAYS),
};

struct cursor {
	const uint32_t *nodes; /* the places in patterns that deeper names could still complete */
	uint32_t node_count;
	/* For each kind, a rule that covers this path; a concrete one if there is one. */
	const struct bound_rule *covering[RULE_KINDS];
	const struct bound_rule *read; /* the allowRead, denyRead or hideContent rule that wins */
	const struct bound_rule *list; /* the same, leaving hideContent out */
	const struct bound_rule *firm_denial; /* the denyWrite rule, leaving liftable ones out */
	bool socket_named; /* a concrete allowUnixSockets entry is this very path */
};

/* A matcher is the automaton, which threads can share, and scratch memory, which they cannot. */
struct matcher *matcher_build(struct arena *arena, const struct bound_rule *rules, size_t count,
			      bool fold_case);
/* Cursors from before, and the matchers of other threads, are then out of date. */
void matcher_add(struct arena *arena, struct matcher *matcher, const struct bound_rule *rules,
		 size_t count);

/* Cursors live in the arena given. Without one, the nodes last until the matcher's next use. */
struct cursor cursor_at(struct arena *arena, struct matcher *matcher, const char *path);
struct cursor cursor_step(struct arena *arena, struct matcher *matcher, const struct cursor *from,
			  const char *name, size_t length);
/* The kinds of rule that could start to match strictly beneath, as KIND_BITs. */
unsigned cursor_kinds_below(const struct matcher *matcher, const struct cursor *cursor);
/* The same, counting only rules that a wildcard in the very next name leads to. */
unsigned cursor_wild_kinds_below(const struct matcher *matcher, const struct cursor *cursor);
/* The literal next names that lead to a rule of these kinds. */
struct strings cursor_next_names(struct arena *arena, const struct matcher *matcher,
				 const struct cursor *cursor, unsigned kinds);
/* A concrete read or write denial strictly beneath, or NULL. A final one is preferred. */
const struct bound_rule *cursor_denial_below(const struct matcher *matcher,
					     const struct cursor *cursor);
/* Whether both have the same nodes, among those that lead to rules of these kinds. */
bool cursor_same_nodes(const struct matcher *matcher, const struct cursor *a,
		       const struct cursor *b, unsigned kinds);

struct verdict cursor_decide(const struct policy *policy, const struct cursor *cursor,
			     enum operation operation);
/* The kinds of rule whose match beneath this path would change a verdict for the operation. */
unsigned cursor_open_kinds(const struct policy *policy, const struct cursor *cursor,
			   enum operation operation);
/* True only if every path beneath has the verdict of the folder itself. */
bool cursor_uniform(const struct policy *policy, const struct cursor *cursor,
		    enum operation operation);
/* True only if moving a folder from one to the other changes no verdict beneath it. */
bool cursor_equivalent(const struct policy *policy, const struct cursor *a, const struct cursor *b);

#endif
