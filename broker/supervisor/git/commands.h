/*
 * Which git command a change belongs to. A command is the outermost git that changes work trees in
 * an unbroken line of gits, with all the gits beneath it. A hook, an editor or a filter is another
 * process. The list of commands has a lock of its own.
 */
#ifndef LANDSTRIP_GIT_COMMANDS_H
#define LANDSTRIP_GIT_COMMANDS_H

#include <stdatomic.h>

#include "broker/supervisor/git/originals.h"

enum { LONGEST_VERB = 24 };

struct git_process {
	pid_t pid;
	uint64_t started;
	char verb[LONGEST_VERB]; /* empty unless it changes work trees */
};

struct git_lineage {
	struct git_process self, top; /* `top` is all zero outside a command */
};

struct git_command {
	struct git_process top;
	int pidfd;
	size_t users;
	/* Each change holds it for reading, and putting back for writing. */
	pthread_rwlock_t changing;
	atomic_bool stopped;
	_Atomic(const struct call_request *) undoer;
	struct originals originals;
	struct git_command *next;
};

/* The step of change_perform that runs `act`. */
long git_command_act(struct change *change);

struct git_lineage git_lineage_of(const struct call_request *request, pid_t pid);
struct git_lineage git_lineage_of_caller(struct call_request *request);
bool git_process_equal(const struct git_process *a, const struct git_process *b);

/* Lends the command out until the scope ends. NULL if there is no room for a new one. */
struct git_command *git_command_of(const struct git_process *top);
void git_command_release(struct git_command *const *command);
#define BORROWED __attribute__((cleanup(git_command_release)))

/* Holds a call of a command that is being stopped, which would otherwise end before all is back. */
long git_await_kill(struct call_request *request, struct git_command *command);

#endif
