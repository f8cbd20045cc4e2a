/* From the policy's verdict to a call's fate: the command's own things, approvals and denials. */
#include <string.h>

#include "broker/supervisor/supervisor.h"

bool subject_equal(const struct subject *a, const struct subject *b)
{
	return a->operation == b->operation && a->device == b->device && a->inode == b->inode &&
	       !strcmp(a->name, b->name);
}

static int deny(struct request *request, struct denial denial)
{
	for (size_t i = 0; !denial.verdict.final && i < request->approval_count; i++)
		if (subject_equal(&request->approvals[i], &denial.subject))
			return 0;
	request->denial = denial;
	return -EACCES;
}

int deny_path(struct request *request, enum operation operation, const struct found *found,
	      struct verdict verdict)
{
	const char *name = found->path ? found->path : found->requested;
	struct subject subject = { operation == OP_ALTER ? OP_WRITE : operation, name ? name : "",
				   0, 0 };
	if (found->exists) {
		subject.device = found->status.st_dev;
		subject.inode = found->status.st_ino;
	}
	return deny(request, (struct denial){ subject, verdict,
					      found->requested ? found->requested : subject.name });
}

int deny_target(struct request *request, enum operation operation, const char *target)
{
	return deny(request, (struct denial){ .subject = { operation, target, 0, 0 } });
}

static bool is_ptmx(const struct request *request, const struct found *found)
{
	return (!strcmp(found->path, "/dev/ptmx") || !strcmp(found->path, "/dev/pts/ptmx")) &&
	       policy_allows_ptys(request->supervisor->policy);
}

static bool is_own(struct request *request, enum operation operation, const struct found *found,
		   struct verdict verdict)
{
	if (owned_inherited_for(request->supervisor, found, operation))
		return true;
	if (verdict.final || (verdict.rule && operation != OP_READ))
		return false;
	return owned_shm(request->supervisor, found) || terminal_is_own_pty(request, found) ||
	       (operation != OP_ALTER && is_ptmx(request, found)) ||
	       (operation == OP_WRITE && proc_is_own_to_write(request, found));
}

int permit(struct request *request, enum operation operation, struct found *found)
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
		return operation == OP_READ || !owned_inherited(request->supervisor, found) ||
				       owned_inherited_for(request->supervisor, found, OP_WRITE)
			       ? 0
			       : -EACCES;
	return is_own(request, operation, found, verdict)
		       ? 0
		       : deny_path(request, operation, found, verdict);
}

static bool is_among_devices(const char *path)
{
	return path_within(path, "/dev") && !path_within(path, "/dev/shm");
}

/* A rule on a file is lost when the file is replaced, so only folders and devices are relied on. */
void grants_init(struct supervisor *supervisor)
{
	const struct plan *plan = supervisor->plan;
	struct bound_rule *rules = NULL;
	size_t count = 0;
	for (size_t i = 0; i < plan->grant_count; i++) {
		const struct grant *grant = &plan->grants[i];
		if (!grant->folder && !is_among_devices(grant->path))
			continue;
		if (grant->rights & FS_READ_FILE)
			*arena_push(supervisor->lasting, rules, count) =
				(struct bound_rule){ .kind = RULE_ALLOW_READ, .path = grant->path };
		if (grant->rights & FS_WRITE_FILE)
			*arena_push(supervisor->lasting, rules, count) =
				(struct bound_rule){ .kind = RULE_ALLOW_WRITE,
						     .path = grant->path };
	}
	supervisor->grants = matcher_build(supervisor->lasting, rules, count, false);

	supervisor->listable = arena_array(supervisor->lasting, struct stat, plan->listable.count);
	for (size_t i = 0; i < plan->listable.count; i++)
		stat(plan->listable.items[i], &supervisor->listable[i]);
}

bool grants_cover(const struct supervisor *supervisor, enum operation operation, const char *path)
{
	if (operation == OP_READ && supervisor->plan->reads == READS_OPEN)
		return true;
	if (!path || (supervisor->grants_outlived && !is_among_devices(path)))
		return false;
	struct cursor cursor = cursor_at(NULL, supervisor->grants, path);
	return cursor.covering[operation == OP_READ ? RULE_ALLOW_READ : RULE_ALLOW_WRITE];
}

/* A folder that takes the place of a granted one has no rule, so Landlock would refuse it. */
void grants_note_removal(struct supervisor *supervisor, const char *path)
{
	struct cursor cursor = cursor_at(NULL, supervisor->grants, path);
	bool outlived = cursor_kinds_below(supervisor->grants, &cursor);
	for (int kind = 0; kind < RULE_KINDS; kind++)
		outlived |= cursor.covering[kind] && !strcmp(cursor.covering[kind]->path, path);
	supervisor->grants_outlived |= outlived;
}
