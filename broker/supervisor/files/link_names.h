/* Finds a file's other names where the command may write. The kernel keeps only their number. */
#ifndef LANDSTRIP_FILES_LINK_NAMES_H
#define LANDSTRIP_FILES_LINK_NAMES_H

#include "broker/supervisor/core/found.h"

/*
 * Real paths, of which no two are one entry. Some may be missed, which only makes the file count as
 * shared. The caller has claimed the file system.
 */
struct strings link_names(struct call_request *request, const struct found *file);

/* For a file that may be about to get another name. Its present one is claimed. */
void link_names_note(struct call_request *request, const struct found *file);
/* Whether this run has made all its names but the first, which spares the search. */
bool link_names_are_own(struct call_request *request, const struct found *file);

/* Notes that the file at `copy` has taken the place of the shared one, or asks whether it has. */
bool link_names_copied(struct call_request *request, int shared, int copy, bool note);
/* A descriptor shows the name that its file lost last. Notes, or gives, the one that it had before. */
const char *link_names_former(struct call_request *request, const char *last, const char *note);

#endif
