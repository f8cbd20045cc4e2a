#include "policy/closed.h"

#include <string.h>

#include "base/text.h"

void bind_closed(struct arena *arena, struct policy *policy)
{
	struct strings starts = text_split(
		arena, "/dev/pts/ /dev/shm/ /dev/mqueue/ /dev/tty /dev/vcs /dev/hvc /dev/console",
		" ");
	for (size_t i = 0; policy->place.devices && i < starts.count; i++)
		*arena_push(arena, policy->closed, policy->closed_count) = (struct bound_rule){
			.kind = RULE_DENY_READ,
			.role = ROLE_CLOSED,
			.path = starts.items[i],
			.source = builtin_rule(arena, RULE_DENY_READ,
					       arena_printf(arena, "%s*", starts.items[i]),
					       "other programs' terminals and shared memory"),
		};
}

const struct bound_rule *closed_rule(const struct policy *policy, const char *path)
{
	if (!text_starts_with(path, "/dev/") || !strcmp(path, "/dev/tty") ||
	    !strcmp(path, "/dev/pts/ptmx"))
		return NULL;
	for (size_t i = 0; i < policy->closed_count; i++)
		if (text_starts_with(path, policy->closed[i].path))
			return &policy->closed[i];
	return NULL;
}

static bool works_there(const struct policy *policy, const char *place, const char *path)
{
	return place && closed_rule(policy, place) && path_within(path, place);
}

const struct bound_rule *closed_denial(const struct policy *policy, const struct cursor *cursor,
				       const char *path)
{
	const struct bound_rule *closed = closed_rule(policy, path), *allow = cursor->read;
	const struct place *place = &policy->place;
	if (!closed)
		return NULL;
	/* An entry for all of /dev is there for the harmless devices. */
	bool named = allow && path_within(allow->path, "/dev") &&
		     (strcmp(allow->path, "/dev") != 0 || !rule_covers_its_path(allow));
	return named || cursor_decide(policy, cursor, OP_WRITE).allowed ||
			       works_there(policy, place->cwd, path) ||
			       works_there(policy, place->home, path) ||
			       works_there(policy, place->program, path)
		       ? NULL
		       : closed;
}
