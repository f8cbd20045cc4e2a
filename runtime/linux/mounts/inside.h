/*
 * Under mounts the program's parent is the init of a new pid namespace, which stays until all in
 * there has ended. If loopback ports are open, a helper outside carries their connections.
 */
#ifndef LANDSTRIP_LINUX_MOUNTS_INSIDE_H
#define LANDSTRIP_LINUX_MOUNTS_INSIDE_H

#include "runtime/backend.h"
#include "runtime/linux/mounts/settings.h"
#include "runtime/posix/channel.h"
#include "targets/linux/mounts/plan.h"

/* apply.c: builds the view and moves into it, with loopback up. */
bool mounts_apply(const struct mounts_plan *plan, const char *cwd, struct failure *failure);

/* init.c */
_Noreturn void init_run(struct arena *arena, const struct init_settings *settings);

/* bwrap_init.c: becomes bwrap, whose complaints go to `log`. */
_Noreturn void become_bwrap(struct arena *arena, const char *bwrap, const struct emission *emission,
			    struct init_settings settings, int log);

/* ports.c */
/* Starts the process outside, which holds the proxy socket. Gives init's socket to it, or -1. */
int forwarder_start(int proxy_socket);
/* Inside: listens on the ports, and sends the listeners out. */
bool forwarder_supply(const struct init_settings *settings, struct failure *failure);

/* shared_memory.c: copies what is left in the namespace's /dev/shm to the folder `outside`. */
bool shared_memory_keep(int outside, struct failure *failure);

#endif
