/* The plan of mounts_emitter: the steps that build the command's view of the files. */
#ifndef LANDSTRIP_LINUX_MOUNTS_PLAN_H
#define LANDSTRIP_LINUX_MOUNTS_PLAN_H

#include "targets/emitter.h"
#include "targets/linux/plan.h"

enum step_kind {
	/* These mount something at the path. The first five take it from outside. */
	STEP_READ_ONLY,
	STEP_WRITABLE,
	STEP_DEVICE,
	STEP_MASK,     /* masked text, or /dev/null with no devices, which not even root can open */
	STEP_PIN_LINK, /* a symlink on itself, read-only; a mount point cannot be replaced */
	STEP_EMPTY,    /* a folder in memory */
	STEP_PROC,
	STEP_DEV, /* the harmless devices, and terminals of the command's own */
	/* These change a folder that STEP_EMPTY or STEP_DEV made. */
	STEP_FOLDER,
	STEP_LINK,
	STEP_MODE,
	STEP_SEAL, /* makes the mount read-only */
};

struct mount_step {
	enum step_kind kind;
	const char *path;
	const char *source; /* what is mounted, or a link's target; NULL for the other kinds */
	unsigned mode;      /* of STEP_MODE */
	bool in_memory;     /* the path lies in a folder of ours, so it can be made */
};

struct mount_steps {
	struct mount_step *items;
	size_t count;
};

/* What the kernel offers, and who can make the namespaces. */
struct mounts_offer {
	int landlock_abi;
	const char *bwrap; /* NULL unless landstrip cannot and this bubblewrap can */
};

struct mounts_plan {
	struct mount_steps steps;
	const char *temp;     /* for TMPDIR, or NULL to leave that alone */
	bool nameless_in_tmp; /* /tmp is mounted writable, and Landlock keeps names out of it */
	bool own_shm;         /* /dev/shm is in memory of its own, and can be written */
	bool own_network, own_ipc;
	uint16_t *ports; /* on the loopback outside, to be reached from the one inside */
	size_t port_count;
	struct plan layers;               /* Landlock's handled rights, and the filter */
	struct strings writable, sockets; /* Landlock's grants */
	struct gaps bwrap_gaps;           /* what is lost besides if bwrap applies the steps */
};

extern const struct emitter mounts_emitter;
extern const struct describer mounts_describer;

struct offer mounts_probe(struct arena *arena, enum probe_depth depth);
/* A bwrap that no command of this user can have put there, or NULL. */
const char *bwrap_find(void);
/* The plan as options of bwrap, with those of `in_dev` where /dev has just been made. */
struct strings bwrap_options(struct arena *arena, const struct emission *emission,
			     struct strings in_dev);

#endif
