/* Finds the profiles that stand for what a command missed. */
#include "compiler/learn/learn.h"

#include <string.h>

#include "base/console.h"
#include "base/host.h"
#include "compiler/compiler.h"
#include "policy/environment.h"
#include "policy/private_home.h"
#include "policy/spelling.h"

/* The folders in home that each profile replaces with the project's cache. */
static const struct {
	const char *name;
	const char *caches[8];
} toolchains[] = {
	{ "node",
	  { ".npm", ".cache/yarn", ".cache/pnpm", ".local/share/pnpm", ".yarn/berry", ".cache/node",
	    ".cache/node-gyp" } },
	{ "python", { ".cache/pip", ".cache/uv" } },
	{ "rust", { ".cargo" } },
	{ "go", { "go/pkg", ".cache/go-build" } },
	{ "java", { ".m2", ".gradle" } },
	{ "c", { ".ccache", ".cache/ccache" } },
	{ "browser", { NULL } },
};

/* NULL if the profile cannot be used here, as `project` cannot in home. */
static const struct policy *bind_profile(const struct learning *learning, const char *name)
{
	struct layers *layers = layers_new(learning->arena);
	struct artifact artifact;
	struct policy *policy = arena_new(learning->arena, struct policy);
	struct failure failure;
	bool bound = layers_add_profile(layers, name, &failure) &&
		     layers_lower(layers, TARGET_LINUX, &artifact, &failure) &&
		     policy_bind(learning->arena, &artifact.ir, &learning->policy->place, policy,
				 &failure);
	return bound ? policy : NULL;
}

static struct strings readable_folders(const struct learning *learning, const char *name)
{
	struct strings folders = { 0 };
	const struct policy *policy = bind_profile(learning, name);
	for (size_t i = 0; policy && i < policy->rule_count; i++) {
		const char *profile = rule_profile(policy->rules[i].source);
		if (policy->rules[i].kind == RULE_ALLOW_READ && profile && !strcmp(profile, name))
			strings_add(learning->arena, &folders, policy->rules[i].path);
	}
	return folders;
}

static bool is_in_any(const char *path, struct strings folders)
{
	for (size_t i = 0; i < folders.count; i++)
		if (path_is_in(path, folders.items[i]))
			return true;
	return false;
}

/* A tool makes folders such as ~/.cache on the way to its own. */
static bool leads_to_any(const struct miss *miss, struct strings folders)
{
	for (size_t i = 0; !miss->existed && i < folders.count; i++)
		if (path_is_in(folders.items[i], miss->path))
			return true;
	return false;
}

/* Takes out the misses in these folders, and gives the first of them or NULL. */
static const char *take_out(struct arena *arena, struct keyset *misses, struct strings folders)
{
	const char *first = NULL;
	for (size_t i = 0; !first && i < misses->count; i++)
		if (is_in_any(keyset_text(misses, i), folders))
			first = keyset_text(misses, i);
	if (!first)
		return NULL;
	struct keyset left = { .arena = arena };
	for (size_t i = 0; i < misses->count; i++) {
		const struct miss *miss = misses->values[i];
		if (!is_in_any(miss->path, folders) && !leads_to_any(miss, folders))
			*(struct miss *)keyset_value(&left, miss->path, strlen(miss->path),
						     sizeof(*miss)) = *miss;
	}
	*misses = left;
	return first;
}

/* What the profile stands for, or NULL if the command has no use for it. */
static const char *try_toolchain(struct learning *learning, const char *name,
				 const char *const *names)
{
	struct arena *arena = learning->arena;
	struct strings caches = { 0 };
	for (; *names; names++)
		strings_add(arena, &caches, path_join(arena, learning->policy->place.home, *names));
	const char *written = take_out(arena, &learning->writes, caches);
	if (written)
		take_out(arena, &learning->reads, caches);
	const char *read = learning->reads.count ? take_out(arena, &learning->reads,
							    readable_folders(learning, name))
						 : NULL;
	return written ? written : read;
}

struct strings learn_toolchains(struct learning *learning)
{
	struct strings proposed = { 0 };
	for (size_t i = 0; learning->policy->place.home && i < COUNT_OF(toolchains); i++) {
		const char *name = toolchains[i].name;
		/* What is missed in spite of a profile needs a rule. */
		const char *path = strings_have(learning->profiles, name)
					   ? NULL
					   : try_toolchain(learning, name, toolchains[i].caches);
		if (!path)
			continue;
		strings_add(learning->arena, &proposed, name);
		console_warn(
			arena_printf(learning->arena,
				     "the policy has the profile %s in place of a rule for %s; "
				     "it opens the toolchain for reading, and moves its cache",
				     name, path));
	}
	return proposed;
}

void learn_watch_secrets(struct learning *learning, struct run_facts *facts)
{
	learning->secrets = strings_have(learning->profiles, "secrets")
				    ? NULL
				    : bind_profile(learning, "secrets");
	if (!learning->secrets)
		return;
	for (size_t i = 0; i < learning->secrets->ir->rule_count; i++)
		*arena_push(learning->arena, facts->rules, facts->rule_count) =
			learning->secrets->ir->rules[i];
	learning->dev = bind_profile(learning, "dev");
	if (learning->dev && learning->dev->place.home[1])
		facts_close(learning->arena, facts, RULE_DENY_READ, learning->dev->place.home,
			    ORIGIN_PRIVATE_HOME);
}

static bool is_in_private_home(const struct learning *learning, const char *path)
{
	struct strings entries = learning->dev->ir->home_settings;
	for (size_t i = 0; i < entries.count; i++)
		if (is_in_any(path,
			      settings_sources(learning->arena, learning->dev, entries.items[i])))
			return true;
	return policy_decide(learning->dev, OP_READ, path).allowed;
}

bool learn_take_watched(struct learning *learning, const char *path)
{
	bool secret =
		learning->secrets &&
		!policy_decide_here(learning->arena, learning->secrets, OP_READ, path).allowed;
	bool in_home = learning->dev && path_is_in(path, learning->dev->place.home);
	struct verdict given = policy_decide(learning->policy, OP_READ, path);
	learning->read_secret |= secret && !denial_is_explicit(&given);
	learning->read_home |= in_home && given.allowed && !is_in_private_home(learning, path);
	return (secret || in_home) && given.allowed;
}

/* Whether the profile denies no write that was made, and opens nothing that the user closed. */
static bool fits(const struct learning *learning, const struct policy *profile)
{
	for (size_t i = 0; i < learning->writes.count; i++) {
		struct verdict verdict =
			policy_decide(profile, OP_ALTER, keyset_text(&learning->writes, i));
		if (denial_is_explicit(&verdict))
			return false;
	}
	for (size_t i = 0; i < profile->rule_count; i++) {
		const struct bound_rule *rule = &profile->rules[i];
		struct verdict given = policy_decide(learning->policy, OP_READ, rule->path);
		if (rule->kind == RULE_ALLOW_READ && denial_is_explicit(&given))
			return false;
	}
	return true;
}

/* Nothing shows which variables a command reads. */
static void warn_of_variables(struct arena *arena, const struct policy *secrets)
{
	struct text names = { .arena = arena };
	for (char **entry = host_environment(arena); *entry; entry++) {
		char *one[] = { *entry, NULL };
		if (!*environment_apply(arena, &secrets->ir->environment, one, NULL, false))
			text_printf(&names, " %.*s", (int)strcspn(*entry, "="), *entry);
	}
	if (names.length)
		console_warn(
			arena_printf(arena,
				     "dev drops these variables; put any that the command needs in "
				     "environment.allow:%s",
				     names.data));
}

static bool try_project_profile(const struct learning *learning, const char *name)
{
	const struct policy *profile = bind_profile(learning, name);
	if (!profile || !fits(learning, profile))
		return false;
	console_warn(arena_printf(learning->arena,
				  "the policy extends the profile %s in place of a rule for the "
				  "starting folder; `landstrip profile show %s` prints it",
				  name, name));
	return true;
}

const char *learn_project_profile(const struct learning *learning, bool uses_toolchain)
{
	if (uses_toolchain && learning->secrets && !learning->read_secret &&
	    try_project_profile(learning, "dev")) {
		warn_of_variables(learning->arena, learning->secrets);
		return "dev";
	}
	return try_project_profile(learning, "project") ? "project" : NULL;
}
