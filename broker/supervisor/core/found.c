#include "broker/supervisor/core/found.h"

#include <fcntl.h>

#include "base/linux/fd.h"
#include "base/path.h"
#include "broker/supervisor/core/claims.h"
#include "broker/supervisor/core/location.h"

bool found_is_dots(const struct found *found)
{
	return name_is_dots(found->leaf);
}

int found_descriptor(struct call_request *request, int fd, struct found *found)
{
	found->parent = -1;
	found->object = fd;
	found->looked = false;
	int error = fd < 0 ? fd : found_look(found);
	if (error)
		return error;
	claim_location(request, found->status.st_dev);
	return location_of(request, fd, &found->path, &found->removed);
}

int found_refresh(struct call_request *request, struct found *found)
{
	const char *folder = NULL;
	if (!claims_saw_rename(request))
		return 0;
	int error = location_of(request, found->parent, &folder, &found->removed);
	if (error || !folder)
		return error ? error : -ENOTDIR;
	found->path = path_join(request->arena, folder, found->leaf);
	return 0;
}

int found_look(struct found *found)
{
	if (found->looked)
		return 0;
	int result = found->parent < 0 ? fstat(found->object, &found->status)
				       : fstatat(found->parent, found->leaf, &found->status,
						 AT_SYMLINK_NOFOLLOW);
	if (result < 0 && errno != ENOENT)
		return -errno;
	found->looked = true;
	found->exists = result == 0;
	return 0;
}

int found_object(struct call_request *request, struct found *found)
{
	if (found->object < 0)
		found->object = request_hold(
			request, (int)result_of(openat(found->parent, found->leaf,
						       O_PATH | O_NOFOLLOW | O_CLOEXEC)));
	return found->object;
}
