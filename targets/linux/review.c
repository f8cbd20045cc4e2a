/* A Linux plan laid out for a reviewer, as JSON and as text. */
#include <string.h>

#include "base/json.h"
#include "base/keyset.h"
#include "targets/emitter.h"
#include "targets/linux/bpf.h"

const bool routes_are_reviewed = true;

/* In the order of their bits, as the kernel's documentation names them. */
static const char *const fs_rights[] = {
	"execute",   "write_file", "read_file", "read_dir",  "remove_dir",   "remove_file",
	"make_char", "make_dir",   "make_reg",  "make_sock", "make_fifo",    "make_block",
	"make_sym",  "refer",      "truncate",  "ioctl_dev", "resolve_unix", NULL,
};
static const char *const net_rights[] = { "bind_tcp", "connect_tcp", "bind_udp", "connect_send_udp",
					  NULL };
static const char *const scopes[] = { "abstract_unix_socket", "signal", NULL };

static const struct {
	const char *name, *meaning;
} read_plans[] = {
	[READS_OPEN] = { "open", "no read is denied but of others' terminals and shared memory" },
	[READS_CARVED] = { "carved", "these rules give the policy's answer" },
	[READS_SUPERVISED] = { "supervised", "these rules allow more than the policy, so the "
					     "supervisor opens files" },
};

static struct strings names_of(struct arena *arena, const char *const *names, uint64_t bits)
{
	struct strings list = { 0 };
	for (size_t bit = 0; names[bit]; bit++)
		if (bits >> bit & 1)
			strings_add(arena, &list, names[bit]);
	return list;
}

static const char *route_name(uint32_t action)
{
	if (action == RET_ALLOW)
		return "kernel";
	return action == RET_USER_NOTIF ? "supervisor" : "refused";
}

/* The calls that the filter itself refuses in one way, whatever the policy. */
struct refusal {
	uint32_t action;
	struct strings always, by_argument;
};

/* Read from the filter and not from our tables, since an artifact may come from anywhere. */
struct calls_by_fate {
	struct arena *arena;
	struct strings members[GROUP_COUNT];
	struct keyset refusals; /* by their action */
};

static void count_call(struct calls_by_fate *fates, const struct bpf_filter *filter, int number,
		       const char *name)
{
	struct bpf_filter ends = filter_outcomes(fates->arena, filter, number);
	for (size_t i = 0; i < ends.length; i++) {
		int group = filter_placeholder(&ends.code[i]);
		if (group >= 0) {
			strings_add(fates->arena, &fates->members[group], name);
		} else if (ends.code[i].k != RET_ALLOW) {
			struct refusal *refusal = keyset_value(&fates->refusals, &ends.code[i].k,
							       sizeof(uint32_t), sizeof(*refusal));
			refusal->action = ends.code[i].k;
			strings_add(fates->arena,
				    ends.length == 1 ? &refusal->always : &refusal->by_argument,
				    name);
		}
	}
}

static struct calls_by_fate sort_calls(struct arena *arena, const struct bpf_filter *unbound)
{
	struct calls_by_fate fates = { .arena = arena, .refusals.arena = arena };
	for (int number = 0; number <= NR_LAST_REVIEWED; number++)
		if (syscall_name((uint32_t)number))
			count_call(&fates, unbound, number, syscall_name((uint32_t)number));
	count_call(&fates, unbound, NR_LAST_REVIEWED + 1, "(newer calls)");
	count_call(&fates, unbound, FOREIGN_CALL, "(calls of other architectures)");
	return fates;
}

static void add_landlock_json(struct text *out, const struct plan *plan)
{
	struct arena *arena = out->arena;
	json_begin_object(out, "landlock");
	json_number(out, "abi", plan->kernel.landlock_abi);
	json_strings(out, "handledFilesystem", names_of(arena, fs_rights, plan->handled_fs));
	json_strings(out, "handledNetwork", names_of(arena, net_rights, plan->handled_net));
	json_strings(out, "scopes", names_of(arena, scopes, plan->scoped));
	json_begin_array(out, "rules");
	for (size_t i = 0; i < plan->grant_count; i++) {
		json_begin_object(out, NULL);
		json_string(out, "path", plan->grants[i].path);
		json_strings(out, "rights", names_of(arena, fs_rights, plan->grants[i].rights));
		json_end_object(out);
	}
	json_end_array(out);
	json_begin_array(out, "connectPorts");
	for (size_t i = 0; i < plan->connect_port_count; i++)
		json_number(out, NULL, plan->connect_ports[i]);
	json_end_array(out);
	json_end_object(out);
}

static void add_routes_json(struct text *out, const struct plan *plan,
			    const struct calls_by_fate *fates)
{
	json_begin_array(out, "calls");
	for (size_t group = 0; group < GROUP_COUNT; group++) {
		const struct route *route = &plan->routes[group];
		json_begin_object(out, NULL);
		json_string(out, "group", group_labels[group].name);
		json_string(out, "what", group_labels[group].calls);
		json_strings(out, "syscalls", fates->members[group]);
		json_string(out, "route", route_name(route->action));
		if ((route->action & RET_ACTION_MASK) == RET_ERRNO)
			json_string(out, "errno", filter_action_name(out->arena, route->action));
		json_string(out, "reason", route->reason);
		json_end_object(out);
	}
	json_end_array(out);
}

static void add_refusals_json(struct text *out, const struct calls_by_fate *fates)
{
	json_begin_array(out, "refused");
	for (size_t i = 0; i < fates->refusals.count; i++) {
		const struct refusal *refusal = fates->refusals.values[i];
		json_begin_object(out, NULL);
		json_string(out, "answer", filter_action_name(out->arena, refusal->action));
		json_strings(out, "always", refusal->always);
		json_strings(out, "forSomeArguments", refusal->by_argument);
		json_end_object(out);
	}
	json_end_array(out);
}

static void describe(struct text *out, const char *key, const struct emission *emission)
{
	const struct plan *plan = emission->plan;
	struct bpf_filter unbound =
		filter_from_bytes(out->arena, emission->binding.artifact->compiled);
	struct calls_by_fate fates = sort_calls(out->arena, &unbound);
	json_begin_object(out, key);
	json_string(out, "architecture", architecture_names[ARCH_NATIVE]);
	json_boolean(out, "supervised", plan->supervised);
	json_string(out, "reads", read_plans[plan->reads].name);
	add_landlock_json(out, plan);
	json_strings(out, "writeRootsWithHoles", plan->holed_roots);
	json_strings(out, "listedBySupervisor", plan->listable);
	add_routes_json(out, plan, &fates);
	add_refusals_json(out, &fates);
	json_end_object(out);
}

/* Names are made visible, since one with a newline could pass for a rule. */
static void add_line(struct text *out, const char *label, struct strings words,
		     const char *separator)
{
	if (!words.count)
		return;
	text_add(out, label);
	for (size_t i = 0; i < words.count; i++) {
		text_add(out, i ? separator : "");
		text_add_visible(out, words.items[i]);
	}
	text_add(out, "\n");
}

static void add_landlock(struct text *out, const struct plan *plan)
{
	struct arena *arena = out->arena;
	text_printf(out,
		    "# Landlock ABI %d. A handled right is denied wherever no rule allows it.\n",
		    plan->kernel.landlock_abi);
	text_printf(out, "# Reads are %s: %s.\n", read_plans[plan->reads].name,
		    read_plans[plan->reads].meaning);
	add_line(out, "handle filesystem: ", names_of(arena, fs_rights, plan->handled_fs), " ");
	add_line(out, "handle network: ", names_of(arena, net_rights, plan->handled_net), " ");
	add_line(out, "scope: ", names_of(arena, scopes, plan->scoped), " ");
	for (size_t i = 0; i < plan->grant_count; i++) {
		text_add(out, "allow ");
		text_add_visible(out, plan->grants[i].path);
		add_line(out, ": ", names_of(arena, fs_rights, plan->grants[i].rights), " ");
	}
	for (size_t i = 0; i < plan->connect_port_count; i++)
		text_printf(out, "allow port %u: connect_tcp\n", plan->connect_ports[i]);
	add_line(out,
		 "# These write roots hold something denied, so the supervisor writes there:\n#   ",
		 plan->holed_roots, "\n#   ");
	add_line(out,
		 "# These lie above a denied folder, so the supervisor opens them for listing:\n#  "
		 " ",
		 plan->listable, "\n#   ");
}

void review_add_bpf(struct text *out, const struct plan *plan, struct bytes compiled)
{
	struct bpf_filter unbound = filter_from_bytes(out->arena, compiled);
	struct bpf_filter bound = filter_from_bytes(out->arena, plan->filter);
	text_printf(out, "# seccomp filter for %s, %zu instructions.\n#\n",
		    architecture_names[ARCH_NATIVE], bound.length);
	for (size_t group = 0; group < GROUP_COUNT; group++) {
		const struct route *route = &plan->routes[group];
		text_printf(out, "# %s (%s) -> %s\n#     ", group_labels[group].name,
			    group_labels[group].calls,
			    filter_action_name(out->arena, route->action));
		text_add_visible(out, route->reason);
		text_add(out, "\n");
	}
	text_add(out, "\n");
	filter_disassemble(out, &bound, &unbound);
}

static bool print(struct text *out, const struct emission *emission, const char *form,
		  struct failure *failure)
{
	if (!strcmp(form, "landlock"))
		add_landlock(out, emission->plan);
	else if (!strcmp(form, "bpf"))
		review_add_bpf(out, emission->plan, emission->binding.artifact->compiled);
	else
		return fail(failure, CODE_USAGE_ERROR,
			    "the linux target emits landlock or bpf; %s needs another --target",
			    form);
	return true;
}

/* `handled` says whether Landlock judges the calls that the filter lets by. */
static const char *layer_of_route(const struct plan *plan, enum group group, bool handled)
{
	uint32_t action = plan->routes[group].action;
	if (action == RET_USER_NOTIF)
		return "supervisor";
	if (action != RET_ALLOW)
		return "seccomp";
	return handled ? "landlock" : "none";
}

static const char *socket_layer(const struct plan *plan, enum operation operation, const char *path)
{
	bool connects = operation == OP_CONNECT;
	enum group group = connects ? GROUP_CONNECT : GROUP_BIND;
	if (!path)
		return layer_of_route(plan, group,
				      plan->handled_net &
					      (connects ? NET_CONNECT_TCP : NET_BIND_TCP));
	if (plan->routes[GROUP_SOCKET_UNIX].action != RET_ALLOW)
		group = GROUP_SOCKET_UNIX;
	return layer_of_route(plan, group,
			      plan->handled_fs & (connects ? FS_RESOLVE_UNIX : FS_MAKE_SOCK));
}

static const char *layer(const struct emission *emission, enum operation operation,
			 const char *path)
{
	const struct plan *plan = emission->plan;
	if (operation == OP_CONNECT || operation == OP_BIND)
		return socket_layer(plan, operation, path);
	if (operation == OP_ALTER)
		return layer_of_route(plan, GROUP_METADATA, false);
	/* Elsewhere the supervisor may report a denial, but Landlock would make it anyway. */
	bool supervised = operation == OP_READ ? plan->reads == READS_SUPERVISED
					       : plan_meets_hole(plan, path, path_within);
	if (supervised && plan->supervised)
		return "supervisor";
	return plan->kernel.landlock_abi ? "landlock" : "none";
}

const struct describer landlock_describer = { describe, print, layer, NULL };
