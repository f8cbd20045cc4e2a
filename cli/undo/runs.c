#include "cli/undo/runs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "base/files.h"
#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "broker/journal/objects.h"
#include "policy/store.h"
#include "runtime/project.h"
#include "runtime/system.h"

enum { HOUR = 3600, KEPT_SECONDS = 14 * 24 * HOUR };
#define KEPT_BYTES (UINT64_C(4) << 30)
/* How long a run that left no end may have lived after its last sign of life. */
#define GRACE_NS INT64_C(250000000)

static bool is_locked(int fd)
{
	struct flock lock = { .l_type = F_RDLCK };
	return fcntl(fd, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

/* The lock is tested first, so that a run which ends meanwhile does not pass for killed. */
static bool read_run(struct arena *arena, struct run *run)
{
	AUTO_CLOSE int fd = open(path_join(arena, run->path, JOURNAL_FILE), O_RDONLY | O_CLOEXEC);
	bool running = fd >= 0 && is_locked(fd);
	struct object_state file;
	if (fd < 0 || object_look(fd, "", &file))
		return false;
	void *bytes = mmap(NULL, file.size, PROT_READ, MAP_PRIVATE, fd, 0);
	run->journal = (struct bytes){ bytes, file.size };
	if (bytes == MAP_FAILED || !run_parse(arena, run))
		return false;
	if (run->state == RUN_RUNNING && !running) {
		run->state = RUN_KILLED;
		run->ended = file.modified + GRACE_NS;
	}
	return true;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct listed *)a)->name, ((const struct listed *)b)->name);
}

struct run *store_find(const struct store *store, const char *id)
{
	for (size_t i = 0; i < store->count; i++)
		if (!strcmp(store->runs[i].id, id))
			return &store->runs[i];
	return NULL;
}

static void mark_undone(const struct store *store)
{
	for (size_t i = store->count; i--;) {
		const struct run *undo = &store->runs[i];
		for (size_t j = 0; undo->whole && !undo->undone && j < undo->undoes.count; j++) {
			struct run *run = store_find(store, undo->undoes.items[j]);
			if (run)
				run->undone = true;
		}
	}
}

static void read_runs(struct store *store, struct folder_listing listing)
{
	sort_items(listing.items, listing.count, sizeof(*listing.items), by_name);
	for (size_t i = 0; i < listing.count; i++) {
		struct run run = { .id = listing.items[i].name };
		run.path = path_join(store->arena, store->path, run.id);
		if (run.id[0] == '.')
			continue;
		if (read_run(store->arena, &run))
			*arena_push(store->arena, store->runs, store->count) = run;
		else
			strings_add(store->arena, &store->unreadable, run.id);
	}
	mark_undone(store);
}

static const char *store_path(struct arena *arena, struct failure *failure)
{
	struct place place = { 0 };
	return system_place(arena, &place, failure) ? store_needed(arena, &place, failure) : NULL;
}

bool store_open(struct arena *arena, struct store *store, struct failure *failure)
{
	*store = (struct store){ .arena = arena, .path = store_path(arena, failure) };
	if (!store->path || file_type_of(arena, store->path) == FILE_IS_MISSING)
		return store->path != NULL;
	if (!folder_make_private(arena, store->path, failure))
		return false;
	struct folder_listing listing = { 0 };
	/* Not the folder itself, which a confined command can open, and so lock. */
	int lock = open(path_join(arena, store->path, ".lock"),
			O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	int error = lock < 0 || flock(lock, LOCK_EX) < 0
			    ? errno
			    : listing_read(arena, store->path, &listing);
	read_runs(store, listing);
	return !error || fail(failure, CODE_POLICY_IO_FAILED, "cannot read the runs in %s: %s",
			      store->path, strerror(error));
}

static uint64_t size_of(struct arena *arena, const char *folder)
{
	struct folder_listing listing;
	struct stat status;
	uint64_t size = 0;
	listing_read(arena, folder, &listing);
	for (size_t i = 0; i < listing.count; i++)
		if (!lstat(path_join(arena, folder, listing.items[i].name), &status))
			size += (uint64_t)status.st_blocks * 512;
	return size;
}

/* The journal goes first, so that half a run is never taken for a whole one. */
static void remove_run(const struct store *store, const char *id, struct strings *removed)
{
	const char *path = path_join(store->arena, store->path, id);
	unlink(path_join(store->arena, path, JOURNAL_FILE));
	system_remove_tree(path);
	if (file_type_of(store->arena, path) == FILE_IS_MISSING)
		strings_add(store->arena, removed, id);
}

static bool is_older(const char *path, time_t seconds)
{
	struct stat status;
	return stat(path, &status) < 0 || status.st_mtime < time(NULL) - seconds;
}

struct strings store_prune(const struct store *store, bool all)
{
	struct strings removed = { 0 };
	uint64_t newer = 0;
	for (size_t i = store->count; i--;) {
		const struct run *run = &store->runs[i];
		bool old = run->ended / NANOSECONDS < time(NULL) - KEPT_SECONDS;
		if (run->state != RUN_RUNNING && (all || old || newer > KEPT_BYTES))
			remove_run(store, run->id, &removed);
		else
			newer += size_of(store->arena, run->path);
	}
	for (size_t i = 0; i < store->unreadable.count; i++) {
		const char *id = store->unreadable.items[i];
		if (is_older(path_join(store->arena, store->path, id), all ? HOUR : KEPT_SECONDS))
			remove_run(store, id, &removed);
	}
	return removed;
}

void store_prune_if_due(struct arena *arena)
{
	struct failure ignored;
	const char *path = store_path(arena, &ignored);
	const char *stamp = path ? path_join(arena, path, ".pruned") : NULL;
	if (!stamp || !is_older(stamp, HOUR) ||
	    !file_replace(arena, stamp, (struct bytes){ (const unsigned char *)"", 0 }, &ignored))
		return;
	/* In a child, which takes the store's lock and its mappings with it when it ends. */
	struct store store;
	pid_t child = fork();
	if (!child && store_open(arena, &store, &ignored))
		store_prune(&store, false);
	if (!child)
		_exit(0);
	if (child > 0)
		waitpid(child, NULL, 0);
}
