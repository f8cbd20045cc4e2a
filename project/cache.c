#include "project/cache.h"

#include <unistd.h>

#include "base/files.h"
#include "policy/indirect.h"
#include "policy/masks.h"
#include "policy/parameters.h"
#include "policy/spelling.h"
#include "policy/state_folder.h"
#include "project/home.h"
#include "runtime/backend.h"
#include "runtime/system.h"

/* An entry that binding has stopped at a symlink gets no cache made. */
static const char *cache_missing(struct arena *arena, const struct policy *policy)
{
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->kind != RULE_ALLOW_WRITE || rule->source->anchor != ANCHOR_CACHE ||
		    rule->type != ENTRY_MISSING)
			continue;
		const char *cache = place_resolve(arena, &policy->place, policy->place.cache);
		const char *rest = rule->source->path;
		if (cache && !strcmp(rule->path, *rest ? path_join(arena, cache, rest) : cache))
			return cache;
	}
	return NULL;
}

/* As in a shell, a wildcard matches no leading dot. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the pattern has names */
static bool folder_has(struct arena *arena, const char *folder, const char *pattern)
{
	const char *first = arena_strndup(arena, pattern, strcspn(pattern, "/"));
	const char *rest = pattern + strlen(first) + (pattern[strlen(first)] == '/');
	struct strings names = { 0 };
	if (strpbrk(first, "*?["))
		names = system_folder_names(arena, folder);
	else
		strings_add(arena, &names, first);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i], *path = path_join(arena, folder, name);
		if ((*name != '.' || *first == '.') &&
		    pattern_matches_name(first, name, strlen(name), false) &&
		    (*rest ? folder_has(arena, path, rest) : !access(path, F_OK)))
			return true;
	}
	return false;
}

static bool project_has(struct arena *arena, struct strings patterns)
{
	bool found = !patterns.count;
	for (size_t i = 0; !found && i < patterns.count; i++)
		found = folder_has(arena, *patterns.items[i] == '/' ? "/" : ".", patterns.items[i]);
	return found;
}

/* Whether this policy's command, or one that was started elsewhere, could have chosen the place. */
static bool crosses_planted_link(struct arena *arena, const struct policy *policy,
				 const struct resolution *where)
{
	for (size_t i = 0; i < where->crossing_count; i++)
		if (!where->crossings[i].fixed &&
		    policy_decide(policy, OP_ALTER, where->crossings[i].link).allowed)
			return true;
	return doubtful_link(arena, &policy->place, where);
}

/*
 * The real place of the first that exists and is safe. "${env:NAME}/x" is none while NAME is not
 * set. One that is linked whole is never read here, and the command's own rights decide on it.
 */
static const char *first_source(struct arena *arena, const struct policy *policy,
				struct strings candidates, bool linked_whole)
{
	const struct place *place = &policy->place;
	for (size_t i = 0; i < candidates.count; i++) {
		const char *text = candidates.items[i];
		const char *start = parameters_fill(arena, policy,
						    arena_strndup(arena, text, strcspn(text, "/")));
		const char *path = parameters_fill(arena, policy, text);
		if (!path || *path != '/' || (*text != '/' && !*start))
			continue;
		struct resolution where = place_follow(arena, place, "/", path);
		/* The kernel keeps the command from parts of /proc that its policy lets it read. */
		if (where.path && where.type != ENTRY_MISSING &&
		    !paths_overlap(where.path, "/proc") &&
		    (linked_whole || !crosses_planted_link(arena, policy, &where)))
			return where.path;
	}
	return NULL;
}

/*
 * Where the cache is, or NULL if the command may not write it or could have moved it. A seed is
 * staged beside the outermost folder that the command owns: its private home, or else the cache.
 */
static const char *cache_to_seed(struct arena *arena, const struct policy *policy,
				 const char **staging)
{
	const struct place *place = &policy->place;
	if (!place->cache || place->windows)
		return NULL;
	const char *own = place->private_home ? place->private_home : place->cache;
	struct resolution beside = place_follow(arena, place, "/", path_folder(arena, own));
	if (!beside.path || crosses_planted_link(arena, policy, &beside))
		return NULL;
	/* An earlier run may have left a link in the cache's place, so that name is not resolved. */
	const char *top = path_join(arena, beside.path, path_leaf(own));
	const char *cache = arena_printf(arena, "%s%s", top, place->cache + strlen(own));
	*staging = arena_printf(arena, "%s.seed", top);
	return policy_decide(policy, OP_ALTER, cache).allowed &&
			       !policy_decide(policy, OP_ALTER, *staging).allowed
		       ? cache
		       : NULL;
}

/* Returns whether the seed is in the cache, or is due there. */
static bool read_seed(struct arena *arena, const struct policy *policy, const char *cache,
		      const char *entry, struct seed *seed)
{
	const char *to = member_value(arena, entry, "to");
	if (!to || name_is_dots(path_leaf(to)))
		return false;
	static const char in_home[] = "${privateHome}/";
	if (!text_starts_with(to, in_home))
		seed->to = path_join(arena, cache, to);
	else if (policy->place.private_home)
		seed->to = path_join(arena, path_folder(arena, cache), to + strlen(in_home));
	else
		return false;
	bool missing = policy->place.look(arena, seed->to).type == ENTRY_MISSING;
	seed->link = member_values(arena, entry, "link");
	seed->copy = member_values(arena, entry, "copy");
	seed->whole = member_values(arena, entry, "whole");
	seed->skip = member_values(arena, entry, "skip");
	const char *from =
		first_source(arena, policy, member_values(arena, entry, "from"),
			     seed_matches(seed->link, ".") && !seed_matches(seed->copy, "."));
	bool usable = from && !paths_overlap(from, cache) && !paths_overlap(from, seed->to) &&
		      policy_decide(policy, OP_READ, from).allowed;
	seed->from = usable ? from : NULL;
	return !missing || (usable && project_has(arena, member_values(arena, entry, "when")));
}

/* Seeds fold only if a supervisor will serve the run. */
static void cache_find_seeds(struct arena *arena, struct policy *policy, bool folds)
{
	struct strings entries = policy->ir->cache_seeds;
	struct seed seed = { .folds = folds };
	const char *cache = entries.count ? cache_to_seed(arena, policy, &seed.staging) : NULL;
	for (size_t i = 0; cache && i < entries.count; i++)
		if (read_seed(arena, policy, cache, entries.items[i], &seed)) {
			*arena_push(arena, policy->seeds, policy->seed_count) = seed;
			policy->seeds_watch_lists |= seed.whole.count > 0;
		}
}

/* Before binding, which hides the store from the command only if it is there. */
static bool make_store(struct arena *arena, const struct place *place, struct failure *failure)
{
	const char *store = store_needed(arena, place, failure);
	return store && folder_make_private(arena, store, failure);
}

/* If one cannot be made, the plan names that gap. */
static bool made_state_folders(struct arena *arena, const struct policy *policy)
{
	struct failure ignored;
	struct strings folders = state_left_to_make(arena, policy);
	for (size_t i = 0; i < folders.count; i++)
		folder_make_private(arena, folders.items[i], &ignored);
	return folders.count > 0;
}

bool project_bind(struct arena *arena, const struct launch *launch, const struct launch_site *site,
		  struct policy *policy, struct failure *failure)
{
	const struct ir *ir = &launch->artifact->ir;
	const struct backend *backend = site->backend;
	unsigned traits = backend ? backend->traits : 0;
	bool supervises = (traits & CAN_QUERY) && !site->lacking;
	if (launch->options.tag && !launch->options.record && !launch->options.record_by_default)
		return fail(failure, CODE_USAGE_ERROR, "--tag goes with --record");
	if ((backend && !backend_check_needs(arena, launch, backend, site->lacking, failure)) ||
	    (launch->options.record && !make_store(arena, &site->place, failure)) ||
	    (ir->private_home && !home_make(arena, ir, site->place, failure)) ||
	    !policy_bind(arena, ir, &site->place, policy, failure))
		return false;
	const char *cache = cache_missing(arena, policy);
	if (cache && (!system_make_cache(arena, cache, policy->place.cwd, failure) ||
		      !policy_bind(arena, ir, &site->place, policy, failure)))
		return false;
	if ((traits & NEEDS_STATE_FOLDERS) && made_state_folders(arena, policy) &&
	    !policy_bind(arena, ir, &site->place, policy, failure))
		return false;
	if (ir->private_home)
		home_furnish(arena, policy, launch->envp);
	masks_remember(arena, policy);
	if (traits & NEEDS_MASKED_COPIES)
		masks_copy(arena, policy);
	else if (backend && !supervises)
		masks_warn_of_git(arena, policy);
	place_remember(arena, &policy->place);
	cache_find_seeds(arena, policy, supervises);
	place_forget(&policy->place);
	for (size_t i = 0; i < policy->seed_count; i++)
		seed_prepare(arena, policy, &policy->seeds[i]);
	return true;
}
