#include "broker/supervisor/files/permit.h"

#include <errno.h>
#include <string.h>

#include "broker/supervisor/files/own_files.h"
#include "broker/supervisor/core/inherited.h"
#include "broker/supervisor/core/procfs.h"
#include "broker/supervisor/files/terminal.h"
#include "policy/own_temp.h"
#include "policy/state_folder.h"

static int deny(struct call_request *request, struct denial denial)
{
	for (size_t i = 0; !denial.verdict.final && i < request->approval_count; i++)
		if (subject_equal(&request->approvals[i], &denial.subject))
			return 0;
	request->denial = denial;
	return -EACCES;
}

int deny_path(struct call_request *request, enum operation operation, const struct found *found,
	      struct verdict verdict)
{
	const char *name = found->path ? found->path : found->requested;
	struct subject subject = { .operation = operation == OP_ALTER ? OP_WRITE : operation,
				   .name = name ? name : "",
				   .git_setting = verdict.rule ? verdict.rule->source->git_setting
							       : NULL };
	if (found->exists) {
		subject.device = found->status.st_dev;
		subject.inode = found->status.st_ino;
	}
	return deny(request, (struct denial){ subject, verdict,
					      .requested = found->requested ? found->requested
									    : subject.name });
}

int deny_change(struct call_request *request, const struct found *found, const char *path,
		const char *why)
{
	struct bound_rule *rule = arena_new(request->arena, struct bound_rule);
	*rule = (struct bound_rule){
		.kind = RULE_DENY_WRITE_ALWAYS,
		.role = ROLE_BUILTIN,
		.path = path,
		.source = builtin_rule(request->arena, RULE_DENY_WRITE_ALWAYS, path, why),
	};
	return deny_path(request, OP_ALTER, found, (struct verdict){ .final = true, .rule = rule });
}

int deny_target(struct call_request *request, enum operation operation, const char *target)
{
	return deny(request,
		    (struct denial){ .subject = { .operation = operation, .name = target } });
}

static bool is_ptmx(const struct call_request *request, const struct found *found)
{
	return (!strcmp(found->path, "/dev/ptmx") || !strcmp(found->path, "/dev/pts/ptmx")) &&
	       policy_allows_ptys(request->supervisor->policy);
}

static bool is_own(struct call_request *request, enum operation operation, struct found *found,
		   struct verdict verdict)
{
	if (inherited_is_for(request->supervisor, found, operation))
		return true;
	if (verdict.final || (verdict.rule && operation != OP_READ))
		return false;
	return own_files_is_own(request, found) || terminal_is_own_pty(request, found) ||
	       (operation != OP_ALTER && is_ptmx(request, found)) ||
	       (operation == OP_WRITE && proc_is_own_to_write(request, found));
}

int permit_path(struct call_request *request, enum operation operation, struct found *found)
{
	struct verdict verdict = { 0 };
	if (found->path)
		verdict = policy_decide(request->supervisor->policy, operation, found->path);
	if (verdict.allowed)
		return 0;
	int error = found_look(found);
	if (error)
		return error;

	/* Pipes and memfds are in no folder. One that came from outside keeps the access it had. */
	if (!found->path)
		return operation == OP_READ || !inherited_is(request->supervisor, found) ||
				       inherited_is_for(request->supervisor, found, OP_WRITE)
			       ? 0
			       : -EACCES;
	if (is_own(request, operation, found, verdict))
		return 0;
	if (request->supervisor->policy->ir->allow_own_temp_files &&
	    own_temp_is_for_counters(found->path))
		return -EACCES;
	/* Temp folders lie among the private homes, so no rule denies writes there. None is asked for. */
	struct verdict read = policy_decide(request->supervisor->policy, OP_READ, found->path);
	bool in_homes =
		!verdict.rule && read.rule && read.rule->source->origin.source == homes_origin;
	return deny_path(request, operation, found, in_homes ? read : verdict);
}

int permit_reading(struct call_request *request, struct found *found)
{
	bool may_list = found->exists && found->path && S_ISDIR(found->status.st_mode) &&
			policy_decide(request->supervisor->policy, OP_LIST, found->path).allowed;
	return may_list ? 0 : permit_path(request, OP_READ, found);
}
