#include "base/linux/fd.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "base/format.h"
#include "base/linux/kernel.h"

static struct short_name fd_name(const char *prefix, int fd)
{
	struct short_name name;
	format_into(name.text, sizeof(name.text), "%s%d", prefix, fd);
	return name;
}

struct short_name fd_number(int fd)
{
	return fd_name("", fd);
}

struct short_name fd_link(int fd)
{
	return fd_name("/proc/self/fd/", fd);
}

long fd_control(int fd, unsigned long command, const void *argument)
{
	return result_of(syscall(SYS_ioctl, fd, command, argument));
}

/* For containers whose own filter hides openat2. */
static int open_stepwise(int folder, const char *path, int flags, mode_t mode)
{
	AUTO_CLOSE int held = -1;
	for (size_t length; path[length = strcspn(path, "/")] && path[length + 1];) {
		char name[NAME_MAX + 1] = "/";
		if (length > NAME_MAX)
			return -ENAMETOOLONG;
		memcpy(name, path, length);
		int next = openat(folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (next < 0)
			return errno == ENOTDIR ? -ELOOP : -errno;
		fd_close(&held);
		folder = held = next;
		path += length + strspn(path + length, "/");
	}
	/* A trailing slash would make the kernel follow a link after all. */
	if (strchr(path, '/') && strcmp(path, "/") != 0)
		return -ELOOP;
	int fd = openat(folder, *path ? path : ".", flags | O_NOFOLLOW | O_CLOEXEC, mode);
	return fd < 0 && errno == ENOTDIR && (flags & O_PATH) ? -ELOOP : (int)result_of(fd);
}

int open_exact(int folder, const char *path, int flags, mode_t mode)
{
	bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
	struct open_request how = { .flags = (unsigned)(flags | O_CLOEXEC),
				    .mode = creates ? mode & 07777 : 0,
				    .resolve = OPEN_NO_SYMLINKS };
	long fd = result_of(syscall(NR_OPENAT2, folder, path, &how, sizeof(how)));
	return fd == -ENOSYS || fd == -EPERM ? open_stepwise(folder, path, flags, mode) : (int)fd;
}

/* NFS and older ZFS know no flags. The name is then taken first, by a call that replaces nothing. */
int rename_to_vacant(int from, const char *old, int to, const char *name, bool is_folder)
{
	long result = result_of(syscall(SYS_renameat2, from, old, to, name, RENAME_KEEP));
	if (result != -EINVAL)
		return (int)result;
	bool linked = !is_folder && !linkat(from, old, to, name, 0);
	if (!linked && (is_folder ? mkdirat(to, name, 0) : mknodat(to, name, S_IFREG, 0)) < 0)
		return -errno;
	result = result_of(linked ? unlinkat(from, old, 0) : renameat(from, old, to, name));
	if (result)
		unlinkat(to, name, is_folder ? AT_REMOVEDIR : 0);
	return (int)result;
}

bool disk_is_local(const char *path)
{
	enum { EXT = 0xef53, TMPFS = 0x01021994, XFS = 0x58465342, OVERLAY = 0x794c7630 };
	/* The numbers are those of Btrfs, ZFS, F2FS and bcachefs. */
	static const uint32_t kinds[] = { EXT,        TMPFS,      XFS,        OVERLAY,
					  0x9123683e, 0x2fc12fc1, 0xf2f52010, 0xca451a4e };
	struct statfs disk;
	for (size_t i = statfs(path, &disk) ? COUNT_OF(kinds) : 0; i < COUNT_OF(kinds); i++)
		if ((uint32_t)disk.f_type == kinds[i])
			return true;
	return false;
}
