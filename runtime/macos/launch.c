/* The macOS back end: apply the profile and exec. Nothing supervises. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/macos/libsystem.h"
#include "runtime/backend.h"
#include "policy/environment.h"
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

/*
 * mktemp and Foundation ignore TMPDIR and ask the system for the user's temp folder. Every other
 * program of the user keeps files there, so it stays closed; but a suffix moves the answer to a
 * subfolder, and the private temp folder normally is one.
 */
static const char *user_temp_suffix(struct arena *arena, const struct place *place)
{
	char folder[PATH_MAX];
	size_t size = confstr(_CS_DARWIN_USER_TEMP_DIR, folder, sizeof(folder));
	const char *real =
		size && size <= sizeof(folder) ? place_resolve(arena, place, folder) : NULL;
	const char *name = path_leaf(place->private_temp);
	return real && strcmp(path_join(arena, real, name), place->private_temp) == 0 ? name : NULL;
}

static void add_temp(struct arena *arena, const struct place *place, struct strings *set)
{
	const char *suffix = user_temp_suffix(arena, place);
	if (suffix)
		strings_add(arena, set,
			    arena_printf(arena, "DIRHELPER_USER_DIR_SUFFIX=%s", suffix));
	/* The shared cache says which file is git or clang, so no command may be let write it. */
	strings_add(arena, set, arena_printf(arena, "xcrun_db=%s/xcrun_db", place->private_temp));
}

/* Java reaches 127.0.0.1 as ::ffff:127.0.0.1, which Seatbelt does not take for localhost. */
static void add_java(struct arena *arena, char **envp, struct strings *set)
{
	const char *own = environment_value(envp, "JAVA_TOOL_OPTIONS");
	/* The user's own options come last, and so they win. */
	strings_add(arena, set,
		    arena_printf(arena, "JAVA_TOOL_OPTIONS=-Djava.net.preferIPv4Stack=true%s%s",
				 own ? " " : "", own ? own : ""));
}

/* Adds the variables without which common tools on a Mac trip over the profile. */
static char **tool_variables(struct arena *arena, const struct policy *policy, char **envp)
{
	const struct network *network = &policy->ir->network;
	struct environment added = { 0 };
	if (policy->place.private_temp)
		add_temp(arena, &policy->place, &added.set);
	/* Foundation ignores HOME. */
	if (policy->place.private_home)
		strings_add(
			arena, &added.set,
			arena_printf(arena, "CFFIXED_USER_HOME=%s", policy->place.private_home));
	if (!network->allow_all &&
	    (network->allow_local_binding || network->allow_own_sockets ||
	     network->local_ports.count || network->http_proxy_port || network->socks_proxy_port))
		add_java(arena, envp, &added.set);
	return environment_apply(arena, &added, envp, NULL, false);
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
	if (sandbox_init_with_parameters(seatbelt->profile, 0, seatbelt->parameters, &error) == 0)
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
	char **envp = tool_variables(arena, policy, posix_environment(arena, launch, policy));
	if (hand_off_temp(policy->place.private_temp, failure) && apply(emission->plan, failure))
		program_exec(program_new(arena, launch->program, launch->argv, envp), failure);
}

const struct backend system_backends[] = {
	{ "seatbelt", TARGET_MACOS, &seatbelt_emitter, enter_seatbelt, NULL, 0 },
	{ 0 },
};
