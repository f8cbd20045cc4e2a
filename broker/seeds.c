/*
 * This runs unconfined, while commands may be changing the cache. So a mirror is built out of their
 * reach, and enters the cache by one rename. Both it and its source are opened one name at a time,
 * with no symlink followed, and nothing is ever read from where a link in the cache points.
 */
#include "broker/seeds.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/console.h"
#include "base/host.h"
#include "base/path.h"
#include "base/posix/descriptors.h"
#include "policy/decide.h"

#ifdef __linux__
#include <sys/syscall.h>

#include "base/linux/kernel.h"
/* A folder on the way, such as /home, may be closed to listing. */
#define FOR_SEARCH O_PATH
#define MODIFIED st_mtim
#define exchange(a, b, name) syscall(SYS_renameat2, a, name, b, name, RENAME_SWAP)
#else
#define FOR_SEARCH O_RDONLY
#define MODIFIED st_mtimespec
#define exchange(a, b, name) (-1)
#endif

enum { WAY_FLAGS = FOR_SEARCH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };
enum { LIST_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };
/* A larger file is linked unless `copy` names it, so that seeding stays quick. */
enum { LARGEST_COPY = 64 << 20 };
/* A folder this large has about a thousand entries. A launch leaves it folded. */
enum { LARGEST_TOP = 32 << 10 };
/* With no supervisor to unfold it later, a seed of more entries starts empty. Copies count more. */
enum { LARGEST_MIRROR = 10000, BYTES_AN_ENTRY = 64 << 10 };

/* What a whole mirror would hold. The digest changes when an entry comes or goes. */
struct survey {
	size_t entries;
	unsigned long long digest;
};

struct seeding {
	const struct policy *policy;
	const struct seed *seed;
	int into; /* the folder that a mirror is being made in */
	bool folded;
	bool entire;        /* within a `whole` folder, which must outlast a clean of the source */
	unsigned char type; /* of the entry being visited, as its folder lists it */
	struct survey *survey;
	bool *dropped; /* if not NULL, a folded folder is removed instead of unfolded */
};

/* Each of these is given an entry's folder, and its whole path. */
typedef bool entry_visit(struct arena *arena, struct seeding work, int parent, const char *path);

/* Stops at the first visit that fails. */
static bool visit_entries(struct seeding work, int parent, const char *path, entry_visit *visit)
{
	errno = ENAMETOOLONG;
	int fd = strlen(path) < PATH_MAX ? openat(parent, path_leaf(path), LIST_FLAGS) : -1;
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	struct arena scratch = { 0 };
	bool whole = folder;
	for (struct dirent *entry; whole && (entry = readdir(folder)); arena_reset(&scratch)) {
		work.type = entry->d_type;
		whole = name_is_dots(entry->d_name) ||
			visit(&scratch, work, fd, path_join(&scratch, path, entry->d_name));
	}
	arena_free(&scratch);
	if (folder)
		closedir(folder);
	return whole;
}

static bool remove_tree(struct arena *arena, struct seeding work, int parent, const char *path)
{
	(void)arena;
	return !unlinkat(parent, path_leaf(path), 0) ||
	       (visit_entries(work, parent, path, remove_tree) &&
		!unlinkat(parent, path_leaf(path), AT_REMOVEDIR));
}

int open_parent_exact(struct arena *arena, const char *path, bool make)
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

static const char *within(const struct seed *seed, const char *from)
{
	return from[strlen(seed->from)] ? from + strlen(seed->from) + 1 : ".";
}

static bool stays_linked(const struct seed *seed, const char *from)
{
	return seed_matches(seed->link, within(seed, from)) &&
	       !seed_matches(seed->copy, within(seed, from));
}

static entry_visit mirror;

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a path has names */
static bool mirror_as(struct seeding work, int parent, const char *from, const char *name)
{
	const struct seed *seed = work.seed;
	if (seed_matches(seed->skip, within(seed, from)) ||
	    !policy_decide(work.policy, OP_READ, from).allowed)
		return true;
	if (!work.entire && stays_linked(seed, from))
		return !symlinkat(from, work.into, name);
	AUTO_CLOSE int source =
		openat(parent, path_leaf(from), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;
	bool opened = source >= 0 && !fstat(source, &status);
	if (opened && S_ISREG(status.st_mode) &&
	    (work.entire || status.st_size <= LARGEST_COPY ||
	     seed_matches(seed->copy, within(seed, from))))
		return copy_file(source, &status, work.into, name);
	if (work.entire && source < 0 && errno == ENOENT)
		return false;
	/* A tool may resolve a folder's path before it writes there, so `copy` can name one too. */
	if (!opened || !S_ISDIR(status.st_mode) ||
	    (work.folded && !seed_matches(seed->copy, within(seed, from))))
		return !symlinkat(from, work.into, name);
	AUTO_CLOSE int copy =
		mkdirat(work.into, name, 0700) ? -1 : openat(work.into, name, WAY_FLAGS);
	work.into = copy;
	work.entire |= seed_matches(seed->whole, within(seed, from));
	work.folded = seed->folds && !work.entire;
	return copy >= 0 && visit_entries(work, parent, from, mirror);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool mirror(struct arena *arena, struct seeding work, int parent, const char *from)
{
	(void)arena;
	return mirror_as(work, parent, from, path_leaf(from));
}

/* The folder is also the lock between runs. Whoever holds it removes it, and what a killed run left. */
static int lock_staging(struct seeding work, int beside)
{
	const char *staging = work.seed->staging;
	for (struct stat held, named;;) {
		if (mkdirat(beside, path_leaf(staging), 0700) && errno != EEXIST)
			return -1;
		AUTO_CLOSE int fd = openat(beside, path_leaf(staging), LIST_FLAGS);
		if (fd < 0 ? errno != ENOENT : flock(fd, LOCK_EX) && errno != EINTR)
			return -1;
		if (fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB) && !fstat(fd, &held) &&
		    !fstatat(beside, path_leaf(staging), &named, AT_SYMLINK_NOFOLLOW) &&
		    held.st_ino == named.st_ino)
			return visit_entries(work, beside, staging, remove_tree) ? fd_take(&fd)
										 : -1;
	}
}

/* Puts a mirror of `from` under a name that is vacant or a link. With no `from` it only tidies. */
static bool plant(struct arena *arena, struct seeding work, const char *from, int parent,
		  const char *name)
{
	AUTO_CLOSE int beside = open_parent_exact(arena, work.seed->staging, false);
	AUTO_CLOSE int staging = beside < 0 ? -1 : lock_staging(work, beside);
	if (staging < 0)
		return false;
	struct stat status;
	bool vacant = from && fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW);
	bool done = true;
	if (vacant || (from && S_ISLNK(status.st_mode))) {
		AUTO_CLOSE int source = open_parent_exact(arena, from, false);
		work.into = staging;
		done = source >= 0 && mirror_as(work, source, from, name);
		/* A reader must not find the name missing, but NFS cannot exchange two. */
		if (done && (vacant || exchange(staging, parent, name))) {
			unlinkat(parent, name, 0);
			renameat(staging, name, parent, name);
		}
	}
	int error = errno;
	remove_tree(arena, work, beside, work.seed->staging);
	errno = error;
	return done;
}

static bool survey(struct arena *arena, struct seeding work, int parent, const char *from)
{
	(void)arena;
	if (work.type != DT_REG && seed_matches(work.seed->skip, within(work.seed, from)))
		return true;
	for (const char *at = path_leaf(from); *at; at++)
		work.survey->digest = work.survey->digest * 131 + (unsigned char)*at;
	if (work.type != DT_REG && !stays_linked(work.seed, from))
		visit_entries(work, parent, from, survey);
	struct stat status;
	if (seed_matches(work.seed->whole, within(work.seed, from)) &&
	    !fstatat(parent, path_leaf(from), &status, AT_SYMLINK_NOFOLLOW))
		work.survey->entries += (size_t)status.st_size / BYTES_AN_ENTRY;
	return ++work.survey->entries <= LARGEST_MIRROR;
}

static bool settle(struct arena *arena, struct seeding work, int parent, const char *path)
{
	const struct seed *seed = work.seed;
	const char *name = path_leaf(path), *rest = path + strlen(seed->to);
	const char *target = link_text(arena, parent, name);
	/* Another run may have unfolded or removed it since the caller saw a link. */
	if (!*target)
		return true;
	if (*target != '/' || strlen(target) <= strlen(rest) ||
	    strcmp(target + strlen(target) - strlen(rest), rest) != 0)
		return false;
	bool is_current =
		seed->from && !strcmp(target, arena_printf(arena, "%s%s", seed->from, rest));
	/* A tool that finds its settings unreadable fails, where it would do without missing ones. */
	if ((*rest && !is_current) || !policy_decide(work.policy, OP_READ, target).allowed ||
	    (faccessat(parent, name, F_OK, 0) && (errno == ENOENT || errno == ENOTDIR))) {
		unlinkat(parent, name, 0);
		return true;
	}
	struct stat status;
	if (!is_current || stays_linked(seed, target) || lstat(target, &status) ||
	    !S_ISDIR(status.st_mode) || faccessat(parent, name, R_OK, 0))
		return false;
	if (work.dropped) {
		*work.dropped = true;
		return !unlinkat(parent, name, 0);
	}
	return plant(arena, work, target, parent, name);
}

bool seed_settle(struct arena *arena, const struct policy *policy, const struct seed *seed,
		 int parent, const char *path)
{
	return settle(arena, (struct seeding){ .policy = policy, .seed = seed }, parent, path);
}

/* Removes the links that lead nowhere. Where no supervisor will unfold the others, this does. */
static bool mend(struct arena *arena, struct seeding work, int parent, const char *path)
{
	const char *rest = path + strlen(work.seed->to);
	/* A tool would take what is left of such a folder for all of it. */
	if (*rest && seed_matches(work.seed->whole, rest + 1) &&
	    !*link_text(arena, parent, path_leaf(path)))
		return true;
	if (work.type != DT_REG && !visit_entries(work, parent, path, mend) &&
	    (!work.seed->folds || !work.seed->from || faccessat(parent, path_leaf(path), R_OK, 0)))
		settle(arena, work, parent, path);
	return true;
}

void seed_prepare(struct arena *arena, const struct policy *policy, const struct seed *seed)
{
	struct survey found = { 0 };
	struct seeding work = { .policy = policy, .seed = seed, .survey = &found };
	const char *name = path_leaf(seed->to);
	AUTO_CLOSE int parent = open_parent_exact(arena, seed->to, seed->from != NULL);
	struct stat source = { 0 }, status;
	if (!access(seed->staging, F_OK))
		plant(arena, work, NULL, -1, NULL);
	if (parent < 0 || (seed->from && stat(seed->from, &source)))
		return;

	AUTO_CLOSE int above =
		seed->from && !seed->folds ? open_parent_exact(arena, seed->from, false) : -1;
	bool fits = above < 0 || survey(arena, work, above, seed->from);
	bool dropped = false;
	work.dropped = fits ? NULL : &dropped;

	/* A clean that leaves the top folder as it was is met by the supervisor, or by the survey. */
	const char *stamp = arena_printf(arena, ".%s.seed", name);
	const char *now = arena_printf(arena, "%d-%llx-%llu-%lld-%ld", seed->folds, found.digest,
				       (unsigned long long)source.st_ino,
				       (long long)source.MODIFIED.tv_sec, source.MODIFIED.tv_nsec);
	bool is_new = strcmp(link_text(arena, parent, stamp), now) != 0;
	bool is_stamped = is_new && !seed_matches(seed->link, ".");
	/* A process of its own finishes the work and tidies up, even if the launch is killed. */
	pid_t filler = is_stamped || (seed->from && lstat(seed->to, &status)) ? fork() : -1;
	if (filler > 0) {
		while (waitpid(filler, NULL, 0) < 0 && errno == EINTR)
			continue;
		return;
	}
	if (!filler)
		setsid();
	if (is_new || *link_text(arena, parent, name))
		mend(arena, work, parent, seed->to);
	work.folded = seed->folds && source.st_size > LARGEST_TOP;
	bool vacant = seed->from && fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW);
	if (vacant ? (fits ? !plant(arena, work, seed->from, parent, name)
			   : !mkdirat(parent, name, 0700))
		   : dropped)
		console_warn(arena_printf(
			arena, "the project's cache starts without %s: %s", seed->from,
			fits ? strerror(errno) : "it has too many files for this back end"));
	/* Without a stamp, the next launch only looks again. */
	if (is_stamped && (!unlinkat(parent, stamp, 0) || errno == ENOENT))
		(void)!symlinkat(now, parent, stamp);
	if (!filler)
		_exit(0);
}
