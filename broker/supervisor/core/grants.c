#include "broker/supervisor/core/grants.h"

#include <string.h>

#include "base/path.h"
#include "broker/supervisor/core/found.h"
#include "policy/matcher.h"

struct grants {
	struct matcher *rules;
	bool outlived;         /* a folder that has a rule was removed or renamed */
	struct stat *listable; /* one for each of plan->listable */
	const struct bound_rule *first;
	struct stat *granted; /* what each rule's path led to at launch, or NULL */
};

static bool is_among_devices(const char *path)
{
	return path_within(path, "/dev") && !path_within(path, "/dev/shm");
}

/* A rule on a file is lost when the file is replaced, so only folders and devices are relied on. */
void grants_init(struct locked_state *state)
{
	const struct plan *plan = state->supervisor->plan;
	struct grants *grants = arena_new(state->lasting, struct grants);
	state->grants = grants;
	struct bound_rule *rules = NULL;
	size_t count = 0;
	for (size_t i = 0; i < plan->grant_count; i++) {
		const struct grant *grant = &plan->grants[i];
		if (!grant->folder && !is_among_devices(grant->path))
			continue;
		if (grant->rights & FS_READ_FILE)
			*arena_push(state->lasting, rules, count) =
				(struct bound_rule){ .kind = RULE_ALLOW_READ, .path = grant->path };
		if (grant->rights & FS_WRITE_FILE)
			*arena_push(state->lasting, rules, count) =
				(struct bound_rule){ .kind = RULE_ALLOW_WRITE,
						     .path = grant->path };
	}
	grants->rules = matcher_build(state->lasting, rules, count, false);
	grants->first = rules;
	if (plan->lists_carved && plan->reads == READS_SUPERVISED)
		grants->granted = arena_array(state->lasting, struct stat, count);
	for (size_t i = 0; grants->granted && i < count; i++)
		stat(rules[i].path, &grants->granted[i]);

	grants->listable = arena_array(state->lasting, struct stat, plan->listable.count);
	for (size_t i = 0; i < plan->listable.count; i++)
		stat(plan->listable.items[i], &grants->listable[i]);
}

static const struct bound_rule *rule_over(const struct supervisor *view, enum rule_kind kind,
					  const char *path, const struct stat **granted)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	const struct grants *grants = state->grants;
	if (!path || (grants->outlived && !is_among_devices(path)))
		return NULL;
	const struct bound_rule *rule = cursor_at(NULL, grants->rules, path).covering[kind];
	if (rule && kind == RULE_ALLOW_READ && grants->granted)
		*granted = &grants->granted[rule - grants->first];
	return rule;
}

bool grants_cover(const struct supervisor *view, enum operation operation, const char *path)
{
	if (operation == OP_READ && view->plan->reads == READS_OPEN &&
	    !(view->plan->handled_fs & FS_READ_FILE))
		return true;
	const struct stat *granted = NULL;
	const struct bound_rule *rule = rule_over(
		view, operation == OP_READ ? RULE_ALLOW_READ : RULE_ALLOW_WRITE, path, &granted);
	/* A process outside may have made the folder anew, as after cleaning a cache. */
	struct stat now;
	return rule && (!granted || (!stat(rule->path, &now) && same_inode(&now, granted)));
}

/* A folder that takes the place of a granted one has no rule, so Landlock would refuse it. */
void grants_note_removal(const struct supervisor *view, const char *path)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	struct cursor cursor = cursor_at(NULL, state->grants->rules, path);
	bool outlived = cursor_kinds_below(state->grants->rules, &cursor);
	for (int kind = 0; kind < RULE_KINDS; kind++)
		outlived |= cursor.covering[kind] && !strcmp(cursor.covering[kind]->path, path);
	state->grants->outlived |= outlived;
}

bool grants_is_listable(const struct supervisor *view, const struct stat *status)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	for (size_t i = 0; i < state->supervisor->plan->listable.count; i++)
		if (same_inode(&state->grants->listable[i], status))
			return true;
	return false;
}
