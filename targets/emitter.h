/*
 * An emitter turns a bound policy into the plan for one way of confining a program. It may look at
 * the system, and changes nothing. runtime/backend.h pairs each with the code that applies its plan.
 */
#ifndef LANDSTRIP_TARGETS_EMITTER_H
#define LANDSTRIP_TARGETS_EMITTER_H

#include "policy/artifact.h"
#include "policy/decide.h"
#include "targets/coverage.h"

/* An artifact bound to a place, as a launch with these options would see it. */
struct binding {
	const struct artifact *artifact;
	const struct policy *policy;
	const struct run_options *options;
};

/* A quick probe assumes whatever is slow to find out. If that is wrong, the launch fails. */
enum probe_depth { PROBE_QUICK, PROBE_THOROUGH };

/* What the running system offers an emitter. */
struct offer {
	const char *lacking;  /* NULL, or what it misses, in which case another may do better */
	bool no_temp;         /* nothing would be left to remove a private temp folder */
	const void *features; /* of a type that is the emitter's own */
};

/* One use of an emitter. Its `probe` fills in the offer, and its `plan` what follows the binding. */
struct emission {
	const struct emitter *emitter;
	const struct describer *describer; /* only in a preview */
	struct offer offer;
	/* NULL, or what a better emitter lacks, if nobody asked for this one. */
	const char *fell_back;
	struct binding binding;
	const void *plan;    /* of a type that is the emitter's own */
	struct gaps gaps;    /* what the plan leaves unenforced */
	const char *summary; /* one line for --debug */
};

struct emitter {
	/* NULL if the plan is the same on every machine. */
	struct offer (*probe)(struct arena *arena, enum probe_depth depth);
	/* Fails where the policy cannot be run at all, whatever --enforcement says. */
	bool (*plan)(struct arena *arena, struct emission *emission, struct failure *failure);
	struct coverage coverage;
};

/* Shows an emitter's plans to a person. It stands apart because the loader links none. */
struct describer {
	/* Adds the plan as one JSON value. */
	void (*describe)(struct text *out, const char *key, const struct emission *emission);
	/* Adds one --emit form. A form of another emitter is a usage error. */
	bool (*print)(struct text *out, const struct emission *emission, const char *form,
		      struct failure *failure);
	/*
	 * The layer that enforces a verdict, for `policy explain`; path is NULL for an IP address.
	 * It answers even after `plan` has failed.
	 */
	const char *(*layer)(const struct emission *emission, enum operation operation,
			     const char *path);
	const char *only_layer; /* the answer to every such question, in place of `layer` */
};

extern const struct emitter landlock_emitter, seatbelt_emitter, acl_emitter;
extern const struct describer landlock_describer, seatbelt_describer, acl_describer;

/* Starts an emission by probing. */
struct emission emission_start(struct arena *arena, const struct emitter *emitter,
			       enum probe_depth depth);
bool emission_plan(struct arena *arena, struct emission *emission, struct binding binding,
		   struct failure *failure);

#endif
