#include "base/linux/stamp.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"

enum { WANT_MOUNT = 0x1000, FROM_CACHE = 0x4000 };
enum { HANDLE_ONLY_TO_COMPARE = 0x200, LONGEST_HANDLE = 128, NANOSECONDS = 1000000000 };

static int look(int fd, struct full_status *status)
{
	return (int)result_of(syscall(SYS_statx, fd, "", AT_EMPTY_PATH,
				      WANT_INODE | WANT_BIRTH | WANT_MOUNT, status));
}

static uint64_t handle_digest(int fd, int flags)
{
	struct {
		uint32_t size, type;
		unsigned char bytes[LONGEST_HANDLE];
	} handle = { .size = LONGEST_HANDLE };
	int mount;
	if (syscall(SYS_name_to_handle_at, fd, "", &handle, &mount, AT_EMPTY_PATH | flags) < 0)
		return 0;
	uint64_t digest = 0xcbf29ce484222325; /* FNV-1a */
	for (size_t i = 0; i < handle.size; i++)
		digest = (digest ^ handle.bytes[i]) * 0x100000001b3;
	return digest;
}

int stamp_of(int fd, struct stamp *stamp)
{
	struct full_status status = { 0 };
	int error = look(fd, &status);
	if (error)
		return error;
	*stamp = (struct stamp){ .device = status.device << 32 | status.device >> 32,
				 .inode = status.inode,
				 .handle = handle_digest(fd, 0) };
	if (status.known & WANT_BIRTH)
		stamp->born = (uint64_t)status.born.seconds * NANOSECONDS + status.born.nanoseconds;
	/* Overlayfs gives only this kind, which Linux 6.5 added. */
	if (!stamp->handle)
		stamp->handle = handle_digest(fd, HANDLE_ONLY_TO_COMPARE);
	return 0;
}

long mount_of(int fd)
{
	struct full_status status = { 0 };
	int error = look(fd, &status);
	if (error)
		return error;
	return status.known & WANT_MOUNT ? (long)status.mount : -ENOSYS;
}

bool fd_has_name(int fd)
{
	struct full_status status = { 0 };
	return !syscall(SYS_statx, fd, "", AT_EMPTY_PATH | FROM_CACHE, WANT_LINKS, &status) &&
	       status.links;
}

bool stamp_equal(const struct stamp *a, const struct stamp *b)
{
	return !memcmp(a, b, sizeof(*a));
}

bool fd_same_place(int a, int b)
{
	struct full_status one = { 0 };
	struct full_status other = { 0 };
	return !look(a, &one) && !look(b, &other) && one.inode == other.inode &&
	       one.device == other.device && one.mount == other.mount;
}
