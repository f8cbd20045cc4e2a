/* Finds the toolchain profiles that stand for what a command missed. */
#include "cli/learn/learn.h"

#include <string.h>

#include "base/console.h"
#include "compiler/profiles.h"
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

static struct strings readable_folders(const struct lesson *lesson, const char *name)
{
	struct strings folders = { 0 };
	struct layers *layers = layers_new(lesson->arena);
	struct artifact artifact;
	struct policy policy;
	struct failure failure;
	if (!layers_add_profile(layers, name, &failure) ||
	    !layers_lower(layers, system_target(), &artifact, &failure) ||
	    !policy_bind(lesson->arena, &artifact.ir, &lesson->policy->place, &policy, &failure))
		return folders;
	for (size_t i = 0; i < policy.rule_count; i++) {
		const char *profile = rule_profile(policy.rules[i].source);
		if (policy.rules[i].kind == RULE_ALLOW_READ && profile && !strcmp(profile, name))
			strings_add(lesson->arena, &folders, policy.rules[i].path);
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

/* Such as ~/.cache, which a tool makes on the way to its own folder. */
static bool leads_to_any(const struct miss *miss, struct strings folders)
{
	for (size_t i = 0; !miss->existed && i < folders.count; i++)
		if (path_is_in(folders.items[i], miss->path))
			return true;
	return false;
}

/* Takes out the misses in these folders, and gives the first of them or NULL. */
static const char *take_out(struct arena *arena, struct misses *misses, struct strings folders)
{
	const char *first = NULL;
	for (size_t i = 0; !first && i < misses->count; i++)
		if (is_in_any(misses->items[i].path, folders))
			first = misses->items[i].path;
	if (!first)
		return NULL;
	struct misses left = { .paths.arena = arena };
	for (size_t i = 0; i < misses->count; i++) {
		const struct miss *miss = &misses->items[i];
		if (is_in_any(miss->path, folders) || leads_to_any(miss, folders))
			continue;
		keyset_add_text(&left.paths, miss->path);
		*arena_push(arena, left.items, left.count) = *miss;
	}
	*misses = left;
	return first;
}

static bool is_given(struct strings given, const char *name)
{
	for (size_t i = 0; i < given.count; i++)
		if (!strcmp(given.items[i], name))
			return true;
	return false;
}

/* What the profile stands for, or NULL if the command has no use for it. */
static const char *try_toolchain(struct lesson *lesson, const char *name, const char *const *names)
{
	struct arena *arena = lesson->arena;
	struct strings caches = { 0 };
	for (; *names; names++)
		strings_add(arena, &caches, path_join(arena, lesson->policy->place.home, *names));
	const char *written = take_out(arena, &lesson->writes, caches);
	if (written)
		take_out(arena, &lesson->reads, caches);
	const char *read = lesson->reads.count
				   ? take_out(arena, &lesson->reads, readable_folders(lesson, name))
				   : NULL;
	return written ? written : read;
}

struct strings learn_profiles(struct lesson *lesson)
{
	struct strings proposed = { 0 };
	for (size_t i = 0; lesson->policy->place.home && i < COUNT_OF(toolchains); i++) {
		const char *name = toolchains[i].name;
		/* What is missed in spite of a profile needs a rule. */
		const char *path = is_given(lesson->profiles, name)
					   ? NULL
					   : try_toolchain(lesson, name, toolchains[i].caches);
		if (!path)
			continue;
		strings_add(lesson->arena, &proposed, name);
		console_warn(
			arena_printf(lesson->arena,
				     "the policy extends the profile %s in place of a rule for %s; "
				     "it opens the toolchain for reading, and moves its cache",
				     name, path));
	}
	return proposed;
}
