/* Names what a plan leaves unenforced. */
#include "policy/citation.h"
#include "policy/git/guard.h"
#include "policy/masks.h"
#include "policy/guarded.h"
#include "policy/own_temp.h"
#include "targets/linux/planner.h"

static void lose_if(struct arena *arena, struct plan *plan, bool lost, const char *what)
{
	if (lost)
		gaps_add(arena, &plan->gaps, false,
			 arena_printf(arena, "with no supervisor, %s", what));
}

bool plan_meets_hole(const struct plan *plan, const char *path, word_test *meets)
{
	for (size_t i = 0; i < plan->holed_roots.count; i++)
		if (meets(path, plan->holed_roots.items[i]))
			return true;
	return false;
}

static bool meets_read_grant(const struct plan *plan, const struct bound_rule *rule)
{
	for (size_t i = 0; plan->reads == READS_SUPERVISED && i < plan->grant_count; i++)
		if ((plan->grants[i].rights & FS_READ_FILE) && plan->grants[i].folder &&
		    paths_overlap(rule->path, plan->grants[i].path))
			return true;
	return false;
}

static bool is_lost(const struct plan *plan, const struct bound_rule *rule)
{
	if (rule->kind == RULE_ALLOW_SOCKET)
		return !(plan->handled_fs & FS_RESOLVE_UNIX);
	if (!rule_is_denial(rule->kind) || rule->role == ROLE_LINK)
		return false;
	return !plan->kernel.landlock_abi || plan_meets_hole(plan, rule->path, paths_overlap) ||
	       ((KIND_BIT(rule->kind) & READ_DENIALS) && meets_read_grant(plan, rule));
}

static void lose_path_rules(struct arena *arena, const struct policy *policy, struct plan *plan)
{
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		bool grantable = rule_covers_its_path(rule) &&
				 (rule->type == ENTRY_FOLDER || rule->type == ENTRY_OTHER);
		bool lost = is_lost(plan, rule);
		if (lost || (rule->kind == RULE_ALLOW_WRITE && !grantable))
			lose_if(arena, plan, true,
				arena_printf(arena,
					     lost ? "%s is not enforced"
						  : "%s grants nothing: it names no existing path",
					     rule_text(arena, rule)));
	}
}

static void lose_supervisor(struct arena *arena, const struct policy *policy, enum trap_level traps,
			    struct plan *plan)
{
	const struct ir *ir = policy->ir;
	bool writable = ir_has_rule(ir, RULE_ALLOW_WRITE);
	lose_path_rules(arena, policy, plan);
	if (policy->guarded && writable)
		gaps_add(arena, &plan->gaps, true, GUARDED_FILES_GAP);
	if (ir->mask_secrets)
		gaps_add(arena, &plan->gaps, true, MASKS_GAP);
	if (policy->git && writable)
		gaps_add(arena, &plan->gaps, true, GIT_GUARD_GAP);
	lose_if(arena, plan, writable,
		"changes of mode, owner, times and xattrs are not limited to allowWrite, and new "
		"ptys and shared memory are refused");
	lose_if(arena, plan, writable && plan->kernel.landlock_abi < ABI_TRUNCATE,
		"truncation is not limited to allowWrite");
	lose_if(arena, plan, plan->listable.count,
		"folders above a read-denied folder cannot be listed");
	lose_if(arena, plan, opens_any_tcp(ir) && !ir->network.allow_all,
		plan->connect_port_count ? "the proxy ports are open on every host"
					 : "TCP is not limited to loopback");
	lose_if(arena, plan, opens_any_unix_socket(ir),
		"sockets that start processes outside are not closed");
	if (ir->guard_hard_links && writable)
		gaps_add(arena, &plan->gaps, true,
			 "with no supervisor, filesystem.guardHardLinks has no effect");
	if (ir->allow_own_temp_files)
		gaps_add(arena, &plan->gaps, true, OWN_TEMP_GAP);
	const struct network *network = &ir->network;
	if (!network->allow_all && (network->allow_own_sockets || network->local_ports.count))
		gaps_add(arena, &plan->gaps, true,
			 "with no supervisor, allowOwnSockets and allowLocalPorts grant nothing");
	lose_if(arena, plan, traps != TRAPS_NONE, "denials are not reported");
}

void plan_gaps(struct arena *arena, const struct policy *policy, enum trap_level traps,
	       struct plan *plan)
{
	int abi = plan->kernel.landlock_abi;
	if (!abi)
		gaps_add(arena, &plan->gaps, false,
			 arena_printf(arena,
				      "Landlock is unavailable, so %sprocesses outside can be "
				      "traced; it needs Linux 5.13, landlock in the lsm= boot "
				      "list, and no landstrip around this one",
				      plan->supervised ? ""
						       : "reads and writes are not limited and "));
	if (abi < ABI_SCOPES && !plan->supervised)
		gaps_add(
			arena, &plan->gaps, true,
			"with no supervisor, processes outside can be signalled before Linux 6.12");
	if (!plan->kernel.listener)
		lose_supervisor(arena, policy, traps, plan);
}
