/* The parts of the mounts emitter. */
#ifndef LANDSTRIP_LINUX_MOUNTS_PLANNER_H
#define LANDSTRIP_LINUX_MOUNTS_PLANNER_H

#include "base/keyset.h"
#include "policy/matcher.h"
#include "targets/linux/mounts/plan.h"

/* How Unix sockets outside are kept shut. A read-only mount does not stop a connection. */
enum socket_guard {
	SOCKETS_BY_LANDLOCK,
	SOCKETS_REFUSED, /* the filter refuses the whole family */
	SOCKETS_MASKED,  /* those that are found at launch are covered */
};

struct mounts_planner {
	struct arena *arena;
	const struct policy *policy;
	struct mounts_plan *plan;
	struct gaps *gaps;
	enum socket_guard sockets;
	struct keyset made;      /* the folders and links that steps make */
	struct mount_steps last; /* steps that must wait until all has been made */
	size_t looked_at;        /* entries of folders that were listed for a glob */
	/* The first denied file that a mount covers, and the first denial where case is ignored. */
	const struct bound_rule *on_file, *caseless;
};

/* More would take seconds at each launch, and would not fit on bwrap's command line. */
enum { MOST_STEPS = 2500, MOST_LOOKED_AT = 1000000 };

/* steps.c */
/* Adds a step, after those that make the folders above it. It copies the path. */
void step_add(struct mounts_planner *planner, enum step_kind kind, const char *path,
	      const char *source);
/* Adds a STEP_FOLDER or STEP_LINK if the path would otherwise be missing from a folder of ours. */
void step_supply(struct mounts_planner *planner, const char *path, const char *link_target);
/* Adds a STEP_EMPTY that stays writable, or one that is sealed in the end. */
void step_add_scratch(struct mounts_planner *planner, const char *path);
void step_add_sealed(struct mounts_planner *planner, const char *path, bool listable);
void step_add_last(struct mounts_planner *planner, enum step_kind kind, const char *path,
		   unsigned mode);
/* The mount that the steps so far leave on top at the path, or NULL. A pinned link covers nothing. */
const struct mount_step *step_covering(const struct mounts_planner *planner, const char *path);
/* Whether the command will find at the path what is there outside. */
bool steps_show(const struct mounts_planner *planner, const char *path);

/* view.c */
void view_plan(struct mounts_planner *planner);

/* own_folders.c */
/* Adds the steps of a folder that the command gets its own of. False for any other folder. */
bool own_folder_plan(struct mounts_planner *planner, const char *path);
/* The entries of such a folder that lead to something that the launch or the policy names. */
struct strings own_folder_kept(struct mounts_planner *planner, const char *path);
void own_folders_finish(struct mounts_planner *planner);

/* network.c */
enum socket_guard sockets_guard(const struct ir *ir, int landlock_abi);
void network_plan(struct mounts_planner *planner);

/* gaps.c */
void mounts_gaps(struct mounts_planner *planner, const struct run_options *options);

#endif
