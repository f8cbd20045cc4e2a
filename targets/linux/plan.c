/* Chooses the Landlock rules. They never grant a write that the policy denies. */
#include <string.h>

#include "policy/masks.h"
#include "targets/linux/planner.h"

enum {
	FS_CONTENT = FS_WRITE_FILE | FS_TRUNCATE | FS_IOCTL_DEV,
	FS_NAMES = FS_REMOVE_DIR | FS_REMOVE_FILE | FS_MAKE_DIR | FS_MAKE_REG | FS_MAKE_SOCK |
		   FS_MAKE_FIFO | FS_MAKE_SYM | FS_REFER,
	/* Under a supervisor a rule only saves time, and each one costs some at launch. */
	MOST_WRITE_GRANTS = 64,
	MOST_SEARCHED_GRANTS = 32,
};

bool opens_any_tcp(const struct ir *ir)
{
	const struct network *network = &ir->network;
	return network->allow_all || network->allow_local_binding || network->http_proxy_port ||
	       network->socks_proxy_port;
}

/* Devices are granted for writing and again for reading, and each rule costs three calls. */
static struct grant *device_grant(const struct plan *plan, const char *path, bool folder)
{
	size_t searched = path_within(path, "/dev") ? plan->grant_count : 0;
	for (size_t i = 0; i < searched && i < MOST_SEARCHED_GRANTS; i++)
		if (plan->grants[i].folder == folder && !strcmp(plan->grants[i].path, path))
			return &plan->grants[i];
	return NULL;
}

void plan_grant(struct arena *arena, struct plan *plan, const char *path, uint64_t rights,
		bool folder)
{
	rights &= plan->handled_fs & (folder ? ~(uint64_t)0 : FS_ON_FILES);
	struct grant *earlier = device_grant(plan, path, folder);
	if (earlier)
		earlier->rights |= rights;
	else if (rights)
		*arena_push(arena, plan->grants, plan->grant_count) =
			(struct grant){ path, rights, folder };
}

static uint64_t since(const struct plan *plan, int abi, uint64_t bits)
{
	return plan->kernel.landlock_abi >= abi ? bits : 0;
}

static bool has_holes(const struct policy *policy, const struct cursor *cursor)
{
	return !cursor_uniform(policy, cursor, OP_ALTER) ||
	       !cursor_uniform(policy, cursor, OP_READ) ||
	       !cursor_decide(policy, cursor, OP_READ).allowed;
}

/* The guards, the masks and the journal must see each write, except in the private temp folder. */
static bool is_watched(const struct policy *policy, const struct plan *plan, const char *root)
{
	const char *temp = policy->place.private_temp;
	return (policy->git || policy->ir->guard_hard_links || plan->masks ||
		policy->place.run.recorded) &&
	       !(temp && path_within(root, temp));
}

/*
 * A supervised command gets only the right to open files. Every other change of a name is the
 * supervisor's own act, so no name can be swapped between a check and its use.
 */
static void grant_write_roots(struct arena *arena, const struct policy *policy, struct plan *plan)
{
	size_t granted = 0;
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->kind != RULE_ALLOW_WRITE || !rule_covers_its_path(rule))
			continue;
		struct cursor cursor = cursor_at(NULL, policy->matcher, rule->path);
		if (!cursor_decide(policy, &cursor, OP_ALTER).allowed)
			continue;
		bool holed = has_holes(policy, &cursor) ||
			     (plan->supervised && is_watched(policy, plan, rule->path));
		bool folder = rule->type == ENTRY_FOLDER;
		if (holed)
			strings_add(arena, &plan->holed_roots, rule->path);
		if (!plan->supervised && (folder || rule->type == ENTRY_OTHER))
			plan_grant(arena, plan, rule->path, FS_CONTENT | FS_NAMES, folder);
		else if (plan->supervised && folder && !holed && granted++ < MOST_WRITE_GRANTS)
			plan_grant(arena, plan, rule->path, FS_CONTENT | FS_MAKE_REG, true);
	}
}

/* An open for reading and writing may be left to Landlock, which may know no read rules. */
static void grant_devices(struct arena *arena, const struct policy *policy, struct plan *plan)
{
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->kind == RULE_DEVICE &&
		    policy_decide(policy, OP_WRITE, rule->path).allowed &&
		    (!plan->supervised || policy_decide(policy, OP_READ, rule->path).allowed))
			plan_grant(arena, plan, rule->path, FS_CONTENT, false);
	}
	plan_grant(arena, plan, "/dev/pts", FS_IOCTL_DEV, true);
	if (!plan->supervised || !policy_allows_ptys(policy))
		return;
	plan_grant(arena, plan, "/dev/ptmx", FS_CONTENT | FS_READ_FILE, false);
	plan_grant(arena, plan, "/dev/pts/ptmx", FS_CONTENT | FS_READ_FILE, false);
}

/* The supervisor connects, binds and sends for the command, which so needs no such right. */
static void handle_network(const struct ir *ir, struct plan *plan)
{
	const struct network *network = &ir->network;
	if (!network->allow_all && (plan->supervised || !network->allow_local_binding))
		plan->handled_net |= since(plan, ABI_TCP, NET_BIND_TCP | NET_CONNECT_TCP);
	if (!network->allow_all)
		plan->handled_net |= since(plan, ABI_UDP, NET_BIND_UDP | NET_CONNECT_SEND_UDP);
	if (!opens_all_unix_sockets(network)) {
		plan->scoped |= since(plan, ABI_SCOPES, SCOPE_ABSTRACT_UNIX_SOCKET);
		plan->handled_fs |= since(plan, ABI_UNIX, FS_RESOLVE_UNIX);
	}
}

static void grant_network(struct arena *arena, const struct policy *policy, struct plan *plan)
{
	const struct network *network = &policy->ir->network;
	const uint16_t ports[] = { network->http_proxy_port, network->socks_proxy_port };
	for (size_t i = 0; i < COUNT_OF(ports); i++)
		if (ports[i] && (plan->handled_net & NET_CONNECT_TCP))
			plan->connect_ports[plan->connect_port_count++] = ports[i];
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->kind == RULE_ALLOW_SOCKET && rule_covers_its_path(rule))
			plan_grant(arena, plan, rule->path, FS_RESOLVE_UNIX,
				   rule->type == ENTRY_FOLDER);
	}
}

/*
 * Before ABI 10 even a policy that opens nothing takes one if it can. Programs ask about the
 * interfaces through a datagram socket, and Landlock could not keep that from sending.
 */
static bool needs_supervisor(const struct policy *policy, const struct plan *plan,
			     enum trap_level traps)
{
	const struct ir *ir = policy->ir;
	return traps != TRAPS_NONE || policy->place.run.recorded || policy->place.run.in_session ||
	       ir->allow_own_temp_files || ir_has_rule(ir, RULE_ALLOW_WRITE) || opens_any_tcp(ir) ||
	       ir->network.allow_own_sockets || ir->network.local_ports.count ||
	       opens_any_unix_socket(ir) || plan->reads == READS_SUPERVISED || plan->masks ||
	       plan->listable.count ||
	       (plan->kernel.landlock_abi < ABI_UDP && !plan->kernel.listener_taken);
}

void plan_make(struct arena *arena, const struct policy *policy, struct kernel kernel,
	       enum trap_level traps, struct plan *plan)
{
	*plan = (struct plan){ .kernel = kernel };
	plan->handled_fs = since(plan, 1, FS_ABI_1 & ~(FS_EXECUTE | FS_READS)) |
			   since(plan, ABI_REFER, FS_REFER) |
			   since(plan, ABI_TRUNCATE, FS_TRUNCATE) |
			   since(plan, ABI_IOCTL, FS_IOCTL_DEV);
	plan->scoped = since(plan, ABI_SCOPES, SCOPE_SIGNAL);

	plan->masks = policy->masks && policy->masks->count;
	plan_reads(arena, policy, plan);
	plan->lists_carved = plan->reads == READS_CARVED;
	/* A read that continued could be swapped for one of a .env that has appeared since. */
	if (policy->masks && policy->ir->mask_secrets && kernel.listener &&
	    (policy->masks->awaited || policy->ir->mask_new_secrets || traps == TRAPS_ALL)) {
		plan->masks = true;
		plan->reads = READS_SUPERVISED;
	}
	plan->supervised = kernel.listener && needs_supervisor(policy, plan, traps);
	handle_network(policy->ir, plan);
	grant_write_roots(arena, policy, plan);
	grant_devices(arena, policy, plan);
	if (!plan->supervised)
		grant_network(arena, policy, plan);
	plan_routes(policy, traps, plan);
	plan_gaps(arena, policy, traps, plan);
}

bool plan_filter(struct arena *arena, struct plan *plan, struct bytes compiled,
		 struct failure *failure)
{
	size_t length = compiled.size / sizeof(struct bpf_instruction);
	if (!length || length > BPF_MOST || compiled.size % sizeof(struct bpf_instruction))
		return fail(failure, CODE_ARTIFACT_INVALID,
			    "the artifact's filter has an impossible size; compile it again");
	struct bpf_instruction *code = arena_array(arena, struct bpf_instruction, length);
	memcpy(code, compiled.data, compiled.size);

	for (size_t i = 0; i < length; i++) {
		uint32_t group = code[i].k & ~RET_ACTION_MASK;
		if (code[i].code != BPF_RETURN || (code[i].k & RET_ACTION_MASK) != RET_TRACE)
			continue;
		if (group >= GROUP_COUNT)
			return fail(failure, CODE_ARTIFACT_INVALID,
				    "the artifact's filter names an unknown group of calls; "
				    "compile it again");
		code[i].k = plan->routes[group].action;
	}
	plan->filter = (struct bytes){ (const unsigned char *)code, compiled.size };
	return true;
}
