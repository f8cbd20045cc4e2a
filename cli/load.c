/* From options to a compiled policy. */
#include "cli/command.h"

#include <string.h>

#include "policy/artifact.h"
#include "base/console.h"
#include "base/host.h"
#include "project/home.h"

bool is_unconfined(const struct invocation *invocation)
{
	return invocation->sources.mode && !strcmp(invocation->sources.mode, MODE_UNCONFINED);
}

static bool add_attached(const struct invocation *invocation, struct layers *layers,
			 const char *program, struct bytes attached, struct failure *failure)
{
	if (!attached.data)
		return true;
	console_debug(&invocation->run, "adding the policy attached to %s", program);
	const char *name = arena_printf(invocation->arena, "%s (attached policy)", program);
	return layers_add_text(layers, name, attached, invocation->sources.format, failure);
}

static bool add_sources(const struct invocation *invocation, struct compilation *loaded,
			struct failure *failure)
{
	const struct sources *sources = &invocation->sources;
	for (size_t i = 0; i < sources->files.count; i++)
		console_debug(&invocation->run, "reading the policy %s", sources->files.items[i]);
	return invocation->short_form ? load_found(invocation, loaded, failure)
				      : compilation_add_sources(loaded, sources, failure);
}

bool load_ir(const struct invocation *invocation, struct ir *ir, struct failure *failure)
{
	struct compilation loaded = compilation_new(invocation->arena, NULL);
	if (!add_sources(invocation, &loaded, failure) ||
	    !compilation_finish(&loaded, invocation->target->id, failure) ||
	    !check_key_commands(invocation, &loaded, failure))
		return false;
	*ir = loaded.artifact.ir;
	return true;
}

static bool load_layers(const struct invocation *invocation, const char *program,
			struct compilation *loaded, struct failure *failure)
{
	struct bytes attached = { 0 };
	if (!add_sources(invocation, loaded, failure))
		return false;
	/* Only a question to the user reopens what a launch has compiled for itself. */
	if (program && invocation->program && !invocation->ask && !invocation->cache_dir)
		layers_skip_embedding(loaded->layers);
	return (!program ||
		system_attached_policy(invocation->arena, program, &attached, failure)) &&
	       add_attached(invocation, loaded->layers, program, attached, failure) &&
	       compilation_finish(loaded, invocation->target->id, failure);
}

bool load_attached(const struct invocation *invocation, const char *program,
		   struct compilation *loaded, struct failure *failure)
{
	struct bytes attached = { 0 };
	if (program && !system_attached_policy(invocation->arena, program, &attached, failure))
		return false;
	if (!attached.data)
		return true;
	return compilation_reopen(loaded, failure) &&
	       add_attached(invocation, loaded->layers, program, attached, failure) &&
	       compilation_finish(loaded, loaded->artifact.target, failure);
}

static bool recompile(const struct invocation *invocation, const char *path,
		      struct compilation *loaded, struct failure *failure)
{
	console_debug(&invocation->run,
		      "%s has revision %u, not %d: compiling the policy that it holds", path,
		      (unsigned)loaded->artifact.revision, ARTIFACT_REVISION);
	if (compilation_reopen(loaded, failure) &&
	    compilation_finish(loaded, loaded->artifact.target, failure))
		return true;
	return fail(failure, CODE_ARTIFACT_INVALID,
		    "%s is from another release, and its policy does not compile: %s", path,
		    failure->message);
}

/* Inspection takes an artifact for any system, unless --target says which. A launch does not. */
static bool accept_artifact(const struct invocation *invocation, const char *path,
			    struct compilation *loaded, struct failure *failure)
{
	const struct artifact *artifact = &loaded->artifact;
	bool pinned = invocation->target_name || invocation->program;
	if (!artifact_expect(path, artifact, pinned ? invocation->target->id : artifact->target,
			     failure))
		return false;
	strings_add(invocation->arena, &loaded->in_use, path);
	return artifact->revision == ARTIFACT_REVISION ||
	       recompile(invocation, path, loaded, failure);
}

bool load_policy(const struct invocation *invocation, const char *program,
		 struct compilation *loaded, struct failure *failure)
{
	*loaded = compilation_new(invocation->arena, target_compile);
	if (is_unconfined(invocation))
		return fail(failure, CODE_USAGE_ERROR,
			    MODE_UNCONFINED " has no policy; it is for 'landstrip run'");
	if (!invocation->artifact)
		return load_layers(invocation, program, loaded, failure);
	console_debug(&invocation->run, "reading the artifact %s", invocation->artifact);
	const char *from =
		invocation->artifact_copy ? invocation->artifact_copy : invocation->artifact;
	return artifact_read(invocation->arena, from, &loaded->artifact, failure) &&
	       accept_artifact(invocation, invocation->artifact, loaded, failure) &&
	       load_attached(invocation, program, loaded, failure);
}

/* The file is read once, since it may be a pipe: `policy diff <(git show HEAD:policy.json) ...`. */
bool load_file(const struct invocation *invocation, const char *path, struct compilation *loaded,
	       struct failure *failure)
{
	struct arena *arena = invocation->arena;
	*loaded = compilation_new(invocation->arena, target_compile);
	struct bytes file;
	int error = host_read_file(arena, path, ARTIFACT_SIZE_LIMIT, &file);
	if (error)
		return fail(failure, CODE_POLICY_IO_FAILED, "cannot read %s: %s", path,
			    strerror(error));
	/* No policy starts with this byte, so a damaged artifact is reported as one. */
	if (file.size && file.data[0] == (unsigned char)ARTIFACT_MAGIC[0])
		return artifact_decode(arena, path, file, &loaded->artifact, failure) &&
		       accept_artifact(invocation, path, loaded, failure);

	strings_add(arena, &loaded->in_use, path);
	return layers_add_text(loaded->layers, path, file, invocation->sources.format, failure) &&
	       compilation_finish(loaded, invocation->target->id, failure);
}

bool bind_loaded(const struct compilation *loaded, const char *program, struct policy *policy,
		 struct failure *failure)
{
	struct place place = { 0 };
	if (!system_place(loaded->arena, &place, failure))
		return false;
	place.program = program;
	if (!compilation_bind(loaded, place, system_target(), policy, failure))
		return false;
	/* A launch masks or shows some of the user's settings as it copies them. */
	if (policy->place.private_home && policy->place.look)
		home_add_settings(loaded->arena, policy, host_environment(loaded->arena),
				  &(struct home_items){ 0 });
	return true;
}
