#include "broker/supervisor/files/temp_acl.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include "base/linux/fd.h"

enum { MOST_GUESTS = 32, ACL_FORMAT = 2, EVERY_RIGHT = 7 };
enum { TAG_OWNER = 1, TAG_USER = 2, TAG_GROUP = 4, TAG_MASK = 0x10, TAG_OTHERS = 0x20 };

struct guests {
	uid_t users[MOST_GUESTS];
	size_t count;
};

/* As the kernel takes it, in the order of the tags. Both architectures are little-endian. */
struct access_list {
	uint32_t format;
	struct access_entry {
		uint16_t tag, rights;
		uint32_t id;
	} entries[MOST_GUESTS + 4];
};

/* Gives the whole list if the user is new to it, and an empty one otherwise. */
static struct guests enlist(const struct supervisor *view, uid_t user)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	if (!supervisor->guests)
		supervisor->guests = arena_new(supervisor->lasting, struct guests);
	struct guests *guests = supervisor->guests;
	size_t i = 0;
	while (i < guests->count && guests->users[i] != user)
		i++;
	if (i < guests->count || i == MOST_GUESTS)
		return (struct guests){ 0 };
	guests->users[guests->count++] = user;
	return *guests;
}

static void write_list(const char *folder, const struct guests *guests)
{
	struct access_list list = { ACL_FORMAT, { { TAG_OWNER, EVERY_RIGHT, 0 } } };
	struct access_entry *next = list.entries + 1;
	for (size_t i = 0; i < guests->count; i++)
		*next++ = (struct access_entry){ TAG_USER, EVERY_RIGHT, guests->users[i] };
	*next++ = (struct access_entry){ TAG_GROUP, 0, 0 };
	*next++ = (struct access_entry){ TAG_MASK, EVERY_RIGHT, 0 };
	*next++ = (struct access_entry){ TAG_OTHERS, 0, 0 };
	/* The command may have put a symlink in the folder's place. */
	AUTO_CLOSE int fd = open_exact(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY, 0);
	if (fd >= 0)
		fsetxattr(fd, "system.posix_acl_access", &list,
			  (size_t)((char *)next - (char *)&list), 0);
}

/* Under the lock, or a second caller could look before the first has written. */
void guests_admit(const struct supervisor *view, uid_t user)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	const char *folder = supervisor->policy->place.private_temp;
	struct guests guests = folder ? enlist(view, user) : (struct guests){ 0 };
	if (guests.count)
		write_list(folder, &guests);
}
