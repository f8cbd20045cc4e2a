#include "broker/supervisor/core/unfold.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/posix/descriptors.h"
#include "broker/seeds.h"

static bool settle(struct call_request *request, int folder, const char *path)
{
	const struct policy *policy = request->supervisor->policy;
	for (const struct seed *seed = policy->seeds; seed < policy->seeds + policy->seed_count;
	     seed++)
		if (path_within(path, seed->to) &&
		    seed_settle(request->arena, policy, seed, folder, path))
			return true;
	return false;
}

static bool only_reads(const struct call_request *request)
{
	enum action action = request->call->action;
	if (action == ACT_OPEN || action == ACT_OPENAT2)
		return !(request->flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC));
	return action == ACT_LINK;
}

bool unfold_on_the_way(struct call_request *request, bool for_name, int folder, const char *name,
		       const char *target)
{
	const char *place = NULL;
	return request->supervisor->policy->seed_count && *target == '/' &&
	       (for_name || !only_reads(request)) &&
	       !location_of(request, folder, &place, &(bool){ false }) && place &&
	       settle(request, folder, path_join(request->arena, place, name));
}

void unfold_last_name(struct call_request *request, const struct found *found)
{
	if (request->supervisor->policy->seed_count && request->call->action != ACT_UNLINK)
		settle(request, found->parent, found->path);
}

/* The folders on the way may be links too. */
void unfold_for_listing(struct call_request *request, const char *path)
{
	const struct policy *policy = request->supervisor->policy;
	for (const struct seed *seed = policy->seeds; seed < policy->seeds + policy->seed_count;
	     seed++) {
		size_t top = strlen(seed->to);
		if (!path_within(path, seed->to) || !path[top] ||
		    !seed_matches(seed->whole, path + top + 1))
			continue;
		for (size_t end = top;; end += 1 + strcspn(path + end + 1, "/")) {
			const char *part = arena_strndup(request->arena, path, end);
			AUTO_CLOSE int parent = open_parent_exact(request->arena, part, false);
			seed_settle(request->arena, policy, seed, parent, part);
			if (!path[end] || (end > top && seed_matches(seed->whole, part + top + 1)))
				return;
		}
	}
}
