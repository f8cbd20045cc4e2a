/* What stands in the loader for the parts that only landstrip links. */
#include "broker/supervisor/git/changes.h"
#include "broker/supervisor/git/drafts.h"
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

bool git_settle_drafts(void)
{
	return true;
}
