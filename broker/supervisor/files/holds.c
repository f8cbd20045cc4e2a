#include "broker/supervisor/files/holds.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "base/sha256.h"
#include "policy/spelling.h"

enum side { HOST, SUPERVISOR };
enum { PAUSE_MS = 2, MOST_PAUSES = 1000 };

static int home = -1;
static bool failed;
static struct entry (*plain_look)(struct arena *arena, const char *path);

static void open_home(const struct place *place)
{
	home = place->home ? open(place->home, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

/* Gives the lock's type afterwards, or -1. Case is folded, since the file system may do so. */
static int on_byte(struct arena *arena, const char *path, enum side side, int command, short type)
{
	unsigned char digest[SHA256_SIZE];
	uint64_t number;
	sha256(fold_name(arena, path, true), strlen(path), digest);
	memcpy(&number, digest, sizeof(number));
	struct flock lock = { .l_type = type,
			      .l_start = (off_t)((number >> 3) * 2 + side),
			      .l_len = 1 };
	return fcntl(home, command, &lock) < 0 ? -1 : lock.l_type;
}

/* A supervisor gives way while it waits, so the two never wait for each other. */
static bool take(struct arena *arena, const char *path, enum side side)
{
	for (int i = 0; i < MOST_PAUSES; i++) {
		if (on_byte(arena, path, side, F_OFD_SETLK, F_RDLCK) < 0)
			return false;
		if (on_byte(arena, path, !side, F_OFD_GETLK, F_WRLCK) == F_UNLCK)
			return true;
		if (side == SUPERVISOR)
			on_byte(arena, path, side, F_OFD_SETLK, F_UNLCK);
		poll(NULL, 0, PAUSE_MS);
	}
	return false;
}

static struct entry hold_and_look(struct arena *arena, const char *path)
{
	failed = failed || !take(arena, path, HOST);
	return plain_look(arena, path);
}

bool holds_take(struct arena *arena, struct place place, const char *path, struct failure *failure)
{
	open_home(&place);
	plain_look = place.look;
	place.look = hold_and_look;
	const char *spelled = *path == '/' ? path : path_join(arena, place.cwd, path);
	const char *real = place_follow(arena, &place, "/", spelled).path;
	/* The walk looks at nothing beneath a missing folder, which a command could still fill. */
	for (const char *at = real; at && !failed && (at = strchr(at + 1, '/'));)
		hold_and_look(arena, arena_strndup(arena, real, (size_t)(at - real)));
	if (real)
		hold_and_look(arena, real);
	bool held = real && !failed;
	const char *again = held ? place_follow(arena, &place, "/", spelled).path : NULL;
	return (again && !failed && !strcmp(again, real)) ||
	       fail(failure, CODE_SANDBOX_SETUP_FAILED,
		    "%s cannot be held: it keeps changing or loops, or HOME cannot be opened",
		    path);
}

void holds_watch(const struct policy *policy)
{
	if (policy->place.run.in_session)
		open_home(&policy->place);
}

static bool is_of_type(struct found *found, mode_t type)
{
	return found && !found_look(found) && found->exists &&
	       (found->status.st_mode & S_IFMT) == type;
}

static bool brings_links(struct found *found)
{
	return is_of_type(found, S_IFDIR) ||
	       (is_of_type(found, S_IFREG) && found->status.st_nlink > 1);
}

/* A symlink, a hard link, or a folder that may hold one, changes where a path leads. */
static bool could_divert(const struct change *change)
{
	if (change->kind != CHANGE_REMOVE && change->kind != CHANGE_RENAME &&
	    change->kind != CHANGE_LINK)
		return change->target;
	return is_of_type(change->at, S_IFLNK) || is_of_type(change->from, S_IFLNK) ||
	       brings_links(change->from) || (change_is_swap(change) && brings_links(change->at));
}

int holds_enter(struct change *change)
{
	struct arena *arena = change->request->arena;
	change->locked = home >= 0 && change->act && could_divert(change);
	if (change->locked &&
	    (!take(arena, change->at->path, SUPERVISOR) ||
	     (change->kind == CHANGE_RENAME && !take(arena, change->from->path, SUPERVISOR))))
		return -EBUSY;
	return 0;
}

void holds_leave(const struct change *change)
{
	struct arena *arena = change->request->arena;
	if (change->locked)
		on_byte(arena, change->at->path, SUPERVISOR, F_OFD_SETLK, F_UNLCK);
	if (change->locked && change->kind == CHANGE_RENAME)
		on_byte(arena, change->from->path, SUPERVISOR, F_OFD_SETLK, F_UNLCK);
}
