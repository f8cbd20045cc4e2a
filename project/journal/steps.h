/*
 * Divides a launch into steps, each with a journal of its own. A step is one command, which a shell
 * or an agent shows by giving it a process group, or one burst of that shell's or agent's own writes.
 * Steps that overlap are to each other what two recorded runs are.
 */
#ifndef LANDSTRIP_JOURNAL_STEPS_H
#define LANDSTRIP_JOURNAL_STEPS_H

#include <sys/types.h>

#include "project/journal/log.h"

enum { KNOWN_GROUPS = 64 };

struct step_command {
	pid_t group; /* 0 for the program's own */
	pid_t top;   /* its outermost process */
};

struct steps {
	const char *store;
	struct journal_heading heading; /* of the launch as a whole */
	uint64_t budget, whole_budget;
	const pid_t *program;
	bool program_drives; /* it is a shell or an agent */

	/* Private. */
	pthread_mutex_t lock;
	struct step *open;
	pid_t driver; /* the group of a shell or an agent that the program has started */
	struct {
		pid_t group;
		struct step_command command;
	} known[KNOWN_GROUPS];
	bool ended;
};

/* Lends out the journal for a change by this thread, or with 0 by the program. Gives an errno. */
int steps_enter(struct steps *steps, pid_t thread, const char *path, struct journal **journal);
/* NULL if the thread's step has changed nothing so far. */
struct journal *steps_enter_begun(struct steps *steps, pid_t thread);
void steps_leave(struct journal *journal);
/* Ends the steps that are over. Call it every few milliseconds. */
void steps_tick(struct steps *steps);
void steps_end(struct steps *steps);
/* Frees the step of a journal that has ended. It can be a thread's function. */
void *step_free(void *journal);

#endif
