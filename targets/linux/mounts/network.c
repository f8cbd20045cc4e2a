/* A network namespace shuts out all but the Unix sockets that have a path. This deals with those. */
#include <string.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/linux/listing.h"
#include "targets/linux/mounts/planner.h"

enum { MOST_SOCKET_TABLE_BYTES = 64 << 20, DEEPEST_IN_RUN = 4 };

enum socket_guard sockets_guard(const struct ir *ir, int landlock_abi)
{
	if (landlock_abi >= ABI_UNIX && !opens_all_unix_sockets(&ir->network))
		return SOCKETS_BY_LANDLOCK;
	return opens_any_unix_socket(ir) || ir->network.allow_own_sockets ? SOCKETS_MASKED
									  : SOCKETS_REFUSED;
}

static bool is_socket(const char *path)
{
	struct stat status;
	return path && !lstat(path, &status) && S_ISSOCK(status.st_mode);
}

static void mask_if_closed(struct mounts_planner *planner, const char *name)
{
	const struct policy *policy = planner->policy;
	const char *path = place_resolve(planner->arena, &policy->place, name);
	if (is_socket(path) && !policy_decide(policy, OP_CONNECT, path).allowed &&
	    steps_show(planner, path))
		step_add(planner, STEP_MASK, path, NULL);
}

static void mask_bound(struct mounts_planner *planner)
{
	struct bytes table = { 0 };
	if (host_read_file(planner->arena, "/proc/net/unix", MOST_SOCKET_TABLE_BYTES, &table)) {
		gaps_add(planner->arena, planner->gaps, false,
			 "Unix sockets outside stay open, since /proc/net/unix cannot be read");
		return;
	}
	struct keyset seen = { .arena = planner->arena };
	const char *at = arena_strndup(planner->arena, (const char *)table.data, table.size);
	for (; (at = strstr(at, " /")); at += strcspn(at, "\n"))
		if (keyset_add(&seen, at + 1, strcspn(at + 1, "\n")))
			mask_if_closed(planner, keyset_text(&seen, seen.count - 1));
}

/* The kernel's table leaves out the sockets of other network namespaces, such as a host's Docker. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is limited */
static void mask_beneath(struct mounts_planner *planner, const char *folder, int depth)
{
	struct folder_listing entries;
	listing_read(planner->arena, folder, &entries);
	for (size_t i = 0; i < entries.count; i++) {
		const char *path = path_join(planner->arena, folder, entries.items[i].name);
		if (entries.items[i].type == DT_SOCK)
			mask_if_closed(planner, path);
		else if (entries.items[i].type == DT_DIR && depth > 1)
			mask_beneath(planner, path, depth - 1);
	}
}

static void plan_socket_rule(struct mounts_planner *planner, const struct bound_rule *rule)
{
	if (rule->kind == RULE_DENY_SOCKET && !rule->pattern)
		mask_if_closed(planner, rule->path);
	if (rule->kind != RULE_ALLOW_SOCKET || !rule_covers_its_path(rule))
		return;
	strings_add(planner->arena, &planner->plan->sockets, rule->path);
	if (rule->type == ENTRY_FOLDER)
		mask_beneath(planner, rule->path, DEEPEST_IN_RUN);
	else if (is_socket(rule->path) && !steps_show(planner, rule->path) &&
		 policy_decide(planner->policy, OP_CONNECT, rule->path).allowed)
		step_add(planner, STEP_READ_ONLY, rule->path, NULL);
}

static void forward_port(struct mounts_planner *planner, uint16_t port)
{
	struct mounts_plan *plan = planner->plan;
	for (size_t i = 0; i < plan->port_count; i++)
		if (plan->ports[i] == port)
			return;
	if (port && plan->own_network)
		*arena_push(planner->arena, plan->ports, plan->port_count) = port;
}

void network_plan(struct mounts_planner *planner)
{
	const struct policy *policy = planner->policy;
	const struct network *network = &policy->ir->network;
	planner->plan->own_network = !network->allow_all;
	forward_port(planner, network->http_proxy_port);
	forward_port(planner, network->socks_proxy_port);
	for (size_t i = 0; i < network->local_ports.count; i++)
		forward_port(planner, (uint16_t)number_at(network->local_ports.items[i], 10, NULL));
	for (size_t i = 0; i < policy->rule_count; i++)
		plan_socket_rule(planner, &policy->rules[i]);
	if (planner->sockets == SOCKETS_MASKED || planner->plan->sockets.count) {
		mask_bound(planner);
		mask_beneath(planner, "/run", DEEPEST_IN_RUN);
	}
}
