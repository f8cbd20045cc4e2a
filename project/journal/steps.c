#include "project/journal/steps.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/host.h"
#include "base/linux/proc.h"
#include "base/path.h"
#include "broker/supervisor/core/supervisor.h"
#include "project/journal/outcomes.h"
#include "project/journal/room.h"
#include "project/journal/title.h"

enum { QUIET_MS = 300, MOST_ANCESTORS = 256 };

struct step {
	struct journal journal; /* first, so that it leads to its step */
	struct arena arena;
	struct step_command command;
	unsigned users;
	bool untitled; /* a shell opens the file of a redirection before it executes the command */
	int64_t last_ms;
	char last_path[PATH_MAX];
	struct step *next;
};

static bool drives(const struct steps *steps, pid_t group)
{
	return group ? group == steps->driver : steps->program_drives;
}

/* `timeout` and ninja make groups too, but give them neither the terminal nor a session. */
static struct step_command find_command(struct steps *steps, pid_t pid)
{
	pid_t own = getpgid(*steps->program);
	struct proc_stat it = proc_stat_of(pid);
	for (int i = 0; i < MOST_ANCESTORS && it.state && it.group != own; i++) {
		struct proc_stat parent = proc_stat_of(it.parent);
		pid_t above = parent.group == own ? 0 : parent.group;
		if (it.parent == getpid() || !parent.state)
			return (struct step_command){ it.group, pid };
		if (parent.group != it.group &&
		    (drives(steps, above) || it.group == it.foreground ||
		     (it.session != parent.session && parent.group == parent.foreground))) {
			steps->program_drives |= !above;
			steps->driver = above ? above : steps->driver;
			return (struct step_command){ it.group, pid };
		}
		pid = it.parent;
		it = parent;
	}
	return (struct step_command){ 0 };
}

static struct step_command command_of(struct steps *steps, pid_t thread)
{
	pid_t group = thread && (steps->heading.traits & RUN_IS_STEP) ? getpgid(thread) : 0;
	if (group <= 0)
		return (struct step_command){ 0 };
	__typeof__(*steps->known) *known = &steps->known[group % KNOWN_GROUPS];
	if (known->group != group)
		known->command = find_command(steps, thread);
	known->group = group;
	return known->command;
}

static void add_texts(struct step *step, enum entry_kind kind, char *const *words)
{
	struct arena arena = { 0 };
	struct text texts = { .arena = &arena };
	for (; *words; words++)
		text_add_bytes(&texts, *words, bytes_of(*words).size + 1);
	if (texts.length)
		journal_add(&step->journal, (struct journal_entry){ .kind = kind }, texts.data,
			    texts.length);
	arena_free(&arena);
}

/* The kernel takes many milliseconds to close an inotify descriptor. */
void *step_free(void *journal)
{
	struct step *step = journal;
	fd_close(&step->journal.events);
	fd_close(&step->journal.file);
	fd_close(&step->journal.folder);
	munmap(step->journal.progress, sizeof(*step->journal.progress));
	arena_free(&step->journal.scratch);
	arena_free(&step->arena);
	free(step);
	return NULL;
}

static void end_step(struct steps *steps, struct step *step)
{
	if (*step->last_path && (step->untitled || drives(steps, step->command.group)))
		add_texts(step, JOURNAL_LAST_PATH, (char *[]){ step->last_path, NULL });
	outcomes_end(&step->journal);
	if ((steps->heading.traits & RUN_IS_STEP) && !step->journal.matters &&
	    !step->journal.thinned)
		room_remove_run(&step->arena, steps->store, step->journal.id);
	/* No command waits for the disk unasked. A step that a power cut tears shows that. */
	step->journal.hurried = !steps->ended || step->journal.unasked;
	journal_end(&step->journal, false);
}

static bool is_gone(pid_t pid)
{
	return kill(pid, 0) < 0 && errno == ESRCH;
}

/* What a command leaves in the background goes on in a step of its own. */
static bool is_over(const struct steps *steps, const struct step *step, bool another_begins)
{
	struct step_command command = step->command;
	bool quiet = host_now_ms() - step->last_ms >= QUIET_MS;
	if (__atomic_load_n(&step->users, __ATOMIC_ACQUIRE))
		return false;
	if (drives(steps, command.group))
		return quiet || another_begins;
	return command.group && is_gone(command.top) &&
	       (quiet || another_begins || is_gone(-command.group));
}

static void end_those_over(struct steps *steps, bool another_begins)
{
	for (struct step **link = &steps->open, *step; (step = *link);) {
		if (!is_over(steps, step, another_begins)) {
			link = &step->next;
			continue;
		}
		*link = step->next;
		for (size_t i = 0; i < KNOWN_GROUPS && !drives(steps, step->command.group); i++)
			if (steps->known[i].command.group == step->command.group)
				steps->known[i].group = 0;
		end_step(steps, step);
		if (!worker_start(NULL, step_free, step))
			step_free(step);
	}
}

static int begin_step(struct steps *steps, struct step_command command)
{
	end_those_over(steps, true);
	struct step *step = steps->ended ? NULL : calloc(1, sizeof(*step));
	if (!step)
		return steps->ended ? -ESHUTDOWN : -ENOMEM;
	struct journal_heading heading = steps->heading;
	char *name[] = { (char *)path_leaf(*heading.words), NULL };
	step->untitled = command.group && proc_stat_of(command.top).is_fork;
	if (command.group)
		heading.words = title_of_process(&step->arena, command.top);
	else if (steps->program_drives)
		heading.words = name;
	int error = journal_begin(&step->journal, &step->arena, steps->store, &heading);
	if (error) {
		step_free(step);
		return error;
	}
	step->journal.budget = &steps->budget;
	step->journal.whole_budget = steps->whole_budget;
	outcomes_begin(&step->journal);
	step->command = command;
	step->next = steps->open;
	steps->open = step;
	return 0;
}

static struct step *find_step(const struct steps *steps, struct step_command command)
{
	struct step *step = steps->open;
	while (step && step->command.group != command.group)
		step = step->next;
	return step;
}

static struct journal *lend(struct step *step)
{
	__atomic_fetch_add(&step->users, 1, __ATOMIC_RELAXED);
	return &step->journal;
}

int steps_enter(struct steps *steps, pid_t thread, const char *path, struct journal **journal)
{
	HOLDING(&steps->lock);
	struct step_command command = command_of(steps, thread);
	struct step *step = find_step(steps, command);
	int error = step ? 0 : begin_step(steps, command);
	if (error)
		return error;
	step = step ? step : steps->open;
	step->last_ms = host_now_ms();
	if (path && (step->untitled || drives(steps, command.group)))
		snprintf(step->last_path, sizeof(step->last_path), "%s", path);
	*journal = lend(step);
	return 0;
}

struct journal *steps_enter_begun(struct steps *steps, pid_t thread)
{
	HOLDING(&steps->lock);
	struct step *step = find_step(steps, command_of(steps, thread));
	return step ? lend(step) : NULL;
}

void steps_leave(struct journal *journal)
{
	__atomic_fetch_sub(&((struct step *)journal)->users, 1, __ATOMIC_RELEASE);
}

static void retitle(struct step *step)
{
	struct arena arena = { 0 };
	struct proc_stat top = proc_stat_of(step->command.top);
	char **words =
		top.state && !top.is_fork ? title_of_process(&arena, step->command.top) : NULL;
	step->untitled = !words || !*words;
	if (!step->untitled)
		add_texts(step, JOURNAL_TITLE, words);
	arena_free(&arena);
}

void steps_tick(struct steps *steps)
{
	HOLDING(&steps->lock);
	for (struct step *step = steps->open; step; step = step->next) {
		outcomes_tick(&step->journal);
		if (step->untitled && !__atomic_load_n(&step->users, __ATOMIC_ACQUIRE))
			retitle(step);
	}
	if (!steps->ended)
		end_those_over(steps, false);
}

void steps_end(struct steps *steps)
{
	HOLDING(&steps->lock);
	bool again = steps->ended;
	steps->ended = true;
	for (struct step *step = steps->open; step && !again; step = step->next)
		end_step(steps, step);
}
