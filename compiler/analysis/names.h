/* Which names, ports and folders are worth an entry in a policy. */
#ifndef LANDSTRIP_ANALYSIS_NAMES_H
#define LANDSTRIP_ANALYSIS_NAMES_H

#include "base/keyset.h"
#include "policy/place.h"

/* The kernel hands out ports from here on, another one each time. */
enum { FIRST_CHOSEN_PORT = 32768 };

/*
 * How much of the name will be the same next time: all of it, unless a part looks random.
 * A name that was made and removed within the run needs less to look so.
 */
size_t name_stable_length(const char *name, bool fleeting);

/* The folders that are too wide to grant for one file's sake: home, /tmp, PATH and the like. */
struct keyset shared_folders(struct arena *arena, const struct place *place);

#endif
