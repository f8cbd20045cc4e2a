#include "broker/supervisor/core/temp_acl.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include "base/linux/fd.h"

enum { MOST_USERS = 32, ACL_FORMAT = 2, EVERY_RIGHT = 7 };
enum { TAG_OWNER = 1, TAG_USER = 2, TAG_GROUP = 4, TAG_MASK = 0x10, TAG_OTHERS = 0x20 };

struct temp_acl {
	uid_t users[MOST_USERS];
	size_t count;
};

/* As the kernel takes it, in the order of the tags. Both architectures are little-endian. */
struct access_list {
	uint32_t format;
	struct access_entry {
		uint16_t tag, rights;
		uint32_t id;
	} entries[MOST_USERS + 4];
};

/* Gives the whole list if the user is new to it, and an empty one otherwise. */
static struct temp_acl add_user(const struct supervisor *view, uid_t user)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	if (!state->temp_acl)
		state->temp_acl = arena_new(state->lasting, struct temp_acl);
	struct temp_acl *temp_acl = state->temp_acl;
	size_t i = 0;
	while (i < temp_acl->count && temp_acl->users[i] != user)
		i++;
	if (i < temp_acl->count || i == MOST_USERS)
		return (struct temp_acl){ 0 };
	temp_acl->users[temp_acl->count++] = user;
	return *temp_acl;
}

static void write_list(const char *folder, const struct temp_acl *temp_acl)
{
	struct access_list list = { ACL_FORMAT, { { TAG_OWNER, EVERY_RIGHT, 0 } } };
	struct access_entry *next = list.entries + 1;
	for (size_t i = 0; i < temp_acl->count; i++)
		*next++ = (struct access_entry){ TAG_USER, EVERY_RIGHT, temp_acl->users[i] };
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
void temp_acl_admit(const struct supervisor *view, uid_t user)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	const char *folder = state->supervisor->policy->place.private_temp;
	struct temp_acl temp_acl = folder ? add_user(view, user) : (struct temp_acl){ 0 };
	if (temp_acl.count)
		write_list(folder, &temp_acl);
}
