/* Names, addresses and folders as people write them, and which are worth an entry in a policy. */
#ifndef LANDSTRIP_ANALYSIS_NAMES_H
#define LANDSTRIP_ANALYSIS_NAMES_H

#include "base/keyset.h"
#include "policy/domain.h"

/* The kernel hands out ports from here on, another one each time. */
enum { FIRST_CHOSEN_PORT = 32768 };

/*
 * How much of the name will be the same next time: all of it, unless a part looks random.
 * A name that was made and removed within the run needs less to look so.
 */
size_t name_stable_length(const char *name, bool fleeting);

/* The folders that are too wide to grant for one file's sake: home, /tmp, PATH and the like. */
struct keyset shared_folders(struct arena *arena, const struct place *place);

/* As endpoint_parse, but port 0, which asks for any free one, is the same as none. */
bool address_parse(struct arena *arena, const char *what, struct endpoint *target);
/* False if the host is a name other than localhost. */
bool address_of(const struct endpoint *target, struct inet_address *address);

#endif
