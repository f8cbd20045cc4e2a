/* Finds out whether the sandbox holds by trying it. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/host.h"
#include "runtime/posix/posix.h"

/* A real run, whose shell tries a forbidden write and then an allowed one. */
static _Noreturn void try_writes(const char *landstrip, const char *backend, const char *folder)
{
	const char *const argv[] = { "landstrip",
				     "run",
				     "--backend",
				     backend,
				     "--allow-write",
				     "allowed",
				     "--traps",
				     "none",
				     "--trap-format",
				     "text",
				     "--",
				     "/bin/sh",
				     "-c",
				     "exec 2>/dev/null; (: >denied); : >allowed/file",
				     NULL };
	int log =
		chdir(folder) < 0 ? -1 : open("log", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (log >= 0 && !mkdir("allowed", 0700) && dup2(log, STDERR_FILENO) >= 0)
		execv(landstrip, (char **)argv);
	_exit(1);
}

static bool judge(struct arena *arena, const char *folder, const char *mechanism,
		  struct failure *failure)
{
	if (!access(path_join(arena, folder, "denied"), F_OK))
		return fail_setup(failure, mechanism, "a confined child made a forbidden write");
	if (!access(path_join(arena, folder, "allowed/file"), F_OK))
		return true;
	struct bytes log = { 0 };
	if (host_read_file(arena, path_join(arena, folder, "log"), sizeof(failure->message),
			   &log) ||
	    !log.size)
		return fail_setup(failure, mechanism,
				  "a confined child could not make an allowed write");
	return fail_setup(failure, mechanism, "a trial run failed: %.*s", (int)log.size - 1,
			  (const char *)log.data);
}

bool posix_try_sandbox(struct arena *arena, const char *landstrip, const char *backend,
		       const char *mechanism, struct failure *failure)
{
	const char *temp = getenv("TMPDIR");
	char *folder = (char *)path_join(arena, temp && *temp ? temp : "/tmp", "landstrip-XXXXXX");
	if (!mkdtemp(folder))
		return fail_setup(failure, "temp",
				  "cannot make %s to try the sandbox in: %s; point TMPDIR at a "
				  "writable folder",
				  folder, strerror(errno));
	pid_t child = fork();
	if (child == 0)
		try_writes(landstrip, backend, folder);
	if (child > 0)
		waitpid(child, NULL, 0);
	bool holds = judge(arena, folder, mechanism, failure);
	temp_remove(folder);
	return holds;
}
