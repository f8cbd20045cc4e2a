#include "broker/supervisor/files/change.h"

#include <fcntl.h>

#include "base/linux/fd.h"
#include "broker/supervisor/files/holds.h"
#include "broker/supervisor/files/made_folders.h"
#include "broker/supervisor/files/hard_links.h"
#include "broker/supervisor/files/agent_links.h"
#include "broker/supervisor/files/late_masks.h"
#include "broker/supervisor/files/masked.h"
#include "broker/supervisor/files/permit.h"
#include "broker/supervisor/files/own_files.h"
#include "broker/supervisor/core/recorder.h"
#include "broker/supervisor/files/temp_links.h"
#include "broker/supervisor/git/changes.h"
#include "broker/supervisor/git/commands.h"

static int permit(struct change *change)
{
	int error = git_prepare(change);
	if (!error)
		error = masked_prepare(change);
	if (error || !change->act)
		return error;
	return change->permit ? change->permit(change)
			      : permit_path(change->request, OP_ALTER, change->at);
}

static long hand_over(const struct change *change)
{
	const struct call_request *request = change->request;
	long number = reply_descriptor(request->supervisor, request->notification->id, change->made,
				       change->flags);
	/* The caller has no free number, or a signal took it away. Its next try must find no file. */
	if (number < 0 && change->kind == CHANGE_OPEN && (change->flags & O_EXCL))
		unlinkat(change->at->parent, change->at->leaf, 0);
	return number;
}

static long note(struct change *change, long result)
{
	result = own_files_after(change, result);
	if (result < 0) {
		fd_close(&change->made);
		return result;
	}
	const struct found *named[] = { change->at, change->from };
	int count = change->from ? 1 + change_is_swap(change) : change->target != NULL;
	for (int i = 0; i < count; i++) {
		temp_links_after(change->request, named[i]);
		agent_links_after(change->request, named[i]);
	}
	late_masks_after(change);
	made_folders_note(change);
	return change->made >= 0 ? hand_over(change) : result;
}

/* To the journal the old file is removed and a new one made, so an undo puts the old one back. */
static int replace(struct change removal)
{
	const struct recorder *recorder = removal.request->supervisor->recorder;
	int error = (int)change_perform(removal);
	if (recorder)
		recorder->after(removal.request, error);
	if (recorder && !error)
		recorder->placed(removal.request, removal.at->parent, removal.at->leaf);
	return error;
}

static long run_steps(struct change *change)
{
	const struct recorder *recorder = change->request->supervisor->recorder;
	change->made = change->restored = -1;
	int error = permit(change);
	if (!error)
		error = holds_enter(change);
	if (!error)
		error = agent_links_guard(change);
	if (!error)
		error = masked_restore(change);
	if (!error)
		error = git_guard(change);
	if (!error)
		error = hard_links_guard(change, replace);
	if (!error && recorder)
		error = recorder->before(change->request, change);
	if (error || !change->act)
		return error;
	error = own_files_before(change);
	return note(change, error ? error : git_command_act(change));
}

long change_perform(struct change change)
{
	long result = run_steps(&change);
	holds_leave(&change);
	return result;
}
