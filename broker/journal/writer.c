#include "broker/journal/writer.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>

#include "base/linux/fd.h"

enum { PLACE = O_PATH | O_NOFOLLOW | O_CLOEXEC, MOST_WAITS = 20 };
/* In place of a number, so that the way up from a new folder is walked only once. */
#define NEW_FOLDER UINT32_MAX

struct noted {
	int64_t born;
	unsigned what;
	bool copied, linked, described;
};

struct noted_name {
	uint32_t object; /* what it led to at first */
	bool written, changed;
};

/* An object under one name. Its number is 0 if nothing is there, or if the run made it. */
struct sighting {
	struct object_state state;
	uint32_t folder, object;
	const char *name;
};

static int append(struct journal *journal, struct journal_entry entry, const void *data,
		  size_t size)
{
	entry.size = (uint32_t)size;
	entry.time = journal_now();
	struct iovec parts[] = { { &entry, sizeof(entry) }, { (void *)data, size } };
	long written = result_of(writev(journal->file, parts, COUNT_OF(parts)));
	if (written == (long)(sizeof(entry) + size)) {
		journal->length += (uint64_t)written;
		return 0;
	}
	/* Half a record would hide all that came after it. */
	if (written > 0 && ftruncate(journal->file, (off_t)journal->length) < 0)
		journal->ended = true;
	return written < 0 ? (int)written : -ENOSPC;
}

int journal_add(struct journal *journal, struct journal_entry entry, const void *data, size_t size)
{
	pthread_mutex_lock(&journal->lock);
	int error = append(journal, entry, data, size);
	pthread_mutex_unlock(&journal->lock);
	return error;
}

static uint32_t *identity_slot(struct journal *journal, const struct object_state *state)
{
	uint64_t key[] = { state->device, state->inode, state->mode & S_IFMT };
	size_t count = journal->identities.count;
	size_t number = keyset_number(&journal->identities, key, sizeof(key));
	if (number == count)
		(void)arena_push(journal->arena, journal->by_identity, count);
	return &journal->by_identity[number];
}

/* The inode number of what was removed may have passed to something new. */
static uint32_t known_as(struct journal *journal, const struct object_state *state)
{
	uint32_t number = state->mode ? *identity_slot(journal, state) : 0;
	if (number == NEW_FOLDER)
		return 0;
	const struct noted *noted = &journal->objects[number];
	return (noted->what & CHANGES_EXISTENCE) && noted->born != state->born ? 0 : number;
}

static struct noted_name *name_slot(struct journal *journal, const struct sighting *seen)
{
	const char *key = arena_printf(&journal->scratch, "%u/%s", seen->folder, seen->name);
	size_t count = journal->names.count;
	size_t number = keyset_number(&journal->names, key, strlen(key));
	if (number == count)
		(void)arena_push(journal->arena, journal->by_name, count);
	return &journal->by_name[number];
}

static int write_name(struct journal *journal, const struct sighting *seen, unsigned what)
{
	struct journal_entry entry = { JOURNAL_NAME, 0, seen->object, seen->folder,
				       what,         0, seen->state };
	return append(journal, entry, seen->name, strlen(seen->name) + 1);
}

static void enrol(struct journal *journal, struct sighting *seen)
{
	*identity_slot(journal, &seen->state) = seen->object;
	if (seen->object == journal->object_count)
		arena_push(journal->arena, journal->objects, journal->object_count)->born =
			seen->state.born;
}

/*
 * An old object is noted before it is moved or linked. So one that is unknown is new if it lies in
 * a new folder, or under a name that has changed. Nothing needs saving of those.
 */
static int note(struct journal *journal, struct sighting *seen, unsigned what)
{
	struct noted_name nameless = { .written = true, .changed = true };
	struct noted_name *name = seen->folder ? name_slot(journal, seen) : &nameless;
	uint32_t known = seen->object = known_as(journal, &seen->state);
	/* Overlayfs may give a file another inode number when it is first changed. */
	if (!known && seen->state.mode && !name->changed)
		seen->object = name->object ? name->object : journal->object_count;
	bool news = !name->written || ((what & CHANGES_NAME) && !name->changed) ||
		    seen->object != known || (known && (what & ~journal->objects[known].what));
	int error = news ? write_name(journal, seen, what) : 0;
	if (error)
		return error;
	if (seen->object != known)
		enrol(journal, seen);
	if (seen->object)
		journal->objects[seen->object].what |= what;
	if (!name->written)
		name->object = seen->object;
	name->written = true;
	name->changed |= what & CHANGES_NAME;
	return 0;
}

/* Cuts the last name off the path. */
static const char *cut_name(char *path)
{
	char *slash = strrchr(path, '/');
	if (slash)
		*slash = '\0';
	return slash ? slash + 1 : NULL;
}

static int note_way_down(struct journal *journal, struct sighting *way, size_t count,
			 uint32_t *number)
{
	while (count--) {
		way[count].folder = *number;
		int error = note(journal, &way[count], 0);
		if (error)
			return error;
		if (!(*number = way[count].object))
			*identity_slot(journal, &way[count].state) = NEW_FOLDER;
	}
	return 0;
}

/* Notes the folders on the way to this one, from the nearest that is known. */
static int note_folder(struct journal *journal, int folder, char *path, uint32_t *number)
{
	struct sighting *way = NULL;
	size_t count = 0;
	AUTO_CLOSE int above = -1;
	for (;;) {
		struct sighting seen = { 0 };
		int error = object_look(folder, "", &seen.state);
		if (error)
			return error;
		*number = known_as(journal, &seen.state);
		if (*number || *identity_slot(journal, &seen.state) == NEW_FOLDER)
			return note_way_down(journal, way, count, number);
		if (!(seen.name = cut_name(path)))
			return -ESTALE;
		*arena_push(&journal->scratch, way, count) = seen;
		if ((folder = openat(folder, "..", PLACE)) < 0)
			return -errno;
		fd_close(&above);
		above = folder;
	}
}

static int describe(struct journal *journal, const struct sighting *seen, int object)
{
	struct journal_entry entry = { .kind = JOURNAL_TARGET, .object = seen->object };
	if (S_ISLNK(seen->state.mode)) {
		char *target = arena_alloc(&journal->scratch, PATH_MAX + 1, 1);
		int error = readlinkat(object, "", target, PATH_MAX) < 0
				    ? -errno
				    : append(journal, entry, target, strlen(target) + 1);
		if (error)
			return error;
	}
	struct text xattrs = { .arena = &journal->scratch };
	long flags = object_attributes(object, seen->state.mode, &xattrs);
	/* A mode that keeps us out must not stop the chmod that lifts it. The next change tries again. */
	if (flags < 0)
		return flags == -EACCES ? 0 : (int)flags;
	entry.kind = JOURNAL_ATTRIBUTES;
	entry.value = (uint64_t)flags;
	int error = append(journal, entry, xattrs.data, xattrs.length);
	journal->objects[seen->object].described = !error;
	return error;
}

/* The copy gets its name only when it is whole. */
static int copy(struct journal *journal, const struct sighting *seen, int object)
{
	static const char part[] = "part";
	if (seen->state.size > journal->budget)
		return -EDQUOT;
	AUTO_CLOSE int from = open(object_path(object).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	AUTO_CLOSE int to = from < 0 ? -1
				     : openat(journal->folder, part,
					      O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	/* The umask is the command's. */
	int error = to < 0 || fchmod(to, 0600) < 0 ? -errno : object_copy(from, to, journal->file);
	if (!error)
		error = (int)result_of(renameat(journal->folder, part, journal->folder,
						object_file(seen->object, "").text));
	if (error) {
		unlinkat(journal->folder, part, 0);
		return error;
	}
	journal->budget -= seen->state.size;
	journal->objects[seen->object].copied = true;
	return 0;
}

/* A link keeps the object itself, and is all that is needed if no other name can change it. */
static bool keep_by_link(struct journal *journal, const struct sighting *seen,
			 struct journal_change *change)
{
	struct noted *noted = &journal->objects[seen->object];
	if (!(change->what & CHANGES_EXISTENCE) || S_ISDIR(seen->state.mode) || change->lives_on)
		return false;
	/* Any command may list the store and read a symlink there. The journal has its target. */
	if (S_ISLNK(seen->state.mode) && seen->state.links == 1)
		return false;
	if (noted->linked || linkat(change->folder, seen->name, journal->folder,
				    object_file(seen->object, ".link").text, 0) < 0)
		return false;
	noted->linked = true;
	change->linked = seen->object;
	return seen->state.links == 1;
}

static int save(struct journal *journal, const struct sighting *seen, struct journal_change *change)
{
	const struct noted *noted = &journal->objects[seen->object];
	bool content = S_ISREG(seen->state.mode) && !noted->copied &&
		       (change->what & (CHANGES_CONTENT | CHANGES_EXISTENCE));
	if (content && change->unreadable)
		return -EPERM;
	if (keep_by_link(journal, seen, change) || (noted->described && !content))
		return 0;
	AUTO_CLOSE int opened = change->object < 0 ? openat(change->folder, seen->name, PLACE) : -1;
	int object = change->object < 0 ? opened : change->object;
	int error = object < 0 ? -errno : noted->described ? 0 : describe(journal, seen, object);
	return error || !content ? error : copy(journal, seen, object);
}

static int locate(struct journal *journal, const struct journal_change *change,
		  struct sighting *seen)
{
	char *path = arena_strdup(&journal->scratch, change->path);
	seen->name = cut_name(path);
	if (change->folder >= 0)
		return note_folder(journal, change->folder, path, &seen->folder);
	if (known_as(journal, &seen->state))
		return 0;
	AUTO_CLOSE int folder = S_ISDIR(seen->state.mode)
					? (int)result_of(openat(change->object, "..", PLACE))
					: -1;
	if (folder < 0)
		folder = open_exact(AT_FDCWD, *path ? path : "/", O_PATH | O_DIRECTORY, 0);
	return folder < 0 ? folder : note_folder(journal, folder, path, &seen->folder);
}

/* An archiver sets a new file's times, owner and mode in turn, and it need be looked up only once. */
static bool is_last_made(const struct journal *journal, const struct object_state *state)
{
	const struct object_state *last = &journal->last_made;
	return last->born && last->born == state->born && last->inode == state->inode &&
	       last->device == state->device;
}

static int record(struct journal *journal, struct journal_change *change)
{
	struct sighting seen = { .name = "" };
	int error = change->object >= 0 ? object_look(change->object, "", &seen.state)
					: object_look(change->folder,
						      strrchr(change->path, '/') + 1, &seen.state);
	if (error)
		return error;
	if (!journal->ended && change->what == CHANGES_ATTRIBUTES &&
	    is_last_made(journal, &seen.state))
		return 0;
	if (journal->ended)
		error = -ESHUTDOWN;
	else if (change->path)
		error = locate(journal, change, &seen);
	if (!error)
		error = note(journal, &seen, change->what);
	if (!error && seen.object && (change->what & ~CHANGES_NAME))
		error = save(journal, &seen, change);
	change->unsaved = error != 0;
	/* Any other change may free the inode's number for an old file that overlayfs copies up. */
	bool made = !error && !seen.object && change->path && change->what == CHANGES_ATTRIBUTES;
	journal->last_made = made ? seen.state : (struct object_state){ 0 };
	return error;
}

int journal_before(struct journal *journal, struct journal_change *change)
{
	pthread_mutex_lock(&journal->lock);
	int error = record(journal, change);
	arena_reset(&journal->scratch);
	pthread_mutex_unlock(&journal->lock);
	if (error)
		journal_failed(journal, change);
	return error;
}

void journal_failed(struct journal *journal, const struct journal_change *change)
{
	if (!change->linked)
		return;
	pthread_mutex_lock(&journal->lock);
	journal->objects[change->linked].linked =
		unlinkat(journal->folder, object_file(change->linked, ".link").text, 0) < 0;
	pthread_mutex_unlock(&journal->lock);
}

static int write_heading(struct journal *journal, const struct journal_heading *heading)
{
	struct text texts = { .arena = &journal->scratch };
	const char *first[] = { heading->folder, heading->tag, heading->undoes };
	for (size_t i = 0; i < COUNT_OF(first); i++)
		text_add_bytes(&texts, first[i] ? first[i] : "",
			       first[i] ? strlen(first[i]) + 1 : 1);
	for (char *const *word = heading->words; *word; word++)
		text_add_bytes(&texts, *word, strlen(*word) + 1);
	struct journal_entry entry = { .kind = JOURNAL_BEGIN, .value = JOURNAL_VERSION };
	struct sighting root = { .object = 1, .name = "" };
	int error = object_look(AT_FDCWD, "/", &root.state);
	if (!error)
		error = append(journal, entry, texts.data, texts.length);
	(void)arena_push(journal->arena, journal->objects, journal->object_count);
	enrol(journal, &root);
	return error ? error : write_name(journal, &root, 0);
}

int journal_begin(struct journal *journal, struct arena *arena, const char *store,
		  const struct journal_heading *heading)
{
	*journal = (struct journal){ .arena = arena,
				     .budget = UINT64_MAX,
				     .lock = PTHREAD_MUTEX_INITIALIZER };
	journal->identities.arena = journal->names.arena = journal->arena;
	const char *path = NULL;
	do {
		/* Microseconds, so that names sort by age. */
		journal->id =
			arena_printf(journal->arena, "%013llx", (long long)journal_now() / 1000);
		path = arena_printf(&journal->scratch, "%s/%s", store, journal->id);
	} while (mkdir(path, 0700) < 0 && errno == EEXIST);
	struct flock lock = { .l_type = F_WRLCK };
	if ((journal->folder = open(path, PLACE | O_DIRECTORY)) < 0 ||
	    (journal->file = openat(journal->folder, JOURNAL_FILE,
				    O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600)) <
		    0 ||
	    fcntl(journal->file, F_OFD_SETLK, &lock) < 0)
		return -errno;
	return write_heading(journal, heading);
}

void journal_alive(const struct journal *journal)
{
	futimens(journal->file, NULL);
}

void journal_end(struct journal *journal, bool cut_short)
{
	if (journal->ended)
		return;
	journal_add(journal, (struct journal_entry){ .kind = JOURNAL_END, .value = cut_short }, "",
		    0);
	journal->ended = true;
	/* Files are stamped from a clock that lags by up to a tick. */
	int64_t end = journal_now();
	struct timespec coarse;
	for (int i = 0; i < MOST_WAITS && (cut_short || journal->names.count); i++) {
		clock_gettime(CLOCK_REALTIME_COARSE, &coarse);
		if ((int64_t)coarse.tv_sec * NANOSECONDS + coarse.tv_nsec > end)
			break;
		poll(NULL, 0, 1);
	}
}
