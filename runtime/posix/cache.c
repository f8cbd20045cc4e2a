/*
 * A seed mirrors one of the user's caches: real folders, links for what a tool never changes, and
 * copies of the rest. The links are symbolic, so a write through one is judged at its target.
 *
 * This runs unconfined, and a command of an earlier run may still be changing the cache. So a mirror
 * is built beside the cache, out of that command's reach, and enters it by one rename.
 */
#include "runtime/posix/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/console.h"
#include "base/host.h"
#include "policy/decide.h"
#include "policy/parameters.h"
#include "policy/pattern.h"
#include "policy/spelling.h"
#include "runtime/posix/posix.h"
#include "runtime/project.h"

enum { FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };
/* A larger file is linked unless `copy` names it, so that seeding stays quick. */
enum { LARGEST_COPY = 64 << 20 };

struct seed {
	const struct policy *policy;
	const char *from; /* real */
	struct strings link, copy, skip;
};

/* The C library's fnmatch and glob would add 24 KiB to the loader. */
static bool matches(struct strings patterns, const char *path)
{
	for (size_t i = 0; i < patterns.count; i++)
		if (pattern_matches_name(patterns.items[i], path, strlen(path), false))
			return true;
	return false;
}

/* Tools judge what they have cached by its age, so the copy keeps its times. */
static bool copy_file(int source, const struct stat *status, const char *to)
{
	int copy =
		open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, (status->st_mode & 0755) | 0600);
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

static bool mirror(const struct seed *seed, int parent, const char *name, const char *from,
		   const char *to);

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a path has names */
static bool mirror_folder(const struct seed *seed, int source, const char *from, const char *to)
{
	DIR *folder = mkdir(to, 0700) ? NULL : fdopendir(fcntl(source, F_DUPFD_CLOEXEC, 0));
	if (!folder)
		return false;
	struct arena scratch = { 0 };
	bool whole = true;
	for (struct dirent *entry; whole && (entry = readdir(folder)); arena_reset(&scratch))
		whole = name_is_dots(entry->d_name) ||
			mirror(seed, source, entry->d_name,
			       path_join(&scratch, from, entry->d_name),
			       path_join(&scratch, to, entry->d_name));
	arena_free(&scratch);
	closedir(folder);
	return whole;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool mirror(const struct seed *seed, int parent, const char *name, const char *from,
		   const char *to)
{
	const char *within = from[strlen(seed->from)] ? from + strlen(seed->from) + 1 : ".";
	if (matches(seed->skip, within) || !policy_decide(seed->policy, OP_READ, from).allowed)
		return true;
	bool must_copy = matches(seed->copy, within);
	if (!must_copy && matches(seed->link, within))
		return !symlink(from, to);
	int source = openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;
	bool opened = source >= 0 && !fstat(source, &status), made;
	if (opened && S_ISDIR(status.st_mode))
		made = mirror_folder(seed, source, from, to);
	else if (opened && S_ISREG(status.st_mode) && (must_copy || status.st_size <= LARGEST_COPY))
		made = copy_file(source, &status, to);
	else
		made = !symlink(from, to);
	if (source >= 0)
		close(source);
	return made;
}

/* Opens the folder that holds `path` beneath `top`, making what is missing and following no link. */
static int open_parent(struct arena *arena, const char *top, const char *path, bool make)
{
	int folder = open(top, FOLDER_FLAGS);
	for (const char *slash; folder >= 0 && (slash = strchr(path, '/')); path = slash + 1) {
		const char *name = arena_strndup(arena, path, (size_t)(slash - path));
		if (make)
			mkdirat(folder, name, 0700);
		int next = name_is_dots(name) ? -1 : openat(folder, name, FOLDER_FLAGS);
		close(folder);
		folder = next;
	}
	return folder;
}

static const char *leaf_of(const char *path)
{
	return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static void plant(struct arena *arena, const struct seed *seed, const char *cache, const char *to)
{
	char *staging = arena_printf(arena, "%s.seed-XXXXXX", cache);
	int parent = open_parent(arena, cache, to, true);
	if (parent < 0)
		return;
	int source = open_parent(arena, "/", seed->from + 1, false);
	if (source >= 0 && mkdtemp(staging)) {
		const char *staged = path_join(arena, staging, "seed");
		if (mirror(seed, source, leaf_of(seed->from), seed->from, staged))
			renameat(AT_FDCWD, staged, parent, leaf_of(to));
		else
			console_warn(arena_printf(arena,
						  "the project's cache starts without %s: %s",
						  seed->from, strerror(errno)));
		temp_remove(staging);
	}
	if (source >= 0)
		close(source);
	close(parent);
}

/* A tool that finds its settings unreadable fails, where it would do without missing ones. */
static void remove_link(struct arena *arena, const char *cache, const char *to)
{
	int parent = open_parent(arena, cache, to, false);
	if (parent < 0)
		return;
	unlinkat(parent, leaf_of(to), 0);
	close(parent);
}

/* As in a shell, a wildcard matches no leading dot. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the pattern has names */
static bool folder_has(struct arena *arena, const char *folder, const char *pattern)
{
	const char *first = arena_strndup(arena, pattern, strcspn(pattern, "/"));
	const char *rest = pattern + strlen(first) + (pattern[strlen(first)] == '/');
	struct strings names = { 0 };
	if (strpbrk(first, "*?["))
		names = system_folder_names(arena, folder);
	else
		strings_add(arena, &names, first);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i], *path = path_join(arena, folder, name);
		if ((*name != '.' || *first == '.') &&
		    pattern_matches_name(first, name, strlen(name), false) &&
		    (*rest ? folder_has(arena, path, rest) : !access(path, F_OK)))
			return true;
	}
	return false;
}

static bool project_has(struct arena *arena, struct strings patterns)
{
	bool found = !patterns.count;
	for (size_t i = 0; !found && i < patterns.count; i++)
		found = folder_has(arena, *patterns.items[i] == '/' ? "/" : ".", patterns.items[i]);
	return found;
}

/* The real place of the first that exists. "${env:NAME}/x" is none while NAME is not set. */
static const char *first_source(struct arena *arena, const struct policy *policy,
				struct strings candidates)
{
	const struct place *place = &policy->place;
	for (size_t i = 0; i < candidates.count; i++) {
		const char *text = candidates.items[i];
		const char *start = parameters_fill(arena, policy,
						    arena_strndup(arena, text, strcspn(text, "/")));
		const char *path = parameters_fill(arena, policy, text);
		if (path && *path == '/' && (*text == '/' || *start) && !access(path, F_OK))
			return place_resolve(arena, place, path);
	}
	return NULL;
}

static void seed_one(struct arena *arena, const struct policy *policy, const char *cache,
		     const char *record)
{
	const char *to = record_value(arena, record, "to");
	if (!to || name_is_dots(leaf_of(to)))
		return;
	enum entry_type present = policy->place.look(arena, path_join(arena, cache, to)).type;
	if (present != ENTRY_MISSING && present != ENTRY_LINK)
		return;
	struct seed seed = { policy,
			     first_source(arena, policy, record_values(arena, record, "from")),
			     record_values(arena, record, "link"),
			     record_values(arena, record, "copy"),
			     record_values(arena, record, "skip") };
	bool usable = seed.from && !paths_overlap(seed.from, cache) &&
		      policy_decide(policy, OP_READ, seed.from).allowed;
	if (present == ENTRY_LINK && !usable)
		remove_link(arena, cache, to);
	else if (present == ENTRY_MISSING && usable &&
		 project_has(arena, record_values(arena, record, "when")))
		plant(arena, &seed, cache, to);
}

void cache_seed(struct arena *arena, const struct policy *policy)
{
	struct strings seeds = policy->ir->cache_seeds;
	const char *named = seeds.count ? policy->place.cache : NULL;
	const char *beside =
		named ? place_resolve(arena, &policy->place, path_folder(arena, named)) : NULL;
	if (!beside || policy_decide(policy, OP_ALTER, beside).allowed)
		return;
	/* An earlier run may have left a link in the cache's place, so that name is not resolved. */
	const char *cache = path_join(arena, beside, leaf_of(named));
	if (!policy_decide(policy, OP_ALTER, cache).allowed)
		return;
	for (size_t i = 0; i < seeds.count; i++)
		seed_one(arena, policy, cache, seeds.items[i]);
}

struct strings system_folder_names(struct arena *arena, const char *path)
{
	struct strings names = { 0 };
	DIR *folder = opendir(path);
	for (struct dirent *entry; folder && (entry = readdir(folder));)
		if (!name_is_dots(entry->d_name))
			strings_add(arena, &names, arena_strdup(arena, entry->d_name));
	if (folder)
		closedir(folder);
	return names;
}

void system_remove_tree(const char *path)
{
	if (unlink(path) < 0)
		temp_remove(path);
}
