/* What stands in the loader for the parts that only landstrip links. */
#include "broker/supervisor/core/unfold.h"
#include "broker/supervisor/files/holds.h"
#include "broker/supervisor/files/made_folders.h"
#include "broker/supervisor/files/hard_links.h"
#include "broker/supervisor/files/agent_links.h"
#include "broker/supervisor/files/late_masks.h"
#include "broker/supervisor/files/masked.h"
#include "broker/supervisor/git/changes.h"
#include "broker/supervisor/git/commands.h"
#include "broker/supervisor/git/drafts.h"
#include "broker/supervisor/git/stop.h"
#include "broker/supervisor/network/proxied.h"
#include "targets/linux/plan.h"

const struct proxied_calls *const proxied_calls = NULL;
const bool routes_are_reviewed = false;

int git_prepare(struct change *change)
{
	(void)change;
	return 0;
}

int git_guard(struct change *change)
{
	(void)change;
	return 0;
}

long git_command_act(struct change *change)
{
	return change->act(change);
}

void git_expect_query(struct call_request *request)
{
	(void)request;
}

void git_stop_if_refused(struct call_request *request, long result)
{
	(void)request;
	(void)result;
}

bool git_settle_drafts(void)
{
	return true;
}

bool unfold_on_the_way(struct call_request *request, bool for_name, int folder, const char *name,
		       const char *target)
{
	(void)request, (void)for_name, (void)folder, (void)name, (void)target;
	return false;
}

void unfold_last_name(struct call_request *request, const struct found *found)
{
	(void)request, (void)found;
}

void holds_watch(const struct policy *policy)
{
	(void)policy;
}

int holds_enter(struct change *change)
{
	(void)change;
	return 0;
}

void holds_leave(const struct change *change)
{
	(void)change;
}

void made_folders_note(const struct change *change)
{
	(void)change;
}

void made_folders_watch(const struct policy *policy)
{
	(void)policy;
}

int hard_links_guard(struct change *change, name_replacer *replace)
{
	(void)change, (void)replace;
	return 0;
}

bool masked_open(struct change *opening, long *result)
{
	(void)opening;
	*result = 0;
	return false;
}

int masked_prepare(struct change *change)
{
	(void)change;
	return 0;
}

int masked_restore(struct change *change)
{
	(void)change;
	return 0;
}

long masked_status(struct call_request *request)
{
	(void)request;
	return REPLY_CONTINUE;
}

void late_masks_start(struct locked_state *state)
{
	(void)state;
}

void late_masks_after(const struct change *change)
{
	(void)change;
}

void masked_settle(void)
{
}

int agent_links_guard(const struct change *change)
{
	(void)change;
	return 0;
}

void agent_links_after(const struct change *change)
{
	(void)change;
}
