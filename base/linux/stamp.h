/* Tells one file from every other, also from a later one that is given the same inode number. */
#ifndef LANDSTRIP_LINUX_STAMP_H
#define LANDSTRIP_LINUX_STAMP_H

#include <stdbool.h>
#include <stdint.h>

enum { WANT_LINKS = 0x4, WANT_INODE = 0x100, WANT_BASICS = 0x7ff, WANT_BIRTH = 0x800 };

/* The kernel's struct statx, which musl lacks. */
struct full_status {
	uint32_t known, unused_a[3], links, user, group;
	uint16_t mode, unused_b;
	uint64_t inode, size, unused_c[2];
	struct moment {
		int64_t seconds;
		uint32_t nanoseconds, unused;
	} accessed, born, changed, modified;
	uint64_t special, device; /* the major number is in the low half */
	uint64_t mount, unused_d[13];
};
_Static_assert(sizeof(struct full_status) == 256, "struct statx");

struct stamp {
	uint64_t device, inode;
	uint64_t born;   /* in nanoseconds, but only as fine as the kernel's tick; 0 if unknown */
	uint64_t handle; /* a digest of the file handle, which has a generation; 0 if unknown */
};

/* O_PATH descriptors will do. Each gives a negative errno on failure. */
int stamp_of(int fd, struct stamp *stamp);
/* The number of the mount that the descriptor was reached through. */
long mount_of(int fd);

/* Answered from the kernel's cache, so that an NFS or FUSE server that hangs is not waited for. */
bool fd_has_name(int fd);

bool stamp_equal(const struct stamp *a, const struct stamp *b);
/* Whether two open descriptors lead to one file through one mount. */
bool fd_same_place(int a, int b);

#endif
