/* What the commands ask of Linux before a launch. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "runtime/linux/listing.h"
#include "runtime/linux/plan.h"
#include "runtime/posix/posix.h"

enum { MOST_XATTR_BYTES = 65536, MOST_GROUPS = 64, DISK_GROUP = 6 };

enum target_id system_target(void)
{
	return TARGET_LINUX;
}

const char *system_architecture(void)
{
	return architecture_names[ARCH_NATIVE];
}

static bool may_open_disks(void)
{
	gid_t groups[MOST_GROUPS + 1] = { getegid() };
	int count = getgroups(MOST_GROUPS, groups + 1);
	for (int i = 0; i <= count; i++)
		if (groups[i] == DISK_GROUP)
			return true;
	return count < 0 || geteuid() == 0;
}

/* These character devices pass commands to a disk, or are memory itself. */
static bool reaches_storage(const char *name)
{
	static const char *const prefixes[] = { "sg", "ng", "nvme", "mtd", "mem", "kmem" };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static struct strings find_disks(struct arena *arena)
{
	struct strings disks = { 0 };
	struct listing listing;
	if (!may_open_disks())
		return disks;
	listing_open(&listing, "/dev");
	for (const struct listed *entry; (entry = listing_next(&listing));)
		if (entry->type == DT_BLK ||
		    (entry->type == DT_CHR && reaches_storage(entry->name)))
			strings_add(arena, &disks, path_join(arena, "/dev", entry->name));
	return disks;
}

bool system_place(struct arena *arena, struct place *place, struct failure *failure)
{
	if (!posix_place(arena, place, failure))
		return false;
	place->disks = find_disks(arena);
	return true;
}

/* An execute-only program's xattrs can be listed but not read. */
static bool lists_policy(struct arena *arena, const char *program)
{
	char *names = arena_alloc(arena, MOST_XATTR_BYTES + 1, 1);
	ssize_t size = listxattr(program, names, MOST_XATTR_BYTES);
	for (ssize_t at = 0; at < size; at += (ssize_t)strlen(names + at) + 1)
		if (!strcmp(names + at, POLICY_XATTR))
			return true;
	return size < 0 && errno != ENOTSUP;
}

bool system_attached_policy(struct arena *arena, const char *program, struct bytes *policy,
			    struct failure *failure)
{
	*policy = (struct bytes){ 0 };
	ssize_t size = getxattr(program, POLICY_XATTR, NULL, 0);
	if (size >= 0) {
		unsigned char *data = arena_alloc(arena, MOST_XATTR_BYTES + 1, 1);
		size = getxattr(program, POLICY_XATTR, data, MOST_XATTR_BYTES);
		if (size >= 0) {
			*policy = (struct bytes){ data, (size_t)size };
			return true;
		}
	}
	int error = errno;
	if (error == ENODATA || error == ENOTSUP ||
	    (error == EACCES && !lists_policy(arena, program)))
		return true;
	return fail(failure, CODE_POLICY_IO_FAILED,
		    "%s: cannot read the attached policy (%s): %s; make the program readable, or "
		    "remove the attribute",
		    program, POLICY_XATTR, strerror(error));
}
