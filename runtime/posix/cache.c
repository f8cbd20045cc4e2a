/*
 * A seed mirrors one of the user's caches: real folders, links for what a tool never changes, and
 * copies of the rest. The links are symbolic, so a write through one is judged at its target.
 *
 * This runs unconfined, and a command of an earlier run may still be changing the cache. So a mirror
 * is built beside the cache, out of that command's reach, and enters it by one rename. Both it and
 * its source are opened one name at a time, with no symlink followed.
 */
#include "runtime/posix/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/console.h"
#include "base/host.h"
#include "policy/decide.h"
#include "policy/indirect.h"
#include "policy/parameters.h"
#include "policy/pattern.h"
#include "policy/spelling.h"
#include "runtime/posix/posix.h"
#include "runtime/project.h"

/* A folder on the way, such as /home, may be closed to listing. */
#ifdef O_PATH
#define FOR_SEARCH O_PATH
#else
#define FOR_SEARCH O_RDONLY
#endif

enum { WAY_FLAGS = FOR_SEARCH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };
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

static const char *leaf_of(const char *path)
{
	return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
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
	int copy = strlen(from) < PATH_MAX ? open_new_folder(into, leaf_of(from)) : -1;
	DIR *folder = copy < 0 ? NULL : fdopendir(fcntl(source, F_DUPFD_CLOEXEC, 0));
	struct arena scratch = { 0 };
	bool whole = folder;
	for (struct dirent *entry; whole && (entry = readdir(folder)); arena_reset(&scratch))
		whole = name_is_dots(entry->d_name) ||
			mirror(seed, source, path_join(&scratch, from, entry->d_name), copy);
	arena_free(&scratch);
	if (folder)
		closedir(folder);
	if (copy >= 0)
		close(copy);
	return whole;
}

/* Gives the entry `from` of the folder `parent` a twin of the same name in the folder `into`. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool mirror(const struct seed *seed, int parent, const char *from, int into)
{
	const char *name = leaf_of(from);
	const char *within = from[strlen(seed->from)] ? from + strlen(seed->from) + 1 : ".";
	if (matches(seed->skip, within) || !policy_decide(seed->policy, OP_READ, from).allowed)
		return true;
	bool must_copy = matches(seed->copy, within);
	if (!must_copy && matches(seed->link, within))
		return !symlinkat(from, into, name);
	int source = openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;
	bool opened = source >= 0 && !fstat(source, &status), made;
	if (opened && S_ISDIR(status.st_mode))
		made = mirror_folder(seed, source, from, into);
	else if (opened && S_ISREG(status.st_mode) && (must_copy || status.st_size <= LARGEST_COPY))
		made = copy_file(source, &status, into, name);
	else
		made = !symlinkat(from, into, name);
	if (source >= 0)
		close(source);
	return made;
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

static void plant(struct arena *arena, const struct seed *seed, const char *cache, const char *to)
{
	char *staging = arena_printf(arena, "%s.seed-XXXXXX", cache);
	int parent = open_parent(arena, path_join(arena, cache, to), true);
	if (parent < 0)
		return;
	int source = open_parent(arena, seed->from, false);
	if (source >= 0 && mkdtemp(staging)) {
		int into = open_parent(arena, path_join(arena, staging, "seed"), false);
		if (into >= 0 && mirror(seed, source, seed->from, into))
			renameat(into, leaf_of(seed->from), parent, leaf_of(to));
		else
			console_warn(arena_printf(arena,
						  "the project's cache starts without %s: %s",
						  seed->from, strerror(errno)));
		if (into >= 0)
			close(into);
		temp_remove(staging);
	}
	if (source >= 0)
		close(source);
	close(parent);
}

/* A tool that finds its settings unreadable fails, where it would do without missing ones. */
static void remove_link(struct arena *arena, const char *cache, const char *to)
{
	int parent = open_parent(arena, path_join(arena, cache, to), false);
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

/* Whether this policy's command, or one that was started elsewhere, could have chosen the place. */
static bool crosses_planted_link(struct arena *arena, const struct policy *policy,
				 const struct resolution *where)
{
	for (size_t i = 0; i < where->crossing_count; i++)
		if (!where->crossings[i].fixed &&
		    policy_decide(policy, OP_ALTER, where->crossings[i].link).allowed)
			return true;
	return doubtful_link(arena, &policy->place, where);
}

/*
 * The real place of the first that exists and is safe. "${env:NAME}/x" is none while NAME is not
 * set. One that is linked whole is never read here, and the command's own rights decide on it.
 */
static const char *first_source(struct arena *arena, const struct policy *policy,
				struct strings candidates, bool linked_whole)
{
	const struct place *place = &policy->place;
	for (size_t i = 0; i < candidates.count; i++) {
		const char *text = candidates.items[i];
		const char *start = parameters_fill(arena, policy,
						    arena_strndup(arena, text, strcspn(text, "/")));
		const char *path = parameters_fill(arena, policy, text);
		if (!path || *path != '/' || (*text != '/' && !*start))
			continue;
		struct resolution where = place_follow(arena, place, "/", path);
		/* The kernel keeps the command from parts of /proc that its policy lets it read. */
		if (where.path && where.type != ENTRY_MISSING &&
		    !paths_overlap(where.path, "/proc") &&
		    (linked_whole || !crosses_planted_link(arena, policy, &where)))
			return where.path;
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
	struct seed seed = { policy, NULL, record_values(arena, record, "link"),
			     record_values(arena, record, "copy"),
			     record_values(arena, record, "skip") };
	seed.from = first_source(arena, policy, record_values(arena, record, "from"),
				 matches(seed.link, ".") && !matches(seed.copy, "."));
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
	if (!named)
		return;
	struct resolution where =
		place_follow(arena, &policy->place, "/", path_folder(arena, named));
	const char *beside = where.path;
	if (!beside || crosses_planted_link(arena, policy, &where) ||
	    policy_decide(policy, OP_ALTER, beside).allowed)
		return;
	/* An earlier run may have left a link in the cache's place, so that name is not resolved. */
	const char *cache = path_join(arena, beside, leaf_of(named));
	if (!policy_decide(policy, OP_ALTER, cache).allowed)
		return;
	for (size_t i = 0; i < seeds.count; i++)
		seed_one(arena, policy, cache, seeds.items[i]);
}

bool system_make_cache(struct arena *arena, const char *cache, const char *project,
		       struct failure *failure)
{
	int beside = open_parent(arena, cache, true);
	bool made = beside >= 0 && (!mkdirat(beside, leaf_of(cache), 0700) || errno == EEXIST);
	if (!made)
		fail(failure, CODE_POLICY_IO_FAILED, "cannot use %s as a private folder: %s", cache,
		     strerror(errno));
	int note =
		made ? openat(beside, PROJECT_NOTE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644)
		     : -1;
	if (note >= 0) {
		host_write(note, project, strlen(project));
		close(note);
	}
	if (beside >= 0)
		close(beside);
	return made;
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
