/* One policy file that stands alone: the given layers, and what was learned. */
#include "compiler/learn/learn.h"

#include "base/console.h"
#include "compiler/compiler.h"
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

static void add_own_temp_files(struct draft *draft, const struct learning *learning)
{
	if (learning->own_temp.count)
		turn_on(draft, OWN_TEMP_KEY);
	for (size_t i = 0; i < learning->own_temp.count; i++) {
		const char *entry = keyset_text(&learning->own_temp, i);
		if (own_temp_is_for_counters(entry) ||
		    learning->policy->place.look(draft->arena, entry).type == ENTRY_MISSING)
			continue;
		console_warn(arena_printf(draft->arena,
					  "under the policy, the command can use %s only if it "
					  "made it under the policy; remove it, or "
					  "add it to filesystem.allowWrite",
					  entry));
	}
}

static void add_sockets(struct draft *draft, struct learning *learning)
{
	bool all_sockets = false;
	for (size_t i = 0; i < learning->connected.count; i++) {
		const char *peer = keyset_text(&learning->connected, i);
		if (keyset_has_text(&learning->bound, peer))
			continue;
		if (*peer == '@')
			all_sockets = true;
		else
			add_entry(draft, "network.allowLocalPorts", peer);
	}
	if (learning->own_sockets)
		turn_on(draft, "network.allowOwnSockets");
	if (all_sockets)
		turn_on(draft, "network.allowAllUnixSockets");
	else
		add_entries(draft, "network.allowUnixSockets",
			    learn_entries(learning, &learning->sockets, WANTED_SOCKETS));
}

/* The widest profile comes first, so that the file names none that it brings in. */
static struct strings choose_profiles(struct draft *draft, const struct learning *learning,
				      struct strings toolchains, struct strings writes)
{
	struct strings profiles = { 0 };
	const char *name = strings_have(writes, ".")
				   ? learn_project_profile(learning, toolchains.count)
				   : NULL;
	if (name) {
		strings_add(learning->arena, &profiles, name);
		/* Otherwise the file would turn that profile's switches off again. */
		draft->whole = draft->whole &&
			       layers_add_profile(draft->layers, "project", draft->failure);
		/* As the profile spells it, so that the file does not repeat it. */
		for (size_t i = 0; i < writes.count; i++)
			if (!strcmp(writes.items[i], "."))
				writes.items[i] = "${project}";
	}
	if (name && !strcmp(name, "dev")) {
		turn_on(draft, "filesystem.maskSecrets");
		turn_on(draft, "environment.denySecrets");
	}
	if (name && !strcmp(name, "dev") && !learning->read_home)
		turn_on(draft, "filesystem.privateHome");
	if (toolchains.count || (name && !strcmp(name, "dev")))
		turn_on(draft, "windows.allowNamedPipes");
	strings_add_all(learning->arena, &profiles, toolchains);
	strings_add_all(learning->arena, &profiles, learning->profiles);
	return profiles;
}

static void add_learned(struct draft *draft, struct learning *learning, struct strings writes)
{
	for (size_t i = 0; i < learning->process_files.count; i++)
		strings_add(draft->arena, &writes, keyset_text(&learning->process_files, i));
	/* Any write grant brings the private temp folder, and this one brings little else. */
	if (learning->used_temp && !writes.count &&
	    !ir_has_rule(learning->policy->ir, RULE_ALLOW_WRITE))
		strings_add(draft->arena, &writes, "/dev/null");
	add_entries(draft, "filesystem.allowWrite", writes);
	add_own_temp_files(draft, learning);
	add_entries(draft, "filesystem.allowRead",
		    learn_entries(learning, &learning->reads, WANTED_READS));
	for (size_t i = 0; i < learning->domains.count; i++)
		add_entry(draft, "network.allowedDomains", keyset_text(&learning->domains, i));
	if (learning->whole_network && learning->proxied) {
		console_warn("not learned: the command also used the network in a way that no "
			     "proxy carries, such as UDP, which only network.allowNetwork opens");
	} else if (learning->whole_network) {
		turn_on(draft, "network.allowNetwork");
		console_warn("the command used the network, so the policy opens all of it; "
			     "learn and run with --proxy to open only the domains that it uses");
		return;
	}
	add_sockets(draft, learning);
}

const char *learn_policy_text(struct learning *learning, const struct artifact *given,
			      struct failure *failure)
{
	struct draft draft = { learning->arena, layers_new(learning->arena), failure, false };
	draft.whole = layers_add_artifact(draft.layers, given, failure);
	/* A file cannot name a mode, but it can ask for the mode's guard. */
	if (learning->policy->git)
		turn_on(&draft, "filesystem.guardGit");
	struct strings toolchains = learn_toolchains(learning);
	struct strings writes = learn_entries(learning, &learning->writes, WANTED_WRITES);
	struct strings profiles = choose_profiles(&draft, learning, toolchains, writes);
	add_learned(&draft, learning, writes);
	return draft.whole ? layers_as_extension(draft.layers, profiles) : NULL;
}
