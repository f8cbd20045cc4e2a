/* What `landstrip doctor` finds out. The build picks the system that answers. */
#ifndef LANDSTRIP_RUNTIME_DOCTOR_H
#define LANDSTRIP_RUNTIME_DOCTOR_H

#include "base/failure.h"

/* What the machine lacks, what that costs, and what to do. Each is a sentence without its stop. */
struct lack {
	const char *what, *cost, *remedy;
};

#define LACK(...) (&(const struct lack){ __VA_ARGS__ })

struct doctor_report {
	const char *backend; /* set by the caller: the one to try, or NULL for a run's choice */
	const char *platform, *implementation;
	struct text facts;    /* as members of a JSON object */
	struct strings found; /* the same as name=value */
	struct strings gaps;  /* one line for each lack */
	struct lack *lacks;
	size_t lack_count;
};

/* The lack counts only if the feature is absent. It is NULL where nothing is lost. */
void doctor_add_feature(struct arena *arena, struct doctor_report *report, const char *name,
			bool present, const struct lack *lack);
void doctor_add_number(struct arena *arena, struct doctor_report *report, const char *name,
		       int value, const struct lack *lack);

/* Fills the report either way; true if a confined child's forbidden write was seen to fail. */
bool system_doctor(struct arena *arena, struct doctor_report *report, struct failure *failure);

/* A run of this very program, with no input. */
struct trial {
	struct strings words; /* after its name */
	char **envp;
	const char *folder, *log; /* where it starts, and the file that gets all its output */
};

enum { TRIAL_SECONDS = 120, TRIAL_NOT_STARTED = -1, TRIAL_TIMED_OUT = -2 };

/* Gives the exit status, or one of the two above. What the run leaves running is ended. */
int system_run_trial(struct arena *arena, const struct trial *trial);
/* A new folder in the user's temp folder, by its real path; or NULL with a failure. */
const char *system_make_scratch(struct arena *arena, struct failure *failure);

#endif
