/* What init is told, and the bytes in which that crosses an exec. */
#ifndef LANDSTRIP_MOUNTS_SETTINGS_H
#define LANDSTRIP_MOUNTS_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "runtime/linux/supervised/spawn.h"

/* All that init needs once the mounts are there. */
struct init_settings {
	/* This part crosses as it is, so it has no pointer, and no bool that a byte could spoil. */
	struct {
		int channel;    /* to the front */
		int alarm;      /* a byte written here continues the front */
		int forwarder;  /* takes the listeners of the ports; -1 if there is none */
		int streams[3]; /* where the standard streams wait while bwrap runs; or -1 */
		uint64_t handled_fs, scoped;
		int whole_network, nameless_in_tmp;
		int shared_memory; /* the real /dev/shm, if the command has its own; or -1 */
		struct user_signals signals;
	} plain;
	struct bytes filter, ports, inherit; /* of instructions, uint16_t and int */
	struct strings writable, sockets, environment;
	struct strings command; /* the program, then argv */
};

struct bytes init_settings_encode(struct arena *arena, const struct init_settings *settings);
/* Takes only whole settings that have a filter and a command. */
bool init_settings_decode(struct arena *arena, struct bytes file, struct init_settings *settings);

#endif
