#include "project/journal/writer.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/linux/fd.h"
#include "base/path.h"
#include "base/linux/checksum.h"
#include "broker/supervisor/core/supervisor.h"
#include "broker/supervisor/git/index.h"
#include "project/journal/outcomes.h"
#include "project/journal/room.h"

enum { PLACE = O_PATH | O_NOFOLLOW | O_CLOEXEC, DESTROYS = CHANGES_CONTENT | CHANGES_EXISTENCE };
enum { BLOCK = 4096, LARGEST_AWAITED = 1 << 20 };
/* A step copies only so much of what can be rebuilt, and a small file takes as long as this. */
enum { MOST_SPARE_COPIED = 64 << 20, COST_OF_FILE = 16 << 10 };
/* In place of a number, so that the way up from a new folder is walked only once. */
#define NEW_FOLDER UINT32_MAX

struct noted {
	int64_t born;
	unsigned what;
	bool copied, linked, described, spare;
};

struct noted_name {
	uint32_t object; /* what it led to at first */
	bool written, changed;
};

/* An object under one name. Its number is 0 if nothing is there, or if the run made it. */
struct named_object {
	struct object_state state;
	uint32_t folder, object;
	const char *name;
};

static uint32_t *identity_slot(struct journal *journal, const struct object_state *state)
{
	return object_value(&journal->identities, state, state->device, sizeof(uint32_t));
}

/* The inode number of what was removed may have passed to something new. */
static uint32_t known_as(struct journal *journal, const struct object_state *state)
{
	uint32_t number = state->mode ? *identity_slot(journal, state) : 0;
	if (!number || number == NEW_FOLDER)
		return 0;
	const struct noted *noted = &journal->objects[number];
	return (noted->what & CHANGES_EXISTENCE) && noted->born != state->born ? 0 : number;
}

static struct noted_name *name_slot(struct journal *journal, const struct named_object *seen)
{
	const char *key = arena_printf(&journal->scratch, "%u/%s", seen->folder, seen->name);
	return keyset_value(&journal->names, key, strlen(key), sizeof(struct noted_name));
}

static int write_name(struct journal *journal, const struct named_object *seen, unsigned what)
{
	struct journal_entry entry = { JOURNAL_NAME, .object = seen->object, .folder = seen->folder,
				       .value = what, .state = seen->state };
	return log_append(journal, entry, seen->name, strlen(seen->name) + 1);
}

static void remember(struct journal *journal, struct named_object *seen)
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
static int note(struct journal *journal, struct named_object *seen, unsigned what)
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
		remember(journal, seen);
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

static int note_way_down(struct journal *journal, struct named_object *way, size_t count,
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
	struct named_object *way = NULL;
	size_t count = 0;
	AUTO_CLOSE int above = -1;
	for (;;) {
		struct named_object seen = { 0 };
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

static int describe(struct journal *journal, const struct named_object *seen, int object)
{
	struct journal_entry entry = { .kind = JOURNAL_TARGET, .object = seen->object };
	if (S_ISLNK(seen->state.mode)) {
		char *target = arena_alloc(&journal->scratch, PATH_MAX + 1, 1);
		int error = readlinkat(object, "", target, PATH_MAX) < 0
				    ? -errno
				    : log_append(journal, entry, target, strlen(target) + 1);
		if (error)
			return error;
	}
	struct text xattrs = { .arena = &journal->scratch };
	long flags = object_attributes(object, seen->state.mode, &xattrs);
	/* A mode that keeps us out must not stop the chmod that lifts it. The next change tries again. */
	if (flags < 0)
		return flags == -EACCES ? 0 : (int)flags;
	entry.kind = JOURNAL_ATTRIBUTES;
	entry.value = (uint32_t)flags;
	int error = log_append(journal, entry, xattrs.data, xattrs.length);
	journal->objects[seen->object].described = !error;
	return error;
}

/* Only what cannot be rebuilt may push the copies of earlier steps out. */
static int spend(struct journal *journal, uint64_t weight, bool spare, bool earlier)
{
	if (!journal->budget)
		return 0;
	if (journal->unasked && (!spare || weight >= LARGE_FILE) &&
	    !room_has(journal->file, weight))
		return -ENOSPC;
	uint64_t left = __atomic_load_n(journal->budget, __ATOMIC_RELAXED);
	uint64_t *refused = &journal->refused[earlier];
	if (weight > left && journal->unasked && !spare && weight <= journal->whole_budget &&
	    (!*refused || weight < *refused)) {
		uint64_t freed = room_in_budget(journal->store, journal->label, journal->launched,
						weight - left, earlier);
		left = __atomic_add_fetch(journal->budget, freed, __ATOMIC_RELAXED);
		*refused = weight > left ? weight : 0;
	}
	while (weight <= left &&
	       !__atomic_compare_exchange_n(journal->budget, &left, left - weight, false,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		continue;
	return weight > left ? -EDQUOT : 0;
}

/* Fills in the size and the checksum. A copy counts only once an entry has these. */
static int copy(struct journal *journal, const struct object_state *state, int object,
		const char *name, struct journal_entry *entry)
{
	/* A time of writing that lies after the last change was only set so. */
	int64_t written = state->modified < state->changed ? state->modified : state->changed;
	AUTO_CLOSE int from = open(fd_link(object).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	uint64_t weight = from < 0 ? 0 : object_weight(from);
	int error = from < 0 ? -errno
			     : spend(journal, weight, text_starts_with(name, JOURNAL_SPARE),
				     written <= journal->launched);
	if (error)
		return error;
	AUTO_CLOSE int to =
		openat(journal->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	/* The umask is the command's. */
	long result = to < 0 || fchmod(to, 0600) < 0 ? -errno : file_copy(from, to, journal->file);
	if (result || (result = checksum_file(to)) < 0) {
		if (to >= 0)
			unlinkat(journal->folder, name, 0);
		if (journal->budget)
			__atomic_fetch_add(journal->budget, weight, __ATOMIC_RELAXED);
		return (int)result;
	}
	struct timespec time = { .tv_sec = written / NANOSECONDS,
				 .tv_nsec = written < 0 ? 0 : written % NANOSECONDS };
	futimens(to, (struct timespec[]){ time, time });
	entry->value = (uint32_t)result;
	entry->state.size = (uint64_t)lseek(to, 0, SEEK_END);
	strings_add(journal->arena, &journal->unflushed, arena_strdup(journal->arena, name));
	return 0;
}

static struct short_name saved_file(const struct journal *journal, uint32_t number,
				    const char *suffix)
{
	struct short_name name;
	snprintf(name.text, sizeof(name.text), "%s%u%s",
		 journal->objects[number].spare ? JOURNAL_SPARE "/" : "", number, suffix);
	return name;
}

static int save_content(struct journal *journal, const struct named_object *seen, int object)
{
	struct journal_entry entry = { JOURNAL_SAVED, .object = seen->object };
	struct short_name name = saved_file(journal, seen->object, "");
	int error = copy(journal, &seen->state, object, name.text, &entry);
	if (!error && (error = log_append(journal, entry, "", 0)))
		unlinkat(journal->folder, name.text, 0);
	journal->objects[seen->object].copied = !error;
	return error;
}

/*
 * A link keeps the object itself, and is all that is needed if no other name can change it. A symlink
 * gets none, since any command could read its target in the store.
 */
static bool keep_by_link(struct journal *journal, const struct named_object *seen,
			 struct journal_change *change, struct short_name link)
{
	if (!(change->what & CHANGES_EXISTENCE) || S_ISDIR(seen->state.mode) ||
	    S_ISLNK(seen->state.mode) || change->effect == EFFECT_MOVES ||
	    linkat(change->folder, seen->name, journal->folder, link.text, 0) < 0)
		return false;
	change->link = link;
	return true;
}

/* If the name was not removed after all, the store must not keep a link to a file in use. */
static void drop_link(struct journal *journal, const struct journal_change *change)
{
	if (*change->link.text && !unlinkat(journal->folder, change->link.text, 0) &&
	    change->linked)
		journal->objects[change->linked].linked = false;
}

/* `opened` is for the caller to close. */
static int open_object(const struct named_object *seen, const struct journal_change *change,
		       int *opened)
{
	return change->object >= 0
		       ? change->object
		       : (*opened = (int)result_of(openat(change->folder, seen->name, PLACE)));
}

/*
 * An owner may change what it cannot read, so it is lent that right while the journal saves. A chmod
 * would cost an object of another group its set-group-ID bit.
 */
static bool lend_reading(const struct object_state *state, int object)
{
	return !(state->mode & S_IRUSR) && geteuid() &&
	       (!(state->mode & S_ISGID) || state->group == getegid()) &&
	       !chmod(fd_link(object).text, (state->mode & 07777) | S_IRUSR);
}

static int keep_by_copy(struct journal *journal, const struct named_object *seen,
			const struct journal_change *change, bool content)
{
	const struct noted *noted = &journal->objects[seen->object];
	bool spare = content && noted->spare;
	if (spare && journal->spare_copied + seen->state.size > MOST_SPARE_COPIED)
		return -EDQUOT;
	journal->spare_copied += spare ? seen->state.size + COST_OF_FILE : 0;
	AUTO_CLOSE int opened = -1;
	int object = open_object(seen, change, &opened);
	if (object < 0)
		return object;
	bool lent = lend_reading(&seen->state, object);
	int error = noted->described ? 0 : describe(journal, seen, object);
	if (!error && content)
		error = save_content(journal, seen, object);
	if (lent)
		chmod(fd_link(object).text, seen->state.mode & 07777);
	journal->matters |= lent;
	return error;
}

static pthread_mutex_t watched_lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena watched_memory;
static struct keyset watched = { .arena = &watched_memory };

void journal_note_watched(uint64_t inode)
{
	HOLDING(&watched_lock);
	keyset_add(&watched, &inode, sizeof(inode));
}

/* inotify tells of a file's removal only once it has no name left, in the store or elsewhere. */
static bool removal_is_awaited(const struct object_state *state)
{
	HOLDING(&watched_lock);
	return S_ISREG(state->mode) && state->links == 1 && state->size <= LARGEST_AWAITED &&
	       keyset_has(&watched, &state->inode, sizeof(state->inode));
}

static int save(struct journal *journal, const struct named_object *seen,
		struct journal_change *change)
{
	struct noted *noted = &journal->objects[seen->object];
	bool content = S_ISREG(seen->state.mode) && !noted->copied && (change->what & DESTROYS);
	if (content && change->unreadable)
		return -EPERM;
	if (!noted->linked && !noted->copied)
		noted->spare = change->spare;
	bool spare = content && noted->spare;
	if (!noted->linked && removal_is_awaited(&seen->state) &&
	    !keep_by_copy(journal, seen, change, content))
		return 0;
	if (!noted->linked &&
	    keep_by_link(journal, seen, change, saved_file(journal, seen->object, JOURNAL_LINK))) {
		noted->linked = true;
		change->linked = seen->object;
	}
	/* A link copies nothing, but each `make clean` would leave another build on the disk. */
	if (spare && change->linked && seen->state.links == 1 &&
	    spend(journal, seen->state.size + BLOCK / 2, true, false)) {
		drop_link(journal, change);
		return -ENOSPC;
	}
	/*
	 * pnpm and uv give each file a second name in their caches. Once an undo has put an index
	 * back, the next git that looks may replace it.
	 */
	if ((change->linked && (seen->state.links == 1 || spare) &&
	     strcmp(seen->name, "index") != 0) ||
	    (noted->described && !content))
		return 0;
	return keep_by_copy(journal, seen, change, content);
}

/* Undo goes back to before the run, so a person who wants this version fetches it themselves. */
static int save_outside(struct journal *journal, const struct named_object *seen,
			struct journal_change *change)
{
	struct journal_entry entry = { JOURNAL_OUTSIDE, .object = ++journal->outside_count,
				       .state = seen->state };
	struct short_name name = object_file(entry.object, JOURNAL_OUTSIDE_COPY);
	AUTO_CLOSE int opened = -1;
	int error = change->unreadable ? -EPERM : 0;
	if (!error &&
	    (seen->object || seen->state.links > 1 || !keep_by_link(journal, seen, change, name))) {
		int object = open_object(seen, change, &opened);
		error = object < 0 ? object
				   : copy(journal, &seen->state, object, name.text, &entry);
	}
	return error ? error : log_append(journal, entry, change->path, strlen(change->path) + 1);
}

static bool may_replace_index(const struct journal_change *change)
{
	return change->effect == EFFECT_RENAMES && !strcmp(strrchr(change->path, '/'), "/index");
}

/* Any git may refresh an index at any time, so that is judged by what it has staged instead. */
static int check_outside(struct journal *journal, const struct named_object *seen,
			 struct journal_change *change, bool fresh)
{
	bool destroys = S_ISREG(seen->state.mode) && (change->what & DESTROYS);
	change->staged =
		may_replace_index(change) ? checksum_staged_at(change->folder, "index") : 0;
	if (!outcomes_meet(journal, &seen->state, fresh, destroys) || !destroys)
		return 0;
	int error = change->staged ? 0 : save_outside(journal, seen, change);
	if (!error)
		outcomes_adopt(journal, &seen->state);
	return error;
}

static int locate(struct journal *journal, const struct journal_change *change,
		  struct named_object *seen)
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

/* An archiver sets a new file's times, owner and mode in turn, and its name need not be looked up. */
static bool is_last_made(const struct journal *journal, const struct object_state *state)
{
	const struct object_state *last = &journal->last_made;
	return last->born && last->born == state->born && last->inode == state->inode &&
	       last->device == state->device;
}

static int note_root(struct journal *journal)
{
	struct named_object root = { .object = 1, .name = "" };
	int error = object_look(AT_FDCWD, "/", &root.state);
	if (error || (error = write_name(journal, &root, 0)))
		return error;
	(void)arena_push(journal->arena, journal->objects, journal->object_count);
	remember(journal, &root);
	return 0;
}

/* Git hardly ever overwrites an object, so what is there afterwards may be no valid one. */
static bool rewrites_object(const struct named_object *seen, const struct journal_change *change)
{
	return !seen->object && S_ISREG(seen->state.mode) && (change->what & DESTROYS) &&
	       change->effect != EFFECT_VACATES && change->effect != EFFECT_MOVES &&
	       strstr(change->path, "/objects/");
}

static int note_and_save(struct journal *journal, struct named_object *seen,
			 struct journal_change *change)
{
	int error = journal->ended ? -ESHUTDOWN : journal->object_count ? 0 : note_root(journal);
	/* On a full disk, the command may still remove what it made. */
	if (!error && journal->outcomes && change->effect != EFFECT_VACATES)
		error = outcomes_reserve(journal);
	if (!error && change->path)
		error = locate(journal, change, seen);
	uint32_t known = journal->object_count;
	if (error || (error = note(journal, seen, change->what)))
		return error;
	/* A folder is noted on the way to its entries too, and so may be known but not yet met. */
	bool fresh = seen->object >= (S_ISDIR(seen->state.mode) ? 1 : known);
	if (journal->outcomes && change->path && seen->state.mode)
		error = check_outside(journal, seen, change, fresh);
	if (!error && change->path && rewrites_object(seen, change))
		error = log_append(journal, (struct journal_entry){ .kind = JOURNAL_REWRITTEN },
				   change->path, strlen(change->path) + 1);
	int unsaved = error;
	if (!error && seen->object && (change->what & ~CHANGES_NAME))
		unsaved = save(journal, seen, change);
	if (!unsaved || !journal->unasked)
		return unsaved;
	journal_thin(journal);
	/* The change will be made anyway, after which a copy would pass for the earlier content. */
	if (seen->object && (change->what & DESTROYS))
		journal->objects[seen->object].copied = true;
	return error;
}

static const char *leaf_of(const struct journal_change *change)
{
	return change->object >= 0 ? "" : path_leaf(change->path);
}

static int base_of(const struct journal_change *change)
{
	return change->object >= 0 ? change->object : change->folder;
}

/* What the run has itself made or put in a shared temp folder is its own to take away. */
static bool was_there_before(struct journal *journal, const struct object_state *state)
{
	uint32_t known = known_as(journal, state);
	int64_t born = state->born ? state->born : state->modified;
	return state->mode && (born < journal->started || born <= journal->launched) &&
	       !(known && (journal->objects[known].what & CHANGES_EXISTENCE));
}

static int look_and_save(struct journal *journal, struct journal_change *change)
{
	int error = object_look(base_of(change), leaf_of(change), &change->state);
	struct named_object seen = { .state = change->state, .name = "" };
	if (error || ((change->what & CHANGES_IN_TEMP) && !was_there_before(journal, &seen.state)))
		return error;
	if (!journal->ended && change->what == CHANGES_ATTRIBUTES &&
	    is_last_made(journal, &seen.state)) {
		if (journal->outcomes)
			outcomes_meet(journal, &seen.state, false, false);
		return 0;
	}
	error = note_and_save(journal, &seen, change);
	change->unsaved = error != 0;
	/* Any other change may free the inode's number for an old file that overlayfs copies up. */
	bool made = !error && !seen.object && change->path && change->what == CHANGES_ATTRIBUTES;
	journal->last_made = made ? seen.state : (struct object_state){ 0 };
	return error;
}

/* The supervisor opens a file to truncate it, and that closing is not the command's. */
static bool truncates(const struct journal_change *change)
{
	return change->what == CHANGES_CONTENT && change->effect != EFFECT_OPENS;
}

int journal_before(struct journal *journal, struct journal_change *change)
{
	pthread_mutex_lock(&journal->lock);
	change->survivor = -1;
	journal->progress->under_way++;
	int error = look_and_save(journal, change);
	journal->progress->under_way -= error != 0;
	if (error)
		drop_link(journal, change);
	else if (journal->outcomes && truncates(change))
		outcomes_mute(journal, &change->state, true);
	else if (journal->outcomes && (change->what & CHANGES_EXISTENCE) &&
		 S_ISREG(change->state.mode) && change->state.links > 1)
		change->survivor = openat(change->folder, leaf_of(change), PLACE);
	arena_reset(&journal->scratch);
	pthread_mutex_unlock(&journal->lock);
	return error;
}

static void note_staged(struct journal *journal, const struct journal_change *change)
{
	struct journal_entry entry = { JOURNAL_STAGED, .object = change->staged,
				       .value = checksum_staged_at(change->folder, "index") };
	journal->matters |= entry.value != entry.object;
	if (entry.value)
		log_append(journal, entry, change->path, strlen(change->path) + 1);
}

static void note_opened(struct journal *journal, const struct journal_change *change)
{
	struct object_state state;
	outcomes_note_open(journal, base_of(change), leaf_of(change), change->path, &state);
	if (!change->state.mode && !known_as(journal, &state))
		journal->last_made = state;
}

/* A call that fails may have changed the file's times too, as the store's link to it has. */
static void note_outcome(struct journal *journal, const struct journal_change *change, bool made)
{
	if (truncates(change))
		outcomes_mute(journal, &change->state, false);
	if (change->survivor >= 0)
		outcomes_note(journal, change->survivor, "");
	if (made && may_replace_index(change))
		note_staged(journal, change);
	if (made && change->effect == EFFECT_OPENS)
		note_opened(journal, change);
	else if (made && change->effect == EFFECT_IMPORTS)
		outcomes_note_tree(journal, change->folder, leaf_of(change));
	else if (change->object >= 0 && outcomes_note_watched(journal, &change->state))
		return;
	else if (made ? change->effect != EFFECT_VACATES : S_ISREG(change->state.mode))
		outcomes_note(journal, base_of(change), leaf_of(change));
}

void journal_thin(struct journal *journal)
{
	if (!__atomic_exchange_n(&journal->thinned, true, __ATOMIC_RELAXED))
		mknodat(journal->folder, JOURNAL_THINNED, S_IFREG | 0600, 0);
}

/* `git status` replaces the index. See note_staged for when that is a change. */
static bool is_of_index(const struct journal_change *change)
{
	return change->staged ||
	       (change->path && text_equals(path_leaf(change->path), "index.lock") &&
		strstr(change->path, ".git/"));
}

void journal_after(struct journal *journal, struct journal_change *change, bool made)
{
	pthread_mutex_lock(&journal->lock);
	if (!made)
		drop_link(journal, change);
	/* Only this step can tell an undo that its link, and nobody's edit, moved the time of change. */
	journal->matters |= made ? change->what && !is_of_index(change) : *change->link.text;
	if (journal->outcomes && !journal->ended)
		note_outcome(journal, change, made);
	journal->progress->under_way--;
	fd_close(&change->survivor);
	arena_reset(&journal->scratch);
	pthread_mutex_unlock(&journal->lock);
}

void journal_placed(struct journal *journal, int folder, const char *name)
{
	pthread_mutex_lock(&journal->lock);
	if (!journal->ended)
		outcomes_note(journal, folder, name);
	pthread_mutex_unlock(&journal->lock);
}
