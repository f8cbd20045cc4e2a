/*
 * A symlink directly in /tmp or /var/tmp outlives the run, and a program outside that writes to its
 * name would follow it. It may therefore lead only where the command could write. A symlink or a
 * folder that is put on its way later could divert it, so those are checked wherever they go.
 * A symlink deeper in an entry is checked only when it gets its name.
 */
#ifndef LANDSTRIP_SUPERVISOR_TEMP_LINKS_H
#define LANDSTRIP_SUPERVISOR_TEMP_LINKS_H

#include "broker/supervisor/files/change.h"

/* Before `at` becomes a symlink to `target`, or else the name of what `from` is now. */
int temp_links_check(struct call_request *request, struct found *at, const char *target,
		     struct found *from);
/* Two calls can each pass the check and divert a link together. This removes such a link. */
void temp_links_after(struct call_request *request, const struct found *at);

/* Has this thread suppose that `path` is a symlink to `target`, or else holds what `source` does. */
void link_suppose(const char *path, const char *target, const char *source);
typedef bool link_test(struct call_request *request, const char *path);
/* Whether the link leads by way of the supposed change to a place that fails the test. */
bool link_is_diverted(struct call_request *request, const char *link, link_test *may_lead_to);

#endif
