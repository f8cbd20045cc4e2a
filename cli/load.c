/* From options to a compiled policy. */
#include "cli/command.h"

#include <string.h>

#include "policy/artifact_file.h"
#include "base/console.h"
#include "base/host.h"

bool is_unconfined(const struct invocation *invocation)
{
	return invocation->mode && !strcmp(invocation->mode, MODE_UNCONFINED);
}

static bool add_files(const struct invocation *invocation, struct layers *layers,
		      struct loaded *loaded, struct failure *failure)
{
	for (size_t i = 0; i < invocation->policy_files.count; i++) {
		const char *path = invocation->policy_files.items[i];
		console_debug(&invocation->run, "reading the policy %s", path);
		if (!layers_add_file(layers, path, invocation->policy_format, failure))
			return false;
		if (strcmp(path, "-") != 0)
			strings_add(invocation->arena, &loaded->in_use, path);
	}
	return true;
}

static bool add_flags(const struct invocation *invocation, struct layers *layers,
		      struct failure *failure)
{
	const struct {
		const char *flag, *key;
		struct strings values;
	} lists[] = {
		{ "--allow-write", "filesystem.allowWrite", invocation->allow_write },
		{ "--deny-write", "filesystem.denyWrite", invocation->deny_write },
		{ "--allow-read", "filesystem.allowRead", invocation->allow_read },
		{ "--deny-read", "filesystem.denyRead", invocation->deny_read },
		{ "--allow-domain", "network.allowedDomains", invocation->allow_domains },
	};
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		for (size_t j = 0; j < lists[i].values.count; j++)
			if (!layers_add_entry(layers, lists[i].flag, lists[i].key,
					      lists[i].values.items[j], failure))
				return false;
	return !invocation->allow_network ||
	       layers_add_switch(layers, "--allow-network", "network.allowNetwork", failure);
}

static bool read_attached(const struct invocation *invocation, const char *program,
			  struct bytes *attached, struct failure *failure)
{
	*attached = (struct bytes){ 0 };
	return !program || system_attached_policy(invocation->arena, program, attached, failure);
}

static bool add_attached(const struct invocation *invocation, struct layers *layers,
			 const char *program, struct bytes attached, struct failure *failure)
{
	if (!attached.data)
		return true;
	console_debug(&invocation->run, "adding the policy attached to %s", program);
	const char *name = arena_printf(invocation->arena, "%s (attached policy)", program);
	return layers_add_text(layers, name, attached, invocation->policy_format, failure);
}

static bool compile(struct arena *arena, struct layers *layers, enum target_id target,
		    struct loaded *loaded, struct failure *failure)
{
	loaded->artifact = (struct artifact){ 0 };
	if (!layers_lower(layers, target, &loaded->artifact, failure))
		return false;
	loaded->warnings = layers_warnings(layers);
	return target_compile(arena, &loaded->artifact, failure);
}

static bool add_options(const struct invocation *invocation, struct layers *layers,
			struct loaded *loaded, struct failure *failure)
{
	return (!invocation->mode || layers_add_mode(layers, invocation->mode, failure)) &&
	       add_files(invocation, layers, loaded, failure) &&
	       add_flags(invocation, layers, failure);
}

bool load_ir(const struct invocation *invocation, struct ir *ir, struct failure *failure)
{
	struct layers *layers = layers_new(invocation->arena);
	struct loaded loaded = { 0 };
	if (!add_options(invocation, layers, &loaded, failure) ||
	    !layers_lower(layers, invocation->target->id, &loaded.artifact, failure))
		return false;
	*ir = loaded.artifact.ir;
	return true;
}

static bool load_layers(const struct invocation *invocation, const char *program,
			struct loaded *loaded, struct failure *failure)
{
	struct layers *layers = layers_new(invocation->arena);
	struct bytes attached;
	return add_options(invocation, layers, loaded, failure) &&
	       read_attached(invocation, program, &attached, failure) &&
	       add_attached(invocation, layers, program, attached, failure) &&
	       compile(invocation->arena, layers, invocation->target->id, loaded, failure);
}

bool load_attached(const struct invocation *invocation, const char *program, struct loaded *loaded,
		   struct failure *failure)
{
	struct bytes attached;
	if (!read_attached(invocation, program, &attached, failure))
		return false;
	if (!attached.data)
		return true;
	struct layers *layers = layers_new(invocation->arena);
	return layers_add_artifact(layers, &loaded->artifact, failure) &&
	       add_attached(invocation, layers, program, attached, failure) &&
	       compile(invocation->arena, layers, loaded->artifact.target, loaded, failure);
}

static bool compile_held_policy(struct arena *arena, struct loaded *loaded, struct failure *failure)
{
	struct layers *layers = layers_new(arena);
	return layers_add_artifact(layers, &loaded->artifact, failure) &&
	       compile(arena, layers, loaded->artifact.target, loaded, failure);
}

bool matches_own_policy(struct arena *arena, const struct artifact *artifact)
{
	struct loaded again = { .artifact = *artifact };
	struct bytes given;
	struct bytes made;
	struct failure ignored;
	return compile_held_policy(arena, &again, &ignored) &&
	       artifact_encode(arena, artifact, &given, &ignored) &&
	       artifact_encode(arena, &again.artifact, &made, &ignored) &&
	       given.size == made.size && !memcmp(given.data, made.data, made.size);
}

static bool recompile(const struct invocation *invocation, const char *path, struct loaded *loaded,
		      struct failure *failure)
{
	console_debug(&invocation->run,
		      "%s has revision %u, not %d: compiling the policy that it holds", path,
		      (unsigned)loaded->artifact.revision, ARTIFACT_REVISION);
	if (compile_held_policy(invocation->arena, loaded, failure))
		return true;
	return fail(failure, CODE_ARTIFACT_INVALID,
		    "%s is from another release, and its policy does not compile: %s", path,
		    failure->message);
}

/* Inspection takes an artifact for any system, unless --target says which. A launch does not. */
static bool accept_artifact(const struct invocation *invocation, const char *path,
			    struct loaded *loaded, struct failure *failure)
{
	const struct artifact *artifact = &loaded->artifact;
	bool pinned = invocation->target_given || invocation->program;
	if (!artifact_expect(path, artifact, pinned ? invocation->target->id : artifact->target,
			     failure))
		return false;
	strings_add(invocation->arena, &loaded->in_use, path);
	return artifact->revision == ARTIFACT_REVISION ||
	       recompile(invocation, path, loaded, failure);
}

bool load_policy(const struct invocation *invocation, const char *program, struct loaded *loaded,
		 struct failure *failure)
{
	*loaded = (struct loaded){ 0 };
	if (is_unconfined(invocation))
		return fail(failure, CODE_USAGE_ERROR,
			    MODE_UNCONFINED " has no policy; it is for 'landstrip run'");
	if (!invocation->artifact)
		return load_layers(invocation, program, loaded, failure);
	console_debug(&invocation->run, "reading the artifact %s", invocation->artifact);
	return artifact_read(invocation->arena, invocation->artifact, &loaded->artifact, failure) &&
	       accept_artifact(invocation, invocation->artifact, loaded, failure) &&
	       load_attached(invocation, program, loaded, failure);
}

/* The file is read once, since it may be a pipe: `policy diff <(git show HEAD:policy.json) ...`. */
bool load_file(const struct invocation *invocation, const char *path, struct loaded *loaded,
	       struct failure *failure)
{
	struct arena *arena = invocation->arena;
	*loaded = (struct loaded){ 0 };
	struct bytes file;
	int error = host_read_file(arena, path, ARTIFACT_SIZE_LIMIT, &file);
	if (error)
		return fail(failure, CODE_POLICY_IO_FAILED, "cannot read %s: %s", path,
			    strerror(error));
	/* No policy starts with this byte, so a damaged artifact is reported as one. */
	if (file.size && file.data[0] == (unsigned char)ARTIFACT_MAGIC[0])
		return artifact_decode(arena, path, file, &loaded->artifact, failure) &&
		       accept_artifact(invocation, path, loaded, failure);

	struct layers *layers = layers_new(arena);
	strings_add(arena, &loaded->in_use, path);
	return layers_add_text(layers, path, file, invocation->policy_format, failure) &&
	       compile(arena, layers, invocation->target->id, loaded, failure);
}

static bool is_windows(enum target_id target)
{
	return target != TARGET_LINUX && target != TARGET_MACOS;
}

/* This disk says nothing about another system's, so such a policy is bound by its spelling. */
static void adapt_place(struct place *place, enum target_id target)
{
	if (target == system_target() || (is_windows(target) && place->windows))
		return;
	*place = (struct place){ .cwd = place->cwd,
				 .home = place->home,
				 .windows = is_windows(target),
				 .fold_case = target != TARGET_LINUX };
}

bool bind_loaded(struct arena *arena, const struct loaded *loaded, const char *program,
		 struct policy *policy, struct failure *failure)
{
	struct place place = { 0 };
	if (!system_place(arena, &place, failure))
		return false;
	adapt_place(&place, loaded->artifact.target);
	place.program = program;
	place.in_use = loaded->in_use;
	return policy_bind(arena, &loaded->artifact.ir, &place, policy, failure);
}
