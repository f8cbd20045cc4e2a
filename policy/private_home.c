#include "policy/private_home.h"

#include <string.h>

#include "base/sha256.h"
#include "base/text.h"
#include "policy/environment.h"
#include "policy/indirect.h"
#include "policy/matcher.h"
#include "policy/parameters.h"
#include "policy/spelling.h"
#include "policy/state_folder.h"

static const char hidden_origin[] = ORIGIN_PRIVATE_HOME;
static const char own_origin[] = "the private home";

const char *private_home_profile(struct arena *arena, const struct ir *ir)
{
	struct strings names = { 0 };
	struct text profile = { .arena = arena };
	strings_add_all(arena, &names, ir->home_names);
	names = strings_sorted_once(arena, names);
	for (size_t i = 0; i < names.count; i++)
		text_printf(&profile, "%s%s", i ? " " : "", names.items[i]);
	return text_string(&profile);
}

bool private_home_locate(struct arena *arena, const struct ir *ir, struct place *place,
			 struct failure *failure)
{
	const char *homes = state_find_homes(arena, place).path;
	if (!homes)
		return fail(failure, CODE_POLICY_HOME_UNAVAILABLE,
			    "the private home is kept in the real one; set HOME to its absolute "
			    "path");
	struct text owner = { .arena = arena };
	const char *project = place->look ? project_top(arena, place) : place->cwd;
	text_add_bytes(&owner, project, strlen(project) + 1);
	text_add(&owner, private_home_profile(arena, ir));
	unsigned char digest[SHA256_SIZE];
	sha256(owner.data, owner.length, digest);
	place->private_home = path_join(arena, homes, hex_of(arena, digest, HOME_NAME_BYTES));
	place->cache = path_join(arena, place->private_home, ".cache");
	return true;
}

size_t private_home_denials(struct arena *arena, const struct place *place, struct rule **rules)
{
	struct strings hidden = text_split(arena, place->windows ? "" : "/home /Users /root", " ");
	const char *parent = path_folder(arena, place->home);
	if (words_match("home Users", path_leaf(parent), text_equals) &&
	    !strings_have(hidden, parent))
		strings_add(arena, &hidden, parent);
	/* Containers give a user without a home the root folder, which holds the system too. */
	if (place->home[1] && !strings_have(hidden, place->home))
		strings_add(arena, &hidden, place->home);
	*rules = arena_array(arena, struct rule, hidden.count);
	for (size_t i = 0; i < hidden.count; i++)
		(*rules)[i] = *builtin_rule(arena, RULE_DENY_READ, hidden.items[i], hidden_origin);
	return hidden.count;
}

bool rule_hides_real_home(const struct bound_rule *rule)
{
	return rule && rule->source->origin.source == hidden_origin;
}

const char *private_home_twin(struct arena *arena, const struct place *place, const char *path)
{
	if (!place->home[1] || !path_within(path, place->home) ||
	    path_within(path, path_folder(arena, place->private_home)))
		return NULL;
	return arena_printf(arena, "%s%s", place->private_home, path + strlen(place->home));
}

static void add_rule(struct arena *arena, struct policy *policy, enum rule_kind kind,
		     const char *path, const char *pattern, const char *origin)
{
	struct rule *rule = builtin_rule(arena, kind, path, origin);
	rule->pattern = pattern;
	rule->glob = pattern;
	/* A link in this place is not followed: the launch refuses it. */
	struct resolution where = { .path = path };
	if (policy->place.look)
		where.type = policy->place.look(arena, path).type;
	bind_resolved(arena, policy, rule, ROLE_BUILTIN, &where);
}

/* An allow that a parameter or a symlink leads into a home could have been aimed by a command. */
static void drop_allows_in_homes(struct policy *policy, const char *homes)
{
	size_t kept = 0;
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule_is_denial(rule->kind) || rule->source->anchor <= ANCHOR_HOME ||
		    !path_within(rule->path, homes))
			policy->rules[kept++] = *rule;
	}
	policy->rule_count = kept;
}

/* Outside the private home, a path that may be written is readable with no further rule. */
static void reopen_write_roots(struct arena *arena, struct policy *policy)
{
	struct policy bound = *policy;
	bound.matcher = matcher_build(arena, bound.rules, bound.rule_count, bound.place.fold_case);
	for (size_t i = 0; i < bound.rule_count; i++) {
		struct bound_rule rule = bound.rules[i];
		if (rule.kind != RULE_ALLOW_WRITE ||
		    !rule_hides_real_home(policy_decide(&bound, OP_READ, rule.path).rule))
			continue;
		rule.kind = RULE_ALLOW_READ;
		*arena_push(arena, policy->rules, policy->rule_count) = rule;
	}
}

/* No allow outranks a final denial, so these patterns match each name but this home's own. */
static void deny_other_homes(struct arena *arena, struct policy *policy, enum rule_kind kind)
{
	const char *own = path_leaf(policy->place.private_home);
	const char *homes = path_folder(arena, policy->place.private_home);
	for (int i = 0; i <= (int)strlen(own); i++)
		add_rule(arena, policy, kind, homes,
			 own[i] ? arena_printf(arena, "%.*s[!%c]*", i, own, own[i])
				: arena_printf(arena, "%s?*", own),
			 homes_origin);
}

static bool is_reached(const struct policy *policy, enum rule_kind kind, const char *homes)
{
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->kind == kind && path_within(homes, rule->path) &&
		    (rule->pattern || kind == RULE_ALLOW_WRITE))
			return true;
	}
	return false;
}

void bind_private_home(struct arena *arena, struct policy *policy)
{
	const char *own = policy->place.private_home, *homes = path_folder(arena, own);
	drop_allows_in_homes(policy, homes);
	reopen_write_roots(arena, policy);
	if (is_reached(policy, RULE_ALLOW_WRITE, homes))
		deny_other_homes(arena, policy, RULE_DENY_WRITE_ALWAYS);
	if (is_reached(policy, RULE_ALLOW_READ, homes))
		deny_other_homes(arena, policy, RULE_DENY_READ_ALWAYS);
	add_rule(arena, policy, RULE_HIDE_CONTENT, homes, NULL, homes_origin);
	add_rule(arena, policy, RULE_ALLOW_WRITE, own, NULL, own_origin);
	add_rule(arena, policy, RULE_ALLOW_READ, own, NULL, own_origin);
}

static void set(struct arena *arena, struct strings *variables, const char *name, const char *value)
{
	strings_add(arena, variables, arena_printf(arena, "%s=%s", name, value));
}

void private_home_environment(struct arena *arena, const struct policy *policy, char **envp,
			      struct environment *rules)
{
	(void)envp;
	const struct place *place = &policy->place;
	const char *home = place->private_home;
	struct strings made = { 0 };
	set(arena, &made, "HOME", home);
	if (place->windows) {
		set(arena, &made, "USERPROFILE", home);
		set(arena, &made, "APPDATA", path_join(arena, home, "AppData/Roaming"));
	}
	rules->set = variables_join(arena, rules->set, made);
	struct strings dropped = text_split(arena, "XDG_*_HOME ZDOTDIR", " ");
	strings_add_all(arena, &dropped, rules->deny);
	rules->deny = dropped;
}
