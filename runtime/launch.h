/* What each system's loader provides. The build picks one implementation. */
#ifndef LANDSTRIP_LAUNCH_H
#define LANDSTRIP_LAUNCH_H

#include "policy/artifact.h"
#include "policy/policy.h"

enum trap_level { TRAPS_NONE, TRAPS_WRITES, TRAPS_ALL };
enum enforcement_mode { ENFORCE_DEFAULT, ENFORCE_STRICT, ENFORCE_BEST_EFFORT };

/* The RUN options, with their defaults already settled. */
struct run_options {
	int trap_fd; /* -1 if none */
	enum trap_level traps;
	bool readable; /* stderr gets text, not JSON */
	enum enforcement_mode enforcement;
	int *inherit;
	size_t inherit_count;
	bool debug;
};

struct launch {
	const struct artifact *artifact;
	struct run_options options;
	const char *program; /* from system_find_program */
	char **argv;
	char **envp;           /* before the policy's environment keys are applied */
	struct strings in_use; /* see struct place */
	/* 0, or a close-on-exec descriptor to hold until the last confined process has ended. */
	int lifeline;
};

/* Something that the policy asks for and the system will not enforce. */
struct gap {
	const char *text;
	bool accepted; /* a limit that the manual lists, which only `strict` refuses */
};

struct gaps {
	struct gap *items;
	size_t count;
};

struct doctor_fact {
	const char *name;   /* a JSON key */
	const char *value;  /* JSON text */
	const char *remedy; /* NULL unless this is a gap */
};

struct doctor_report {
	const char *platform, *implementation;
	struct doctor_fact *facts;
	size_t fact_count;
};

/* The target that `run` applies here, and the architecture that its artifacts name. */
enum target_id system_target(void);
const char *system_architecture(void);
/* Fills in all but private_temp, program and in_use. */
bool system_place(struct arena *arena, struct place *place, struct failure *failure);
/* Searches PATH as a shell would. */
bool system_find_program(struct arena *arena, const char *name, const char **path,
			 struct failure *failure);
/* policy->data is NULL when the program has none. */
bool system_attached_policy(struct arena *arena, const char *program, struct bytes *policy,
			    struct failure *failure);
/* Ends this process as the program ends. Returns only if the program has not run. */
void system_launch(struct arena *arena, const struct launch *launch, struct failure *failure);
/* The same with no sandbox, for danger-full-access. Uses only program, argv, envp and options. */
void system_launch_unconfined(struct arena *arena, const struct launch *launch,
			      struct failure *failure);
/* Fills the report either way; true if a confined child's forbidden write was seen to fail. */
bool system_doctor(struct arena *arena, struct doctor_report *report, struct failure *failure);

/* Shared by the loaders. */

void gaps_add(struct arena *arena, struct gaps *gaps, bool accepted, const char *text);
/* Refuses what the mode refuses, and under best-effort names each gap on stderr. */
bool gaps_check(const struct gaps *gaps, enum enforcement_mode mode, const char *mechanism,
		struct failure *failure);
/* One line on stderr. */
void launch_warn(const char *message);
/* The program's environment. private_temp, unless NULL, becomes TMPDIR. */
char **launch_environment(struct arena *arena, const struct environment *rules, char **envp,
			  const char *private_temp, bool fold_case);
/* Whether the policy, bound without one, is owed a private folder in this real temp folder. */
bool launch_wants_temp(const struct policy *policy, const char *temp);

#endif
