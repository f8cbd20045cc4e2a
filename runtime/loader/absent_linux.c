/* What stands in the loader for the parts that only landstrip links. */
#include <errno.h>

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
#include "broker/supervisor/network/lookups.h"
#include "broker/supervisor/network/proxied.h"
#include "broker/supervisor/reports/traps.h"
#include "targets/linux/plan.h"
#include "policy/masks.h"

const struct proxied_calls *const proxied_calls = NULL;
const bool routes_are_reviewed = false;

static int pass(struct change *change)
{
	(void)change;
	return 0;
}

static void no_note(const struct change *change)
{
	(void)change;
}

static void no_look(struct call_request *request, const struct found *found)
{
	(void)request, (void)found;
}

static void no_watch(const struct policy *policy)
{
	(void)policy;
}

static long leave_to_kernel(struct call_request *request)
{
	(void)request;
	return REPLY_CONTINUE;
}

/* The compiler holds each row to the declaration in the part's own header. */
#define STAND_IN(name, by) __typeof__(by)(name) __attribute__((alias(#by)))
STAND_IN(git_prepare, pass);
STAND_IN(git_guard, pass);
STAND_IN(holds_enter, pass);
STAND_IN(masked_prepare, pass);
STAND_IN(masked_restore, pass);
STAND_IN(agent_links_guard, pass);
STAND_IN(agent_links_after, no_look);
STAND_IN(unfold_last_name, no_look);
STAND_IN(holds_leave, no_note);
STAND_IN(late_masks_after, no_note);
STAND_IN(made_folders_note, no_note);
STAND_IN(holds_watch, no_watch);
STAND_IN(made_folders_watch, no_watch);
STAND_IN(masked_check, leave_to_kernel);
STAND_IN(masked_status, leave_to_kernel);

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
	(void)request, (void)result;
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

void unfold_for_listing(struct call_request *request, const char *path)
{
	(void)request, (void)path;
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

void late_masks_start(struct locked_state *state)
{
	(void)state;
}

const struct mask *mask_at(const struct policy *policy, const char *path)
{
	(void)policy;
	(void)path;
	return NULL;
}

void masked_settle(void)
{
}

long lookups_report(struct call_request *request)
{
	traps_report_withheld(request);
	return -EACCES;
}
