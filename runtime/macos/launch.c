/* The macOS loader: bind, close descriptors, apply the profile, exec. Nothing supervises. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/console.h"
#include "base/macos/libsystem.h"
#include "policy/environment.h"
#include "targets/macos/seatbelt.h"
#include "base/posix/detach.h"
#include "runtime/posix/posix.h"

/* Closing waits for the exec, so that a failure before then still reaches the trap descriptor. */
static void close_on_exec(int fd, const void *context)
{
	const struct run_options *options = context;
	bool inherited = false;
	for (size_t i = 0; i < options->inherit_count; i++)
		inherited |= options->inherit[i] == fd;
	fcntl(fd, F_SETFD, inherited ? 0 : FD_CLOEXEC);
}

static void close_now(int fd, const void *context)
{
	(void)context;
	close(fd);
}

static _Noreturn void remove_temp_after(pid_t program, const char *path)
{
	each_descriptor(close_now, NULL);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		close(fd);
	(void)!chdir("/");
	int watch = process_watch(program);
	if (watch >= 0)
		await_readable(watch);
	if (watch >= 0 || errno == ESRCH)
		temp_remove(path);
	_exit(0);
}

/* This process is about to become the program, so another has to clear up after it. */
static bool hand_off_temp(const char *path, struct failure *failure)
{
	pid_t program = getpid();
	int forked = path ? fork_detached() : 1;
	if (forked == 0)
		remove_temp_after(program, path);
	if (forked > 0)
		return true;
	fail_setup(failure, "temp", "cannot start the process that removes %s: %s", path,
		   strerror(errno));
	temp_remove(path);
	return false;
}

static bool apply(const struct seatbelt *seatbelt, struct failure *failure)
{
	char *error = NULL;
	if (sandbox_init_with_parameters(seatbelt->profile, 0, seatbelt->parameters.items,
					 &error) == 0)
		return true;
	fail_setup(failure, "seatbelt",
		   "Seatbelt refused the profile: %s; it takes none inside another sandbox",
		   error ? error : strerror(errno));
	sandbox_free_error(error);
	return false;
}

static void execute(struct arena *arena, const struct launch *launch, char **envp,
		    struct failure *failure)
{
	char **shell_argv = posix_shell_argv(arena, launch->program, launch->argv);
	fail_launch(failure, launch->argv[0],
		    posix_exec(launch->program, launch->argv, envp, shell_argv));
}

void system_launch(struct arena *arena, const struct launch *launch, struct failure *failure)
{
	struct policy policy;
	struct seatbelt seatbelt;
	if (!posix_bind(arena, launch, &policy, failure) || !temp_create(arena, &policy, failure) ||
	    !hand_off_temp(policy.place.private_temp, failure) ||
	    !seatbelt_bind(arena, launch->artifact, &policy, &seatbelt, failure) ||
	    !gaps_check(&seatbelt.gaps, launch->options.enforcement, "seatbelt", failure))
		return;
	console_debug(&launch->options, "applying a Seatbelt profile of %zu bytes",
		      strlen(seatbelt.profile));
	char **envp = environment_apply(arena, &policy.ir->environment, launch->envp,
					 policy.place.private_temp, false);
	each_descriptor(close_on_exec, &launch->options);
	if (apply(&seatbelt, failure))
		execute(arena, launch, envp, failure);
}

void system_launch_unconfined(struct arena *arena, const struct launch *launch,
			      struct failure *failure)
{
	each_descriptor(close_on_exec, &launch->options);
	execute(arena, launch, launch->envp, failure);
}
