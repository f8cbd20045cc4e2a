/* What the parts of liblandstrip share. */
#ifndef LANDSTRIP_LIBRARY_H
#define LANDSTRIP_LIBRARY_H

#include "lib/landstrip.h"
#include "compiler/driver.h"
#include "runtime/system.h"
#include "targets/target.h"

struct landstrip_policy {
	struct arena arena;   /* as long as the policy */
	struct arena scratch; /* for one call */
	struct compilation compilation;
	/* Each is NULL until it is needed, and again after a layer is added. */
	const struct artifact *artifact;
	struct policy *bound;
	struct bytes file;

	struct failure failure;
	bool failed;
	bool broken; /* a layer is missing or half there, and it may have held a denial */
};

typedef bool library_step(struct landstrip_policy *policy, void *call);

/* Runs a step such that running out of memory is one more failure. Takes a NULL policy. */
bool library_call(struct landstrip_policy *policy, library_step *step, void *call);
bool library_misuse(struct landstrip_policy *policy, const char *problem);

/* Sets `artifact`. */
bool library_compile(struct landstrip_policy *policy);
/* The content of an artifact for a child, which also keeps it from changing the policy files. */
bool library_encode_for_child(struct landstrip_policy *policy, struct bytes *file);
/* Binds to the current directory and home. */
bool library_bind(struct landstrip_policy *policy, const struct ir *ir, struct run_facts facts,
		  struct policy *bound);

/* Each system has its own. */

/* `artifact` gives the filter, and `bound` the rules. Adds to `open` what the kernel cannot do. */
bool library_confine(struct arena *arena, const struct artifact *artifact,
		     const struct policy *bound, struct strings *open, struct failure *failure);

#endif
