/*
 * A seed mirrors one of the user's caches: real folders, links for what a tool never changes, and
 * copies of the rest. The links are symbolic, so a write through one is judged at its target.
 *
 * This runs unconfined, and a command of an earlier run may still be changing the cache. So a mirror
 * is built beside the cache, out of that command's reach, and enters it by one rename. Both it and
 * its source are opened one name at a time, with no symlink followed.
 */
#include "project/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/console.h"
#include "base/host.h"
#include "base/posix/descriptors.h"
#include "policy/decide.h"
#include "runtime/posix/posix.h"

/* A folder on the way, such as /home, may be closed to listing. */
#ifdef O_PATH
#define FOR_SEARCH O_PATH
#else
#define FOR_SEARCH O_RDONLY
#endif

enum { WAY_FLAGS = FOR_SEARCH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };
/* A larger file is linked unless `copy` names it, so that seeding stays quick. */
enum { LARGEST_COPY = 64 << 20 };

/* Tools judge what they have cached by its age, so the copy keeps its times. */
static bool copy_file(int source, const struct stat *status, int into, const char *name)
{
	int copy = openat(into, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			  (status->st_mode & 0755) | 0600);
	if (copy < 0)
		return false;
	char chunk[1 << 14];
	ssize_t got;
	while ((got = read(source, chunk, sizeof(chunk))) > 0 &&
	       !host_write(copy, chunk, (size_t)got))
		continue;
	struct timespec times[] = { { .tv_sec = status->st_atime },
				    { .tv_sec = status->st_mtime } };
	futimens(copy, times);
	return !close(copy) && !got;
}

static int open_new_folder(int parent, const char *name)
{
	return mkdirat(parent, name, 0700) ? -1 : openat(parent, name, WAY_FLAGS);
}

static bool mirror(const struct seed *seed, int parent, const char *from, int into);

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a path has names */
static bool mirror_folder(const struct seed *seed, int source, const char *from, int into)
{
	errno = ENAMETOOLONG;
	AUTO_CLOSE int copy = strlen(from) < PATH_MAX ? open_new_folder(into, path_leaf(from)) : -1;
	DIR *folder = copy < 0 ? NULL : fdopendir(fcntl(source, F_DUPFD_CLOEXEC, 0));
	struct arena scratch = { 0 };
	bool whole = folder;
	for (struct dirent *entry; whole && (entry = readdir(folder)); arena_reset(&scratch))
		whole = name_is_dots(entry->d_name) ||
			mirror(seed, source, path_join(&scratch, from, entry->d_name), copy);
	arena_free(&scratch);
	if (folder)
		closedir(folder);
	return whole;
}

/* Gives the entry `from` of the folder `parent` a twin of the same name in the folder `into`. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool mirror(const struct seed *seed, int parent, const char *from, int into)
{
	const char *name = path_leaf(from);
	const char *within = from[strlen(seed->from)] ? from + strlen(seed->from) + 1 : ".";
	if (seed_matches(seed->skip, within) || !policy_decide(seed->policy, OP_READ, from).allowed)
		return true;
	bool must_copy = seed_matches(seed->copy, within);
	if (!must_copy && seed_matches(seed->link, within))
		return !symlinkat(from, into, name);
	AUTO_CLOSE int source =
		openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;
	bool opened = source >= 0 && !fstat(source, &status);
	if (opened && S_ISDIR(status.st_mode))
		return mirror_folder(seed, source, from, into);
	if (opened && S_ISREG(status.st_mode) && (must_copy || status.st_size <= LARGEST_COPY))
		return copy_file(source, &status, into, name);
	return !symlinkat(from, into, name);
}

/* Opens the folder that holds an absolute path, making what is missing and following no link. */
static int open_parent(struct arena *arena, const char *path, bool make)
{
	int folder = open("/", WAY_FLAGS);
	path++;
	for (const char *slash; folder >= 0 && (slash = strchr(path, '/')); path = slash + 1) {
		const char *name = arena_strndup(arena, path, (size_t)(slash - path));
		int next = name_is_dots(name) ? -1 : openat(folder, name, WAY_FLAGS);
		if (next < 0 && make && !name_is_dots(name) &&
		    (!mkdirat(folder, name, 0700) || errno == EEXIST))
			next = openat(folder, name, WAY_FLAGS);
		close(folder);
		folder = next;
	}
	return folder;
}

static void plant(struct arena *arena, const struct seed *seed, int parent)
{
	char *staging = arena_printf(arena, "%s.seed-XXXXXX", seed->cache);
	AUTO_CLOSE int source = open_parent(arena, seed->from, false);
	if (source < 0 || !mkdtemp(staging))
		return;
	AUTO_CLOSE int into = open_parent(arena, path_join(arena, staging, "seed"), false);
	if (into >= 0 && mirror(seed, source, seed->from, into))
		renameat(into, path_leaf(seed->from), parent, path_leaf(seed->to));
	else
		console_warn(arena_printf(arena, "the project's cache starts without %s: %s",
					  seed->from, strerror(errno)));
	temp_remove(staging);
}

void system_seed_cache(struct arena *arena, const struct seed *seed)
{
	AUTO_CLOSE int parent = open_parent(arena, seed->to, seed->from != NULL);
	if (parent >= 0 && seed->from)
		plant(arena, seed, parent);
	/* A tool that finds its settings unreadable fails, where it would do without missing ones. */
	else if (parent >= 0)
		unlinkat(parent, path_leaf(seed->to), 0);
}

bool system_make_cache(struct arena *arena, const char *cache, const char *project,
		       struct failure *failure)
{
	AUTO_CLOSE int beside = open_parent(arena, cache, true);
	if (beside < 0 || (mkdirat(beside, path_leaf(cache), 0700) < 0 && errno != EEXIST))
		return fail(failure, CODE_POLICY_IO_FAILED, "cannot use %s as a private folder: %s",
			    cache, strerror(errno));
	AUTO_CLOSE int note =
		openat(beside, PROJECT_NOTE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (note >= 0)
		host_write(note, project, strlen(project));
	return true;
}
