#include "project/undo/prune.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/linux/listing.h"
#include "base/path.h"
#include "project/journal/room.h"
#include "project/undo/free_space.h"
#include "runtime/system.h"

enum { HOUR = 3600, DAY = 24 * HOUR, KEPT_SECONDS = 14 * DAY };
#define KEPT_BYTES (UINT64_C(4) << 30)
#define KEPT_SPARE_BYTES (UINT64_C(2) << 30)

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

static void remove_run(const struct store *store, const struct run *run, struct strings *removed)
{
	room_remove_run(store->arena, store->path, run->id);
	if (file_type_of(store->arena, run->path) == FILE_IS_MISSING)
		strings_add(store->arena, removed, run->id);
}

static bool is_older(const char *path, time_t seconds)
{
	struct stat status;
	return stat(path, &status) < 0 || status.st_mtime < time(NULL) - seconds;
}

struct strings prune_runs(const struct store *store, bool all, const char *folder)
{
	struct strings removed = { 0 };
	uint64_t newer = 0, newer_here = 0, spare = 0;
	for (size_t i = store->count; i--;) {
		const struct run *run = &store->runs[i];
		int64_t age = time(NULL) - run->ended / NANOSECONDS;
		bool here = folder && !strcmp(run->folder, folder);
		bool crowded = age > DAY ? newer > KEPT_BYTES : here && newer_here > KEPT_BYTES;
		if (run->state != RUN_RUNNING && (all || age > KEPT_SECONDS || crowded)) {
			remove_run(store, run, &removed);
			continue;
		}
		/* What builds have thrown away is counted apart, or it would crowd out real work. */
		if (spare > KEPT_SPARE_BYTES && (run->traits & RUN_IS_UNASKED))
			room_drop_spare(run->path);
		spare += size_of(store->arena, path_join(store->arena, run->path, JOURNAL_SPARE));
		uint64_t size = size_of(store->arena, run->path);
		newer += size;
		newer_here += here ? size : 0;
	}
	for (size_t i = 0; i < store->strays.count; i++)
		if (is_older(store->strays.items[i], HOUR))
			system_remove_tree(store->strays.items[i]);
	return removed;
}

void prune_runs_if_due(struct arena *arena)
{
	struct failure ignored;
	const char *path = store_path(arena, &ignored);
	const char *mark = path ? path_join(arena, path, ".pruned") : NULL;
	if (path && folder_make_private(arena, path, &ignored))
		free_space_reserve(arena, path);
	if (!mark || !is_older(mark, HOUR) || !file_replace(arena, mark, bytes_of(""), &ignored))
		return;
	/* A child prunes, since the store's lock and its mappings last until the process ends. */
	struct store store = { 0 };
	pid_t child = fork();
	if (!child && store_open(arena, &store, &ignored))
		prune_runs(&store, false, NULL);
	if (!child)
		_exit(0);
	if (child > 0)
		waitpid(child, NULL, 0);
}
