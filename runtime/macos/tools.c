#include "runtime/macos/tools.h"

#include <limits.h>
#include <string.h>

#include "base/macos/libsystem.h"
#include "policy/environment.h"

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
	const char *name = strrchr(place->private_temp, '/') + 1;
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
	static const char name[] = "JAVA_TOOL_OPTIONS=";
	while (*envp && strncmp(*envp, name, strlen(name)) != 0)
		envp++;
	/* The user's own options come last, and so they win. */
	strings_add(arena, set,
		    arena_printf(arena, "%s-Djava.net.preferIPv4Stack=true%s%s", name,
				 *envp ? " " : "", *envp ? *envp + strlen(name) : ""));
}

char **macos_tool_variables(struct arena *arena, const struct policy *policy, char **envp)
{
	const struct network *network = &policy->ir->network;
	struct environment added = { 0 };
	if (policy->place.private_temp)
		add_temp(arena, &policy->place, &added.set);
	if (!network->allow_all && (network->allow_local_binding || network->local_ports.count ||
				    network->http_proxy_port || network->socks_proxy_port))
		add_java(arena, envp, &added.set);
	return environment_apply(arena, &added, envp, NULL, false);
}
