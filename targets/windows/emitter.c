/* The emitter for the three Windows targets, which differ in their token. */
#include "targets/emitter.h"

#include "targets/windows/describe.h"

/* A launch picks a fresh name, and leases an account; a preview shows these instead. */
#define SAMPLE_RUN "landstrip.example"
#define SAMPLE_ACCOUNT "S-1-5-21-0-0-0-1000"

static bool make_plan(struct arena *arena, struct emission *emission, struct failure *failure)
{
	const struct binding *binding = &emission->binding;
	enum target_id target = binding->artifact->target;
	struct windows_view *view = arena_new(arena, struct windows_view);
	view->policy = binding->policy;
	view->identity =
		identity_make(arena, binding->artifact, SAMPLE_RUN,
			      target == TARGET_WINDOWS_RESTRICTED_USER ? SAMPLE_ACCOUNT : NULL);
	if (!acl_plan_make(arena, target, binding->policy, &view->plan, failure))
		return false;
	emission->plan = view;
	emission->gaps = view->plan.gaps;
	emission->summary =
		arena_printf(arena, "%zu paths get ACL entries", view->plan.entry_count);
	return true;
}

/* Every run has a job, which ends with the program, so killOnExit always holds. */
const struct emitter acl_emitter = {
	NULL,
	make_plan,
	{ "on Windows", SYSTEM_WINDOWS,
	  KEYS_OF_EVERY_LAUNCH | KEY_BIT(kill_on_exit) | KEY_BIT(standard_app_container) |
		  KEY_BIT(allow_named_pipes) | KEY_BIT(allow_windows_loopback) },
};
