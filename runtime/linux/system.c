/* What the commands ask of Linux before a launch. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "broker/supervisor/files/temp_owners.h"
#include "policy/spelling.h"
#include "policy/state_folder.h"
#include "runtime/posix/posix.h"

enum { MOST_XATTR_BYTES = 65536 };

enum target_id system_target(void)
{
	return TARGET_LINUX;
}

/* 1 if the name answers to its other case too, 0 if it does not, -1 if it has no letters. */
static int answers_to_other_case(struct arena *arena, const char *path)
{
	char *other = arena_strdup(arena, path);
	for (char *at = strrchr(other, '/'); *at; at++)
		*at = (char)(isalpha((unsigned char)*at) ? *at ^ 0x20 : *at);
	struct stat named;
	struct stat twin;
	if (!strcmp(path, other))
		return -1;
	/* FUSE may give each spelling its own inode number, so the times stand in for it. */
	return !lstat(other, &twin) && !lstat(path, &named) && named.st_size == twin.st_size &&
	       !memcmp(&named.st_ctim, &twin.st_ctim, sizeof(twin.st_ctim));
}

static bool may_ignore_case(const char *folder)
{
	/* FUSE and virtiofs, 9p, FAT, exFAT, NTFS twice, HFS+, SMB twice, vboxsf, Docker Desktop. */
	static const uint32_t types[] = { 0x65735546, 0x01021997, 0x4d44,    0x2011bab0,
					  0x5346544e, 0x7366746e, 0x482b,    0xff534d42,
					  0xfe534d42, 0x786f4256, 0x6a656a63 };
	struct statfs filesystem = { 0 };
	statfs(folder, &filesystem);
	for (size_t i = 0; i < COUNT_OF(types); i++)
		if ((uint32_t)filesystem.f_type == types[i])
			return true;
	return false;
}

/* If the folder is empty or cannot be listed, such a filesystem is taken to ignore case. */
static bool ignores_case(struct arena *arena, const char *folder)
{
	if (!may_ignore_case(folder))
		return answers_to_other_case(arena, folder) > 0;
	struct folder_listing listing;
	if (listing_read(arena, folder, &listing))
		return true;
	int answer = -1;
	for (size_t i = 0; i < listing.count && answer < 0; i++)
		answer = answers_to_other_case(arena,
					       path_join(arena, folder, listing.items[i].name));
	return answer != 0;
}

/* These character devices pass commands to a disk, or are memory itself. */
static bool reaches_storage(const char *name)
{
	return words_match("sg ng nvme mtd mem kmem", name, text_starts_with);
}

/* An entry whose type cannot be found is taken for a disk. */
static bool is_disk(const char *path, const struct listed *entry)
{
	unsigned type = entry->type;
	struct stat status;
	if (type == DT_UNKNOWN)
		type = lstat(path, &status) < 0 ? DT_BLK : IFTODT(status.st_mode);
	return type == DT_BLK || (type == DT_CHR && reaches_storage(entry->name));
}

static bool is_refused(const char *path, int access)
{
	return faccessat(AT_FDCWD, path, access, AT_EACCESS) < 0 && errno == EACCES;
}

/* The kernel is asked, since any group or ACL may give access. Root and an owner can give it too. */
static bool may_open(uid_t user, const char *path)
{
	struct stat status;
	return user == 0 || lstat(path, &status) < 0 || status.st_uid == user ||
	       !is_refused(path, R_OK) || !is_refused(path, W_OK);
}

/* Through a raw disk a command could read or write a whole filesystem, past every rule. */
static bool disks_find(struct arena *arena, struct place *place, struct failure *failure)
{
	struct folder_listing *devices = arena_new(arena, struct folder_listing);
	int error = listing_read(arena, "/dev", devices);
	if (error && error != ENOENT)
		return fail_setup(
			failure, "landlock",
			"cannot list /dev to find the raw disks, which must be denied: %s; "
			"%s",
			strerror(error),
			error == EMFILE ? "raise the limit with ulimit -n"
					: "let this user list it");
	uid_t user = geteuid();
	for (size_t i = 0; i < devices->count; i++) {
		const char *path = path_join(arena, "/dev", devices->items[i].name);
		if (is_disk(path, &devices->items[i]) && may_open(user, path))
			strings_add(arena, &place->disks, path);
	}
	place->devices = devices;
	place->find_disks = NULL;
	return true;
}

bool system_place(struct arena *arena, struct place *place, struct failure *failure)
{
	if (!posix_place(arena, place, failure))
		return false;
	place->find_disks = disks_find;
	place->temp_maker = temp_owners_find_now;
	const char *folders[] = { place->cwd, place->home };
	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		const char *real = folders[i] && ignores_case(arena, folders[i])
					   ? place_resolve(arena, place, folders[i])
					   : NULL;
		if (real)
			strings_add(arena, &place->caseless, real);
	}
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
	AUTO_CLOSE int fd = -1;
	ssize_t size = getxattr(program, POLICY_XATTR, NULL, 0);
	if (size >= 0) {
		unsigned char *data = arena_alloc(arena, MOST_XATTR_BYTES + 1, 1);
		const char *real = posix_policy_bearer(arena, program, failure);
		if (!real)
			return false;
		fd = open_exact(AT_FDCWD, real, O_RDONLY | O_NONBLOCK, 0);
		size = fd < 0 ? -1 : fgetxattr(fd, POLICY_XATTR, data, MOST_XATTR_BYTES);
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

/* Landlock cannot hide a folder that appears in /tmp later, and every policy hides this one. */
const char *temp_hidden_parent(struct arena *arena, const struct ir *ir, const struct place *place)
{
	struct resolution homes = state_find_homes(arena, place);
	const char *above = homes.type == ENTRY_FOLDER ? homes.path : place->home;
	const char *named = getenv("TMPDIR");
	bool chosen = named && *named && strcmp(named, "/tmp") != 0;
	struct stat home, other;
	struct statfs disk;
	if (!homes.path || stat(above, &home) || statfs(above, &disk) || (disk.f_flags & ST_NOEXEC))
		return NULL;
	/*
	 * A child that gives up root cannot enter root's home, and a network's disk is slow. Some CI
	 * jobs have HOME in their checkout, where git and tar would meet the temp files.
	 */
	bool local = disk_is_local(above);
	if (!ir->private_home && (!geteuid() || !local || path_within(place->home, place->cwd)))
		return NULL;
	/* Another disk is chosen for its size or speed. Logins and shells name folders in /tmp unasked. */
	if (chosen && !(local && path_within(named, "/tmp")) && !stat(named, &other) &&
	    other.st_dev != home.st_dev)
		return NULL;
	if (homes.type == ENTRY_MISSING && home.st_uid == geteuid() &&
	    (!chosen || (ir_uses_profile(ir) && ir_limits_reads(ir)))) {
		mkdirat(AT_FDCWD, path_folder(arena, homes.path), S_IRWXU);
		mkdirat(AT_FDCWD, homes.path, S_IRWXU);
	}
	return place->look(arena, homes.path).type == ENTRY_FOLDER ? homes.path : NULL;
}
