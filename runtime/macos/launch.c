/* The macOS back end: apply the profile and exec. Nothing supervises. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/macos/libsystem.h"
#include "runtime/backend.h"
#include "runtime/macos/tools.h"
#include "targets/macos/seatbelt.h"
#include "base/posix/descriptors.h"
#include "base/posix/helpers.h"
#include "runtime/posix/posix.h"

static _Noreturn void remove_temp_after(pid_t program, const char *path)
{
	step_back(NO_FDS);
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
	return forked > 0 ||
	       fail_setup(failure, "temp", "cannot start the process that removes %s: %s", path,
			  strerror(errno));
}

static const char *remedy_for(const char *reason)
{
	if (strstr(reason, "exceeds maximum"))
		return "the policy has too many paths, so name their folders instead";
	if (strstr(reason, strerror(EPERM)))
		return "it takes none inside another sandbox";
	return "`landstrip policy resolve --emit sbpl` prints the profile";
}

static bool apply(const struct seatbelt *seatbelt, struct failure *failure)
{
	char *error = NULL;
	if (sandbox_init_with_parameters(seatbelt->profile, 0, seatbelt->parameters.items,
					 &error) == 0)
		return true;
	const char *reason = error ? error : strerror(errno);
	fail_setup(failure, "seatbelt", "Seatbelt refused the profile: %s; %s", reason,
		   remedy_for(reason));
	sandbox_free_error(error);
	return false;
}

static void enter_seatbelt(struct arena *arena, const struct launch *launch,
			   const struct emission *emission, struct failure *failure)
{
	const struct policy *policy = emission->binding.policy;
	char **envp = macos_tool_variables(arena, policy, posix_environment(arena, launch, policy));
	if (hand_off_temp(policy->place.private_temp, failure) && apply(emission->plan, failure))
		program_exec(program_new(arena, launch->program, launch->argv, envp), failure);
}

const struct backend system_backends[] = {
	{ "seatbelt", TARGET_MACOS, &seatbelt_emitter, enter_seatbelt, NULL, 0 },
	{ 0 },
};
