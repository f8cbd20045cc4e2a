#include "broker/supervisor/files/own_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#include "base/linux/fd.h"
#include "base/path.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/files/own_entries.h"
#include "broker/supervisor/files/temp_owners.h"
#include "policy/own_temp.h"

static const char memory_folder[] = "/dev/shm";

void own_files_init(struct locked_state *state)
{
	own_entries_init(state);
	if (state->supervisor->policy->ir->allow_own_temp_files)
		state->supervisor->temp_folders =
			own_temp_folders(state->lasting, state->supervisor->policy);
}

static bool is_for_locks(const struct call_request *request, const struct found *found)
{
	return own_temp_is_for_locks(request->supervisor->policy, found->path);
}

static const char *temp_entry(struct call_request *request, const char *path)
{
	if (own_temp_is_for_locks(request->supervisor->policy, path))
		return NULL;
	return own_temp_entry_among(request->arena, request->supervisor->temp_folders, path);
}

/* The entry of a shared folder that this is, or lies beneath. */
static const char *entry_of(struct call_request *request, const struct found *found)
{
	/* What others put in a folder of locks is not the command's, even if the folder is. */
	if (!found->path || is_for_locks(request, found))
		return found->path;
	const char *entry = own_temp_entry(request->arena, memory_folder, found->path);
	if (entry && ir_has_rule(request->supervisor->policy->ir, RULE_ALLOW_WRITE))
		return entry;
	return temp_entry(request, found->path);
}

/* Shared memory stays with its run: it is part of a process, which another run must not alter. */
static bool is_lasting(struct call_request *request, const char *entry)
{
	return entry && temp_entry(request, entry) &&
	       !own_temp_holds_home(request->supervisor->policy, entry);
}

static bool was_made(struct call_request *request, const char *entry, const struct stamp *stamp)
{
	if (own_entries_has(request->supervisor, entry, stamp))
		return true;
	if (!is_lasting(request, entry))
		return false;
	bool paused = identity_pause(request);
	bool made = temp_owners_find(request->arena, request->supervisor->policy, entry, stamp) ==
		    MAKER_THIS_PROJECT;
	identity_resume(request, paused);
	if (made)
		own_entries_add(request->supervisor, entry, stamp);
	return made;
}

/* An O_PATH descriptor of the entry, if it is still the one that was made. */
static int open_own(struct call_request *request, const char *entry, struct stamp *stamp)
{
	AUTO_CLOSE int fd = open_exact(AT_FDCWD, entry, O_PATH | O_DIRECTORY, 0);
	return fd >= 0 && !stamp_of(fd, stamp) && was_made(request, entry, stamp) ? fd_take(&fd)
										  : -1;
}

/* The path was true when it was resolved, but the entry may have been another one then. */
static bool lies_in_own(struct call_request *request, const struct found *found, const char *entry)
{
	struct stamp top;
	struct stamp held;
	AUTO_CLOSE int folder = open_own(request, entry, &top);
	int fd = found->parent >= 0 ? found->parent : found->object;
	if (folder < 0)
		return false;
	/* What was removed from an earlier folder of that name is older than this one. */
	if (found->removed)
		return !stamp_of(fd, &held) && top.born && held.born >= top.born;

	char *rest = arena_printf(request->arena, ".%s", found->path + strlen(entry));
	if (found->parent >= 0)
		*strrchr(rest, '/') = '\0';
	AUTO_CLOSE int again = open_exact(folder, rest, O_PATH | O_NOFOLLOW, 0);
	return fd_same_place(strcmp(rest, ".") ? again : folder, fd);
}

bool own_files_is_own(struct call_request *request, struct found *found)
{
	const char *entry = entry_of(request, found);
	if (!entry)
		return false;
	if (strcmp(entry, found->path) != 0)
		return lies_in_own(request, found, entry);
	struct stamp stamp;
	struct stat status;
	if (found_look(found) || !found->exists)
		return false;
	int fd = found_object(request, found);
	bool same = fd >= 0 && !stamp_of(fd, &stamp) && !fstat(fd, &status) &&
		    status.st_ino == found->status.st_ino;
	if (same && was_made(request, found->removed ? NULL : entry, &stamp))
		return true;
	/* Another run of the project may have replaced or removed it just now. */
	AUTO_CLOSE int now = open_exact(AT_FDCWD, entry, O_PATH | O_NOFOLLOW, 0);
	request->raced |= !same || (!found->removed && !fd_same_place(now, fd));
	return false;
}

bool own_files_could_hold(struct call_request *request, const char *path)
{
	struct stamp stamp;
	const char *entry = temp_entry(request, path);
	if (!entry)
		return false;
	AUTO_CLOSE int fd = open_exact(AT_FDCWD, entry, O_PATH | O_NOFOLLOW, 0);
	return fd == -ENOENT ? own_temp_is_open(request->supervisor->policy, entry)
			     : fd >= 0 && !stamp_of(fd, &stamp) && was_made(request, entry, &stamp);
}

bool own_files_is_entry(struct call_request *request, const struct found *found)
{
	const char *entry = entry_of(request, found);
	return entry && !strcmp(entry, found->path) &&
	       own_temp_is_open(request->supervisor->policy, entry);
}

bool own_files_is_free(struct call_request *request, const struct found *found, mode_t type)
{
	return !found->exists && own_files_is_entry(request, found) &&
	       ((type & S_IFMT) == (is_for_locks(request, found) ? S_IFDIR : S_IFREG) ||
		temp_entry(request, found->path)) &&
	       own_entries_can_grow(request->supervisor);
}

bool own_files_is_own_or_free(struct call_request *request, struct found *found)
{
	return own_files_is_own(request, found) || own_files_is_free(request, found, S_IFREG);
}

bool own_files_takes_nameless(const struct call_request *request, const struct found *found)
{
	const struct supervisor *supervisor = request->supervisor;
	for (size_t i = 0; found->path && i < supervisor->temp_folders.count; i++)
		if (!strcmp(found->path, supervisor->temp_folders.items[i]))
			return !policy_decide(supervisor->policy, OP_ALTER, found->path).rule;
	return false;
}

/*
 * Before `fd` is given this entry's name, so that no other run of the project finds the entry without
 * its owner. `note` must follow.
 */
static int announce(struct call_request *request, const char *path, int fd)
{
	struct stamp stamp;
	struct stat status;
	if (stamp_of(fd, &stamp) || fstat(fd, &status) < 0)
		return 0;
	bool is_link = S_ISLNK(status.st_mode);
	bool paused = identity_pause(request);
	bool added =
		is_lasting(request, path) &&
		temp_owners_add(request->arena, request->supervisor->policy, path, &stamp, is_link);
	identity_resume(request, paused);
	/* Any other entry is still this run's with no temp owner, but nobody would watch a symlink. */
	return added || !is_link ? 0 : -EPERM;
}

static void withdraw(struct call_request *request, const char *path, const struct stamp *stamp)
{
	if (!is_lasting(request, path))
		return;
	bool paused = identity_pause(request);
	temp_owners_drop(request->arena, request->supervisor->policy, path, stamp);
	identity_resume(request, paused);
}

static void forget(struct call_request *request, const char *path)
{
	struct stamp stamp;
	if (own_entries_drop(request->supervisor, path, &stamp))
		withdraw(request, path, &stamp);
}

/* If `result` is 0, `fd` is the command's own under this entry's path, or under none. */
static void note(struct call_request *request, const char *path, int fd, long result)
{
	struct stamp stamp;
	request->raced |= result == -EEXIST;
	if (stamp_of(fd, &stamp))
		return;
	if (path && !result)
		forget(request, path);
	if (!result)
		own_entries_add(request->supervisor, path, &stamp);
	else
		withdraw(request, path, &stamp);
}

/*
 * mkdir and its like give no descriptor, so what is found afterwards could be somebody else's, and
 * nothing can be announced before it exists. An entry is therefore made under a name that nobody
 * expects, and `publish` then moves it to its own.
 */
static int stage(struct call_request *request, struct found *found)
{
	uint64_t noise;
	if (getrandom(&noise, sizeof(noise), 0) < 0)
		return -errno;
	found->leaf = arena_printf(request->arena, ".landstrip-%" PRIx64, noise);
	return 0;
}

static long publish(struct call_request *request, struct found *found)
{
	const char *name = path_leaf(found->path);
	int fd = found_object(request, found);
	struct stat status;
	long result = fd < 0 ? fd : result_of(fstat(fd, &status));
	if (!result)
		result = announce(request, found->path, fd);
	if (!result)
		result = rename_to_vacant(found->parent, found->leaf, found->parent, name,
					  S_ISDIR(status.st_mode));
	note(request, found->path, fd, result);
	if (result && unlinkat(found->parent, found->leaf, 0) < 0)
		unlinkat(found->parent, found->leaf, AT_REMOVEDIR);
	found->leaf = name;
	return result;
}

void own_files_link_descriptor(struct call_request *request, struct found *found, int number)
{
	found->leaf = path_leaf(found->path);
	found->becomes_own = false;
	if (!symlinkat(fd_link(number).text, found->parent, found->leaf))
		note(request, found->path, found_object(request, found), 0);
}

static int announce_move(struct call_request *request, struct found *from, struct found *to)
{
	to->becomes_own = own_files_is_entry(request, to) && own_files_is_own_or_free(request, to);
	return to->becomes_own ? announce(request, to->path, found_object(request, from)) : 0;
}

static bool is_staged(const struct change *change)
{
	return (change->kind == CHANGE_OPEN || change->kind == CHANGE_CREATE) &&
	       change->at->becomes_own;
}

/*
 * A folder that was moved would take files in or out. .NET makes one by a rename, and is content if
 * another process seems to have been quicker.
 */
static int move_among_locks(const struct change *change)
{
	const struct found *at = change->at;
	if (is_for_locks(change->request, change->from) || !S_ISDIR(change->from->status.st_mode) ||
	    mkdirat(at->parent, at->leaf, 0700))
		return -EPERM;
	AUTO_CLOSE int made = open_exact(at->parent, at->leaf, O_RDONLY | O_DIRECTORY, 0);
	fchmod(made, change->from->status.st_mode & 01777);
	return -ENOTEMPTY;
}

int own_files_before(struct change *change)
{
	struct call_request *request = change->request;
	if (!change->from)
		return is_staged(change) ? stage(request, change->at) : 0;
	if (is_for_locks(request, change->from) || is_for_locks(request, change->at))
		return move_among_locks(change);
	int error = announce_move(request, change->from, change->at);
	return error || !change_is_swap(change) ? error
						: announce_move(request, change->at, change->from);
}

static void note_socket(struct call_request *request, struct found *found)
{
	int fd = found_object(request, found);
	if (fd >= 0 && !fstat(fd, &found->status) && S_ISSOCK(found->status.st_mode))
		note(request, found->path, fd, announce(request, found->path, fd));
}

static void note_move(const struct change *change, long result)
{
	struct call_request *request = change->request;
	struct found *from = change->from, *to = change->at;
	if (to->becomes_own)
		note(request, to->path, from->object, result);
	if (from->becomes_own)
		note(request, from->path, to->object, result);
	/* A rename between two links to one file leaves both. */
	if (!result && change->kind == CHANGE_RENAME && !change_is_swap(change) &&
	    own_files_is_entry(request, from) && faccessat(from->parent, from->leaf, F_OK, 0) < 0)
		forget(request, from->path);
}

long own_files_after(struct change *change, long result)
{
	struct call_request *request = change->request;
	struct found *at = change->at;
	if (change->from)
		note_move(change, result);
	if (result)
		return result;
	if (change->kind == CHANGE_NAMELESS && at->becomes_own)
		note(request, NULL, change->made, 0);
	if (change->kind == CHANGE_BIND && own_files_is_free(request, at, S_IFSOCK))
		note_socket(request, at);
	if (change->kind == CHANGE_REMOVE && entry_of(request, at))
		forget(request, at->path);
	return is_staged(change) ? publish(request, at) : 0;
}

void own_files_finish(const struct supervisor *supervisor)
{
	size_t added = own_entries_take_count(supervisor);
	if (supervisor->temp_folders.count)
		temp_owners_prune(supervisor->policy, added);
}
