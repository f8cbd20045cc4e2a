/* Every descriptor has one owner, and is close-on-exec. */
#ifndef LANDSTRIP_LINUX_FD_H
#define LANDSTRIP_LINUX_FD_H

#include <sys/types.h>

#include "base/posix/descriptors.h"

/* A system call's result as the kernel gives it: a value, or a negative errno. */
static inline long result_of(long returned)
{
	return returned < 0 ? -errno : returned;
}

struct short_name {
	char text[32];
};
struct short_name fd_number(int fd);
/* A path that leads to the very object of a descriptor, even a symlink. */
struct short_name fd_link(int fd);

/* ioctl, with one prototype under glibc and musl. Gives a negative errno. */
long fd_control(int fd, unsigned long command, const void *argument);
/* Opens with no symlink followed anywhere in the path. Gives a negative errno. */
int open_exact(int folder, const char *path, int flags, mode_t mode);
/* Renames an entry to a name that must still be vacant. Gives 0 or a negative errno. */
int rename_to_vacant(int from, const char *old, int to, const char *name, bool is_folder);

/* Whether the file system there is known to be this machine's own. */
bool disk_is_local(const char *path);

#endif
