/* Opens a seed's folded folders (broker/seeds.h) on the path of a call that would change something. */
#ifndef LANDSTRIP_SUPERVISOR_UNFOLD_H
#define LANDSTRIP_SUPERVISOR_UNFOLD_H

#include "broker/supervisor/core/found.h"

/* For a symlink that a lookup is about to follow. Returns whether it must look at the name again. */
bool unfold_on_the_way(struct call_request *request, bool for_name, int folder, const char *name,
		       const char *target);
/* A link that leads nowhere must not keep a call from making its name. */
void unfold_last_name(struct call_request *request, const struct found *found);
/* Before a folder is opened: copies it in, if it is one that a seed brings whole. */
void unfold_for_listing(struct call_request *request, const char *path);

#endif
