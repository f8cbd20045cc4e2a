/* The emitters, as rows behind one interface. They change nothing on the host. */
#ifndef LANDSTRIP_TARGET_H
#define LANDSTRIP_TARGET_H

#include "policy/artifact.h"
#include "policy/decide.h"
#include "targets/gaps.h"

/* An artifact bound to a place, as a launch with these options would see it. */
struct binding {
	const struct artifact *artifact;
	const struct policy *policy;
	const struct run_options *options;
};

struct target {
	const char *name;
	enum target_id id;
	/* Sets architecture and compiled from the IR alone, or refuses the policy. */
	bool (*emit)(struct arena *arena, struct artifact *artifact, struct failure *failure);
	/* What would go unenforced here; fails where `run` would refuse outright. */
	bool (*check)(struct arena *arena, const struct binding *binding, struct gaps *gaps,
		      struct failure *failure);
	/* The `compiled` value of `policy resolve`, as JSON text. */
	bool (*describe)(struct text *out, const struct binding *binding, struct failure *failure);
	/* One --emit form; a form of another target is a usage error. */
	bool (*print)(struct text *out, const struct binding *binding, const char *form,
		      struct failure *failure);
	/* The layer that enforces this verdict, for `policy explain`. path is NULL for IP. */
	const char *(*layer)(struct arena *arena, const struct binding *binding,
			     enum operation operation, const char *path);
};

extern const struct target linux_target, macos_target, windows_target,
	windows_restricted_user_target, windows_write_restricted_target;

/* NULL for an unknown name. */
const struct target *target_named(const char *name);
const struct target *target_of(enum target_id id);
/* Completes a lowered artifact. */
bool target_compile(struct arena *arena, struct artifact *artifact, struct failure *failure);

#endif
