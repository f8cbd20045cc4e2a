/* The three Windows targets. They differ in their token, which runtime/windows/ knows about. */
#include "targets/windows/describe.h"

#include <string.h>

#include "targets/target.h"

/* A launch picks a fresh name, and leases an account; these stand in for them. */
#define SAMPLE_RUN "landstrip.example"
#define SAMPLE_ACCOUNT "S-1-5-21-0-0-0-1000"

static bool emit(struct arena *arena, struct artifact *artifact, struct failure *failure)
{
	artifact->compiled = windows_compile(arena, artifact->target, &artifact->ir);
	return windows_supports(artifact->target, &artifact->ir, failure);
}

static bool view_of(struct arena *arena, const struct binding *binding, struct windows_view *view,
		    struct failure *failure)
{
	enum target_id target = binding->artifact->target;
	view->policy = binding->policy;
	view->identity =
		identity_make(arena, binding->artifact, SAMPLE_RUN,
			      target == TARGET_WINDOWS_RESTRICTED_USER ? SAMPLE_ACCOUNT : NULL);
	return acl_plan_make(arena, target, binding->policy, &view->plan, failure);
}

static bool check(struct arena *arena, const struct binding *binding, struct gaps *gaps,
		  struct failure *failure)
{
	struct windows_view view;
	if (!view_of(arena, binding, &view, failure))
		return false;
	for (size_t i = 0; i < view.plan.gaps.count; i++)
		gaps_add(arena, gaps, view.plan.gaps.items[i].accepted,
			 view.plan.gaps.items[i].text);
	return true;
}

static bool describe(struct text *out, const struct binding *binding, struct failure *failure)
{
	struct windows_view view;
	if (!view_of(out->arena, binding, &view, failure))
		return false;
	windows_describe_json(out, &view);
	return true;
}

static bool print(struct text *out, const struct binding *binding, const char *form,
		  struct failure *failure)
{
	struct windows_view view;
	if (strcmp(form, "acl") != 0)
		return fail(failure, CODE_USAGE_ERROR,
			    "the Windows targets have no %s form; use --emit acl", form);
	if (!view_of(out->arena, binding, &view, failure))
		return false;
	windows_describe_text(out, &view);
	return true;
}

static const char *layer(struct arena *arena, const struct binding *binding,
			 enum operation operation, const char *path)
{
	(void)arena;
	(void)path;
	enum target_id target = binding->artifact->target;
	bool network = operation == OP_CONNECT || operation == OP_BIND;
	if (target == TARGET_WINDOWS_WRITE_RESTRICTED && (network || operation == OP_READ))
		return "none";
	if (!network)
		return "acl";
	return target == TARGET_WINDOWS ? "appContainer" : "wfp";
}

#define WINDOWS_ROW(row_name, row_id)                                                              \
	{                                                                                          \
		.name = (row_name), .id = (row_id), .emit = emit, .check = check,                  \
		.describe = describe, .print = print, .layer = layer                               \
	}

const struct target windows_target = WINDOWS_ROW("windows", TARGET_WINDOWS);
const struct target windows_restricted_user_target =
	WINDOWS_ROW("windows-restricted-user", TARGET_WINDOWS_RESTRICTED_USER);
const struct target windows_write_restricted_target =
	WINDOWS_ROW("windows-write-restricted", TARGET_WINDOWS_WRITE_RESTRICTED);
