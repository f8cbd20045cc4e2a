#include "project/journal/outcomes.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "base/path.h"
#include "policy/spelling.h"

enum { SPARE_RECORDS = 256, DEEPEST_TREE = 256 };

struct trace {
	struct object_state left; /* its mode is 0 until the object is met */
	int watch;                /* or 0 */
	bool foreign;             /* it holds somebody else's work that has not been saved */
};

/* It lasts a tick beyond the closing, until a write would get a later time than `closed`. */
struct watch {
	int number;
	struct trace *trace;
	unsigned writers; /* the command's */
	bool muted;
	int64_t closed;
};

struct trail {
	struct keyset identities;
	struct watch *watches; /* by their numbers, which inotify gives out in rising order */
	size_t watch_count, watch_room;
};

void outcomes_begin(struct journal *journal)
{
	journal->trail = arena_new(journal->arena, struct trail);
	journal->trail->identities.arena = journal->arena;
}

static struct trace *trace_of(struct journal *journal, const struct object_state *state)
{
	struct trail *trail = journal->trail;
	return object_value(&trail->identities, state, object_origin(state), sizeof(struct trace));
}

static int by_number(const void *a, const void *b)
{
	return ((const struct watch *)a)->number - ((const struct watch *)b)->number;
}

static struct watch *find_watch(const struct trail *trail, int number)
{
	return !number || !trail->watch_count
		       ? NULL
		       : bsearch(&(struct watch){ .number = number }, trail->watches,
				 trail->watch_count, sizeof(struct watch), by_number);
}

static void take_event(struct trail *trail, const struct inotify_event *event, int64_t now)
{
	/* With events lost, a later write by the command becomes a conflict, which loses nothing. */
	for (size_t i = 0; (event->mask & IN_Q_OVERFLOW) && i < trail->watch_count; i++)
		trail->watches[i].trace->foreign = true;
	struct watch *watch = event->len ? NULL : find_watch(trail, event->wd);
	if (!watch || watch->muted || !(event->mask & IN_CLOSE_WRITE))
		return;
	if (!watch->writers)
		watch->trace->foreign = true;
	else if (!--watch->writers)
		watch->closed = now;
}

static void take_events(struct journal *journal)
{
	_Alignas(struct inotify_event) char buffer[1 << 14];
	for (long size;
	     journal->events >= 0 && (size = read(journal->events, buffer, sizeof(buffer))) > 0;) {
		int64_t now = journal_now();
		const struct inotify_event *event;
		for (long at = 0; at < size; at += (long)(sizeof(*event) + event->len))
			take_event(journal->trail, event = (const void *)(buffer + at), now);
	}
}

static void write_left(struct journal *journal, const struct trace *trace, int error)
{
	struct journal_entry entry = { JOURNAL_LEFT, .value = (uint32_t)error,
				       .state = trace->left };
	log_append(journal, entry, "", 0);
}

/* Ends the watches of the files that were closed before `time`. */
static void end_watches(struct journal *journal, int64_t time)
{
	struct trail *trail = journal->trail;
	size_t kept = 0;
	take_events(journal);
	for (size_t i = 0; i < trail->watch_count; i++) {
		struct watch watch = trail->watches[i];
		struct trace *trace = watch.trace;
		if (!trace->foreign && (watch.writers || watch.closed >= time)) {
			trail->watches[kept++] = watch;
			continue;
		}
		inotify_rm_watch(journal->events, watch.number);
		if (trace->watch != watch.number)
			continue;
		trace->watch = 0;
		trace->left.changed = trace->foreign ? 0 : watch.closed;
		write_left(journal, trace, 0);
	}
	trail->watch_count = kept;
}

/* A long copy must not hold up whoever keeps the time. */
void outcomes_tick(struct journal *journal)
{
	futimens(journal->file, NULL);
	if (pthread_mutex_trylock(&journal->lock))
		return;
	if (journal->trail->watch_count && !journal->ended)
		end_watches(journal, stamps_now());
	pthread_mutex_unlock(&journal->lock);
}

void outcomes_end(struct journal *journal)
{
	pthread_mutex_lock(&journal->lock);
	if (!journal->ended)
		end_watches(journal, INT64_MAX);
	pthread_mutex_unlock(&journal->lock);
}

int outcomes_allot(struct journal *journal)
{
	return log_allot(journal, journal->trail->watch_count + SPARE_RECORDS);
}

bool outcomes_meet(struct journal *journal, const struct object_state *state, bool fresh,
		   bool destroys)
{
	struct trace *trace = trace_of(journal, state);
	if (!trace->left.mode) {
		trace->foreign = !fresh;
		trace->left = *state;
	} else if (trace->watch && destroys) {
		take_events(journal);
	} else if (S_ISREG(state->mode)) {
		trace->foreign |= !object_is_as_left(state, &trace->left);
	}
	return trace->foreign;
}

void outcomes_adopt(struct journal *journal, const struct object_state *state)
{
	struct trace *trace = trace_of(journal, state);
	trace->foreign = false;
	if (!trace->watch)
		trace->left = *state;
}

void outcomes_mute(struct journal *journal, const struct object_state *state, bool muted)
{
	struct watch *watch = find_watch(journal->trail, trace_of(journal, state)->watch);
	if (!watch)
		return;
	take_events(journal);
	watch->muted = muted;
}

/* NULL if nothing is there, or somebody else's work, which must not come to pass for the run's. */
static struct trace *look(struct journal *journal, int folder, const char *name,
			  struct object_state *state)
{
	if (object_look(folder, name, state) || !state->mode)
		return NULL;
	struct trace *trace = trace_of(journal, state);
	return trace->foreign ? NULL : trace;
}

static int add_watch(struct journal *journal, int folder, const char *name, uint32_t mask)
{
	if (journal->events < 0 && (journal->events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0)
		return -errno;
	struct short_name base = object_path(folder);
	const char *path = *name ? path_join(&journal->scratch, base.text, name) : base.text;
	return (int)result_of(
		inotify_add_watch(journal->events, path, mask | (*name ? IN_DONT_FOLLOW : 0)));
}

void outcomes_note(struct journal *journal, int folder, const char *name)
{
	struct object_state state;
	struct trace *trace = look(journal, folder, name, &state);
	struct watch *watch = trace ? find_watch(journal->trail, trace->watch) : NULL;
	if (watch) {
		watch->closed = journal_now();
		/* It may have a new parent now; see below. */
		if (watch->writers > 1 && *name)
			add_watch(journal, folder, "", IN_CLOSE_WRITE);
	} else if (trace && trace->left.changed != INT64_MAX) {
		trace->left = state;
		write_left(journal, trace, 0);
	}
}

static struct watch *new_watch(struct journal *journal, struct trace *trace, int number)
{
	struct trail *trail = journal->trail;
	if (trail->watch_count == trail->watch_room)
		(void)arena_push(journal->arena, trail->watches, trail->watch_room);
	struct watch *watch = &trail->watches[trail->watch_count++];
	*watch = (struct watch){ .number = number, .trace = trace };
	trace->watch = number;
	return watch;
}

/*
 * inotify makes one event of two equal ones in a row. The event of an opening parts the command's
 * closing from the next writer's, and the parent's events part two closings by the command.
 */
void outcomes_note_open(struct journal *journal, int folder, const char *name, const char *path)
{
	struct object_state state;
	struct trace *trace = look(journal, folder, name, &state);
	/* Once an opening has gone unwatched, the closings can no longer be counted. */
	if (!trace || !S_ISREG(state.mode) || (trace->left.changed == INT64_MAX && !trace->watch))
		return;
	int number = add_watch(journal, folder, name, IN_OPEN | IN_CLOSE_WRITE);
	struct watch *watch = find_watch(journal->trail, number < 0 ? trace->watch : number);
	if (watch && watch->writers++ && path)
		inotify_add_watch(journal->events, path_folder(&journal->scratch, path),
				  IN_CLOSE_WRITE);
	if (watch)
		return;
	if (number > 0)
		new_watch(journal, trace, number)->writers = 1;
	trace->left = state;
	trace->left.changed = INT64_MAX;
	/* What its owner cannot read is nothing that they edit. */
	write_left(journal, trace, number > 0 || number == -EACCES ? 0 : -number);
}

/* A file that is open for writing gets no lease. The signal of a broken one must be harmless. */
static bool has_writer(int folder, const char *name)
{
	struct object_state state;
	if (object_look(folder, name, &state) || !S_ISREG(state.mode))
		return false;
	AUTO_CLOSE int fd = open_exact(folder, name, O_RDONLY | O_NONBLOCK, 0);
	return fd >= 0 && !fcntl(fd, F_SETSIG, SIGURG) && fcntl(fd, F_SETLEASE, F_RDLCK) < 0 &&
	       errno == EAGAIN;
}

static void note_tree(struct journal *journal, int folder, const char *name, int depth)
{
	struct folder_listing listing = { 0 };
	if (has_writer(folder, name))
		outcomes_note_open(journal, folder, name, NULL);
	else
		outcomes_note(journal, folder, name);
	AUTO_CLOSE int fd = open_exact(folder, name, O_PATH | O_DIRECTORY, 0);
	if (fd >= 0 && depth < DEEPEST_TREE)
		listing_read(&journal->scratch, object_path(fd).text, &listing);
	for (size_t i = 0; i < listing.count; i++)
		note_tree(journal, fd, listing.items[i].name, depth + 1);
}

void outcomes_note_tree(struct journal *journal, int folder, const char *name)
{
	note_tree(journal, folder, name, 0);
}
