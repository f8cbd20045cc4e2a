#include "broker/supervisor/owned.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "broker/supervisor/location.h"

enum { MOST_SHARED = 16384 };

struct inherited {
	dev_t device;
	ino_t inode;
	bool reads, writes;
};

struct owned {
	struct inherited *inherited;
	size_t inherited_count;
	bool may_share;
	dev_t shm_device;
	ino_t *shm; /* tmpfs never gives out an inode number twice */
	size_t shm_count;
};

static void note_inherited(struct supervisor *supervisor, int fd)
{
	struct owned *owned = supervisor->owned;
	struct stat status;
	int flags = fcntl(fd, F_GETFL);
	if (flags < 0 || (flags & O_PATH) || fstat(fd, &status) < 0 || S_ISDIR(status.st_mode))
		return;
	/* Left open, so that the number cannot pass to another file. It holds no pipe open. */
	if (S_ISREG(status.st_mode) && open(fd_link(fd).text, O_PATH | O_CLOEXEC) < 0)
		return;
	int access = flags & O_ACCMODE;
	*arena_push(supervisor->lasting, owned->inherited, owned->inherited_count) =
		(struct inherited){ status.st_dev, status.st_ino,
				    access == O_RDONLY || access == O_RDWR,
				    access == O_WRONLY || access == O_RDWR };
}

void owned_init(struct supervisor *supervisor)
{
	supervisor->owned = arena_new(supervisor->lasting, struct owned);
	supervisor->owned->may_share = ir_has_rule(supervisor->policy->ir, RULE_ALLOW_WRITE);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		note_inherited(supervisor, fd);
	for (size_t i = 0; i < supervisor->options->inherit_count; i++)
		note_inherited(supervisor, supervisor->options->inherit[i]);
}

static bool is_inherited(const struct owned *owned, const struct found *found, bool reads,
			 bool writes)
{
	for (size_t i = 0; found->exists && i < owned->inherited_count; i++) {
		const struct inherited *it = &owned->inherited[i];
		if (it->device == found->status.st_dev && it->inode == found->status.st_ino &&
		    (it->reads || !reads) && (it->writes || !writes))
			return true;
	}
	return false;
}

bool owned_inherited(const struct supervisor *view, const struct found *found)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	return is_inherited(supervisor->owned, found, false, false);
}

bool owned_inherited_for(const struct supervisor *view, const struct found *found,
			 enum operation operation)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	return operation != OP_ALTER &&
	       is_inherited(supervisor->owned, found, operation == OP_READ, operation == OP_WRITE);
}

static bool in_shm_folder(const struct supervisor *supervisor, const struct found *found)
{
	static const char folder[] = "/dev/shm/";
	return supervisor->owned->may_share && found->path &&
	       !strncmp(found->path, folder, strlen(folder)) &&
	       !strchr(found->path + strlen(folder), '/');
}

bool owned_shm_is_free(const struct supervisor *view, const struct found *found)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	if (found->exists || !in_shm_folder(supervisor, found) ||
	    supervisor->owned->shm_count == MOST_SHARED)
		return false;
	struct verdict verdict = policy_decide(view->policy, OP_ALTER, found->path);
	return !verdict.allowed && !verdict.rule;
}

static size_t shm_index(const struct owned *owned, const struct stat *status)
{
	size_t i = status->st_dev == owned->shm_device ? 0 : owned->shm_count;
	while (i < owned->shm_count && owned->shm[i] != status->st_ino)
		i++;
	return i;
}

bool owned_shm(const struct supervisor *view, const struct found *found)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	const struct owned *owned = supervisor->owned;
	return found->exists && in_shm_folder(supervisor, found) &&
	       shm_index(owned, &found->status) < owned->shm_count;
}

void owned_shm_add(const struct supervisor *view, int fd)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	struct owned *owned = supervisor->owned;
	struct stat status;
	if (owned->shm_count == MOST_SHARED || fstat(fd, &status) < 0)
		return;
	if (!owned->shm)
		owned->shm = arena_array(supervisor->lasting, ino_t, MOST_SHARED);
	owned->shm_device = status.st_dev;
	owned->shm[owned->shm_count++] = status.st_ino;
}

void owned_shm_forget(const struct supervisor *view, const struct found *found)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	struct owned *owned = supervisor->owned;
	if (found->looked && owned_shm(supervisor, found) && found->status.st_nlink == 1) {
		size_t index = shm_index(owned, &found->status);
		owned->shm[index] = owned->shm[--owned->shm_count];
	}
}
