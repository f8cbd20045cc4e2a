/*
 * A run under mounts is three processes. The front is the one that the user started. Its child is
 * the init of the new pid namespace: it starts the program, and stays until all in there has ended.
 * If loopback ports are open, a fourth process outside carries their connections.
 */
#ifndef LANDSTRIP_LINUX_MOUNTS_INSIDE_H
#define LANDSTRIP_LINUX_MOUNTS_INSIDE_H

#include <signal.h>

#include "runtime/linux/mounts/enter.h"

/* All that init needs once the mounts are there. Its plain part can cross an exec as it is. */
struct orders {
	struct {
		int channel;    /* to the front */
		int alarm;      /* a byte written here continues the front */
		int forwarder;  /* takes the listeners of the ports; -1 if there is none */
		int streams[3]; /* where the standard streams wait while bwrap runs; or -1 */
		uint64_t handled_fs, scoped;
		bool whole_network, ignores_children;
		sigset_t signal_mask;
	} plain;
	struct bytes filter, ports, inherit; /* of instructions, uint16_t and int */
	struct strings writable, sockets, command,
		environment; /* command is the program and argv */
};

/* apply.c: builds the view and moves into it, with loopback up. */
bool mounts_apply(const struct mounts_plan *plan, const char *cwd, struct failure *failure);

/* init.c */
_Noreturn void init_run(struct arena *arena, const struct orders *orders);
_Noreturn void init_fail(const struct orders *orders, const struct failure *failure);

/* hand_over.c: becomes bwrap, whose complaints go to `log`. */
_Noreturn void hand_over_to_bwrap(struct arena *arena, const char *bwrap,
				  const struct emission *emission, struct orders orders, int log);

/* ports.c */
/* Starts the process outside, which holds the lifeline. Gives init's socket to it, or -1. */
int forwarder_start(int lifeline);
/* Inside: listens on the ports, and sends the listeners out. */
bool forwarder_supply(const struct orders *orders, struct failure *failure);

#endif
