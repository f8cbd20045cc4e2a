#include "broker/supervisor/core/unfold.h"

#include <fcntl.h>

#include "base/path.h"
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
