/* One policy file that stands alone: the given layers, and what was learned. */
#include "compiler/learn/learn.h"

#include <string.h>

#include "base/console.h"
#include "compiler/profiles.h"
#include "policy/own_temp.h"
#include "policy/spelling.h"

enum { WANTED_WRITES = 8, WANTED_READS = 5, WANTED_SOCKETS = 2 };

struct draft {
	struct arena *arena;
	struct layers *layers;
	struct failure *failure;
	bool whole; /* a policy that lacks a denial must not be written */
};

static void add_entry(struct draft *draft, const char *key, const char *entry)
{
	draft->whole = draft->whole &&
		       layers_add_entry(draft->layers, "learned", key, entry, draft->failure);
}

static void add_entries(struct draft *draft, const char *key, struct strings entries)
{
	for (size_t i = 0; i < entries.count; i++)
		add_entry(draft, key, entries.items[i]);
}

static void turn_on(struct draft *draft, const char *key)
{
	draft->whole =
		draft->whole && layers_add_switch(draft->layers, "learned", key, draft->failure);
}

static void add_own_temp_files(struct draft *draft, const struct lesson *lesson)
{
	if (lesson->own_temp.count)
		turn_on(draft, OWN_TEMP_KEY);
	for (size_t i = 0; i < lesson->own_temp.count; i++) {
		const char *entry = keyset_text(&lesson->own_temp, i);
		if (own_temp_is_for_counters(entry) ||
		    lesson->policy->place.look(draft->arena, entry).type == ENTRY_MISSING)
			continue;
		console_warn(arena_printf(draft->arena,
					  "under the policy, the command can use %s only if it "
					  "made it under the policy; remove it, or "
					  "add it to filesystem.allowWrite",
					  entry));
	}
}

static void add_sockets(struct draft *draft, struct lesson *lesson)
{
	struct strings peers = lesson_outside_peers(lesson);
	bool all_sockets = false;
	for (size_t i = 0; i < peers.count; i++)
		if (*peers.items[i] == '@')
			all_sockets = true;
		else
			add_entry(draft, "network.allowLocalPorts", peers.items[i]);
	if (lesson->own_sockets)
		turn_on(draft, "network.allowOwnSockets");
	if (all_sockets)
		turn_on(draft, "network.allowAllUnixSockets");
	else
		add_entries(draft, "network.allowUnixSockets",
			    learn_entries(lesson, &lesson->sockets, WANTED_SOCKETS));
}

/* The widest comes first, so that the file names none that it brings in. */
static struct strings choose_profiles(struct draft *draft, const struct lesson *lesson,
				      struct strings toolchains, struct strings writes)
{
	struct strings profiles = { 0 };
	const char *name =
		strings_have(writes, ".") ? learn_project_profile(lesson, toolchains.count) : NULL;
	if (name) {
		strings_add(lesson->arena, &profiles, name);
		/* Otherwise the file would turn that profile's switches off again. */
		draft->whole = draft->whole &&
			       layers_add_profile(draft->layers, "project", draft->failure);
	}
	for (size_t i = 0; i < toolchains.count; i++)
		strings_add(lesson->arena, &profiles, toolchains.items[i]);
	for (size_t i = 0; i < lesson->profiles.count; i++)
		strings_add(lesson->arena, &profiles, lesson->profiles.items[i]);
	return profiles;
}

static void add_learned(struct draft *draft, struct lesson *lesson, struct strings writes)
{
	for (size_t i = 0; i < lesson->process_files.count; i++)
		strings_add(draft->arena, &writes, keyset_text(&lesson->process_files, i));
	/* Any write grant brings the private temp folder, and this one brings little else. */
	if (lesson->used_temp && !writes.count &&
	    !ir_has_rule(lesson->policy->ir, RULE_ALLOW_WRITE))
		strings_add(draft->arena, &writes, "/dev/null");
	add_entries(draft, "filesystem.allowWrite", writes);
	add_own_temp_files(draft, lesson);
	add_entries(draft, "filesystem.allowRead",
		    learn_entries(lesson, &lesson->reads, WANTED_READS));
	if (lesson->whole_network) {
		turn_on(draft, "network.allowNetwork");
		console_warn("the command used the network, so the policy opens all of it; "
			     "allowedDomains with run --proxy is narrower");
		return;
	}
	add_sockets(draft, lesson);
}

const char *learn_policy_text(struct lesson *lesson, const struct artifact *given,
			      struct failure *failure)
{
	struct draft draft = { lesson->arena, layers_new(lesson->arena), failure, false };
	draft.whole = layers_add_artifact(draft.layers, given, failure);
	/* A file cannot name a mode, but it can ask for the mode's guard. */
	if (lesson->policy->git)
		turn_on(&draft, "filesystem.guardGit");
	struct strings toolchains = learn_toolchains(lesson);
	struct strings writes = learn_entries(lesson, &lesson->writes, WANTED_WRITES);
	struct strings profiles = choose_profiles(&draft, lesson, toolchains, writes);
	add_learned(&draft, lesson, writes);
	return draft.whole ? layers_as_extension(draft.layers, profiles) : NULL;
}
