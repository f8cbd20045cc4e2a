/* The private temp folder. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/console.h"
#include "base/format.h"
#include "policy/own_temp.h"
#include "policy/spelling.h"
#include "policy/state_folder.h"
#include "runtime/posix/posix.h"

enum { FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };
/* A socket's path has 103 bytes at most on macOS, and Chromium adds 45 to TMPDIR. */
enum { LONGEST_TMPDIR = 58, SHORT_NAME_SIZE = sizeof("/tmp/" PRIVATE_TEMP_TEMPLATE) };
enum { RANDOM_PART = 3, SIGNED_PART = 3 };

/* The name's last characters are a checksum of the three before them and of the inode's number. */
static void sign(char *name, ino_t inode)
{
	static const char digits[] =
		"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
	char *end = name + strlen(name);
	uint64_t sum = inode;
	for (const char *at = end - RANDOM_PART - SIGNED_PART; at < end - SIGNED_PART; at++)
		sum = (sum ^ (unsigned char)*at) * 0x100000001b3; /* FNV-1a */
	for (char *at = end - SIGNED_PART; at < end; at++, sum /= strlen(digits))
		*at = digits[sum % strlen(digits)];
}

char *temp_make(struct arena *arena, const char *parent)
{
	struct stat status;
	char *path = (char *)path_join(arena, parent, PRIVATE_TEMP_TEMPLATE);
	if (!mkdtemp(path) || lstat(path, &status) < 0)
		return NULL;
	char *lasting = arena_strndup(arena, path, strlen(path));
	sign(lasting, status.st_ino);
	return rename(path, lasting) < 0 ? path : lasting;
}

bool temp_is_ours(const char *name, ino_t inode)
{
	char expected[] = PRIVATE_TEMP_TEMPLATE;
	size_t random = strcspn(expected, "X");
	if (strlen(name) != strlen(expected))
		return false;
	memcpy(expected + random, name + random, RANDOM_PART);
	sign(expected, inode);
	return !strcmp(name, expected);
}

bool temp_grant(struct arena *arena, struct policy *policy, const char *path)
{
	if (path_is_in(path, state_find_homes(arena, &policy->place).path))
		state_spare_temp(arena, policy, path);
	struct verdict write = policy_decide(policy, OP_ALTER, path);
	const struct bound_rule *read = policy_decide(policy, OP_READ, path).rule;
	if ((write.rule && !write.allowed) || (read && read->kind == RULE_DENY_READ_ALWAYS))
		return false;
	policy_grant_temp(arena, policy, path);
	return true;
}

bool temp_create(struct arena *arena, struct policy *policy, struct failure *failure)
{
	if (!policy->ir->private_temp || !ir_has_rule(policy->ir, RULE_ALLOW_WRITE))
		return true;
	const char *named = getenv("TMPDIR");
	const char *candidates[] = { named && *named ? named : "/tmp", "/tmp" };
	int error = 0;

	for (size_t i = 0; i < COUNT_OF(candidates); i++) {
		const char *temp = place_resolve(arena, &policy->place, candidates[i]);
		if (temp && !error && !policy_wants_temp(policy, temp))
			return true;
		const char *hidden =
			i ? NULL : temp_hidden_parent(arena, policy->ir, &policy->place);
		const char *path = hidden ? temp_make(arena, hidden) : NULL;
		if (path && temp_grant(arena, policy, path))
			return true;
		temp_remove(path);
		if (!i && temp && strcmp(temp, candidates[0]) != 0 &&
		    !(temp = posix_trusted_path(arena, candidates[0])))
			console_warn(
				"TMPDIR is not followed through a symlink that a confined command "
				"could have made, so the private temp folder is in /tmp");
		if ((path = temp_make(arena, temp ? temp : "/tmp"))) {
			policy_grant_temp(arena, policy, path);
			return true;
		}
		error = error ? error : errno;
	}
	return fail_setup(failure, "temp",
			  "cannot make a private temp folder in %s: %s; point TMPDIR at a writable "
			  "folder, or set filesystem.privateTemp to false",
			  candidates[0], strerror(error));
}

/* Fills in the name, and says whether it is our own link to the folder. */
static bool find_short_name(const char *path, char name[static SHORT_NAME_SIZE])
{
	char target[PATH_MAX];
	format_into(name, SHORT_NAME_SIZE, "/tmp/%s", path_leaf(path));
	ssize_t length = readlink(name, target, sizeof(target));
	struct stat status;
	return length == (ssize_t)strlen(path) && !memcmp(target, path, (size_t)length) &&
	       !lstat(name, &status) && status.st_uid == geteuid();
}

const char *temp_give_short_name(struct arena *arena, const struct place *place)
{
	const char *path = place->private_temp;
	if (!path || strlen(path) <= LONGEST_TMPDIR)
		return NULL;
	const char *homes = state_find_homes(arena, place).path;
	char *name = arena_alloc(arena, SHORT_NAME_SIZE, 1);
	return (place->private_home || path_is_in(path, homes)) &&
			       (find_short_name(path, name) || !symlink(path, name))
		       ? name
		       : NULL;
}

void temp_drop_short_name(const char *path)
{
	char name[SHORT_NAME_SIZE];
	if (strlen(path) > LONGEST_TMPDIR && find_short_name(path, name))
		unlinkat(AT_FDCWD, name, 0);
}

static DIR *open_folder(int parent, const char *name)
{
	int fd = openat(parent, name, FOLDER_FLAGS);
	if (fd < 0 && errno == EACCES && !fchmodat(parent, name, 0700, AT_SYMLINK_NOFOLLOW))
		fd = openat(parent, name, FOLDER_FLAGS);
	if (fd < 0)
		return NULL;
	fchmod(fd, 0700);
	DIR *folder = fdopendir(fd);
	if (!folder)
		close(fd);
	return folder;
}

static bool remove_entry(int parent, const char *name)
{
	return !unlinkat(parent, name, 0) || !unlinkat(parent, name, AT_REMOVEDIR);
}

/* Why remove_entry failed. A mount point gives another reason, and what it shows is not ours. */
static bool was_only_full(void)
{
	return errno == ENOTEMPTY || errno == EEXIST;
}

/* Subfolders move up to the top, so that no depth of tree can exhaust the stack or descriptors. */
static bool empty_into(int top, const char *name, unsigned long *serial)
{
	DIR *folder = open_folder(top, name);
	bool progress = false;
	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		if (name_is_dots(entry->d_name))
			continue;
		char moved[48];
		format_into(moved, sizeof(moved), ".removing-%lu", ++*serial);
		if (remove_entry(dirfd(folder), entry->d_name)) {
			progress = true;
			continue;
		}
		if (!was_only_full())
			continue;
		/* Moving a folder needs the right to write it. */
		(void)!fchmodat(dirfd(folder), entry->d_name, 0700, AT_SYMLINK_NOFOLLOW);
		progress |= !renameat(dirfd(folder), entry->d_name, top, moved);
	}
	if (folder)
		closedir(folder);
	return progress;
}

void temp_remove(const char *path)
{
	if (path)
		temp_drop_short_name(path);
	if (!path || !rmdir(path) || errno == EBUSY)
		return;
	DIR *top = open_folder(AT_FDCWD, path);
	if (!top)
		return;
	unsigned long serial = 0;
	for (bool progress = true; progress; rewinddir(top)) {
		progress = false;
		for (struct dirent *entry; (entry = readdir(top));)
			if (!name_is_dots(entry->d_name))
				progress |= remove_entry(dirfd(top), entry->d_name) ||
					    (was_only_full() &&
					     empty_into(dirfd(top), entry->d_name, &serial));
	}
	closedir(top);
	rmdir(path);
}

void system_remove_tree(const char *path)
{
	if (unlink(path) < 0)
		temp_remove(path);
}
