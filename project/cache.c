#include "project/cache.h"

#include "base/files.h"
#include "policy/masks.h"
#include "policy/state_folder.h"
#include "project/home.h"
#include "runtime/backend.h"

/* Before binding, which hides the store from the command only if it is there. */
static bool make_store(struct arena *arena, const struct place *place, struct failure *failure)
{
	const char *store = store_needed(arena, place, failure);
	return store && folder_make_private(arena, store, failure);
}

/* If one cannot be made, the plan names that gap. */
static bool made_state_folders(struct arena *arena, const struct policy *policy)
{
	struct failure ignored;
	struct strings folders = state_left_to_make(arena, policy);
	for (size_t i = 0; i < folders.count; i++)
		folder_make_private(arena, folders.items[i], &ignored);
	return folders.count > 0;
}

bool project_bind(struct arena *arena, const struct launch *launch, const struct launch_site *site,
		  struct policy *policy, struct failure *failure)
{
	const struct ir *ir = &launch->artifact->ir;
	const struct backend *backend = site->backend;
	unsigned traits = backend ? backend->traits : 0;
	bool supervises = (traits & CAN_QUERY) && !site->lacking;
	if (launch->options.tag && !launch->options.record && !launch->options.record_by_default)
		return fail(failure, CODE_USAGE_ERROR, "--tag goes with --record");
	if ((backend && !backend_check_needs(arena, launch, backend, site->lacking, failure)) ||
	    (launch->options.record && !make_store(arena, &site->place, failure)) ||
	    (ir->private_home && !home_make(arena, ir, site->place, failure)) ||
	    !policy_bind(arena, ir, &site->place, policy, failure))
		return false;
	const char *cache = cache_missing(arena, policy);
	if (cache && (!system_make_cache(arena, cache, policy->place.cwd, failure) ||
		      !policy_bind(arena, ir, &site->place, policy, failure)))
		return false;
	if ((traits & NEEDS_STATE_FOLDERS) && made_state_folders(arena, policy) &&
	    !policy_bind(arena, ir, &site->place, policy, failure))
		return false;
	if (ir->private_home)
		home_furnish(arena, policy, launch->envp);
	masks_remember(arena, policy);
	if (traits & NEEDS_MASKED_COPIES)
		masks_copy(arena, policy);
	else if (backend && !supervises)
		masks_warn_of_git(arena, policy);
	cache_find_seeds(arena, policy, supervises);
	for (size_t i = 0; i < policy->seed_count; i++)
		seed_prepare(arena, policy, &policy->seeds[i]);
	return true;
}
