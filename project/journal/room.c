#include "project/journal/room.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/host.h"
#include "base/keyset.h"
#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "base/path.h"
#include "base/text.h"
#include "broker/supervisor/core/supervisor.h"
#include "project/journal/store.h"
#include "runtime/system.h"

/* A step that holds less than LEAST_DROPPED is somebody's edit, and no help to a build. */
enum { LEAST_DROPPED = 1 << 20, MOST_KEPT_FREE = 512 << 20, LAST_FREE = 128 << 20 };
enum { FEW_INODES = 1 << 15, LONGEST_CLAIM_MS = 3000 };

/* The order of dropping. Small files come last, so notes outlast what was removed with them. */
static const struct round {
	bool spare, links;
	off_t smallest;
} rounds[] = { { .spare = true, .links = true },
	       { .smallest = LEAST_DROPPED },
	       { .links = true, .smallest = LEAST_DROPPED },
	       { 0 },
	       { .links = true } };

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

struct disk {
	uint64_t left, wanted; /* what is free, and how much should be */
	bool lacks_inodes;
};

static struct disk disk_of(int fd)
{
	struct statfs it;
	if (fstatfs(fd, &it) < 0 || !it.f_blocks)
		return (struct disk){ .left = UINT64_MAX };
	uint64_t share = (uint64_t)it.f_blocks * (uint64_t)it.f_bsize / 4;
	return (struct disk){ (uint64_t)it.f_bavail * (uint64_t)it.f_bsize,
			      share < MOST_KEPT_FREE ? share : MOST_KEPT_FREE,
			      it.f_ffree < it.f_files / 4 && it.f_ffree < FEW_INODES };
}

bool room_has(int fd, uint64_t bytes)
{
	struct disk disk = disk_of(fd);
	return bytes <= disk.left / 4 || (bytes < disk.left && disk.left - bytes > disk.wanted);
}

/* What is to be dropped. */
struct drop_plan {
	struct keyset files;
	struct strings runs;
	bool all_or_none; /* it is of no use unless it frees all that is wanted, and at once */
	int64_t after;    /* of what cannot be rebuilt, it takes only versions written after this */
};

/* Such a file keeps its space until it is closed. The signal of a broken lease must be harmless. */
static bool is_large_and_open(const char *path, const struct stat *status)
{
	AUTO_CLOSE int fd =
		status->st_size < LARGE_FILE ? -1 : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd >= 0 && !fcntl(fd, F_SETSIG, SIGURG) && fcntl(fd, F_SETLEASE, F_WRLCK) < 0 &&
	       errno == EAGAIN;
}

static bool is_after(struct timespec time, int64_t moment)
{
	int64_t seconds = moment / NANOSECONDS;
	return !moment || time.tv_sec > seconds ||
	       (time.tv_sec == seconds && time.tv_nsec > moment % NANOSECONDS);
}

/* Adds a round's files from a run, unless they hold less than `least`. Gives the bytes added. */
static uint64_t plan_files(struct drop_plan *plan, const char *run, const struct round *round,
			   uint64_t least)
{
	struct arena arena = { 0 };
	struct folder_listing listing;
	struct strings paths = { 0 };
	uint64_t weight = 0;
	const char *folder = round->spare ? path_join(&arena, run, JOURNAL_SPARE) : run;
	listing_read(&arena, folder, &listing);
	for (size_t i = 0; i < listing.count; i++) {
		const char *name = listing.items[i].name, *path = path_join(&arena, folder, name);
		const char *suffix = name + strspn(name, "0123456789");
		struct stat status;
		if ((*suffix && (!round->links || !text_equals(suffix, JOURNAL_LINK))) ||
		    keyset_has_text(&plan->files, path) || lstat(path, &status) < 0 ||
		    status.st_nlink > 1 || status.st_size < round->smallest ||
		    (!round->spare && !is_after(status.st_mtim, plan->after)) ||
		    (plan->all_or_none && is_large_and_open(path, &status)))
			continue;
		weight += (uint64_t)status.st_blocks * 512;
		strings_add(&arena, &paths, path);
	}
	paths.count = weight >= least ? paths.count : 0;
	for (size_t i = 0; i < paths.count; i++)
		keyset_add_text(&plan->files, paths.items[i]);
	if (paths.count)
		strings_add(plan->files.arena, &plan->runs, run);
	arena_free(&arena);
	return weight >= least ? weight : 0;
}

static void carry_out(const struct drop_plan *plan)
{
	for (size_t i = 0; i < plan->files.count; i++)
		unlinkat(AT_FDCWD, keyset_text(&plan->files, i), 0);
	for (size_t i = 0; i < plan->runs.count; i++)
		mknodat(AT_FDCWD,
			path_join(plan->files.arena, plan->runs.items[i], JOURNAL_THINNED),
			S_IFREG | 0600, 0);
}

void room_drop_spare(const char *run)
{
	struct arena arena = { 0 };
	struct drop_plan plan = { .files.arena = &arena };
	plan_files(&plan, run, rounds, 0);
	carry_out(&plan);
	arena_free(&arena);
}

static bool has(const char *path)
{
	return !faccessat(AT_FDCWD, path, F_OK, 0);
}

struct need {
	const char *store, *label; /* with a label, only the copies of those runs count */
	int64_t launched;
	uint64_t wanted;
	uint64_t least; /* what cannot be rebuilt goes only from a run where it holds this much */
	uint64_t dire;  /* what was there before the launch goes only if less than this is found */
	bool all_or_none;
};

/* Each round takes the oldest run first. Gives the bytes added. */
static uint64_t plan_rounds(struct drop_plan *plan, const struct need *need,
			    struct folder_listing runs, uint64_t wanted)
{
	struct arena *arena = plan->files.arena;
	const char *label = need->label;
	uint64_t freed = 0;
	for (const struct round *round = rounds; round < rounds + COUNT_OF(rounds); round++) {
		if (!round->spare && (need->least == UINT64_MAX || (label && round->links)))
			continue;
		for (size_t i = 0; i < runs.count && freed < wanted; i++) {
			const char *run = path_join(arena, need->store, runs.items[i].name);
			if (has(path_join(arena, run, JOURNAL_SPARE)) &&
			    (!label || (has(path_join(arena, run, label)) &&
					(round->spare || !run_is_locked(arena, run)))))
				freed += plan_files(plan, run, round,
						    round->spare ? 0 : need->least);
		}
	}
	return freed;
}

/* What was there before the launch is the user's work, and outlasts the versions written since. */
static uint64_t sweep(struct need need)
{
	struct arena arena = { 0 };
	struct folder_listing listing = { 0 };
	struct drop_plan plan = { .files.arena = &arena,
				  .all_or_none = need.all_or_none,
				  .after = need.launched };
	/* An undo may be about to use them. */
	AUTO_CLOSE int lock = store_lock(&arena, need.store, LOCK_NB);
	if (lock >= 0)
		store_list(&arena, need.store, &listing);
	uint64_t freed = plan_rounds(&plan, &need, listing, need.wanted);
	plan.after = 0;
	if (freed < need.dire && freed < need.wanted)
		freed += plan_rounds(&plan, &need, listing, need.wanted - freed);
	if (need.all_or_none && freed < need.wanted)
		freed = 0;
	else
		carry_out(&plan);
	arena_free(&arena);
	return freed;
}

/* A sweep that found the store locked by another thread would return with nothing freed. */
static pthread_mutex_t sweeping = PTHREAD_MUTEX_INITIALIZER;

uint64_t room_in_budget(const char *store, const char *label, int64_t launched, uint64_t wanted,
			bool for_earlier)
{
	HOLDING(&sweeping);
	return sweep((struct need){ store, label, launched, wanted, LEAST_DROPPED,
				    .all_or_none = true, .dire = for_earlier ? wanted : 0 });
}

static struct failed_claim {
	int64_t seen_ms;
	uint64_t left; /* before it */
} failed_claim;

/* A claim that fails takes all free space first, and ext4 keeps that until the file is removed. */
static bool is_claimed_in_vain(uint64_t left)
{
	if (!failed_claim.seen_ms || host_now_ms() - failed_claim.seen_ms > LONGEST_CLAIM_MS)
		return false;
	if (left < failed_claim.left / 2)
		failed_claim.seen_ms = host_now_ms();
	return true;
}

void room_for_claim(const char *store, int64_t launched, const struct stat *file, uint64_t offset,
		    uint64_t length)
{
	AUTO_CLOSE int fd = open(store, O_PATH | O_CLOEXEC);
	struct stat status;
	if (fstat(fd, &status) < 0 || status.st_dev != file->st_dev)
		return;
	HOLDING(&sweeping);
	uint64_t taken = (uint64_t)file->st_blocks * 512;
	uint64_t left = disk_of(fd).left + (taken > offset ? taken - offset : 0);
	if (length > left &&
	    !sweep((struct need){ store, NULL, launched, length - left, LEAST_DROPPED,
				  .dire = length - left, .all_or_none = true }))
		failed_claim = (struct failed_claim){ host_now_ms(), left };
}

/*
 * Somebody's work is dropped only at the last moment, and only where that doubles the free space
 * and is worth having. A command that writes without end would use up any amount.
 */
void room_on_disk(const char *store, int64_t launched, uint64_t *swept_at)
{
	HOLDING(&sweeping);
	AUTO_CLOSE int fd = open(store, O_PATH | O_CLOEXEC);
	struct disk disk = disk_of(fd);
	uint64_t left = disk.left, least = left > disk.wanted / 8 ? left : disk.wanted / 8;
	struct need need = { store, .launched = launched, .wanted = UINT64_MAX,
			     .least = UINT64_MAX };
	if (left < disk.wanted)
		need.wanted = disk.wanted - left;
	if (!is_claimed_in_vain(left) && left < disk.wanted && left < LAST_FREE) {
		need.least = least;
		need.dire = LAST_FREE - left;
	}
	if (left >= disk.wanted && !disk.lacks_inodes)
		*swept_at = 0;
	else if (!*swept_at || left + 1 < *swept_at - *swept_at / 4)
		*swept_at = 1 + left + sweep(need);
}

/* The folder loses its name first, so that half a run is never taken for a whole one. */
void room_remove_run(struct arena *arena, const char *store, const char *id)
{
	const char *path = path_join(arena, store, id);
	const char *stray = arena_printf(arena, "%s/.%s", store, id);
	system_remove_tree(renameat(AT_FDCWD, path, AT_FDCWD, stray) ? path : stray);
}
