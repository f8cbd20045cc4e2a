/* Ties the IR to a place: parameters filled in, symlinks resolved. */
#include <string.h>

#include "base/path.h"
#include "policy/git/survey.h"
#include "policy/guarded.h"
#include "policy/indirect.h"
#include "policy/masks.h"
#include "policy/matcher.h"
#include "policy/own_temp.h"
#include "policy/parameters.h"
#include "policy/private_home.h"
#include "policy/state_folder.h"

struct pending {
	const struct rule *rule;
	enum rule_role role;
	struct resolution where;
	bool indirect;
	const char *objection; /* why the rule is left out, or NULL */
};

struct binder {
	struct arena *arena;
	struct policy *policy;
	struct pending *pending;
	size_t count;
	const char *top; /* of the project, once a rule has needed it */
	struct strings trees;
	bool allows_cross_links, has_indirect_allows;
};

bool rule_covers_its_path(const struct bound_rule *rule)
{
	return !rule->pattern || !strcmp(rule->pattern, "**");
}

static void pin_links(struct arena *arena, struct policy *policy, const struct rule *source,
		      const struct resolution *where)
{
	for (size_t i = 0; i < where->crossing_count; i++) {
		struct bound_rule pin = {
			.kind = rule_is_final(source->kind) ? RULE_DENY_WRITE_ALWAYS
							    : RULE_DENY_WRITE,
			.role = ROLE_LINK,
			.path = where->crossings[i].link,
			.type = ENTRY_LINK,
			.source = source,
		};
		*arena_push(arena, policy->rules, policy->rule_count) = pin;
	}
}

/* No real path has "self" in it, so such a denial must cover every process or it would be void. */
static void widen_to_all_processes(struct arena *arena, struct bound_rule *rule)
{
	const char *rest = path_under_proc_self(rule->path);
	if (!rest)
		return;
	rule->pattern =
		arena_printf(arena, "[0-9]*/**%s/%s", rest, rule->pattern ? rule->pattern : "");
	rule->path = "/proc";
	rule->glob = true;
	rule->type = ENTRY_FOLDER;
}

/*
 * Whether an entry of the user's names a path, and does not just open files of a kind. A
 * profile's own entries lift nothing, since a variable or a link may decide where they lead.
 */
static bool names_a_path(const struct rule *rule)
{
	const char *last = path_leaf(rule->pattern ? rule->pattern : rule->path);
	return !rule_profile(rule) && last[strspn(last, ".")] &&
	       !(rule->pattern && strpbrk(last, "*?["));
}

void bind_resolved(struct arena *arena, struct policy *policy, const struct rule *source,
		   enum rule_role role, const struct resolution *where)
{
	struct bound_rule rule = { .kind = source->kind,
				   .role = role,
				   .path = where->path,
				   .pattern = source->pattern,
				   .glob = source->glob,
				   .liftable = source->kind == RULE_DENY_WRITE &&
					       (source->guards_file || rule_profile(source)),
				   .type = where->type,
				   .source = source };
	if (rule_is_denial(rule.kind))
		widen_to_all_processes(arena, &rule);
	*arena_push(arena, policy->rules, policy->rule_count) = rule;
	if (rule_is_denial(rule.kind))
		pin_links(arena, policy, source, where);
	if (rule.kind != RULE_ALLOW_WRITE || role != ROLE_POLICY || !policy->has_liftable ||
	    !names_a_path(source))
		return;
	rule.kind = RULE_LIFT;
	rule.glob = false;
	*arena_push(arena, policy->rules, policy->rule_count) = rule;
}

static bool follow_path(struct binder *binder, struct pending pending, const char *base,
			const char *rest, struct failure *failure)
{
	const struct rule *rule = pending.rule;
	struct resolution where = place_follow(binder->arena, &binder->policy->place, base, rest);
	if (!where.path)
		return fail(
			failure, CODE_POLICY_TRAVERSAL_DEPTH,
			"%s: %s entry \"%s\" leads through a loop of symlinks at %s; remove the "
			"link or the entry",
			rule->origin.source, rule_kind_name(rule->kind), rule->text,
			where.crossings[0].link);
	pending.where = where;
	binder->allows_cross_links |= crosses_users_link(&where) && !rule_is_denial(rule->kind);
	pending.indirect = allow_is_indirect(binder->arena, &binder->policy->place, rule, &where);
	binder->has_indirect_allows |= pending.indirect;
	*arena_push(binder->arena, binder->pending, binder->count) = pending;
	return true;
}

/* A denial also holds in the work trees further out, or a new .git would lift it for the next run. */
static bool follow_in_project(struct binder *binder, struct pending pending,
			      struct failure *failure)
{
	const struct rule *rule = pending.rule;
	if (!binder->top) {
		binder->top = project_top(binder->arena, &binder->policy->place);
		binder->trees = enclosing_work_trees(binder->arena, &binder->policy->place);
	}
	const char *top = binder->top;
	struct strings trees = binder->trees;
	for (size_t i = 1; rule_is_denial(rule->kind) && i < trees.count; i++)
		if ((rule->pattern ||
		     !path_within(top, path_join(binder->arena, trees.items[i], rule->path))) &&
		    !follow_path(binder, pending, trees.items[i], rule->path, failure))
			return false;
	return follow_path(binder, pending, top, rule->path, failure);
}

static bool follow_rule(struct binder *binder, const struct rule *rule, enum rule_role role,
			struct failure *failure)
{
	const struct place *place = &binder->policy->place;
	struct pending pending = { .rule = rule, .role = role };
	if (rule->anchor == ANCHOR_PROJECT)
		return follow_in_project(binder, pending, failure);
	const char *base = rule->anchor == ANCHOR_CWD     ? place->cwd
			   : rule->anchor == ANCHOR_HOME  ? place->home
			   : rule->anchor == ANCHOR_CACHE ? place->cache
							  : "/";
	if (place->windows && rule->anchor == ANCHOR_ROOT && *rule->path &&
	    !place_is_absolute(place, rule->path))
		base = arena_strndup(binder->arena, place->cwd, strcspn(place->cwd, "/"));
	if (!base)
		return fail(failure, CODE_POLICY_HOME_UNAVAILABLE,
			    "%s: %s entry \"%s\" needs the home folder; set HOME to its absolute "
			    "path",
			    rule->origin.source, rule_kind_name(rule->kind), rule->text);
	if (rule->anchor <= ANCHOR_HOME)
		return follow_path(binder, pending, base, rule->path, failure);
	struct strings paths = parameter_paths(binder->arena, place, rule);
	for (size_t i = 0; i < paths.count; i++)
		if (!follow_path(binder, pending, "/", paths.items[i], failure))
			return false;
	return true;
}

/*
 * The most that an earlier run can have been allowed to write: each allowWrite entry both as it
 * leads now and as it led before each of its links was there. That run may have been started at the
 * top of the work tree.
 */
static struct policy earlier_writes(const struct binder *binder)
{
	struct policy earlier = { .ir = binder->policy->ir,
				  .place.fold_case = binder->policy->place.fold_case,
				  .has_liftable = binder->policy->has_liftable };
	struct strings trees = enclosing_work_trees(binder->arena, &binder->policy->place);
	for (size_t i = 0; i < binder->count; i++) {
		const struct pending *pending = &binder->pending[i];
		const struct resolution *where = &pending->where;
		/* A project's denial may have come in the same clone as a link that it covers. */
		if (rule_is_denial(pending->rule->kind) &&
		    (where->crossing_count || rule_is_from(pending->rule, ORIGIN_PROJECT)))
			continue;
		bind_resolved(binder->arena, &earlier, pending->rule, pending->role, where);
		for (size_t j = 0; j < where->crossing_count; j++) {
			struct resolution before = { .path = where->crossings[j].unfollowed };
			bind_resolved(binder->arena, &earlier, pending->rule, pending->role,
				      &before);
		}
		const struct rule *rule = pending->rule;
		bool is_start = (rule->anchor == ANCHOR_CWD || rule->anchor == ANCHOR_PROJECT) &&
				!*rule->path;
		for (size_t j = 0; is_start && rule->kind == RULE_ALLOW_WRITE && j < trees.count;
		     j++)
			bind_resolved(binder->arena, &earlier, rule, pending->role,
				      &(struct resolution){ .path = trees.items[j] });
	}
	policy_rebuild(binder->arena, &earlier);
	return earlier;
}

static void warn_of(const struct binder *binder, const struct pending *pending, const char *what)
{
	strings_add(binder->arena, &binder->policy->warnings,
		    arena_printf(binder->arena, "%s entry \"%s\" %s; name %s if you mean it",
				 rule_kind_name(pending->rule->kind), pending->rule->text, what,
				 pending->where.path));
}

static void stop_at_planted_link(struct binder *binder, const struct policy *earlier,
				 struct pending *pending)
{
	for (size_t i = 0; i < pending->where.crossing_count; i++) {
		const struct crossing *crossing = &pending->where.crossings[i];
		if (crossing->fixed ||
		    (!policy_decide(earlier, OP_ALTER, crossing->link).allowed &&
		     !own_temp_could_plant(binder->arena, binder->policy, crossing->link)))
			continue;
		warn_of(binder, pending, arena_printf(binder->arena, NOT_FOLLOWED, crossing->link));
		bool at_link = !strcmp(crossing->link, crossing->unfollowed);
		pending->where =
			(struct resolution){ .path = crossing->unfollowed,
					     .type = at_link ? ENTRY_LINK : ENTRY_MISSING };
		return;
	}
}

static void stop_at_planted_links(struct binder *binder)
{
	struct policy earlier = earlier_writes(binder);
	for (size_t i = 0; i < binder->count; i++)
		if (!rule_is_denial(binder->pending[i].rule->kind) && !binder->pending[i].objection)
			stop_at_planted_link(binder, &earlier, &binder->pending[i]);
}

static void judge_indirect_allows(struct binder *binder)
{
	struct arena *arena = binder->arena;
	struct policy direct = { .ir = binder->policy->ir, .place = binder->policy->place };
	struct pending *end = binder->pending + binder->count;
	for (struct pending *each = binder->pending; each < end; each++)
		if ((KIND_BIT(each->rule->kind) & (READ_DENIALS | KIND_BIT(RULE_ALLOW_READ))) &&
		    !each->indirect && !denial_is_reopened(direct.ir, each->rule))
			bind_resolved(arena, &direct, each->rule, each->role, &each->where);
	policy_rebuild(arena, &direct);
	for (struct pending *each = binder->pending; each < end; each++)
		if (each->indirect)
			each->objection =
				indirect_objection(arena, &direct, each->rule, &each->where);
}

/* Most allows for reading matter only where home is hidden, so only a real loss is worth a line. */
static void warn_of_objections(const struct binder *binder)
{
	for (size_t i = 0; i < binder->count; i++) {
		const struct pending *each = &binder->pending[i];
		if (each->objection &&
		    (each->rule->kind != RULE_ALLOW_READ ||
		     (each->where.type != ENTRY_MISSING &&
		      !policy_decide(binder->policy, OP_READ, each->where.path).allowed)))
			warn_of(binder, each, each->objection);
	}
}

static bool follow_place(struct arena *arena, struct place *place, struct failure *failure)
{
	const char *cwd = place_follow(arena, place, "/", place->cwd).path;
	if (!cwd)
		return fail(failure, CODE_POLICY_TRAVERSAL_DEPTH,
			    "the starting directory %s leads through a loop of symlinks",
			    place->cwd);
	place->cwd = cwd;
	if (place->home)
		place->home = place_follow(arena, place, "/", place->home).path;
	place->cache = place_cache(arena, place);
	place->private_home = NULL;
	return true;
}

static bool check_start(const struct ir *ir, const struct place *place, struct failure *failure)
{
	bool top = !strcmp(place->cwd, "/") || !strchr(place->cwd, '/');
	if (!ir->require_project_folder ||
	    !(top || (place->home && path_within(place->home, place->cwd))))
		return true;
	return fail(failure, CODE_POLICY_START_TOO_WIDE,
		    "this policy is for a project's folder, and %s is %s: a command that may write "
		    "there could change what your shell and tools run next; change to the "
		    "project's folder",
		    place->cwd,
		    top                               ? "the root folder"
		    : strcmp(place->cwd, place->home) ? "above your home folder"
						      : "your home folder");
}

bool place_make_real(struct arena *arena, const struct ir *ir, struct place *place,
		     struct failure *failure)
{
	return follow_place(arena, place, failure) && check_start(ir, place, failure) &&
	       (!ir->private_home || private_home_locate(arena, ir, place, failure));
}

static bool follow_home_denials(struct binder *binder, struct failure *failure)
{
	struct rule *rules;
	size_t count = private_home_denials(binder->arena, &binder->policy->place, &rules);
	for (size_t i = 0; i < count; i++)
		if (!follow_rule(binder, &rules[i], ROLE_BUILTIN, failure))
			return false;
	return true;
}

static void bind_pending(const struct binder *binder, struct policy *policy)
{
	for (size_t i = 0; i < binder->count; i++)
		if (!binder->pending[i].objection)
			bind_resolved(binder->arena, policy, binder->pending[i].rule,
				      binder->pending[i].role, &binder->pending[i].where);
}

/* What git needs denied and granted depends on what the policy's own rules allow. */
static bool follow_git_rules(struct binder *binder, struct failure *failure)
{
	struct policy own = *binder->policy;
	bind_pending(binder, &own);
	policy_rebuild(binder->arena, &own);
	struct git_survey survey = { .arena = binder->arena, .policy = &own };
	if (!git_survey(&survey, failure))
		return false;
	binder->policy->git = survey.guard;
	binder->policy->warnings = survey.warnings;
	for (size_t i = 0; i < survey.count; i++)
		if (!follow_rule(binder, &survey.rules[i], ROLE_BUILTIN, failure))
			return false;
	return true;
}

bool policy_bind(struct arena *arena, const struct ir *ir, const struct place *place,
		 struct policy *policy, struct failure *failure)
{
	ir = facts_apply(arena, &place->run, ir);
	*policy = (struct policy){ .ir = ir,
				   .place = *place,
				   .has_liftable = ir->guard_files.count || ir_uses_profile(ir),
				   .proxied = place->run.proxy_port && !ir->network.allow_all };
	place_remember(arena, &policy->place);
	if ((place->find_disks && !place->find_disks(arena, &policy->place, failure)) ||
	    !place_make_real(arena, ir, &policy->place, failure))
		return false;

	struct binder binder = { .arena = arena, .policy = policy };
	for (size_t i = 0; i < ir->rule_count; i++)
		if (!follow_rule(&binder, &ir->rules[i], ROLE_POLICY, failure))
			return false;
	if (ir->private_home && !follow_home_denials(&binder, failure))
		return false;
	if (binder.has_indirect_allows)
		judge_indirect_allows(&binder);
	if (ir->guard_git && !follow_git_rules(&binder, failure))
		return false;
	if (binder.allows_cross_links)
		stop_at_planted_links(&binder);

	bind_pending(&binder, policy);
	if (ir->private_home)
		bind_private_home(arena, policy);
	if (ir->guard_files.count)
		bind_guarded_files(arena, policy);
	bind_builtins(arena, policy);
	bind_state_folder(arena, policy);
	bind_caseless_twins(arena, policy, 0);
	policy_rebuild(arena, policy);
	if (ir->mask_secrets && place->look)
		bind_masks(arena, policy);
	warn_of_objections(&binder);
	place_forget(&policy->place);
	return true;
}
