#include "broker/supervisor/made.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
#include "broker/supervisor/ledger.h"
#include "policy/own_temp.h"

static const char memory_folder[] = "/dev/shm";

void made_init(struct supervisor *supervisor)
{
	ledger_init(supervisor);
	if (supervisor->policy->ir->allow_own_temp_files)
		supervisor->temp_folders =
			own_temp_folders(supervisor->lasting, supervisor->policy);
}

static const char *temp_entry(const struct supervisor *supervisor, struct arena *arena,
			      const char *path)
{
	const char *entry = NULL;
	for (size_t i = 0; !entry && i < supervisor->temp_folders.count; i++)
		entry = own_temp_entry(arena, supervisor->temp_folders.items[i], path);
	return entry;
}

/* The entry of a shared folder that this is, or lies beneath. */
static const char *entry_of(struct call_request *request, const struct found *found)
{
	if (!found->path)
		return NULL;
	const char *entry = own_temp_entry(request->arena, memory_folder, found->path);
	if (entry && ir_has_rule(request->supervisor->policy->ir, RULE_ALLOW_WRITE))
		return entry;
	return temp_entry(request->supervisor, request->arena, found->path);
}

/* An O_PATH descriptor of the entry, if it is still the one that was made. */
static int open_own(struct call_request *request, const char *entry, struct stamp *stamp)
{
	AUTO_CLOSE int fd = open_exact(AT_FDCWD, entry, O_PATH | O_DIRECTORY, 0);
	return fd >= 0 && !stamp_of(fd, stamp) && ledger_has(request->supervisor, entry, stamp)
		       ? fd_take(&fd)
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

bool made_is_own(struct call_request *request, struct found *found)
{
	const char *entry = entry_of(request, found);
	if (!entry)
		return false;
	if (strcmp(entry, found->path) != 0)
		return lies_in_own(request, found, entry);
	struct stamp stamp;
	struct stat status;
	int fd = found_look(found) || !found->exists ? -1 : found_object(request, found);
	return fd >= 0 && !stamp_of(fd, &stamp) && !fstat(fd, &status) &&
	       status.st_ino == found->status.st_ino &&
	       ledger_has(request->supervisor, found->removed ? NULL : entry, &stamp);
}

bool made_is_entry(struct call_request *request, const struct found *found)
{
	const char *entry = entry_of(request, found);
	return entry && !strcmp(entry, found->path) &&
	       own_temp_is_open(request->supervisor->policy, entry);
}

bool made_is_free(struct call_request *request, const struct found *found, mode_t type)
{
	return !found->exists && made_is_entry(request, found) &&
	       (S_ISREG(type) || temp_entry(request->supervisor, request->arena, found->path)) &&
	       ledger_has_room(request->supervisor);
}

bool made_takes_nameless(const struct call_request *request, const struct found *found)
{
	const struct supervisor *supervisor = request->supervisor;
	for (size_t i = 0; found->path && i < supervisor->temp_folders.count; i++)
		if (!strcmp(found->path, supervisor->temp_folders.items[i]))
			return !policy_decide(supervisor->policy, OP_ALTER, found->path).rule;
	return false;
}

void made_note(struct call_request *request, const char *path, int fd)
{
	struct stamp stamp;
	if (!stamp_of(fd, &stamp))
		ledger_add(request->supervisor, path, &stamp);
}

void made_note_removal(struct call_request *request, const struct found *found)
{
	if (entry_of(request, found))
		ledger_drop(request->supervisor, found->path);
}

void made_note_socket(struct call_request *request, struct found *found)
{
	int fd = found_object(request, found);
	if (fd >= 0 && !fstat(fd, &found->status) && S_ISSOCK(found->status.st_mode))
		made_note(request, found->path, fd);
}

int made_stage(struct call_request *request, struct found *found)
{
	uint64_t noise;
	if (getrandom(&noise, sizeof(noise), 0) < 0)
		return -errno;
	found->leaf = arena_printf(request->arena, ".landstrip-%" PRIx64, noise);
	found->staged = true;
	return 0;
}

long made_publish(struct call_request *request, struct found *found, long result)
{
	if (result < 0 || !found->staged)
		return result;
	int fd = found_object(request, found);
	result =
		fd < 0 ? fd
		       : result_of(syscall(SYS_renameat2, found->parent, found->leaf, found->parent,
					   strrchr(found->path, '/') + 1, RENAME_KEEP));
	if (!result)
		made_note(request, found->path, fd);
	else if (unlinkat(found->parent, found->leaf, 0) < 0)
		unlinkat(found->parent, found->leaf, AT_REMOVEDIR);
	return result;
}

/* Shared memory stays, as it would outside. */
int made_take_leftover(const struct supervisor *supervisor, struct arena *arena, const char **path)
{
	struct stamp made;
	struct stamp now;
	while ((*path = ledger_take(supervisor, arena, &made))) {
		if (!temp_entry(supervisor, arena, *path))
			continue;
		AUTO_CLOSE int fd = open_exact(AT_FDCWD, *path, O_PATH | O_NOFOLLOW, 0);
		if (fd >= 0 && !stamp_of(fd, &now) && stamp_equal(&made, &now))
			return fd_take(&fd);
	}
	return -1;
}
