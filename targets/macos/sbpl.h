/* Writing SBPL, the Scheme dialect of Seatbelt profiles. The last rule that matches decides. */
#ifndef LANDSTRIP_MACOS_SBPL_H
#define LANDSTRIP_MACOS_SBPL_H

#include "policy/citation.h"
#include "policy/decide.h"
#include "targets/gaps.h"

enum { SBPL_ANCHORS = 3 };

struct sbpl {
	struct arena *arena;
	const struct policy *policy;
	struct text out;
	const char *anchors[SBPL_ANCHORS]; /* the folders that the profile knows by a parameter */
	struct gaps gaps;
	const struct bound_rule *approximated; /* the first whose regex is not exact */
};

/* Some or all of the paths that a rule covers. */
struct area {
	const struct bound_rule *rule;
	const char *path, *pattern;
	bool alone; /* without what lies beneath */
};

struct regex {
	struct text text;
	bool widen;       /* where it cannot be exact it matches too much, not too little */
	bool approximate; /* it could not be exact */
	bool impossible;  /* it matches nothing */
};

/* Letters match in either case. */
void regex_add_literal(struct text *out, const char *literal);
/* "/" and a regex for each name of a rule's pattern. */
void regex_add_pattern(struct regex *regex, const char *pattern);

/* The one way by which outside text enters a profile: an expression for that string. */
const char *sbpl_string(struct arena *arena, const char *string);
/* The definitions that filters rely on. */
void sbpl_add_definitions(struct text *out);
/* Fills in the anchors, and returns their parameters, with a NULL at the end. */
struct strings sbpl_anchor(struct sbpl *sbpl);

struct area area_of(const struct bound_rule *rule);
/* Whether one path is within the other, whatever their case. */
bool paths_overlap_folded(const char *a, const char *b);
/* What follows `root` in `path`, less its "/"; NULL if the path is not within it. */
const char *path_after(const char *path, const char *root);

/* Adds nothing for an area that matches nothing. */
void sbpl_add_filter(struct sbpl *sbpl, struct strings *filters, struct area area);
/* One for each rule of this kind. */
struct strings sbpl_filters_of(struct sbpl *sbpl, enum rule_kind kind);
/* Puts each filter in `(outer FILTER)`. */
struct strings sbpl_wrap(struct sbpl *sbpl, const char *outer, struct strings filters);
/* Narrows each filter to where no exception matches. */
struct strings sbpl_except(struct sbpl *sbpl, struct strings filters, struct strings exceptions);
/* Writes nothing without a filter, since such a rule would match everything. */
void sbpl_rule(struct sbpl *sbpl, const char *action, struct strings filters);

/* The parts of a profile, in the order that they need. */
bool sbpl_add_loopback(struct sbpl *sbpl, struct failure *failure);
void sbpl_add_sockets(struct sbpl *sbpl);
void sbpl_add_writes(struct sbpl *sbpl);
void sbpl_add_guarded(struct sbpl *sbpl);
void sbpl_add_reads(struct sbpl *sbpl);
void sbpl_add_pins(struct sbpl *sbpl);

#endif
