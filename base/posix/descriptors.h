/* Closing the descriptors that a process should not hold. */
#ifndef LANDSTRIP_POSIX_DESCRIPTORS_H
#define LANDSTRIP_POSIX_DESCRIPTORS_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

static inline void fd_close(int *fd)
{
	int saved = errno;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static inline int fd_take(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

#define AUTO_CLOSE __attribute__((cleanup(fd_close)))

/* In any order. A negative one is ignored. */
struct fds {
	const int *items;
	size_t count;
};

#define FDS(...)                                                                                   \
	((struct fds){ (const int[]){ __VA_ARGS__ }, sizeof((int[]){ __VA_ARGS__ }) / sizeof(int) })
#define NO_FDS ((struct fds){ 0 })

struct arena;
/* What a symlink says, or "" with errno set. */
const char *link_text(struct arena *arena, int folder, const char *name);

/* Fills each closed standard stream until an exec, or one of our descriptors would be taken for it. */
void reserve_closed_streams(void);
/* Closes every descriptor above 2 that is in neither list, now or on exec. */
bool close_all_but(struct fds ours, struct fds inherited, bool on_exec);
/*
 * For a process that stays beside the program. It lets go of the working folder and of each other
 * descriptor, the standard streams too, and leaves the group that the job's signals go to.
 */
void step_back(struct fds ours);

/* Each system has its own, which may fall back on listing that folder of descriptors. */
bool close_between(int first, int last, bool on_exec);
bool close_listed(const char *folder, int first, int last, bool on_exec);

#endif
