#include "broker/supervisor/core/temp_acl.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/xattr.h>

#include "base/linux/fd.h"

enum { MOST_USERS = 32, ACL_FORMAT = 2, EVERY_RIGHT = 7 };
enum { TAG_OWNER = 1, TAG_USER = 2, TAG_GROUP = 4, TAG_MASK = 0x10, TAG_OTHERS = 0x20 };

/* A user counts once the ACL has been written, so only a new user's calls wait for that. */
static uid_t users[MOST_USERS];
static atomic_size_t user_count;
static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;

/* As the kernel takes it, in the order of the tags. Both architectures are little-endian. */
struct access_list {
	uint32_t format;
	struct access_entry {
		uint16_t tag, rights;
		uint32_t id;
	} entries[MOST_USERS + 4];
};

static bool needs_admitting(uid_t user)
{
	size_t count = user_count;
	for (size_t i = 0; i < count; i++)
		if (users[i] == user)
			return false;
	return count < MOST_USERS;
}

static void write_list(const char *folder, size_t count)
{
	struct access_list list = { ACL_FORMAT, { { TAG_OWNER, EVERY_RIGHT, 0 } } };
	struct access_entry *next = list.entries + 1;
	for (size_t i = 0; i < count; i++)
		*next++ = (struct access_entry){ TAG_USER, EVERY_RIGHT, users[i] };
	*next++ = (struct access_entry){ TAG_GROUP, 0, 0 };
	*next++ = (struct access_entry){ TAG_MASK, EVERY_RIGHT, 0 };
	*next++ = (struct access_entry){ TAG_OTHERS, 0, 0 };
	/* The command may have put a symlink in the folder's place. */
	AUTO_CLOSE int fd = open_exact(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY, 0);
	if (fd >= 0)
		fsetxattr(fd, "system.posix_acl_access", &list,
			  (size_t)((char *)next - (char *)&list), 0);
}

void temp_acl_admit(const struct supervisor *view, uid_t user)
{
	const char *folder = view->policy->place.private_temp;
	if (!folder || !needs_admitting(user))
		return;
	HOLDING(&writing);
	if (needs_admitting(user)) {
		users[user_count] = user;
		write_list(folder, user_count + 1);
		user_count++;
	}
}
