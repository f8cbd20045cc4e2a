#include "project/journal/store.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>

#include "base/files.h"
#include "base/linux/fd.h"
#include "base/text.h"
#include "project/journal/objects.h"
#include "policy/state_folder.h"
#include "runtime/system.h"

/* How long a killed run may have lived after its last sign of life. */
#define GRACE_NS INT64_C(250000000)

static bool is_locked(int fd)
{
	struct flock lock = { .l_type = F_RDLCK };
	return fcntl(fd, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

bool run_is_locked(struct arena *arena, const char *folder)
{
	AUTO_CLOSE int fd = open(path_join(arena, folder, JOURNAL_FILE), O_RDONLY | O_CLOEXEC);
	return fd >= 0 && is_locked(fd);
}

static int64_t boot_time(void)
{
	struct timespec up;
	clock_gettime(CLOCK_BOOTTIME, &up);
	return journal_now() - (int64_t)up.tv_sec * NANOSECONDS - up.tv_nsec;
}

static void take_as_headless(struct arena *arena, struct run *run)
{
	struct folder_listing listing;
	listing_read(arena, run->path, &listing);
	for (size_t i = 0; i < listing.count; i++)
		if (text_starts_with(listing.items[i].name, "of-"))
			run->label = listing.items[i].name;
	run->started = (int64_t)(strtoull(run->id, NULL, 16) * 1000);
}

/* The lock is tested first, so that a run which ends meanwhile does not pass for killed. */
static void read_run(struct arena *arena, struct run *run)
{
	AUTO_CLOSE int fd = open(path_join(arena, run->path, JOURNAL_FILE), O_RDONLY | O_CLOEXEC);
	bool running = fd >= 0 && is_locked(fd);
	struct object_state file;
	object_look(fd, "", &file);
	void *bytes = mmap(NULL, file.size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes != MAP_FAILED)
		run->journal = (struct bytes){ bytes, file.size };
	run_parse(arena, run);
	run->thinned = (run->traits & RUN_IS_UNASKED) &&
		       !access(path_join(arena, run->path, JOURNAL_THINNED), F_OK);
	if (!run->version)
		take_as_headless(arena, run);
	if (running && run->state == RUN_DAMAGED)
		run->state = RUN_RUNNING;
	if (running || run->ended != INT64_MAX)
		return;
	int64_t alive = file.mode ? file.modified : run->started;
	run->ended = alive + GRACE_NS;
	run->unsure = run->unsure > alive - GRACE_NS ? run->unsure : alive - GRACE_NS;
	run->cut_off = alive < boot_time();
	if (!access(path_join(arena, run->path, JOURNAL_SEAL), F_OK))
		run->state = RUN_DAMAGED;
	else if (run->state == RUN_RUNNING || (run->cut_off && run->version))
		run->state = RUN_KILLED;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct listed *)a)->name, ((const struct listed *)b)->name);
}

static int by_id(const void *id, const void *run)
{
	return strcmp(id, ((const struct run *)run)->id);
}

struct run *store_find(const struct store *store, const char *id)
{
	return store->count ? bsearch(id, store->runs, store->count, sizeof(struct run), by_id)
			    : NULL;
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

int store_list(struct arena *arena, const char *path, struct folder_listing *listing)
{
	int error = listing_read(arena, path, listing);
	sort_items(listing->items, listing->count, sizeof(*listing->items), by_name);
	return error;
}

static bool fail_to_read(const struct store *store, int error, struct failure *failure)
{
	return fail(failure, CODE_POLICY_IO_FAILED, "cannot read the runs in %s: %s", store->path,
		    strerror(error));
}

bool store_read(struct store *store, struct failure *failure)
{
	struct folder_listing listing;
	int error = store_list(store->arena, store->path, &listing);
	*store =
		(struct store){ .arena = store->arena, .path = store->path, .since = store->since };
	for (size_t i = 0; i < listing.count; i++) {
		struct run run = { .id = listing.items[i].name };
		run.path = path_join(store->arena, store->path, run.id);
		if (listing.items[i].type != DT_DIR &&
		    file_type_of(store->arena, run.path) != FILE_IS_OTHER)
			continue;
		if (run.id[0] == '.') {
			strings_add(store->arena, &store->strays, run.path);
		} else if (strtoull(run.id, NULL, 16) >= (uint64_t)store->since / 1000) {
			read_run(store->arena, &run);
			/* A step that changed nothing removes itself. */
			if (run.version || file_type_of(store->arena, run.path) != FILE_IS_MISSING)
				*arena_push(store->arena, store->runs, store->count) = run;
		}
	}
	mark_undone(store);
	return !error || fail_to_read(store, error, failure);
}

/* Not the folder itself, which a confined command can open, and so lock. */
int store_lock(struct arena *arena, const char *path, int flags)
{
	AUTO_CLOSE int lock = open(path_join(arena, path, ".lock"),
				   O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	return lock < 0 || flock(lock, LOCK_EX | flags) < 0 ? -1 : fd_take(&lock);
}

const char *store_path(struct arena *arena, struct failure *failure)
{
	struct place place = { 0 };
	return system_place(arena, &place, failure) ? store_needed(arena, &place, failure) : NULL;
}

bool store_open(struct arena *arena, struct store *store, struct failure *failure)
{
	store->arena = arena;
	store->path = store_path(arena, failure);
	if (!store->path || file_type_of(arena, store->path) == FILE_IS_MISSING)
		return store->path != NULL;
	if (!folder_make_private(arena, store->path, failure))
		return false;
	return store_lock(arena, store->path, 0) < 0 ? fail_to_read(store, errno, failure)
						     : store_read(store, failure);
}
