#include "broker/supervisor/files/temp_owners.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>

#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "base/path.h"
#include "base/sha256.h"
#include "policy/indirect.h"
#include "base/text.h"
#include "policy/spelling.h"

enum { NAME_DIGITS = 32, PROJECT_DIGITS = 16 };
/* An entry gets its owner before it has its name, so one that is missing may be about to come. */
enum { SETTLED_SECONDS = 60 };
/* A run reads this many bytes of the folder on average, and more for each entry that it added. */
enum { PRUNED_A_RUN = 16384, PRUNED_AN_ENTRY = 256 };

static const char *name_for(struct arena *arena, const char *path, const struct stamp *stamp)
{
	struct text both = { .arena = arena };
	struct stamp lasting = *stamp;
	lasting.device = 0; /* /var/tmp outlives a boot, and its disk's number may not */
	text_add_bytes(&both, &lasting, sizeof(lasting));
	text_add(&both, path);
	return sha256_hex(arena, both.data, both.length, NAME_DIGITS / 2);
}

static const char *project_name(struct arena *arena, const struct policy *policy)
{
	const char *project =
		policy->temp_project ? policy->temp_project : outermost_top(arena, &policy->place);
	return sha256_hex(arena, project, strlen(project), PROJECT_DIGITS / 2);
}

static const char *target_for(struct arena *arena, const struct policy *policy, const char *path)
{
	return arena_printf(arena, "%s%s", project_name(arena, policy), path);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a path has names */
static int open_or_make(struct arena *arena, const struct policy *policy, const char *path)
{
	int fd = open_exact(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
	if (fd != -ENOENT || path_within(policy->place.home, path))
		return fd;
	AUTO_CLOSE int parent = open_or_make(arena, policy, path_folder(arena, path));
	mode_t callers_mask = umask(0);
	mkdirat(parent, path_leaf(path), S_IRWXU);
	umask(callers_mask);
	return open_exact(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
}

/* Follows no link, and takes no folder that another user could have filled. */
static int open_own(struct arena *arena, const struct policy *policy, const char *name, bool make)
{
	const char *path = policy->temp_owners;
	if (!path)
		return -1;
	path = name ? path_join(arena, path, name) : path;
	AUTO_CLOSE int fd = make ? open_or_make(arena, policy, path)
				 : open_exact(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
	struct stat status;
	return fd >= 0 && !fstat(fd, &status) && status.st_uid == geteuid() &&
			       !(status.st_mode & (S_IWGRP | S_IWOTH))
		       ? fd_take(&fd)
		       : -1;
}

static int open_folder(struct arena *arena, const struct policy *policy, bool of_links, bool make)
{
	return open_own(arena, policy, of_links ? "links" : NULL, make);
}

int temp_owners_open_git_paths(struct arena *arena, const struct policy *policy, bool make)
{
	AUTO_CLOSE int folder = open_own(arena, policy, "git", make);
	const char *name = project_name(arena, policy);
	return folder < 0 ? folder
			  : open_exact(folder, name, O_RDWR | O_APPEND | (make ? O_CREAT : 0),
				       make ? S_IRUSR | S_IWUSR : 0);
}

static bool stamp_at(const char *path, struct stamp *stamp)
{
	AUTO_CLOSE int fd = open_exact(AT_FDCWD, path, O_PATH | O_NOFOLLOW, 0);
	return fd >= 0 && !stamp_of(fd, stamp);
}

static bool is_in_place(struct arena *arena, const char *path, const char *name)
{
	struct stamp stamp;
	return stamp_at(path, &stamp) && !strcmp(name, name_for(arena, path, &stamp));
}

/* The path of the entry that has this name in the folder, or NULL if that entry is gone. */
static const char *path_in_place(struct arena *arena, int folder, const char *name)
{
	const char *path = strchr(link_text(arena, folder, name), '/');
	return path && is_in_place(arena, path, name) ? path : NULL;
}

bool temp_owners_add(struct arena *arena, const struct policy *policy, const char *path,
		     const struct stamp *stamp, bool is_link)
{
	const char *name = name_for(arena, path, stamp);
	/* An inode's number alone would soon fit somebody else's file. */
	bool added = stamp->born || stamp->handle;
	for (int of_links = 0; added && of_links <= is_link; of_links++) {
		AUTO_CLOSE int folder = open_folder(arena, policy, of_links, true);
		added = folder >= 0 && (!symlinkat(target_for(arena, policy, path), folder, name) ||
					errno == EEXIST);
	}
	return added;
}

enum maker temp_owners_find(struct arena *arena, const struct policy *policy, const char *path,
			    const struct stamp *stamp)
{
	AUTO_CLOSE int folder = open_folder(arena, policy, false, false);
	const char *target =
		folder < 0 ? "" : link_text(arena, folder, name_for(arena, path, stamp));
	if (!*target)
		return MAKER_UNKNOWN;
	return strcmp(target, target_for(arena, policy, path)) ? MAKER_OTHER_PROJECT
							       : MAKER_THIS_PROJECT;
}

enum maker temp_owners_find_now(struct arena *arena, const struct policy *policy, const char *path)
{
	struct stamp stamp;
	return stamp_at(path, &stamp) ? temp_owners_find(arena, policy, path, &stamp)
				      : MAKER_UNKNOWN;
}

void temp_owners_drop(struct arena *arena, const struct policy *policy, const char *path,
		      const struct stamp *stamp)
{
	const char *name = name_for(arena, path, stamp);
	bool gone = !is_in_place(arena, path, name);
	for (int of_links = 0; gone && of_links <= 1; of_links++) {
		AUTO_CLOSE int folder = open_folder(arena, policy, of_links, false);
		gone = folder >= 0 && !unlinkat(folder, name, 0);
	}
}

static struct folder_listing names_in(struct arena *arena, int folder)
{
	struct folder_listing names = { 0 };
	if (folder >= 0)
		listing_read(arena, fd_link(folder).text, &names);
	return names;
}

struct strings temp_owners_links(struct arena *arena, const struct policy *policy)
{
	struct strings links = { 0 };
	AUTO_CLOSE int folder = open_folder(arena, policy, true, false);
	struct folder_listing names = names_in(arena, folder);
	for (size_t i = 0; i < names.count; i++) {
		const char *path = path_in_place(arena, folder, names.items[i].name);
		if (path)
			strings_add(arena, &links, path);
	}
	return links;
}

/* A large folder is read by few runs, chosen by lot. */
static void prune_folder(struct arena *arena, int folder, size_t added)
{
	struct stat status;
	uint64_t lot = 0;
	if (folder < 0 || fstat(folder, &status) < 0 || getrandom(&lot, sizeof(lot), 0) < 0 ||
	    lot % ((uint64_t)status.st_size + 1) > PRUNED_A_RUN + added * PRUNED_AN_ENTRY)
		return;
	struct folder_listing names = names_in(arena, folder);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i].name;
		if (!path_in_place(arena, folder, name) &&
		    !fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) &&
		    time(NULL) - status.st_mtime > SETTLED_SECONDS)
			unlinkat(folder, name, 0);
	}
}

void temp_owners_prune(const struct policy *policy, size_t added)
{
	struct arena arena = { 0 };
	for (int of_links = 0; added && of_links <= 1; of_links++) {
		AUTO_CLOSE int folder = open_folder(&arena, policy, of_links, false);
		prune_folder(&arena, folder, added);
	}
	arena_free(&arena);
}
