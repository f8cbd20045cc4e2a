#include "broker/supervisor/core/bounds.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/linux/fd.h"
#include "base/linux/stamp.h"

struct bounds_step {
	struct bounds_step *above;
	dev_t device;
	ino_t inode;
};

static int check_mount(const struct bounds *bounds, int fd)
{
	if (!(bounds->flags & BOUND_ONE_MOUNT))
		return 0;
	long mount = mount_of(fd);
	if (mount < 0)
		return (int)mount;
	return mount == mount_of(bounds->start) ? 0 : -EXDEV;
}

static int descend(struct bounds *bounds, int fd)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return -errno;
	struct bounds_step *step = arena_new(bounds->request->arena, struct bounds_step);
	*step = (struct bounds_step){ bounds->here, status.st_dev, status.st_ino };
	bounds->here = step;
	return 0;
}

/* If a folder was moved out meanwhile, its ".." lies outside too. The kernel answers so as well. */
static int ascend(struct bounds *bounds, int fd)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return -errno;
	const struct bounds_step *step = bounds->here = bounds->here->above;
	return step->device == status.st_dev && step->inode == status.st_ino ? 0 : -EAGAIN;
}

int bounds_begin(struct bounds *bounds, int start)
{
	if (!(bounds->flags & BOUND_STEPWISE))
		return 0;
	bounds->start =
		request_hold(bounds->request, (int)result_of(fcntl(start, F_DUPFD_CLOEXEC, 0)));
	return bounds->start < 0 ? bounds->start : descend(bounds, start);
}

int bounds_step(struct bounds *bounds, int fd, const char *name)
{
	int error = check_mount(bounds, fd);
	if (error || !(bounds->flags & BOUND_SCOPED) || !strcmp(name, "."))
		return error;
	return strcmp(name, "..") ? descend(bounds, fd) : ascend(bounds, fd);
}

int bounds_arrive(const struct bounds *bounds, int folder, const char *name)
{
	if (!(bounds->flags & BOUND_ONE_MOUNT))
		return 0;
	AUTO_CLOSE int fd = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	return fd < 0 ? 0 : check_mount(bounds, fd);
}

int bounds_jump_to_root(struct bounds *bounds)
{
	if (bounds->flags & BOUND_BENEATH)
		return -EXDEV;
	if (!(bounds->flags & BOUND_IN_ROOT))
		return (bounds->flags & BOUND_ONE_MOUNT) && !bounds->knows_root ? -EXDEV : 0;
	while (bounds->here->above)
		bounds->here = bounds->here->above;
	return 0;
}

int bounds_jump_by_magic(const struct bounds *bounds, int fd)
{
	if (bounds->flags & BOUND_NO_MAGIC_LINKS)
		return -ELOOP;
	return bounds->flags & BOUND_SCOPED ? -EXDEV : check_mount(bounds, fd);
}

bool bounds_at_top(const struct bounds *bounds)
{
	return (bounds->flags & BOUND_SCOPED) && !bounds->here->above;
}
