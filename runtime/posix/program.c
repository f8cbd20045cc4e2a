/* Finding and executing the program. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/posix/posix.h"

static int check_runnable(const char *path)
{
	struct stat status;
	if (stat(path, &status) < 0)
		return errno;
	if (!S_ISREG(status.st_mode))
		return EACCES;
	return access(path, X_OK) < 0 ? errno : 0;
}

static int search_path(struct arena *arena, const char *name, const char **found)
{
	const char *folders = getenv("PATH");
	int error = ENOENT;
	for (const char *at = folders ? folders : "/usr/local/bin:/usr/bin:/bin";; at++) {
		size_t length = strcspn(at, ":");
		*found = path_join(arena, length ? arena_strndup(arena, at, length) : ".", name);
		int result = check_runnable(*found);
		if (!result)
			return 0;
		/* A folder on PATH that cannot be searched says nothing of the program. */
		if (result == EACCES && !access(*found, F_OK))
			error = EACCES;
		at += length;
		if (!*at)
			return error;
	}
}

bool system_find_program(struct arena *arena, const char *name, const char **path,
			 struct failure *failure)
{
	*path = name;
	int error =
		!*name || strchr(name, '/') ? check_runnable(name) : search_path(arena, name, path);
	return !error || fail_launch(failure, name, error);
}

/* A link in the place of a project's script would borrow what another program's policy allows. */
const char *posix_policy_bearer(struct arena *arena, const char *program, struct failure *failure)
{
	const char *real = posix_trusted_path(arena, program);
	if (!real)
		fail(failure, CODE_POLICY_IO_FAILED,
		     "%s leads to a program with an attached policy through a symlink that a "
		     "confined command could have made; name the program by its real path",
		     program);
	return real;
}

struct program program_new(struct arena *arena, const char *path, char **argv, char **envp)
{
	struct strings words = { 0 };
	strings_add(arena, &words, "sh");
	strings_add(arena, &words, path);
	for (char **word = argv; *word;)
		strings_add(arena, &words, *++word);
	return (struct program){ path, argv, envp, (char **)words.items };
}

void program_exec(struct program program, struct failure *failure)
{
	execve(program.path, program.argv, program.envp);
	int error = errno;
	if (error == ENOEXEC)
		execve("/bin/sh", program.shell_argv, program.envp);
	fail_launch(failure, program.argv[0], error);
}
