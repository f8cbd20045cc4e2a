#include "broker/supervisor/files/own_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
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

static const char *temp_entry(struct call_request *request, const char *path)
{
	return own_temp_entry_among(request->arena, request->supervisor->temp_folders, path);
}

/* The entry of a shared folder that this is, or lies beneath. */
static const char *entry_of(struct call_request *request, const struct found *found)
{
	if (!found->path)
		return NULL;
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

/*
 * .NET keeps the locks of all its processes in these, whatever TMPDIR says, and crashes without
 * them. One that stayed would shut every other project out, so it goes with the run that made it.
 * Only that run has it in its ledger.
 */
static const char *lock_folder(struct arena *arena, bool of_user)
{
	return of_user ? arena_printf(arena, "/tmp/.dotnet-uid%u", geteuid()) : "/tmp/.dotnet";
}

static bool is_lock_folder(struct arena *arena, const char *entry)
{
	return !strcmp(entry, lock_folder(arena, false)) ||
	       !strcmp(entry, lock_folder(arena, true));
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
	if (made && !is_lock_folder(request->arena, entry))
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
	       (S_ISREG(type) || temp_entry(request, found->path)) &&
	       own_entries_has_room(request->supervisor);
}

bool own_files_takes_nameless(const struct call_request *request, const struct found *found)
{
	const struct supervisor *supervisor = request->supervisor;
	for (size_t i = 0; found->path && i < supervisor->temp_folders.count; i++)
		if (!strcmp(found->path, supervisor->temp_folders.items[i]))
			return !policy_decide(supervisor->policy, OP_ALTER, found->path).rule;
	return false;
}

int own_files_announce(struct call_request *request, const char *path, int fd)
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
	/* Any other entry is still this run's without the record, but nobody would watch a symlink. */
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

void own_files_note(struct call_request *request, const char *path, int fd, long result)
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

void own_files_note_removal(struct call_request *request, const struct found *found)
{
	if (entry_of(request, found))
		forget(request, found->path);
}

void own_files_note_socket(struct call_request *request, struct found *found)
{
	int fd = found_object(request, found);
	if (fd >= 0 && !fstat(fd, &found->status) && S_ISSOCK(found->status.st_mode))
		own_files_note(request, found->path, fd,
			       own_files_announce(request, found->path, fd));
}

int own_files_stage(struct call_request *request, struct found *found)
{
	uint64_t noise;
	if (getrandom(&noise, sizeof(noise), 0) < 0)
		return -errno;
	found->leaf = arena_printf(request->arena, ".landstrip-%" PRIx64, noise);
	found->staged = true;
	return 0;
}

/* NFS and older ZFS know no flags. The name is then taken first, by a call that replaces nothing. */
long own_files_take_name(int parent, const char *leaf, mode_t type, int to, const char *name)
{
	long result = result_of(syscall(SYS_renameat2, parent, leaf, to, name, RENAME_KEEP));
	if (result != -EINVAL)
		return result;
	bool folder = S_ISDIR(type);
	if ((folder ? mkdirat(to, name, 0) : linkat(parent, leaf, to, name, 0)) < 0)
		return -errno;
	result = result_of(folder ? renameat(parent, leaf, to, name) : unlinkat(parent, leaf, 0));
	if (result)
		unlinkat(to, name, folder ? AT_REMOVEDIR : 0);
	return result;
}

long own_files_publish(struct call_request *request, struct found *found, long result)
{
	if (result < 0 || !found->staged)
		return result;
	const char *name = strrchr(found->path, '/') + 1;
	int fd = found_object(request, found);
	struct stat status;
	result = fd < 0 ? fd : result_of(fstat(fd, &status));
	if (!result)
		result = own_files_announce(request, found->path, fd);
	if (!result)
		result = own_files_take_name(found->parent, found->leaf, status.st_mode,
					     found->parent, name);
	own_files_note(request, found->path, fd, result);
	if (result && unlinkat(found->parent, found->leaf, 0) < 0)
		unlinkat(found->parent, found->leaf, AT_REMOVEDIR);
	found->leaf = name;
	return result;
}

int own_files_take_lock_folder(const struct supervisor *supervisor, struct arena *arena,
			       const char **path)
{
	struct stamp made;
	struct stamp now;
	for (int of_user = 0; of_user <= 1; of_user++) {
		*path = lock_folder(arena, of_user);
		if (!own_entries_drop(supervisor, *path, &made))
			continue;
		AUTO_CLOSE int fd = open_exact(AT_FDCWD, *path, O_PATH | O_DIRECTORY, 0);
		if (fd >= 0 && !stamp_of(fd, &now) && stamp_equal(&made, &now))
			return fd_take(&fd);
	}
	return -1;
}

void own_files_finish(const struct supervisor *supervisor)
{
	size_t added = own_entries_take_count(supervisor);
	if (supervisor->temp_folders.count)
		temp_owners_prune(supervisor->policy, added);
}
