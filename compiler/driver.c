#include "compiler/driver.h"

#include <string.h>

#include "policy/artifact.h"

static bool is_given(const struct flag_words *words)
{
	return words->on || words->value || words->entries.count;
}

bool sources_have_rules(const struct sources *sources)
{
	for (size_t i = 0; i < KEY_COUNT; i++)
		if (is_given(&sources->flags[i]))
			return true;
	return sources->profiles.count || sources->files.count;
}

struct compilation compilation_new(struct arena *arena, emit_fn *emit)
{
	return (struct compilation){ .arena = arena, .emit = emit, .layers = layers_new(arena) };
}

bool compilation_add_file(struct compilation *compilation, const char *path,
			  enum policy_format format, struct failure *failure)
{
	if (strcmp(path, "-") != 0)
		strings_add(compilation->arena, &compilation->in_use, path);
	return layers_add_file(compilation->layers, path, format, failure);
}

static bool add_flag(struct layers *layers, const struct key *key, const struct flag_words *words,
		     struct failure *failure)
{
	for (size_t i = 0; i < words->entries.count; i++)
		if (!layers_add_flag(layers, key, words->entries.items[i], failure))
			return false;
	return !(words->on || words->value) || layers_add_flag(layers, key, words->value, failure);
}

bool compilation_add_sources(struct compilation *compilation, const struct sources *sources,
			     struct failure *failure)
{
	if (sources->mode && !layers_add_mode(compilation->layers, sources->mode, failure))
		return false;
	for (size_t i = 0; i < sources->profiles.count; i++)
		if (!layers_add_profile(compilation->layers, sources->profiles.items[i], failure))
			return false;
	for (size_t i = 0; i < sources->files.count; i++)
		if (!compilation_add_file(compilation, sources->files.items[i], sources->format,
					  failure))
			return false;
	for (size_t i = 0; i < KEY_COUNT; i++)
		if (!add_flag(compilation->layers, &policy_keys[i], &sources->flags[i], failure))
			return false;
	return true;
}

bool compilation_reopen(struct compilation *compilation, struct failure *failure)
{
	compilation->layers = layers_new(compilation->arena);
	return layers_add_artifact(compilation->layers, &compilation->artifact, failure);
}

bool compilation_finish(struct compilation *compilation, enum target_id target,
			struct failure *failure)
{
	struct strings extended = layers_take_extended(compilation->layers);
	strings_add_all(compilation->arena, &compilation->in_use, extended);
	return layers_lower(compilation->layers, target, &compilation->artifact, failure) &&
	       (!compilation->emit ||
		compilation->emit(compilation->arena, &compilation->artifact, failure));
}

bool compilation_is_authentic(const struct compilation *compilation)
{
	struct compilation again = *compilation;
	struct bytes given;
	struct bytes made;
	struct failure ignored;
	return compilation_reopen(&again, &ignored) &&
	       compilation_finish(&again, again.artifact.target, &ignored) &&
	       artifact_encode(again.arena, &compilation->artifact, &given, &ignored) &&
	       artifact_encode(again.arena, &again.artifact, &made, &ignored) &&
	       given.size == made.size && !memcmp(given.data, made.data, made.size);
}

bool compilation_bind(const struct compilation *compilation, struct place place,
		      enum target_id native, struct policy *policy, struct failure *failure)
{
	enum target_id target = compilation->artifact.target;
	bool windows = target != TARGET_LINUX && target != TARGET_MACOS;
	/* This disk says nothing about another system's, so such a policy is bound by its spelling. */
	if (target != native && !(windows && place.windows))
		place = (struct place){ .cwd = place.cwd,
					.home = place.home,
					.program = place.program,
					.windows = windows,
					.fold_case = target != TARGET_LINUX };
	place.in_use = compilation->in_use;
	return policy_bind(compilation->arena, &compilation->artifact.ir, &place, policy, failure);
}
