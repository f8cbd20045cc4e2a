/* Removes a run's private temp folder, and those that runs which were killed have left. */
#ifndef LANDSTRIP_SUPERVISED_LEFTOVERS_H
#define LANDSTRIP_SUPERVISED_LEFTOVERS_H

#include "broker/supervisor/core/supervisor.h"

struct leftovers {
	const char *private_temp; /* or NULL */
	int64_t started_ms;
};

/* Marks the private folder as in use for as long as this process lives. */
struct leftovers leftovers_begin(const char *private_temp);
/* Removes the folder that `fd` was opened on at `path`. */
void leftover_remove(struct arena *arena, int fd, const char *path);
/* Call it when no confined process is left. A second call does nothing. */
void leftovers_remove(struct leftovers *leftovers, const struct supervisor *supervisor);

#endif
