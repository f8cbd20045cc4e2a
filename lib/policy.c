/* Building, compiling and asking a policy. */
#include "lib/library.h"

#include <stdlib.h>

#include "compiler/compiler.h"
#include "policy/git/guard.h"
#include "policy/spelling.h"
#include "policy/artifact.h"

bool library_call(struct landstrip_policy *policy, library_step *step, void *call)
{
	if (!policy || policy->broken)
		return false;
	jmp_buf exhausted;
	if (setjmp(exhausted)) {
		policy->broken = policy->failed = true;
		return fail(&policy->failure, CODE_INTERNAL_ERROR, "out of memory");
	}
	policy->arena.on_exhausted = policy->scratch.on_exhausted = &exhausted;
	arena_reset(&policy->scratch);
	bool succeeded = step(policy, call);
	policy->failed |= !succeeded;
	return succeeded;
}

bool library_misuse(struct landstrip_policy *policy, const char *problem)
{
	return fail(&policy->failure, CODE_USAGE_ERROR, "%s", problem);
}

static bool start(struct landstrip_policy *policy, void *call)
{
	(void)call;
	policy->compilation = compilation_new(&policy->arena, target_compile);
	return true;
}

struct landstrip_policy *landstrip_policy_new(void)
{
	struct landstrip_policy *policy = calloc(1, sizeof(*policy));
	if (library_call(policy, start, NULL))
		return policy;
	landstrip_policy_free(policy);
	return NULL;
}

void landstrip_policy_free(struct landstrip_policy *policy)
{
	if (!policy)
		return;
	arena_free(&policy->arena);
	arena_free(&policy->scratch);
	free(policy);
}

const char *landstrip_error_code(const struct landstrip_policy *policy)
{
	if (!policy)
		return failure_code_name(CODE_INTERNAL_ERROR);
	return policy->failed ? failure_code_name(policy->failure.code) : "";
}

const char *landstrip_error_message(const struct landstrip_policy *policy)
{
	if (!policy)
		return "out of memory";
	return policy->failed ? policy->failure.message : "";
}

struct layer {
	const char *name;
	const char *text;
	size_t size;
	const char *const *entries;
};

static int add_layer(struct landstrip_policy *policy, library_step *step, struct layer layer)
{
	if (!policy)
		return -1;
	policy->artifact = NULL;
	policy->bound = NULL;
	policy->file.data = NULL;
	policy->broken = !library_call(policy, step, &layer);
	return policy->broken ? -1 : 0;
}

static bool add_mode(struct landstrip_policy *policy, void *call)
{
	const struct layer *layer = call;
	if (!layer->name)
		return library_misuse(policy, "the mode is NULL");
	return layers_add_mode(policy->compilation.layers, layer->name, &policy->failure);
}

static bool add_profile(struct landstrip_policy *policy, void *call)
{
	const struct layer *layer = call;
	if (!layer->name)
		return library_misuse(policy, "the profile is NULL");
	return layers_add_profile(policy->compilation.layers, layer->name, &policy->failure);
}

/* Their names are made absolute now, before the caller can change directory. */
static bool keep_extended(struct landstrip_policy *policy)
{
	struct strings files = layers_take_extended(policy->compilation.layers);
	struct place place = { 0 };
	if (files.count && !system_place(&policy->scratch, &place, &policy->failure))
		return false;
	for (size_t i = 0; i < files.count; i++)
		strings_add(&policy->arena, &policy->compilation.in_use,
			    *files.items[i] == '/'
				    ? files.items[i]
				    : path_join(&policy->arena, place.cwd, files.items[i]));
	return true;
}

/* The layers may point into what they are given, so they get copies. */
static bool add_text(struct landstrip_policy *policy, void *call)
{
	const struct layer *layer = call;
	if (!layer->text)
		return library_misuse(policy, "the policy text is NULL");
	const char *name = arena_strdup(&policy->arena, layer->name ? layer->name : "policy");
	const void *text = arena_strndup(&policy->arena, layer->text, layer->size);
	return layers_add_text(policy->compilation.layers, name,
			       (struct bytes){ text, layer->size }, FORMAT_BY_NAME,
			       &policy->failure) &&
	       keep_extended(policy);
}

/* Its name is made absolute, since the caller may change directory before the policy is used. */
static bool add_file(struct landstrip_policy *policy, void *call)
{
	const struct layer *layer = call;
	struct place place = { 0 };
	if (!layer->name)
		return library_misuse(policy, "the path is NULL");
	if (!system_place(&policy->scratch, &place, &policy->failure))
		return false;
	const char *path = *layer->name == '/' ? arena_strdup(&policy->arena, layer->name)
					       : path_join(&policy->arena, place.cwd, layer->name);
	return compilation_add_file(&policy->compilation, path, FORMAT_BY_NAME, &policy->failure);
}

static bool add_list(struct landstrip_policy *policy, void *call)
{
	const struct layer *layer = call;
	if (!layer->name)
		return library_misuse(policy, "the key is NULL");
	for (const char *const *entry = layer->entries; entry && *entry; entry++)
		if (!layers_add_entry(policy->compilation.layers, "liblandstrip", layer->name,
				      *entry, &policy->failure))
			return false;
	return true;
}

int landstrip_policy_add_mode(struct landstrip_policy *policy, const char *mode)
{
	return add_layer(policy, add_mode, (struct layer){ .name = mode });
}

int landstrip_policy_add_profile(struct landstrip_policy *policy, const char *name)
{
	return add_layer(policy, add_profile, (struct layer){ .name = name });
}

int landstrip_policy_add_text(struct landstrip_policy *policy, const char *name, const char *text,
			      size_t size)
{
	return add_layer(policy, add_text,
			 (struct layer){ .name = name, .text = text, .size = size });
}

int landstrip_policy_add_file(struct landstrip_policy *policy, const char *path)
{
	return add_layer(policy, add_file, (struct layer){ .name = path });
}

int landstrip_policy_add_list(struct landstrip_policy *policy, const char *key,
			      const char *const *entries)
{
	return add_layer(policy, add_list, (struct layer){ .name = key, .entries = entries });
}

bool library_compile(struct landstrip_policy *policy)
{
	if (!policy->artifact &&
	    compilation_finish(&policy->compilation, system_target(), &policy->failure))
		policy->artifact = &policy->compilation.artifact;
	return policy->artifact;
}

static bool encode(struct landstrip_policy *policy)
{
	return policy->file.data ||
	       (library_compile(policy) &&
		artifact_encode(&policy->arena, policy->artifact, &policy->file, &policy->failure));
}

bool library_bind(struct landstrip_policy *policy, const struct ir *ir, struct run_facts facts,
		  struct policy *bound)
{
	struct place place = { 0 };
	if (!system_place(&policy->arena, &place, &policy->failure))
		return false;
	/* It points into the environment, which the caller may change. */
	if (place.home)
		place.home = arena_strdup(&policy->arena, place.home);
	place.in_use = policy->compilation.in_use;
	place.run = facts;
	return policy_bind(&policy->arena, ir, &place, bound, &policy->failure);
}

static bool compile(struct landstrip_policy *policy, void *size)
{
	if (!size)
		return library_misuse(policy, "the place for the size is NULL");
	if (!encode(policy))
		return false;
	*(size_t *)size = policy->file.size;
	return true;
}

const void *landstrip_compile(struct landstrip_policy *policy, size_t *size)
{
	return library_call(policy, compile, size) ? policy->file.data : NULL;
}

struct decision {
	enum landstrip_access access;
	const char *path;
	bool allowed;
};

static bool bind_once(struct landstrip_policy *policy)
{
	if (policy->bound)
		return true;
	struct policy *bound = arena_new(&policy->arena, struct policy);
	if (!library_compile(policy) ||
	    !library_bind(policy, &policy->artifact->ir, (struct run_facts){ 0 }, bound))
		return false;
	if (system_target() == TARGET_LINUX)
		*bound = policy_with_git_guard(&policy->arena, bound);
	policy->bound = bound;
	return true;
}

/* The loader knows no file but its artifact, so the others are denied by entries. */
bool library_encode_for_child(struct landstrip_policy *policy, struct bytes *file)
{
	struct compilation child = policy->compilation;
	struct failure *failure = &policy->failure;
	if (!encode(policy))
		return false;
	*file = policy->file;
	if (!child.in_use.count)
		return true;
	child.arena = &policy->scratch;
	child.artifact = *policy->artifact;
	struct place place = { 0 };
	struct policy bound;
	if (!system_place(child.arena, &place, failure) ||
	    !compilation_bind(&child, place, system_target(), &bound, failure) ||
	    !compilation_reopen(&child, failure))
		return false;
	for (size_t i = 0; i < child.in_use.count; i++) {
		const char *real = place_resolve(child.arena, &bound.place, child.in_use.items[i]);
		if (real && policy_decide(&bound, OP_ALTER, real).final &&
		    !layers_add_entry(
			    child.layers, "the policy file in use", "filesystem.denyWriteAlways",
			    path_absolute_entry(child.arena, child.in_use.items[i]), failure))
			return false;
	}
	return compilation_finish(&child, system_target(), failure) &&
	       artifact_encode(child.arena, &child.artifact, file, failure);
}

static bool decide(struct landstrip_policy *policy, void *call)
{
	static const enum operation operations[] = {
		[LANDSTRIP_READ] = OP_READ,
		[LANDSTRIP_WRITE] = OP_WRITE,
		[LANDSTRIP_CONNECT] = OP_CONNECT,
		[LANDSTRIP_BIND] = OP_BIND,
	};
	struct decision *decision = call;
	if (decision->access < LANDSTRIP_READ || decision->access > LANDSTRIP_BIND ||
	    !decision->path || !*decision->path)
		return library_misuse(policy, "a decision needs a path and a known kind of access");
	if (!bind_once(policy))
		return false;
	const char *real = path_real(&policy->scratch, &policy->bound->place, decision->path);
	if (!real)
		return fail(&policy->failure, CODE_POLICY_TRAVERSAL_DEPTH,
			    "%s leads nowhere: its symbolic links loop", decision->path);
	decision->allowed = policy_decide_here(&policy->scratch, policy->bound,
					       operations[decision->access], real)
				    .allowed;
	return true;
}

int landstrip_decide(struct landstrip_policy *policy, enum landstrip_access access,
		     const char *path)
{
	struct decision decision = { .access = access, .path = path };
	return library_call(policy, decide, &decision) ? decision.allowed : -1;
}
