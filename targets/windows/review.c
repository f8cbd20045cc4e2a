/* Where a plan falls short of its policy. An ACE can only be put on something that exists. */
#include "policy/git/guard.h"
#include "policy/masks.h"
#include "policy/guarded.h"
#include "policy/matcher.h"
#include "policy/own_temp.h"
#include "targets/windows/plan.h"

#include <string.h>

#include "policy/citation.h"
#include "targets/windows/path.h"

struct acl_review {
	struct arena *arena;
	const struct policy *policy;
	struct acl_plan *plan;
	const struct rule *named; /* in the latest gap */
};

static bool is_about_reads(enum rule_kind kind)
{
	return kind == RULE_ALLOW_READ || (KIND_BIT(kind) & READ_DENIALS);
}

static bool is_allowance(enum rule_kind kind)
{
	return kind == RULE_ALLOW_READ || kind == RULE_ALLOW_WRITE ||
	       kind == RULE_DENY_WRITE_EXCEPT;
}

/* What something made at this path would inherit. */
static bool inherits(const struct acl_plan *plan, const char *path, uint32_t right)
{
	for (size_t i = plan->entry_count; i-- > 0;) {
		const struct acl_entry *entry = &plan->entries[i];
		if (entry->scope == SCOPE_TREE && winpath_within(path, entry->path))
			return entry->access.below.allow & right;
	}
	return false;
}

static bool granted_beneath(const struct acl_plan *plan, const char *path, uint32_t right)
{
	for (size_t i = 0; i < plan->entry_count; i++) {
		const struct acl_entry *entry = &plan->entries[i];
		if ((entry->access.below.allow & right) && winpath_within(entry->path, path))
			return true;
	}
	return false;
}

static void add_rule(struct arena *arena, struct rule_list *list, const struct bound_rule *rule)
{
	*arena_push(arena, list->items, list->count) = rule;
}

static void report_unenforced(struct acl_review *review, const struct bound_rule *rule)
{
	struct arena *arena = review->arena;
	add_rule(arena, &review->plan->unenforced, rule);
	/* One entry of a policy can make several rules. */
	const struct rule *last = review->named;
	if (last && last->kind == rule->source->kind && strcmp(last->text, rule->source->text) == 0)
		return;
	review->named = rule->source;

	const char *name = rule_text(arena, rule);
	const char *text =
		rule->pattern
			? arena_printf(arena, "%s holds only for what exists at launch", name)
			: arena_printf(arena, "%s does not hold for %s, which does not exist yet",
				       name, rule->path);
	gaps_add(arena, &review->plan->gaps, !(rule->pattern && is_about_reads(rule->kind)), text);
}

static void review_glob(struct acl_review *review, const struct bound_rule *rule, uint32_t right)
{
	struct acl_plan *plan = review->plan;
	if (is_allowance(rule->kind))
		add_rule(review->arena, &plan->left_out, rule);
	else if (inherits(plan, rule->path, right) || granted_beneath(plan, rule->path, right))
		report_unenforced(review, rule);
}

static void review_missing(struct acl_review *review, const struct bound_rule *rule, uint32_t right)
{
	bool granted = inherits(review->plan, rule->path, right);
	bool allowed = policy_decide(review->policy, right == MASK_READ_DATA ? OP_READ : OP_WRITE,
				     rule->path)
			       .allowed;
	if (is_allowance(rule->kind) && allowed && !granted)
		add_rule(review->arena, &review->plan->left_out, rule);
	else if (!is_allowance(rule->kind) && granted && !allowed)
		report_unenforced(review, rule);
}

static void review_rules(struct acl_review *review, enum target_id target)
{
	struct arena *arena = review->arena;
	for (size_t i = 0; i < review->policy->rule_count; i++) {
		const struct bound_rule *rule = &review->policy->rules[i];
		if (rule->kind >= RULE_ALLOW_SOCKET ||
		    (target == TARGET_WINDOWS_WRITE_RESTRICTED && is_about_reads(rule->kind)))
			continue;
		uint32_t right = is_about_reads(rule->kind) ? MASK_READ_DATA : MASK_WRITE_DATA;
		if (rule_opens_drive(rule)) {
			add_rule(arena, &review->plan->left_out, rule);
			strings_add(arena, &review->plan->warnings,
				    arena_printf(arena,
						 "%s is left out: name folders, not a whole drive",
						 rule_text(arena, rule)));
		} else if (rule_opens_cache(rule, review->plan->caches)) {
			add_rule(arena, &review->plan->left_out, rule);
		} else if (rule->pattern) {
			review_glob(review, rule, right);
		} else if (rule->type == ENTRY_MISSING && review->policy->place.look) {
			review_missing(review, rule, right);
		}
	}
}

static bool reads_open_by_default(struct arena *arena, const struct policy *policy)
{
	const char *cwd = policy->place.cwd;
	const char *drive = winpath_has_drive(cwd) ? arena_strndup(arena, cwd, 2) : "/";
	return policy_decide(policy, OP_READ, drive).allowed;
}

static void review_token(struct arena *arena, enum target_id target, const struct policy *policy,
			 struct gaps *gaps)
{
	if (policy->ir->allow_own_temp_files)
		gaps_add(arena, gaps, true, OWN_TEMP_GAP);
	if (target != TARGET_WINDOWS)
		gaps_add(arena, gaps, true,
			 "the program shares the user's desktop and logon session, so other "
			 "processes there are not closed to it");
	if (target == TARGET_WINDOWS_WRITE_RESTRICTED) {
		gaps_add(arena, gaps, true,
			 "a write-restricted token can write where Everyone can, and can delete "
			 "from any folder that the user fully controls");
		return;
	}
	if (ir_has_rule(policy->ir, RULE_HIDE_CONTENT))
		gaps_add(arena, gaps, true,
			 "the folders that hideContent covers cannot be listed either");
	if (reads_open_by_default(arena, policy))
		gaps_add(arena, gaps, true,
			 "only the allowRead and allowWrite roots are made readable, though the "
			 "policy leaves more open");
	/* Going on would end in "spawn EPERM" from some tool, far from the cause. */
	if (target == TARGET_WINDOWS && policy->ir->allow_named_pipes)
		gaps_add(
			arena, gaps, false,
			"an AppContainer cannot have windows.allowNamedPipes, which npm, Cargo and "
			"Ninja need to start their children; run `landstrip windows install` once, "
			"as an administrator");
	if (target == TARGET_WINDOWS)
		return;
	gaps_add(arena, gaps, true,
		 "outside the policy's paths, a restricted user can read what every account can, "
		 "and write where Everyone can");
	if (policy->ir->allow_named_pipes)
		gaps_add(arena, gaps, true,
			 "with windows.allowNamedPipes, a restricted user can regain any file that "
			 "its account made in an earlier run, denied or not");
	if (!policy->ir->network.allow_all)
		gaps_add(arena, gaps, true,
			 "a restricted user can look up DNS names, and can reach every loopback "
			 "port in the installed proxy range");
}

void acl_plan_review(struct arena *arena, enum target_id target, const struct policy *policy,
		     struct acl_plan *plan)
{
	struct acl_review review = { .arena = arena, .policy = policy, .plan = plan };
	const struct network *network = &policy->ir->network;
	review_rules(&review, target);
	if (policy->guarded)
		gaps_add(arena, &plan->gaps, true, GUARDED_FILES_GAP);
	if (policy->ir->mask_secrets)
		gaps_add(arena, &plan->gaps, true, MASKS_GAP);
	if (policy->git)
		gaps_add(arena, &plan->gaps, true, GIT_GUARD_GAP);
	review_token(arena, target, policy, &plan->gaps);
	if (!network->allow_all && (network->allow_own_sockets || network->local_ports.count))
		gaps_add(arena, &plan->gaps, true,
			 "on Windows, allowOwnSockets and allowLocalPorts grant nothing");
	if (target == TARGET_WINDOWS && !policy->ir->allow_windows_loopback &&
	    (network->http_proxy_port || network->socks_proxy_port))
		strings_add(arena, &plan->warnings,
			    "the proxy ports stay blocked: an AppContainer reaches loopback only "
			    "with windows.allowLoopback");
}
