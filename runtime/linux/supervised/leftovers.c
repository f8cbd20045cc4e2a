#include "runtime/linux/supervised/leftovers.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "base/path.h"
#include "broker/supervisor/files/own_files.h"
#include "runtime/posix/posix.h"

/* A shorter run would notice the cost of listing the temp folder. */
enum { SWEEP_AFTER_MS = 250, FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };

/*
 * The lock says that the folder is in use, and the sticky bit that it has been locked: a folder
 * without that bit may belong to a run that takes no lock. The descriptor stays open for good.
 */
struct leftovers leftovers_begin(const char *private_temp)
{
	struct flock lock = { .l_type = F_RDLCK };
	int fd = private_temp ? open(private_temp, FOLDER_FLAGS) : -1;
	if (fd >= 0 && !fcntl(fd, F_OFD_SETLK, &lock))
		fchmod(fd, S_ISVTX | S_IRWXU);
	return (struct leftovers){ private_temp, host_now_ms() };
}

/* A folder is emptied through the descriptor that was checked, since its name can change hands. */
void leftover_remove(struct arena *arena, int fd, const char *path)
{
	temp_remove(arena_printf(arena, "%s/", fd_link(fd).text));
	unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
	temp_drop_short_name(path);
}

static bool is_abandoned(int fd, const char *name)
{
	struct stat status;
	struct flock lock = { .l_type = F_WRLCK };
	return !fstat(fd, &status) && status.st_uid == geteuid() &&
	       temp_is_ours(name, status.st_ino) &&
	       (status.st_mode & (S_ISVTX | S_IRWXO)) == S_ISVTX &&
	       !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type == F_UNLCK;
}

static bool is_named_like(const char *name, const char *ours)
{
	return strlen(name) == strlen(ours) && !strncmp(name, ours, strcspn(ours, "-") + 1);
}

static void sweep_beside(struct arena *arena, const char *private_temp)
{
	const char *name = path_leaf(private_temp);
	const char *parent = arena_strndup(arena, private_temp, (size_t)(name - private_temp));
	DIR *list = opendir(parent);
	if (!list)
		return;
	/* On a network file system, a lock on a folder is not seen from the other machines. */
	bool local = disk_is_local(parent);
	for (const struct dirent *entry; local && (entry = readdir(list));) {
		if (!is_named_like(entry->d_name, name))
			continue;
		AUTO_CLOSE int fd = openat(dirfd(list), entry->d_name, FOLDER_FLAGS);
		if (fd >= 0 && is_abandoned(fd, entry->d_name))
			leftover_remove(arena, fd,
					arena_printf(arena, "%s%s", parent, entry->d_name));
	}
	closedir(list);
}

void leftovers_remove(struct leftovers *leftovers, const struct supervisor *supervisor)
{
	struct arena arena = { 0 };
	own_files_finish(supervisor);
	temp_remove(leftovers->private_temp);
	if (leftovers->private_temp && host_now_ms() - leftovers->started_ms >= SWEEP_AFTER_MS)
		sweep_beside(&arena, leftovers->private_temp);
	leftovers->private_temp = NULL;
	arena_free(&arena);
}
