#include "runtime/linux/disks.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/linux/listing.h"
#include "base/text.h"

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

bool disks_find(struct arena *arena, struct place *place, struct failure *failure)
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
	return true;
}
