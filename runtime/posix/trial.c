/* Finds out whether the sandbox holds by trying it. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/host.h"
#include "runtime/doctor.h"
#include "runtime/posix/posix.h"

enum { POLL_MS = 2 };

static _Noreturn void become_trial(struct arena *arena, const struct trial *trial)
{
	const char *program = posix_own_program(arena);
	struct strings argv = { 0 };
	strings_add(arena, &argv, "landstrip");
	strings_add_all(arena, &argv, trial->words);
	strings_add(arena, &argv, NULL);
	int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
	int log = open(trial->log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (program && setsid() >= 0 && !chdir(trial->folder) && input >= 0 && log >= 0 &&
	    dup2(input, STDIN_FILENO) >= 0 && dup2(log, STDOUT_FILENO) >= 0 &&
	    dup2(log, STDERR_FILENO) >= 0)
		execve(program, (char **)argv.items, trial->envp);
	_exit(1);
}

int system_run_trial(struct arena *arena, const struct trial *trial)
{
	int64_t deadline = host_now_ms() + TRIAL_SECONDS * 1000L;
	signal(SIGCHLD, SIG_DFL);
	pid_t child = fork();
	if (child == 0)
		become_trial(arena, trial);
	if (child < 0)
		return TRIAL_NOT_STARTED;
	/* Until it is reaped, its number names no other group. */
	siginfo_t end = { 0 };
	while (!waitid(P_PID, (id_t)child, &end, WEXITED | WNOHANG | WNOWAIT) && !end.si_pid &&
	       host_now_ms() < deadline)
		poll(NULL, 0, POLL_MS);
	kill(-child, SIGKILL);
	waitpid(child, NULL, 0);
	return !end.si_pid ? TRIAL_TIMED_OUT
			   : end.si_status + (end.si_code == CLD_EXITED ? 0 : 128);
}

const char *system_make_scratch(struct arena *arena, struct failure *failure)
{
	const char *temp = getenv("TMPDIR");
	char *folder =
		(char *)path_join(arena, temp && *temp ? temp : "/tmp", "landstrip-doctor-XXXXXX");
	char *real = arena_alloc(arena, PATH_MAX, 1);
	if (mkdtemp(folder) && realpath(folder, real))
		return real;
	fail_setup(failure, "temp",
		   "cannot make %s to try the sandbox in: %s; point TMPDIR at a writable folder",
		   folder, strerror(errno));
	return NULL;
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

bool posix_try_sandbox(struct arena *arena, const char *backend, const char *mechanism,
		       struct failure *failure)
{
	const char *folder = system_make_scratch(arena, failure);
	if (!folder)
		return false;
	struct trial trial = { .envp = host_environment(arena),
			       .folder = folder,
			       .log = path_join(arena, folder, "log") };
	trial.words = text_split(arena,
				 arena_printf(arena,
					      "run --backend %s --allow-write allowed --traps none "
					      "--trap-format text -- /bin/sh -c",
					      backend),
				 " ");
	strings_add(arena, &trial.words, "exec 2>/dev/null; (: >denied); : >allowed/file");
	if (!mkdir(path_join(arena, folder, "allowed"), 0700))
		system_run_trial(arena, &trial);
	bool holds = judge(arena, folder, mechanism, failure);
	temp_remove(folder);
	return holds;
}
