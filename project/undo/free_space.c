#include "project/undo/free_space.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/linux/fd.h"
#include "project/undo/handles.h"
#include "project/undo/survey.h"

/* Several files, since a disk can run out of inodes too. */
enum { RESERVE_FILES = 8, RESERVE_SIZE = 32 << 10, BYTES_PER_NAME = 1024, BLOCK = 4096 };

struct space {
	int64_t bytes, files;
};

struct candidate {
	struct name *name;
	int64_t gain;
};

struct estimate {
	struct history *history;
	uint64_t device;   /* the store's */
	struct space left; /* after the undo; less than 0 if it does not fit */
	struct candidate *candidates;
	size_t count;
};

static const char *reserve_path(struct arena *arena, const char *store, int number)
{
	return arena_printf(arena, "%s/.reserve%d", store, number);
}

void free_space_reserve(struct arena *arena, const char *store)
{
	struct rlimit limit;
	if (!access(reserve_path(arena, store, RESERVE_FILES - 1), F_OK) ||
	    getrlimit(RLIMIT_FSIZE, &limit) < 0 || limit.rlim_cur < RESERVE_SIZE)
		return;
	for (int i = 0; i < RESERVE_FILES; i++) {
		const char *path = reserve_path(arena, store, i);
		AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
		if (fd >= 0 && posix_fallocate(fd, 0, RESERVE_SIZE))
			unlink(path);
	}
}

static int64_t weight_at(const char *path)
{
	struct stat status;
	return stat(path, &status) < 0 ? 0 : (int64_t)status.st_blocks * 512;
}

/* A small file is taken at its size, which saves a look at each. */
static int64_t weight_of(struct object *object)
{
	HANDLES struct handles handles = { 0 };
	if (object->now.size < RESERVE_SIZE)
		return (int64_t)((object->now.size + BLOCK - 1) / BLOCK * BLOCK);
	return weight_at(fd_link(handles_open(&handles, object, 0)).text);
}

static void count_version(struct estimate *estimate, struct name *name, struct object *object)
{
	bool linked =
		object->is_new && object->now.device == estimate->device && object->now.links == 1;
	int64_t weight = weight_of(object);
	estimate->left.bytes -= linked ? 0 : weight;
	estimate->left.files -= !linked;
	if (object == name->now && !name->conflict && !object->late && object->now.links == 1)
		*arena_push(estimate->history->arena, estimate->candidates, estimate->count) =
			(struct candidate){ name, weight };
}

static void count_name(struct estimate *estimate, struct name *name)
{
	struct object *old = name->before;
	estimate->left.bytes -= BYTES_PER_NAME;
	if (name->now && name->now->is_new && S_ISREG(name->now->now.mode))
		count_version(estimate, name, name->now);
	if (old && old->content_differs)
		count_version(estimate, name, old);
	if (!old || old->before.device != estimate->device)
		return;
	estimate->left.files -= !old->now.mode;
	if (old->copy && (old->content_differs || !old->now.mode)) {
		int64_t growth = weight_at(old->copy->stem) - weight_of(old);
		estimate->left.bytes -= growth > 0 ? growth : 0;
	}
}

static int by_gain(const void *a, const void *b)
{
	int64_t one = ((const struct candidate *)a)->gain;
	int64_t other = ((const struct candidate *)b)->gain;
	return (one < other) - (one > other);
}

/* How many candidates must go to leave this much space. 0 if all of them would not be enough. */
static size_t count_needed(const struct estimate *estimate, struct space wanted)
{
	struct space left = estimate->left;
	size_t count = 0;
	for (; left.bytes < wanted.bytes || left.files < wanted.files; left.files++) {
		if (count == estimate->count)
			return 0;
		left.bytes += estimate->candidates[count++].gain;
	}
	return count;
}

struct strings free_space_make(struct history *history, bool may_discard)
{
	const char *store = history->store->path;
	struct strings paths = { 0 };
	struct object_state state;
	struct statvfs disk;
	for (int i = 0; i < RESERVE_FILES; i++)
		unlink(reserve_path(history->arena, store, i));
	if (!may_discard || statvfs(store, &disk) < 0 || !disk.f_blocks ||
	    object_look(AT_FDCWD, arena_printf(history->arena, "%s/", store), &state))
		return paths;
	struct estimate estimate = {
		.history = history,
		.device = state.device,
		.left = { (int64_t)((geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize),
			  disk.f_files ? (int64_t)disk.f_favail - RESERVE_FILES / 2 : INT32_MAX }
	};
	for (size_t i = 0; i < history->name_count; i++)
		if (history->names[i]->selected && name_needs_undo(history->names[i]))
			count_name(&estimate, history->names[i]);
	sort_items(estimate.candidates, estimate.count, sizeof(struct candidate), by_gain);
	/* If it can, the undo leaves a disk that can be used again. */
	struct space ample = { INT64_C(2) * RESERVE_FILES * RESERVE_SIZE,
			       INT64_C(2) * RESERVE_FILES };
	size_t count = count_needed(&estimate, ample);
	count = count ? count : count_needed(&estimate, (struct space){ 0 });
	for (size_t i = 0; i < count; i++) {
		estimate.candidates[i].name->now->discarded = true;
		strings_add(history->arena, &paths,
			    path_now(history->arena, estimate.candidates[i].name));
	}
	return paths;
}
