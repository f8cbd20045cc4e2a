/* The confined program's environment. */
#include "runtime/windows/run.h"

#include <string.h>
#include <strings.h>

#include "policy/environment.h"
#include "policy/parameters.h"
#include "targets/windows/path.h"

#define GIT_COUNT "GIT_CONFIG_COUNT="

/* Git takes settings from numbered variables. Ours follow any that the caller has. */
struct git_settings {
	struct arena *arena;
	struct strings *variables;
	unsigned count;
};

static void set_for_git(struct git_settings *git, const char *key, const char *value)
{
	strings_add(git->arena, git->variables,
		    arena_printf(git->arena, "GIT_CONFIG_KEY_%u=%s", git->count, key));
	strings_add(git->arena, git->variables,
		    arena_printf(git->arena, "GIT_CONFIG_VALUE_%u=%s", git->count++, value));
}

/*
 * Git distrusts a repository that its token does not own. Of the folders above the starting one,
 * only those that the policy names are vouched for: anybody may have made C:/.git.
 */
static void trust_workspace(struct git_settings *git, const struct policy *policy)
{
	const char *cwd = policy->place.cwd;
	set_for_git(git, "safe.directory", cwd);
	set_for_git(git, "safe.directory", winpath_join(git->arena, cwd, "*"));
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if ((rule->kind == RULE_ALLOW_READ || rule->kind == RULE_ALLOW_WRITE) &&
		    !rule->pattern && !winpath_is_top(rule->path) &&
		    winpath_within(cwd, rule->path) && !winpath_equal(cwd, rule->path))
			set_for_git(git, "safe.directory", rule->path);
	}
}

static void add_git_settings(struct arena *arena, const struct policy *policy, char **envp,
			     struct strings *variables)
{
	struct git_settings git = { arena, variables, 0 };
	while (*envp && strncasecmp(*envp, GIT_COUNT, strlen(GIT_COUNT)) != 0)
		envp++;
	if (*envp && !parse_bounded(*envp + strlen(GIT_COUNT), 0, UINT16_MAX, &git.count))
		git.count = 0;
	trust_workspace(&git, policy);
	/* Windows gives a restricted token no credentials for its own TLS, Schannel. */
	set_for_git(&git, "http.sslBackend", "openssl");
	strings_add(arena, variables, arena_printf(arena, GIT_COUNT "%u", git.count));
}

/* The private home has no links here, so what tools would find through one is named outright. */
static void add_home(struct arena *arena, enum target_id target, const struct place *place,
		     struct strings *variables)
{
	const char *rustup = winpath_join(arena, place->home, ".rustup");
	if (!(place->variable && place->variable(arena, "RUSTUP_HOME")) &&
	    place->look(arena, rustup).type == ENTRY_FOLDER)
		strings_add(arena, variables,
			    arena_printf(arena, "RUSTUP_HOME=%s", winpath_native(arena, rustup)));
	/* An AppContainer needs the real one to start, and is then given its own. */
	if (target != TARGET_WINDOWS)
		strings_add(arena, variables,
			    arena_printf(arena, "LOCALAPPDATA=%s\\AppData\\Local",
					 winpath_native(arena, place->private_home)));
}

struct strings windows_variables(struct arena *arena, enum target_id target,
				 const struct policy *policy, char **envp)
{
	const char *temp = policy->place.private_temp;
	struct environment added = { 0 };
	/* Windows programs look for their temp folder in TEMP and TMP. */
	if (temp) {
		temp = winpath_native(arena, temp);
		strings_add(arena, &added.set, arena_printf(arena, "TEMP=%s", temp));
		strings_add(arena, &added.set, arena_printf(arena, "TMP=%s", temp));
	}
	if (policy->place.private_home)
		add_home(arena, target, &policy->place, &added.set);
	/* Winsock does not start without the first, nor an AppContainer without the second. */
	struct environment rules = environment_bound(arena, policy, envp);
	struct strings kept = { 0 };
	strings_add(arena, &kept, "SYSTEMROOT");
	strings_add(arena, &kept, "LOCALAPPDATA");
	strings_add_all(arena, &kept, rules.allow);
	rules.allow = kept;
	envp = environment_apply(arena, &rules, envp, temp, true);
	if (target != TARGET_WINDOWS)
		add_git_settings(arena, policy, envp, &added.set);
	struct strings variables = { 0 };
	for (envp = environment_apply(arena, &added, envp, NULL, true); *envp; envp++)
		strings_add(arena, &variables, *envp);
	return variables;
}
