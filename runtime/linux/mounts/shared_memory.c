/*
 * The command's /dev/shm goes with its namespace, and a file that was moved there would be lost. So
 * init copies what is left to the real one. No confined process lives by then, and nothing outside
 * is replaced or followed.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/linux/copy.h"
#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "base/path.h"
#include "runtime/linux/mounts/inside.h"

/* Shared memory is often far larger than what it holds. */
static bool copy_data(const char *path, int copy)
{
	AUTO_CLOSE int source = open(path, O_RDONLY | O_CLOEXEC);
	return source >= 0 && !(errno = -file_copy(source, copy, -1));
}

/* Makes an empty file or folder. If the name is taken, it gets a number, as from `cp --backup`. */
static int make_twin(struct arena *arena, int into, const char *name, mode_t type)
{
	for (unsigned number = 0;; number++) {
		const char *tried = number ? arena_printf(arena, "%s.~%u~", name, number) : name;
		int fd = -1;
		if (S_ISREG(type))
			fd = openat(into, tried, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		else if (!mkdirat(into, tried, S_IRWXU))
			fd = openat(into, tried, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (fd >= 0 || errno != EEXIST)
			return fd;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a path has names */
static bool copy_entries(struct arena *arena, const char *folder, dev_t device, int into, bool top)
{
	struct folder_listing names;
	if ((errno = listing_read(arena, folder, &names)))
		return false;
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i].name, *path = path_join(arena, folder, name);
		struct stat status;
		if (lstat(path, &status) < 0)
			return false;
		/* A symlink at the top could mislead a program outside that writes to its name. */
		if (S_ISLNK(status.st_mode) && !top) {
			char *target = arena_alloc(arena, (size_t)status.st_size + 1, 1);
			if (readlink(path, target, (size_t)status.st_size) < 0 ||
			    symlinkat(target, into, name) < 0)
				return false;
		}
		/* A mount shows what is outside already, or is TMPDIR. */
		if (status.st_dev != device ||
		    !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
			continue;
		chmod(path, S_IRWXU);
		AUTO_CLOSE int twin = make_twin(arena, into, name, status.st_mode);
		if (twin < 0 ||
		    !(S_ISREG(status.st_mode) ? copy_data(path, twin)
					      : copy_entries(arena, path, device, twin, false)))
			return false;
		futimens(twin, (struct timespec[]){ status.st_atim, status.st_mtim });
		fchmod(twin, status.st_mode & 0777);
	}
	return true;
}

bool shared_memory_keep(int outside, struct failure *failure)
{
	struct arena arena = { 0 };
	struct stat status;
	umask(0);
	chmod("/dev/shm", S_IRWXU);
	bool kept = (!stat("/dev/shm", &status) &&
		     copy_entries(&arena, "/dev/shm", status.st_dev, outside, true)) ||
		    fail_setup(failure, "mounts", "what the command left in /dev/shm is lost: %s",
			       strerror(errno));
	arena_free(&arena);
	return kept;
}
