#include "broker/supervisor/git/commands.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
#include "base/path.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/claims.h"
#include "broker/supervisor/core/git_verb.h"
#include "broker/supervisor/core/identity.h"
#include "policy/git/settings.h"

/* An alias for one of these runs it in a child. */
static const char changes_trees[] =
	"am apply checkout* cherry-pick clean clone merge merge-* mv pull "
	"read-tree rebase reset restore revert rm sparse-checkout stash "
	"submodule* switch worktree";

enum { MOST_KNOWN = 64, MOST_ANCESTORS = 64 };

static struct {
	pthread_mutex_t lock;
	struct git_command *running;
	struct known {
		size_t serial; /* from caller_name */
		struct git_lineage lineage;
	} known[MOST_KNOWN];
} commands = { .lock = PTHREAD_MUTEX_INITIALIZER };

static bool is_git(const char *name)
{
	return text_starts_with(name, "git") && name[3] && strchr("-)\n", name[3]);
}

static void read_verb(struct arena *arena, struct git_process *process)
{
	const char *word = git_verb_of(arena, process->pid);
	if (words_match(changes_trees, word, git_key_is))
		memcpy(process->verb, word, strnlen(word, LONGEST_VERB - 1));
}

struct git_lineage git_lineage_of(const struct call_request *request, pid_t pid)
{
	struct git_lineage lineage = { 0 };
	for (int i = 0; i < MOST_ANCESTORS && pid > 1 && pid != request->supervisor->pid; i++) {
		struct proc_text file = proc_text_of(pid, "stat");
		struct proc_stat status = proc_stat_parse(file);
		if (!status.state || !is_git(strchr(file.text, '(') + 1))
			break;
		struct git_process process = { pid, status.started, "" };
		read_verb(request->arena, &process);
		if (!i)
			lineage.self = process;
		if (*process.verb)
			lineage.top = process;
		pid = status.parent;
	}
	return lineage;
}

struct git_lineage git_lineage_of_caller(struct call_request *request)
{
	char name[CALLER_NAME_SIZE] = "";
	size_t serial =
		request->supervisor->policy->git_is_guarded ? caller_name(request, name) : 0;
	if (!is_git(name))
		return (struct git_lineage){ 0 };
	struct known *known = &commands.known[serial % MOST_KNOWN];
	{
		HOLDING(&commands.lock);
		if (known->serial == serial)
			return known->lineage;
	}
	if (caller_status(request))
		return (struct git_lineage){ 0 };
	bool paused = identity_pause(request);
	struct git_lineage lineage = git_lineage_of(request, request->status->tgid);
	identity_resume(request, paused);
	HOLDING(&commands.lock);
	*known = (struct known){ serial, lineage };
	return lineage;
}

bool git_process_equal(const struct git_process *a, const struct git_process *b)
{
	return a->pid == b->pid && a->started == b->started;
}

void git_command_release(struct git_command *const *command)
{
	{
		HOLDING(&commands.lock);
		if (!*command || --(*command)->users)
			return;
		struct git_command **link = &commands.running;
		while (*link != *command)
			link = &(*link)->next;
		*link = (*command)->next;
	}
	originals_free(&(*command)->originals);
	close((*command)->pidfd);
	free(*command);
}

/* The files that are held take up room on the disk until the command has ended. */
static void *await_end(void *payload)
{
	BORROWED struct git_command *command = payload;
	while (poll(&(struct pollfd){ command->pidfd, POLLIN, 0 }, 1, TICK_MS) <= 0)
		originals_settle(&command->originals, 0);
	return NULL;
}

struct git_command *git_command_of(const struct git_process *top)
{
	HOLDING(&commands.lock);
	struct git_command *command = commands.running;
	while (command && !git_process_equal(&command->top, top))
		command = command->next;
	if (!command && (command = calloc(1, sizeof(*command)))) {
		command->pidfd = (int)syscall(NR_PIDFD_OPEN, top->pid, 0);
		if (command->pidfd < 0) {
			free(command);
			return NULL;
		}
		command->top = *top;
		command->users = 1;
		command->next = commands.running;
		commands.running = command;
		pthread_rwlock_init(&command->changing, NULL);
		originals_init(&command->originals);
		/* Without a thread, the files are held until the run ends. */
		worker_start(NULL, await_end, command);
	}
	if (command)
		command->users++;
	return command;
}

static bool is_kept(const struct change *change)
{
	const struct found *at = change->at;
	if (at->parent < 0 || !at->path || name_is_dots(at->leaf))
		return false;
	if (change->kind == CHANGE_OPEN)
		return !at->exists || S_ISREG(at->status.st_mode);
	return change->kind == CHANGE_CREATE || change->kind == CHANGE_REMOVE ||
	       change->kind == CHANGE_LINK || change->kind == CHANGE_RENAME;
}

long git_await_kill(struct call_request *request, struct git_command *command)
{
	claims_end_turn(request);
	while (command->undoer)
		poll(NULL, 0, TICK_MS);
	return -ECANCELED;
}

long git_command_act(struct change *change)
{
	struct call_request *request = change->request;
	struct git_lineage lineage =
		is_kept(change) ? git_lineage_of_caller(request) : (struct git_lineage){ 0 };
	BORROWED struct git_command *command =
		lineage.top.pid ? git_command_of(&lineage.top) : NULL;
	if (!command || command->undoer == request)
		return change->act(change);
	if (command->stopped || pthread_rwlock_tryrdlock(&command->changing))
		return git_await_kill(request, command);
	long result = originals_act(&command->originals, change);
	pthread_rwlock_unlock(&command->changing);
	return result;
}
