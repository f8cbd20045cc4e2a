/* What the Linux and macOS loaders share. */
#ifndef LANDSTRIP_POSIX_H
#define LANDSTRIP_POSIX_H

#include <sys/types.h>

#include "policy/decide.h"
#include "runtime/launch.h"
#include "runtime/system.h"

/* Sets cwd, home, launchers and look. */
bool posix_place(struct arena *arena, struct place *place, struct failure *failure);
/* The real path, or NULL if it leads through a symlink that a command could have made in this project. */
const char *posix_trusted_path(struct arena *arena, const char *path);
/* The same for a program that has a policy attached. NULL comes with a failure. */
const char *posix_policy_bearer(struct arena *arena, const char *program, struct failure *failure);
/* The launch's environment, with the policy's keys applied. */
char **posix_environment(struct arena *arena, const struct launch *launch,
			 const struct policy *policy);

struct program {
	const char *path;
	char **argv, **envp, **shell_argv;
};

struct program program_new(struct arena *arena, const char *path, char **argv, char **envp);
/* Runs a file without "#!" through the shell, as execvp does. Allocates nothing. */
void program_exec(struct program program, struct failure *failure);

/* Makes a private temp folder in `parent`. Gives its path, or NULL with errno set. */
char *temp_make(struct arena *arena, const char *parent);
/* A symlink in /tmp to a temp folder whose path is too long for the sockets in it, or NULL. */
const char *temp_give_short_name(struct arena *arena, const struct place *place);
void temp_drop_short_name(const char *path);
/* Whether temp_make gave that folder this name. A copy, or one that was renamed, is the user's. */
bool temp_is_ours(const char *name, ino_t inode);
/* The folder for temp folders that no other run can read, which this may make; or NULL. */
const char *temp_hidden_parent(struct arena *arena, const struct ir *ir, const struct place *place);
/* Grants a temp folder, unless a rule of the policy's denies it. */
bool temp_grant(struct arena *arena, struct policy *policy, const char *path);
/* Makes and grants the private temp folder if the policy is owed one. */
bool temp_create(struct arena *arena, struct policy *policy, struct failure *failure);
/* Removes a folder and all in it, following no link. NULL is ignored. */
void temp_remove(const char *path);

/* A path by which doctor can start this program again, or NULL. */
const char *posix_own_program(struct arena *arena);
/* True if a run of this program let an allowed write through and stopped another. */
bool posix_try_sandbox(struct arena *arena, const char *backend, const char *mechanism,
		       struct failure *failure);

#endif
