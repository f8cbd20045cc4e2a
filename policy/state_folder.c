#include "policy/state_folder.h"

#include <string.h>

#include "policy/indirect.h"
#include "policy/matcher.h"
#include "policy/spelling.h"

#define STORE ".local/state/landstrip/runs"
#define APPROVALS "landstrip/approved"
/* The paths of sockets are short, and tools put theirs beneath HOME and TMPDIR. */
#define HOMES ".landstrip/homes"

const char homes_origin[] = "the private homes of other projects and profiles";
static const char runs_origin[] = "the store of recorded runs";
static const char temp_origin[] = "the record of temp files";
static const char own_origin[] = "your own policies and approvals";

const char *approvals_folder(struct arena *arena, const struct place *place)
{
	const char *moved = place->variable ? place->variable(arena, "XDG_STATE_HOME") : NULL;
	if (moved && place_is_absolute(place, moved))
		return path_join(arena, moved, APPROVALS);
	return place->home ? path_join(arena, place->home, ".local/state/" APPROVALS) : NULL;
}

const char *store_needed(struct arena *arena, const struct place *place, struct failure *failure)
{
	if (place->home)
		return path_join(arena, place->home, STORE);
	fail(failure, CODE_POLICY_HOME_UNAVAILABLE,
	     "recorded runs are kept in the home folder; set HOME to its absolute path");
	return NULL;
}

static bool holds_a_link_to(const char *root, const struct resolution *folder)
{
	for (size_t i = 0; i < folder->crossing_count; i++)
		if (path_within(folder->crossings[i].link, root))
			return true;
	return false;
}

static bool could_be_misled(const struct policy *policy, const struct resolution *folder)
{
	for (size_t i = 0; i < policy->rule_count; i++)
		if (policy->rules[i].kind == RULE_ALLOW_WRITE &&
		    holds_a_link_to(policy->rules[i].path, folder))
			return true;
	return false;
}

/*
 * Undo acts with all of the user's rights, so a forged run is worth more than a write root. It is
 * worth nothing to a command that may write all of home, and so the shell's start-up files.
 */
static bool could_be_forged(const struct policy *policy, const struct resolution *folder)
{
	const char *home = policy->place.home;
	bool reached = false, opens_home = false, guards_home = false;
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->kind == RULE_ALLOW_WRITE) {
			reached |= holds_a_link_to(rule->path, folder) ||
				   paths_overlap(rule->path, folder->path);
			opens_home |= rule_covers_its_path(rule) && path_within(home, rule->path);
		} else if (rule->role == ROLE_POLICY && (KIND_BIT(rule->kind) & WRITE_DENIALS)) {
			guards_home |= paths_overlap(home, rule->path);
		}
	}
	return reached && (!opens_home || guards_home);
}

static void deny(struct arena *arena, struct policy *policy, enum rule_kind kind,
		 const struct resolution *where, const char *origin)
{
	struct rule *rule = builtin_rule(arena, kind, where->path, origin);
	bind_resolved(arena, policy, rule, ROLE_BUILTIN, where);
}

/* Whether another rule on reading could outrank one that hides the content of this folder. */
static bool is_reached_into(const struct policy *policy, const char *folder)
{
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if ((KIND_BIT(rule->kind) & (READ_DENIALS | KIND_BIT(RULE_ALLOW_READ))) &&
		    (path_within(rule->path, folder) ||
		     (rule->pattern && path_within(folder, rule->path))))
			return true;
	}
	return false;
}

/* Says whether the folder is there. */
static bool close_to_writes(struct arena *arena, struct policy *policy,
			    const struct resolution *where, const char *origin)
{
	bool exists = where->path && where->type != ENTRY_MISSING;
	if (exists || (where->path && could_be_forged(policy, where)))
		deny(arena, policy, RULE_DENY_WRITE_ALWAYS, where, origin);
	return exists;
}

struct resolution state_find_temp_owners(struct arena *arena, const struct place *place)
{
	return place->home ? place_follow(arena, place, place->home, TEMP_OWNERS)
			   : (struct resolution){ 0 };
}

struct resolution state_find_homes(struct arena *arena, const struct place *place)
{
	return place->home ? place_follow(arena, place, place->home, HOMES)
			   : (struct resolution){ 0 };
}

/* Hiding the names too would send each listing to the supervisor. */
static void close_to_all(struct arena *arena, struct policy *policy, const struct resolution *where,
			 const char *origin)
{
	if (close_to_writes(arena, policy, where, origin))
		deny(arena, policy,
		     is_reached_into(policy, where->path) ? RULE_DENY_READ_ALWAYS
							  : RULE_HIDE_CONTENT,
		     where, origin);
}

static bool has_write_root_at(const struct policy *policy, const char *folder)
{
	for (size_t i = 0; i < policy->rule_count; i++)
		if (policy->rules[i].kind == RULE_ALLOW_WRITE &&
		    paths_overlap(policy->rules[i].path, folder))
			return true;
	return false;
}

static void close_homes(struct arena *arena, struct policy *policy)
{
	const struct place *place = &policy->place;
	struct resolution homes = state_find_homes(arena, place);
	bool hides = ir_limits_reads(policy->ir),
	     missing = !homes.path || homes.type == ENTRY_MISSING;
	/* A denial of writes would only have to be taken apart again, for the run's temp folder. */
	bool shares = !place->fold_case && !missing && !has_write_root_at(policy, homes.path) &&
		      !is_reached_into(policy, homes.path);
	/* A Windows token that leaves reads open can hide nothing. */
	if (place->windows && !hides)
		close_to_writes(arena, policy, &homes, homes_origin);
	else if (!shares)
		close_to_all(arena, policy, &homes, homes_origin);
	/* The first home may be made during this run. */
	if (shares || (missing && homes.path && hides && ir_uses_profile(policy->ir)))
		deny(arena, policy, RULE_HIDE_CONTENT, &homes, homes_origin);
}

/* A later launch trusts these, and may not have this one's XDG_STATE_HOME. */
static void close_own_policies(struct arena *arena, struct policy *policy)
{
	const struct place *place = &policy->place;
	struct strings folders =
		text_split(arena, OWN_PROFILES " " OWN_POLICIES " .local/state/" APPROVALS, " ");
	for (size_t i = 0; i < folders.count; i++)
		folders.items[i] = path_join(arena, place->home, folders.items[i]);
	const char *approvals = approvals_folder(arena, place);
	if (!strings_have(folders, approvals))
		strings_add(arena, &folders, approvals);
	for (size_t i = 0; i < folders.count; i++) {
		struct resolution where = place_follow(arena, place, "/", folders.items[i]);
		close_to_writes(arena, policy, &where, own_origin);
	}
}

void bind_state_folder(struct arena *arena, struct policy *policy)
{
	const struct place *place = &policy->place;
	if (place->look && place->home)
		close_own_policies(arena, policy);
	if (place->look && !place->private_home)
		close_homes(arena, policy);
	/* Only Linux records, and every other system folds case. */
	if (!place->home || !place->look || place->fold_case)
		return;
	struct resolution runs = place_follow(arena, place, place->home, STORE);
	close_to_all(arena, policy, &runs, runs_origin);
	/* The temp owners hold only names that /tmp shows, so a rule on reading would only cost time. */
	struct resolution temp = state_find_temp_owners(arena, place);
	close_to_writes(arena, policy, &temp, temp_origin);
	policy->temp_owners = could_be_misled(policy, &temp) ? NULL : temp.path;
	/* A run that adds temp owners settles its project first, since its command could make a .git. */
	if (policy->ir->allow_own_temp_files)
		policy->temp_project = outermost_top(arena, place);
}

/* Such a rule exists only where a write root could hold the folder. */
static bool closes_missing(const struct bound_rule *rule)
{
	const char *origin = rule->source->origin.source;
	return (origin == runs_origin || origin == temp_origin || origin == homes_origin ||
		origin == own_origin) &&
	       rule->type == ENTRY_MISSING;
}

struct strings state_left_to_make(struct arena *arena, const struct policy *policy)
{
	struct strings folders = { 0 };
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (closes_missing(rule) &&
		    policy_decide(policy, OP_WRITE, path_folder(arena, rule->path)).allowed)
			strings_add(arena, &folders, rule->path);
	}
	return folders;
}

static void take_out(struct policy *policy, const struct rule *source)
{
	size_t kept = 0;
	for (size_t i = 0; i < policy->rule_count; i++)
		if (policy->rules[i].source != source)
			policy->rules[kept++] = policy->rules[i];
	policy->rule_count = kept;
}

bool state_leave_open(struct arena *arena, struct policy *policy)
{
	size_t before = policy->rule_count;
	for (size_t i = before; i--;)
		if (i < policy->rule_count && closes_missing(&policy->rules[i]))
			take_out(policy, policy->rules[i].source);
	if (policy->rule_count == before)
		return false;
	policy_rebuild(arena, policy);
	return true;
}

static void deny_names(struct arena *arena, struct policy *policy, enum rule_kind kind,
		       const char *homes, const char *pattern)
{
	struct rule *rule = builtin_rule(arena, kind, homes, homes_origin);
	rule->pattern = pattern;
	rule->glob = pattern;
	bind_resolved(arena, policy, rule, ROLE_BUILTIN,
		      &(struct resolution){ .path = homes, .type = ENTRY_FOLDER });
}

/* No allow outranks a final denial, so patterns match each other name. The two start differently. */
void state_close_other_homes(struct arena *arena, struct policy *policy, enum rule_kind kind,
			     const char *homes, const char *temp)
{
	const char *home = policy->place.private_home;
	const char *own[] = { home ? path_leaf(home) : "", temp ? path_leaf(temp) : "" };
	deny_names(arena, policy, kind, homes, arena_printf(arena, "[!%.1s%.1s]*", own[0], own[1]));
	for (const char **name = own; name < own + COUNT_OF(own); name++)
		for (int i = 1; i <= (int)strlen(*name); i++)
			deny_names(arena, policy, kind, homes,
				   (*name)[i]
					   ? arena_printf(arena, "%.*s[!%c]*", i, *name, (*name)[i])
					   : arena_printf(arena, "%s?*", *name));
}

void state_spare_temp(struct arena *arena, struct policy *policy, const char *temp)
{
	const char *homes = path_folder(arena, temp);
	bool is_new = true;
	for (size_t i = 0; i < policy->rule_count; i++)
		is_new &= policy->rules[i].source->origin.source != homes_origin ||
			  policy->rules[i].type != ENTRY_FOLDER;
	if (is_new)
		close_homes(arena, policy);
	unsigned kinds = 0;
	size_t kept = 0;
	for (const struct bound_rule *rule = policy->rules;
	     rule < policy->rules + policy->rule_count; rule++)
		if (rule->source->origin.source != homes_origin || strcmp(rule->path, homes) != 0 ||
		    (!rule_is_final(rule->kind) && rule->type == ENTRY_FOLDER))
			policy->rules[kept++] = *rule;
		else if (rule->type == ENTRY_FOLDER)
			kinds |= KIND_BIT(rule->kind);
	policy->rule_count = kept;
	if (kinds & KIND_BIT(RULE_DENY_READ_ALWAYS))
		deny_names(arena, policy, RULE_HIDE_CONTENT, homes, NULL);
	/* Only a denial that names a path in the folder keeps a symlink from taking its place. */
	if (kinds & KIND_BIT(RULE_DENY_WRITE_ALWAYS))
		deny_names(arena, policy, RULE_DENY_WRITE_ALWAYS, path_join(arena, homes, ".masks"),
			   NULL);
	for (enum rule_kind kind = 0; kind < RULE_KINDS; kind++)
		if (kinds & KIND_BIT(kind))
			state_close_other_homes(arena, policy, kind, homes, temp);
	if (kinds || is_new)
		policy_rebuild(arena, policy);
}
