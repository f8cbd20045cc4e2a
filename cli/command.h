/* What a command is given, and the steps that commands share. */
#ifndef LANDSTRIP_COMMAND_H
#define LANDSTRIP_COMMAND_H

#include "compiler/driver.h"
#include "runtime/backend.h"
#include "runtime/system.h"
#include "targets/target.h"

/* A parsed command line. Options that were not given are NULL, empty or false. */
struct invocation {
	struct arena *arena;
	struct sources sources;
	const char *artifact, *tool, *emit, *output, *cache_dir, *connect;
	const char *report;
	const char *artifact_copy; /* what landstrip-exec read from an artifact that is a pipe */
	const char *policy_format, *target_name;
	const struct target *target; /* the host's unless --target is given */
	const char *short_form;      /* the word of `landstrip claude` or `landstrip dev` */
	const char *as;              /* the short form that a policy command is about */
	struct strings approve, revoke, project_files;
	bool starts_commands; /* its program is an agent, or the user's shell */
	const char *since;
	bool no_ask, no_record;
	bool ask_by_default; /* so only about hosts, and only where that can be done */
	bool check, proxy, ask, all, homes, diff, force, prune, full, json;
	struct run_options run;
	struct strings operands; /* words before "--"; for `windows`, all that follow it */
	char **program;          /* words after "--", NULL-terminated */
};

/* Commands return their exit status, or this after filling in the failure for main to report. */
enum { COMMAND_FAILED = -1 };

static inline int status_of(bool succeeded)
{
	return succeeded ? 0 : COMMAND_FAILED;
}

typedef int command_fn(const struct invocation *invocation, struct failure *failure);
command_fn command_run, command_validate, command_resolve, command_compile, command_explain,
	command_diff, command_init, command_learn, command_proxy, command_doctor, command_windows;
command_fn command_profile_list, command_profile_show, command_cache_list, command_cache_clear;
command_fn command_session_list, command_session_end, command_session_hold;
command_fn command_review, command_runs, command_changes, command_undo;
/*
 * Also removes old recorded runs, once an hour at most. NULL where nothing can be recorded, and then
 * a recording that nobody asked for is turned off.
 */
struct recorder *prepare_recording(struct arena *arena, struct run_options *options);

#define MODE_UNCONFINED "danger-full-access"
bool is_unconfined(const struct invocation *invocation);

/* The POLICY options or --artifact, compiled; with the policy attached to `program`, if given. */
bool load_policy(const struct invocation *invocation, const char *program,
		 struct compilation *loaded, struct failure *failure);
/* Merges a short form's sources and the files that it finds, which may need the user's approval. */
bool load_found(const struct invocation *invocation, struct compilation *loaded,
		struct failure *failure);
/* The same as load_policy, keeping the artifact of the POLICY options in --cache-dir. */
bool load_policy_caching(const struct invocation *invocation, const char *program,
			 struct compilation *loaded, struct failure *failure);
/* Merges in the policy attached to the program, if it has one. */
bool load_attached(const struct invocation *invocation, const char *program,
		   struct compilation *loaded, struct failure *failure);
/* The POLICY options for a command that sandboxes nothing, so that no target can refuse them. */
bool load_ir(const struct invocation *invocation, struct ir *ir, struct failure *failure);
/* One file that is either a policy or an artifact. */
bool load_file(const struct invocation *invocation, const char *path, struct compilation *loaded,
	       struct failure *failure);
/* Binds to the current directory and home as a launch would, less the private temp folder. */
bool bind_loaded(const struct compilation *loaded, const char *program, struct policy *policy,
		 struct failure *failure);
/* Prints compact JSON text on stdout: as it is into a pipe, indented on a terminal. */
bool print_document(const struct text *json, struct failure *failure);

/* Puts the short form's profiles before the other sources, and its program before the words. */
bool short_form_expand(struct invocation *invocation, struct failure *failure);
/* The first program of this name in a folder of PATH that is not the project's, or NULL. */
const char *program_outside_project(struct arena *arena, struct place place, const char *name);
/* An agent gets the user's login, so this puts that program in the place of the one found. */
bool short_form_find(struct arena *arena, const char *name, const char **path,
		     struct failure *failure);
/* The words that the user's own profiles make. */
struct strings short_forms_of_user(struct arena *arena);

/*
 * Shows the lines, which must be safe to show and offer y and n, on the terminal before a launch.
 * True only for y and Enter. Ctrl-C ends this process.
 */
bool dialog_confirm(struct arena *arena, const char *words);

/* The rest of a launch whose policy is loaded. Returns only if the program has not run. */
void launch_loaded(const struct invocation *invocation, struct launch launch,
		   struct failure *failure);
/* For `run --ask`: ends this process as the program ends. Returns only if that has not run. */
void ask_launch(const struct invocation *invocation, struct compilation *loaded,
		struct launch launch, struct failure *failure);
/* For a short form or --report: has the front of the launch collect its events. */
bool collector_start(const struct invocation *invocation, struct launch *launch,
		     struct failure *failure);
/* For `run --session`: makes the launch one of its runs. */
bool session_join(struct arena *arena, struct launch *launch, struct failure *failure);
/* Before a proxy starts: refuses a command for a key that a file of the project may have named. */
bool check_key_commands(const struct invocation *invocation, const struct compilation *loaded,
			struct failure *failure);
/* For `run --proxy`: starts one, and points the launch's facts and traps at it. */
bool proxy_attach(struct arena *arena, struct launch *launch, struct failure *failure);

#endif
