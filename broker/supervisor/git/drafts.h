/*
 * Git writes a few of its files in place, among them a .git file and commondir, and so does cp.
 * We never see a write, so the command gets a draft in memory. The real file gets the draft's
 * content, if that is harmless, before the next call that we run, and before anyone opens it.
 *
 * A refusal would come after the write had succeeded, so it must not pass for a success:
 * - A copy is judged by its source when it is opened, and that open fails.
 * - Otherwise the content is kept under another name, and the writer's next change fails.
 * - If the writer makes none, the run does not end with status 0.
 *
 * The drafts have a lock of their own, under which no file is used.
 */
#ifndef LANDSTRIP_GIT_DRAFTS_H
#define LANDSTRIP_GIT_DRAFTS_H

#include "broker/supervisor/files/change.h"
#include "policy/git/guard.h"

bool git_may_draft(struct call_request *request, struct found *found, struct git_role role,
		   int flags);
/* Denies the open if the caller is reading a file of that name which would be refused here. */
int git_judge_source(struct call_request *request, const struct found *found, struct git_role role);
/* Whether this change has to fail, to tell the caller that its draft was refused. */
bool git_writer_must_fail(const struct change *change);
/* The act of such an open. */
long git_open_draft(struct change *change);
/*
 * Call it without the supervisor's lock. It waits a few seconds at most for a draft's file system,
 * and then warns, and waits for that draft no more. False while such a draft hangs.
 */
bool git_settle_drafts(void);

#endif
