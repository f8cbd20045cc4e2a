/*
 * Keeps recording that nobody asked for within its budget and the disk. It drops saved files and
 * never a journal, so undo can still say what is missing. Runs under --record are left alone.
 */
#ifndef LANDSTRIP_JOURNAL_ROOM_H
#define LANDSTRIP_JOURNAL_ROOM_H

#include <stdint.h>
#include <sys/stat.h>

#include "base/arena.h"

enum { LARGE_FILE = 1 << 20 };

/* Whether a build or an install in this folder would make the file again. */
bool room_can_rebuild(const char *folder, const char *path);
/* Whether the disk of this descriptor can spare so many bytes. */
bool room_has(int fd, uint64_t bytes);
/*
 * Drops copies of the runs with this JOURNAL_LABEL if that frees enough. Gives the bytes freed.
 * A version from before the launch gives way only to another such, which `for_earlier` says.
 */
uint64_t room_in_budget(const char *store, const char *label, int64_t launched, uint64_t wanted,
			bool for_earlier);
/* Drops saved files if the disk is nearly full. `swept_at` starts as 0, and belongs to this. */
void room_on_disk(const char *store, int64_t launched, uint64_t *swept_at);
/* Drops saved files if that is what it takes, and all it takes, for this fallocate to succeed. */
void room_for_claim(const char *store, int64_t launched, const struct stat *file, uint64_t offset,
		    uint64_t length);
/* Drops what can be rebuilt from the run in this folder. */
void room_drop_spare(const char *run);
void room_remove_run(struct arena *arena, const char *store, const char *id);

#endif
