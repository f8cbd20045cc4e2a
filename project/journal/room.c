#include "project/journal/room.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "base/path.h"
#include "base/text.h"
#include "project/journal/store.h"
#include "runtime/system.h"

/* A step that holds less than LEAST_DROPPED is somebody's edit, and no help to a build. */
enum { LEAST_DROPPED = 1 << 20, MOST_KEPT_FREE = 512 << 20 };
enum round { DROP_SPARE, DROP_LARGE_COPIES, DROP_COPIES, DROP_ALL };

bool room_can_rebuild(const char *folder, const char *path)
{
	static const char anywhere[] =
		"/node_modules/ /__pycache__/ /site-packages/ /.venv/ /.tox/ /.mypy_cache/ /.next/ "
		"/.pytest_cache/ /.ruff_cache/ /.nuxt/ /.turbo/ /.gradle/ /.cache/ /CMakeFiles/ "
		"/target/debug/ /target/release/ /target/classes/";
	const char *dot = strrchr(path, '.');
	if (!path_within(path, folder))
		return false;
	path += strlen(folder);
	return words_match(anywhere, path, text_holds) ||
	       words_match("/build/ /dist/", path, text_starts_with) ||
	       (dot && words_match(".o .pyc .class", dot, text_equals));
}

/* Gives what is free, and how much should be. */
static uint64_t free_bytes(int fd, uint64_t *wanted)
{
	struct statfs disk;
	*wanted = 0;
	if (fstatfs(fd, &disk) < 0 || !disk.f_blocks)
		return UINT64_MAX;
	uint64_t share = (uint64_t)disk.f_blocks * (uint64_t)disk.f_bsize / 4;
	*wanted = share < MOST_KEPT_FREE ? share : MOST_KEPT_FREE;
	return (uint64_t)disk.f_bavail * (uint64_t)disk.f_bsize;
}

bool room_has(int fd, uint64_t bytes)
{
	uint64_t wanted, left = free_bytes(fd, &wanted);
	return bytes <= left / 4 || (bytes < left && left - bytes > wanted);
}

/* Drops a folder's copies, and perhaps its links, unless they hold less than `least`. */
static uint64_t drop_files(const char *folder, bool links, off_t smallest, uint64_t least)
{
	struct arena arena = { 0 };
	struct folder_listing listing;
	struct strings paths = { 0 };
	uint64_t weight = 0;
	listing_read(&arena, folder, &listing);
	for (size_t i = 0; i < listing.count; i++) {
		const char *name = listing.items[i].name, *path = path_join(&arena, folder, name);
		const char *suffix = name + strspn(name, "0123456789");
		struct stat status;
		if ((*suffix && (!links || !text_equals(suffix, JOURNAL_LINK))) ||
		    lstat(path, &status) < 0 || status.st_nlink > 1 || status.st_size < smallest)
			continue;
		weight += (uint64_t)status.st_blocks * 512;
		strings_add(&arena, &paths, path);
	}
	for (size_t i = 0; weight >= least && i < paths.count; i++)
		unlinkat(AT_FDCWD, paths.items[i], 0);
	arena_free(&arena);
	return weight >= least ? weight : 0;
}

/* Each round takes the oldest first. What cannot be rebuilt goes only if it holds `least`. */
static uint64_t sweep(const char *store, const char *label, uint64_t wanted, uint64_t least)
{
	struct arena arena = { 0 };
	struct folder_listing listing = { 0 };
	uint64_t freed = 0;
	/* An undo may be about to use them. */
	AUTO_CLOSE int lock = store_lock(&arena, store, LOCK_NB);
	if (lock >= 0)
		store_list(&arena, store, &listing);
	for (int round = DROP_SPARE; round <= (label ? DROP_COPIES : DROP_ALL); round++) {
		for (size_t i = 0; i < listing.count && freed < wanted; i++) {
			const char *run = path_join(&arena, store, listing.items[i].name);
			const char *spare = path_join(&arena, run, JOURNAL_SPARE);
			if (faccessat(AT_FDCWD, spare, F_OK, 0) < 0 ||
			    (label &&
			     faccessat(AT_FDCWD, path_join(&arena, run, label), F_OK, 0)) ||
			    (label && round != DROP_SPARE && run_is_locked(&arena, run)))
				continue;
			uint64_t gain =
				round == DROP_SPARE
					? drop_files(spare, !label, 0, 1)
					: drop_files(run, round == DROP_ALL,
						     round == DROP_LARGE_COPIES ? LEAST_DROPPED : 0,
						     least);
			if (gain)
				mknodat(AT_FDCWD, path_join(&arena, run, JOURNAL_THINNED),
					S_IFREG | 0600, 0);
			freed += gain;
		}
	}
	arena_free(&arena);
	return freed;
}

uint64_t room_in_budget(const char *store, const char *label, uint64_t wanted)
{
	return sweep(store, label, wanted, LEAST_DROPPED);
}

/* Somebody's work is dropped only where that at least doubles the free space. */
void room_on_disk(const char *store, uint64_t *swept_at)
{
	AUTO_CLOSE int fd = open(store, O_PATH | O_CLOEXEC);
	uint64_t wanted, left = free_bytes(fd, &wanted);
	if (left >= wanted)
		*swept_at = 0;
	else if (!*swept_at || left + 1 < *swept_at - *swept_at / 4)
		*swept_at = 1 + left +
			    sweep(store, NULL, wanted - left,
				  left > LEAST_DROPPED ? left : LEAST_DROPPED);
}

/* The folder loses its name first, so that half a run is never taken for a whole one. */
void room_remove_run(struct arena *arena, const char *store, const char *id)
{
	const char *path = path_join(arena, store, id);
	const char *stray = arena_printf(arena, "%s/.%s", store, id);
	system_remove_tree(renameat(AT_FDCWD, path, AT_FDCWD, stray) ? path : stray);
}
