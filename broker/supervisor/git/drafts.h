/*
 * Git writes a few of its files in place, among them a .git file and commondir, and so does cp.
 * We never see a write, so the command gets a draft in memory. The real file gets the draft's
 * content, if that is harmless, before the next call that we run. Every git starts with one.
 *
 * The drafts have a lock of their own, under which no file is used.
 */
#ifndef LANDSTRIP_GIT_DRAFTS_H
#define LANDSTRIP_GIT_DRAFTS_H

#include "broker/supervisor/files/change.h"
#include "policy/git/guard.h"

bool git_may_draft(struct call_request *request, struct found *found, struct git_role role,
		   int flags);
/* The act of such an open. */
long git_open_draft(struct change *change);
/*
 * Call it without the supervisor's lock. It waits a few seconds at most for a draft's file system,
 * and then warns, and waits for that draft no more. False while such a draft hangs.
 */
bool git_settle_drafts(void);

#endif
