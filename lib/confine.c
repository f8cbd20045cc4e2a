/* Confining the calling thread, up to the point where the systems differ. */
#include "lib/library.h"

#include <string.h>

#include "policy/place.h"
#include "policy/state_folder.h"

struct confinement {
	bool toolchain;
	const char *root;
	const char *const *read_paths, *const *write_paths;
	struct strings open;
};

static void add_rule(struct arena *arena, struct run_facts *facts, struct rule rule)
{
	*arena_push(arena, facts->rules, facts->rule_count) = rule;
}

/* These paths come from programs, not people, so nothing in them is a wildcard. */
static bool grant(struct landstrip_policy *policy, struct run_facts *facts,
		  const char *const *paths, bool write)
{
	for (; paths && *paths; paths++) {
		if (!**paths)
			return fail(&policy->failure, CODE_POLICY_EMPTY_PATH,
				    "a path to grant is empty");
		const char *path = arena_strdup(&policy->arena, *paths);
		struct rule rule = { .kind = RULE_ALLOW_READ,
				     .anchor = *path == '/' ? ANCHOR_ROOT : ANCHOR_CWD,
				     .path = path + strspn(path, "/"),
				     .text = path,
				     .origin.source = "liblandstrip" };
		add_rule(&policy->arena, facts, rule);
		rule.kind = RULE_ALLOW_WRITE;
		if (write)
			add_rule(&policy->arena, facts, rule);
	}
	return true;
}

/* The toolchain is whatever workspace-only lets a command read besides its workspace. */
static bool limit_to_toolchain(struct landstrip_policy *policy, struct run_facts *facts)
{
	struct layers *layers = layers_new(&policy->arena);
	struct artifact mode = { 0 };
	if (!layers_add_mode(layers, "workspace-only", &policy->failure) ||
	    !layers_lower(layers, system_target(), &mode, &policy->failure))
		return false;
	for (size_t i = 0; i < mode.ir.rule_count; i++)
		if (mode.ir.rules[i].anchor == ANCHOR_ROOT)
			add_rule(&policy->arena, facts, mode.ir.rules[i]);
	return true;
}

static struct strings open_everywhere(struct arena *arena, const struct policy *bound)
{
	static const struct coverage coverage = { "on a confined thread", ANY_SYSTEM,
						  KEYS_OF_FILES | KEYS_OF_SOCKETS | KEYS_OF_BROKER |
							  KEY_BIT(allow_host_ipc) };
	struct strings open = bound->warnings;
	struct gaps gaps = { 0 };
	strings_add(arena, &open,
		    "threads that exist already are not confined, and share this one's memory");
	strings_add(arena, &open, "descriptors that are open already keep their access");
	coverage_add_gaps(arena, &coverage, bound->ir, &gaps);
	for (size_t i = 0; i < gaps.count; i++)
		strings_add(arena, &open, gaps.items[i].text);
	return open;
}

static bool confine(struct landstrip_policy *policy, void *call)
{
	struct confinement *confinement = call;
	if (!library_compile(policy))
		return false;
	struct run_facts facts = { 0 };
	struct policy bound;
	const char *const root[] = { confinement->root, NULL };
	if ((confinement->toolchain && !limit_to_toolchain(policy, &facts)) ||
	    !grant(policy, &facts, root, true) ||
	    !grant(policy, &facts, confinement->write_paths, true) ||
	    !grant(policy, &facts, confinement->read_paths, false) ||
	    !library_bind(policy, &policy->artifact->ir, facts, &bound))
		return false;
	confinement->open = open_everywhere(&policy->arena, &bound);
	/* Kernel rules cannot close a missing store, and a user who never records has none. */
	if (state_leave_open(&policy->arena, &bound))
		strings_add(&policy->arena, &confinement->open,
			    "the store of recorded runs can be made, with forged runs in it");
	return library_confine(&policy->arena, policy->artifact, &bound, &confinement->open,
			       &policy->failure);
}

const char *const *landstrip_confine_thread(struct landstrip_policy *policy)
{
	struct confinement confinement = { 0 };
	return library_call(policy, confine, &confinement) ? confinement.open.items : NULL;
}

const char *const *landstrip_confine_thread_to(struct landstrip_policy *policy, const char *root,
					       const char *const *read_paths,
					       const char *const *write_paths)
{
	struct confinement confinement = { true, root, read_paths, write_paths, { 0 } };
	return library_call(policy, confine, &confinement) ? confinement.open.items : NULL;
}
