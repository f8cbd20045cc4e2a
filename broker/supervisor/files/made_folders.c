#include "broker/supervisor/files/made_folders.h"

#include <fcntl.h>

#include "base/keyset.h"
#include "policy/guarded.h"

/* By inode, so that a folder is what it was wherever it is moved. Verdicts have no supervisor. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena memory;
static struct keyset made = { .arena = &memory };

static bool identify(int folder, const char *name, uint64_t key[2])
{
	struct stat status;
	if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return false;
	key[0] = status.st_dev;
	key[1] = status.st_ino;
	return true;
}

void made_folders_note(const struct change *change)
{
	uint64_t key[2];
	if (change->kind != CHANGE_CREATE || !S_ISDIR(change->mode) ||
	    !change->request->supervisor->policy->guarded ||
	    !identify(change->at->parent, change->at->leaf, key))
		return;
	HOLDING(&lock);
	keyset_add(&made, key, sizeof(key));
}

static bool made_by_run(const char *folder)
{
	uint64_t key[2];
	if (!identify(AT_FDCWD, folder, key))
		return false;
	HOLDING(&lock);
	return keyset_has(&made, key, sizeof(key));
}

void made_folders_watch(const struct policy *policy)
{
	if (policy->guarded)
		policy->guarded->made_by_run = made_by_run;
}
