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

enum { SPARE_ENTRIES = 256, DEEPEST_TREE = 256 };

struct outcome {
	struct object_state left; /* its mode is 0 until the object is met */
	int watch;                /* or 0 */
	bool foreign;             /* it holds somebody else's work that has not been saved */
};

/* It lasts a tick beyond the closing, until a write would get a later time than `closed`. */
struct watch {
	int number;
	struct outcome *outcome;
	unsigned writers; /* the command's */
	bool muted;
	int64_t closed;
};

struct outcomes {
	struct keyset identities;
	struct watch *watches; /* by their numbers, which inotify gives out in rising order */
	size_t watch_count, watch_capacity;
};

void outcomes_begin(struct journal *journal)
{
	journal->outcomes = arena_new(journal->arena, struct outcomes);
	journal->outcomes->identities.arena = journal->arena;
}

static struct outcome *outcome_of(struct journal *journal, const struct object_state *state)
{
	return object_value(&journal->outcomes->identities, state, object_origin(state),
			    sizeof(struct outcome));
}

static int by_number(const void *a, const void *b)
{
	return ((const struct watch *)a)->number - ((const struct watch *)b)->number;
}

static struct watch *find_watch(const struct outcomes *outcomes, int number)
{
	return !number || !outcomes->watch_count
		       ? NULL
		       : bsearch(&(struct watch){ .number = number }, outcomes->watches,
				 outcomes->watch_count, sizeof(struct watch), by_number);
}

static void take_event(struct outcomes *outcomes, const struct inotify_event *event, int64_t now)
{
	/* With events lost, a later write by the command becomes a conflict, which loses nothing. */
	for (size_t i = 0; (event->mask & IN_Q_OVERFLOW) && i < outcomes->watch_count; i++)
		outcomes->watches[i].outcome->foreign = true;
	struct watch *watch = event->len ? NULL : find_watch(outcomes, event->wd);
	if (!watch || watch->muted || !(event->mask & IN_CLOSE_WRITE))
		return;
	if (!watch->writers)
		watch->outcome->foreign = true;
	else if (!--watch->writers)
		watch->closed = now;
}

static void take_events(struct journal *journal)
{
	_Alignas(struct inotify_event) char buffer[1 << 14];
	/* A read that leaves room for more has emptied the queue. */
	for (long size = sizeof(buffer); journal->events >= 0 && size > (long)sizeof(buffer) / 2;) {
		size = read(journal->events, buffer, sizeof(buffer));
		int64_t now = journal_now();
		const struct inotify_event *event;
		for (long at = 0; at < size; at += (long)(sizeof(*event) + event->len))
			take_event(journal->outcomes, event = (const void *)(buffer + at), now);
	}
}

static void write_left(struct journal *journal, const struct outcome *outcome, int error)
{
	struct journal_entry entry = { JOURNAL_LEFT, .value = (uint32_t)error,
				       .state = outcome->left };
	log_append(journal, entry, "", 0);
}

/* Ends the watches of the files that were closed before `time`. */
static void end_watches(struct journal *journal, int64_t time)
{
	struct outcomes *outcomes = journal->outcomes;
	size_t kept = 0;
	take_events(journal);
	for (size_t i = 0; i < outcomes->watch_count; i++) {
		struct watch watch = outcomes->watches[i];
		struct outcome *outcome = watch.outcome;
		if (!outcome->foreign && (watch.writers || watch.closed >= time)) {
			outcomes->watches[kept++] = watch;
			continue;
		}
		inotify_rm_watch(journal->events, watch.number);
		if (outcome->watch != watch.number)
			continue;
		outcome->watch = 0;
		outcome->left.changed = outcome->foreign ? 0 : watch.closed;
		write_left(journal, outcome, 0);
	}
	outcomes->watch_count = kept;
}

/* A long copy must not hold up whoever keeps the time. */
void outcomes_tick(struct journal *journal)
{
	futimens(journal->file, NULL);
	if (pthread_mutex_trylock(&journal->lock))
		return;
	if (journal->outcomes->watch_count && !journal->ended)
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

int outcomes_reserve(struct journal *journal)
{
	return log_reserve(journal, journal->outcomes->watch_count + SPARE_ENTRIES);
}

bool outcomes_meet(struct journal *journal, const struct object_state *state, bool fresh,
		   bool destroys)
{
	struct outcome *outcome = outcome_of(journal, state);
	if (!outcome->left.mode) {
		outcome->foreign = !fresh;
		outcome->left = *state;
	} else if (outcome->watch && destroys) {
		take_events(journal);
	} else if (S_ISREG(state->mode)) {
		outcome->foreign |= !object_is_as_left(state, &outcome->left);
	}
	return outcome->foreign;
}

void outcomes_adopt(struct journal *journal, const struct object_state *state)
{
	struct outcome *outcome = outcome_of(journal, state);
	outcome->foreign = false;
	if (!outcome->watch)
		outcome->left = *state;
}

void outcomes_mute(struct journal *journal, const struct object_state *state, bool muted)
{
	struct watch *watch = find_watch(journal->outcomes, outcome_of(journal, state)->watch);
	if (!watch)
		return;
	take_events(journal);
	watch->muted = muted;
}

/* NULL if nothing is there, or somebody else's work, which must not come to pass for the run's. */
static struct outcome *look(struct journal *journal, int folder, const char *name,
			    struct object_state *state)
{
	if (object_look(folder, name, state) || !state->mode)
		return NULL;
	struct outcome *outcome = outcome_of(journal, state);
	return outcome->foreign ? NULL : outcome;
}

static int add_watch(struct journal *journal, int folder, const char *name, uint32_t mask)
{
	if (journal->events < 0 && (journal->events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0)
		return -errno;
	struct short_name base = fd_link(folder);
	const char *path = *name ? path_join(&journal->scratch, base.text, name) : base.text;
	return (int)result_of(
		inotify_add_watch(journal->events, path, mask | (*name ? IN_DONT_FOLLOW : 0)));
}

bool outcomes_note_watched(struct journal *journal, const struct object_state *state)
{
	struct outcome *outcome = outcome_of(journal, state);
	struct watch *watch =
		outcome->foreign ? NULL : find_watch(journal->outcomes, outcome->watch);
	if (watch)
		watch->closed = journal_now();
	return watch;
}

void outcomes_note(struct journal *journal, int folder, const char *name)
{
	struct object_state state;
	struct outcome *outcome = look(journal, folder, name, &state);
	struct watch *watch = outcome ? find_watch(journal->outcomes, outcome->watch) : NULL;
	if (watch) {
		watch->closed = journal_now();
		/* It may have a new parent now; see below. */
		if (watch->writers > 1 && *name)
			add_watch(journal, folder, "", IN_CLOSE_WRITE);
	} else if (outcome && outcome->left.changed != INT64_MAX) {
		outcome->left = state;
		write_left(journal, outcome, 0);
	}
}

static struct watch *new_watch(struct journal *journal, struct outcome *outcome, int number)
{
	struct outcomes *outcomes = journal->outcomes;
	if (outcomes->watch_count == outcomes->watch_capacity)
		(void)arena_push(journal->arena, outcomes->watches, outcomes->watch_capacity);
	struct watch *watch = &outcomes->watches[outcomes->watch_count++];
	*watch = (struct watch){ .number = number, .outcome = outcome };
	outcome->watch = number;
	return watch;
}

/*
 * inotify makes one event of two equal ones in a row. The event of an opening parts the command's
 * closing from the next writer's, and the parent's events part two closings by the command.
 */
void outcomes_note_open(struct journal *journal, int folder, const char *name, const char *path,
			struct object_state *state)
{
	struct outcome *outcome = look(journal, folder, name, state);
	/* Once an opening has gone unwatched, the closings can no longer be counted. */
	if (!outcome || !S_ISREG(state->mode) ||
	    (outcome->left.changed == INT64_MAX && !outcome->watch))
		return;
	/* The way through /proc takes three times as long. The call's claim keeps the path true. */
	uint32_t mask = IN_OPEN | IN_CLOSE_WRITE;
	int number = path && *name ? inotify_add_watch(journal->events, path, mask | IN_DONT_FOLLOW)
				   : -1;
	if (number < 0)
		number = add_watch(journal, folder, name, mask);
	struct watch *watch = find_watch(journal->outcomes, number < 0 ? outcome->watch : number);
	if (watch && watch->writers++ && path)
		inotify_add_watch(journal->events, path_folder(&journal->scratch, path),
				  IN_CLOSE_WRITE);
	if (watch)
		return;
	if (number > 0)
		new_watch(journal, outcome, number)->writers = 1;
	outcome->left = *state;
	outcome->left.changed = INT64_MAX;
	/* What its owner cannot read is nothing that they edit. */
	write_left(journal, outcome, number > 0 || number == -EACCES ? 0 : -number);
}

/* A file that is open for writing gets no lease. The signal of a broken one must be harmless. */
bool file_has_writer(int folder, const char *name)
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
	if (file_has_writer(folder, name))
		outcomes_note_open(journal, folder, name, NULL, &(struct object_state){ 0 });
	else
		outcomes_note(journal, folder, name);
	AUTO_CLOSE int fd = open_exact(folder, name, O_PATH | O_DIRECTORY, 0);
	if (fd >= 0 && depth < DEEPEST_TREE)
		listing_read(&journal->scratch, fd_link(fd).text, &listing);
	for (size_t i = 0; i < listing.count; i++)
		note_tree(journal, fd, listing.items[i].name, depth + 1);
}

void outcomes_note_tree(struct journal *journal, int folder, const char *name)
{
	note_tree(journal, folder, name, 0);
}
