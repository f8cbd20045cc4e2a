/* For each group of calls: left to the kernel, refused by the filter, or sent to the supervisor. */
#include <errno.h>

#include "policy/masks.h"
#include "targets/linux/planner.h"

/* These are macros so that a reason which is not kept is not even passed, and so not linked. */
#define ROUTE(action, reason) ((struct route){ action, routes_are_reviewed ? (reason) : NULL })
#define pass(reason) ROUTE(RET_ALLOW, reason)
#define mediate(reason) ROUTE(RET_USER_NOTIF, reason)
#define refuse(error, reason) ROUTE(RET_ERRNO | (error), reason)

static struct route route_file_reads(const struct plan *plan, enum trap_level traps)
{
	if (plan->reads == READS_OPEN && !(plan->handled_fs & FS_READ_FILE))
		return pass("nothing is read-denied");
	if (plan->supervised && plan->masks)
		return mediate("a file is masked, or a .env may get a secret during the run");
	if (plan->supervised && plan->reads == READS_SUPERVISED)
		return mediate(
			"Landlock cannot express the read rules (a glob, or a folder above a "
			"denial where the command can add entries), so the supervisor opens "
			"each file itself");
	if (plan->supervised && traps == TRAPS_ALL)
		return mediate("Landlock enforces the read rules, but --traps all reports denials");
	return pass("Landlock allows each sibling on the way to a read-denied path");
}

static void route_reads(const struct policy *policy, struct plan *plan, enum trap_level traps)
{
	struct route files = route_file_reads(plan, traps);
	plan->routes[GROUP_READ_FILE] = plan->routes[GROUP_READ_FOLDER] =
		plan->routes[GROUP_READ_SHARED] = files;
	if (files.action == RET_ALLOW && plan->supervised && (plan->handled_fs & FS_READ_FILE) &&
	    ir_has_rule(policy->ir, RULE_ALLOW_WRITE))
		plan->routes[GROUP_READ_SHARED] = mediate("Landlock cannot tell the command's own "
							  "shared memory and ptys from others'");
	if (files.action == RET_ALLOW && plan->supervised && policy->seeds_watch_lists)
		plan->routes[GROUP_READ_FOLDER] =
			mediate("a cached package is copied in when listed");
	if (files.action == RET_ALLOW && plan->supervised && plan->listable.count)
		plan->routes[GROUP_READ_FOLDER] =
			mediate("Landlock cannot let a folder be listed without all beneath it, so "
				"the supervisor opens the few above a denied folder");
	plan->routes[GROUP_READ_XATTRS] =
		plan->reads == READS_OPEN ? pass("nothing is read-denied")
		: plan->supervised ? mediate("checked and performed: Landlock does not cover these")
				   : pass("no supervisor checks these");
	bool checks = files.action == RET_ALLOW && plan->supervised && policy->masks;
	for (int i = 0; i <= GROUP_STATX - GROUP_ACCESS; i++)
		plan->routes[GROUP_ACCESS + i] =
			checks && (policy->masks->checked_by & CHECKED_BY_ACCESS << i)
				? mediate("a tool is told that a hidden file of its settings is "
					  "missing")
				: pass("the names of denied files are not hidden");
}

static void route_supervised_writes(struct route *routes)
{
	routes[GROUP_WRITE_OPEN] = mediate("checked; left to Landlock beneath a write root without "
					   "holes, otherwise opened by the supervisor");
	routes[GROUP_TRUNCATE] = routes[GROUP_IOCTL_OPEN] = routes[GROUP_NAMES] =
		mediate("checked and performed, so that no name changes between check and use");
	routes[GROUP_METADATA] = mediate("checked and performed: Landlock does not cover these");
	routes[GROUP_PTY_PEER] = mediate("performed: Landlock cannot tell whose pty it is");
	routes[GROUP_CHROOT] = mediate("noted, so that later paths are resolved from the new root");
	routes[GROUP_NESTED_LANDLOCK] =
		refuse(ENOSYS, "an inner ruleset would not bind what the supervisor performs");
	routes[GROUP_NESTED_LISTENER] =
		refuse(EBUSY, "an inner listener could approve calls once the supervisor is gone");
}

static void route_kernel_writes(const struct plan *plan, bool writable, struct route *routes)
{
	struct route unjudged = writable ? pass("no supervisor can be had to check these")
					 : refuse(EACCES, "nothing is writable");
	routes[GROUP_WRITE_OPEN] = routes[GROUP_PTY_PEER] = pass("Landlock decides");
	routes[GROUP_NAMES] = plan->kernel.landlock_abi ? pass("Landlock decides") : unjudged;
	routes[GROUP_METADATA] = routes[GROUP_IOCTL_OPEN] = unjudged;
	routes[GROUP_TRUNCATE] =
		plan->kernel.landlock_abi >= ABI_TRUNCATE ? pass("Landlock decides") : unjudged;
	routes[GROUP_CHROOT] = pass("Landlock's rules do not depend on the root folder");
	routes[GROUP_NESTED_LANDLOCK] = routes[GROUP_NESTED_LISTENER] =
		pass("with no supervisor, an inner sandbox holds");
}

/*
 * A datagram names its target in memory that another thread can change. Unless the supervisor sends
 * it, such a socket may exist only where Landlock would stop it, or where every address is allowed.
 */
static void route_sockets(const struct ir *ir, const struct plan *plan, struct route *routes)
{
	struct route open = pass("allowNetwork is on");
	struct route unused = pass("a socket reaches nothing until it is connected or bound");
	struct route guarded = pass("Landlock stops their datagrams");
	bool all = ir->network.allow_all;

	routes[GROUP_SOCKET_UNIX] = routes[GROUP_SOCKET_TCP] = unused;
	routes[GROUP_SOCKET_UNIX_DATAGRAM] = routes[GROUP_DATAGRAM_PAIR] =
		opens_all_unix_sockets(&ir->network) ? pass("all Unix sockets are allowed")
		: (plan->handled_fs & FS_RESOLVE_UNIX)
			? guarded
			: refuse(EACCES, "Landlock cannot check their targets before ABI 9");
	routes[GROUP_SOCKET_UDP] =
		all ? open
		: (plan->handled_net & NET_BIND_UDP)
			? guarded
			: refuse(EACCES, "Landlock cannot check their targets before ABI 10");
	routes[GROUP_SOCKET_NETLINK] =
		all ? open : refuse(EPROTONOSUPPORT, "only listing the interfaces is allowed");
	routes[GROUP_SOCKET_ROUTE] = pass("listing the interfaces needs them");
	routes[GROUP_PEER_NAME] = routes[GROUP_PEER_PROCESS] = pass("they reach nothing");
	routes[GROUP_SOCKET_OTHER] = all ? open : refuse(EACCES, "no rule could limit them");
	routes[GROUP_DETOUR] = all ? open : refuse(EACCES, "they reach an address without a check");
}

static void route_socket_making(struct route *routes)
{
	static const enum group groups[] = { GROUP_SOCKET_UNIX,    GROUP_SOCKET_UNIX_DATAGRAM,
					     GROUP_SOCKET_TCP,     GROUP_SOCKET_UDP,
					     GROUP_SOCKET_NETLINK, GROUP_SOCKET_ROUTE,
					     GROUP_SOCKET_OTHER };
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		if (routes[groups[i]].action == RET_ALLOW)
			routes[groups[i]] =
				mediate("pidfd_getfd is blocked, so the supervisor makes "
					"them, to have a copy");
}

static void route_supervised_datagrams(struct plan *plan)
{
	struct route *routes = plan->routes;
	bool blind = plan->kernel.getfd_blocked;
	plan->mute_udp = blind && routes[GROUP_SOCKET_UDP].action != RET_ALLOW;
	plan->mute_unix = blind && routes[GROUP_DATAGRAM_PAIR].action != RET_ALLOW;
	routes[GROUP_SOCKET_UDP] =
		mediate("made by the supervisor, to receive nothing until it has bound them");
	routes[GROUP_SOCKET_UNIX_DATAGRAM] = pass("the supervisor sends their datagrams");
	if (!plan->mute_unix)
		routes[GROUP_DATAGRAM_PAIR] = routes[GROUP_SOCKET_UNIX_DATAGRAM];
}

static void route_socket_refusals(struct route *routes)
{
	static const enum group groups[] = { GROUP_DATAGRAM_PAIR, GROUP_SOCKET_NETLINK,
					     GROUP_SOCKET_OTHER };
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		if (routes[groups[i]].action != RET_ALLOW)
			routes[groups[i]] =
				mediate("refused, by the supervisor so that it can say so");
}

static void route_supervised_network(const struct policy *policy, enum trap_level traps,
				     struct plan *plan)
{
	struct route *routes = plan->routes;
	struct route checked = mediate("checked, and performed on a copy of the descriptor");
	routes[GROUP_CONNECT] = routes[GROUP_BIND] = routes[GROUP_BIND_NETLINK] = checked;
	routes[GROUP_LISTEN] = routes[GROUP_SEND] = checked;
	routes[GROUP_PEER_PROCESS] =
		mediate("the kernel would name the supervisor, which connects");
	if (policy->ir->network.allow_all) {
		routes[GROUP_CONNECT] = mediate("sockets that start processes outside stay closed");
		routes[GROUP_LISTEN] = routes[GROUP_SEND] = pass("allowNetwork is on");
	} else {
		route_supervised_datagrams(plan);
	}
	if (policy->proxied) {
		routes[GROUP_PEER_NAME] =
			mediate("a socket that leads to the proxy shows the address asked for");
		routes[GROUP_SEND] = mediate("checked, and a lookup goes to the proxy");
	}
	if (traps != TRAPS_NONE)
		route_socket_refusals(routes);
	if (plan->kernel.getfd_blocked)
		route_socket_making(routes);
}

static void route_kernel_network(const struct ir *ir, struct route *routes)
{
	struct route closed = refuse(EACCES, "the policy opens no such address");
	struct route unjudged = pass("no supervisor can be had to check the address");
	bool sockets = opens_any_unix_socket(ir);
	bool serves = sockets || ir->network.allow_local_binding;

	routes[GROUP_CONNECT] = sockets || opens_any_tcp(ir) ? unjudged : closed;
	routes[GROUP_BIND] = routes[GROUP_LISTEN] = serves ? unjudged : closed;
	routes[GROUP_BIND_NETLINK] = pass("listing the interfaces needs it");
	routes[GROUP_SEND] = pass("a datagram socket can be made only where Landlock checks it");
	if (!sockets)
		routes[GROUP_SOCKET_UNIX] = closed;
	if (sockets && !opens_any_tcp(ir))
		routes[GROUP_SOCKET_TCP] = closed;
}

/* Its flags lie in memory, so it may pass only where an open with any flags does. */
static struct route route_openat2(const struct plan *plan)
{
	if (plan->supervised)
		return mediate("checked and performed, since its flags could change after a check");
	return plan->routes[GROUP_IOCTL_OPEN].action == RET_ALLOW &&
			       plan->routes[GROUP_TRUNCATE].action == RET_ALLOW
		       ? pass("Landlock decides, as for any other open")
		       : refuse(ENOSYS, "it could hide flags that Landlock never checks");
}

static void route_signals(const struct policy *policy, struct plan *plan)
{
	struct route *routes = plan->routes;
	routes[GROUP_SIGNAL] = routes[GROUP_SIGNAL_OTHER] =
		(plan->scoped & SCOPE_SIGNAL) ? pass("Landlock keeps them inside the run")
		: plan->supervised
			? mediate("checked and sent: Landlock limits them only from ABI 6")
			: pass("no supervisor can be had to check these");
	if (plan->supervised && (plan->scoped & SCOPE_SIGNAL) && policy->place.run.in_session)
		routes[GROUP_SIGNAL] =
			mediate("the supervisor sends those for the session's other runs");
}

static void route_processes(const struct ir *ir, struct plan *plan)
{
	struct route *routes = plan->routes;
	routes[GROUP_SCHEDULE] = routes[GROUP_LIMITS] = routes[GROUP_IPC] = routes[GROUP_QUEUE] =
		plan->supervised
			? mediate("they may reach only what is the sandbox's own")
			: refuse(EPERM, "the filter cannot tell what is the sandbox's own");
	routes[GROUP_KEYRING] = routes[GROUP_KEY_UPCALL] =
		plan->supervised ? mediate("refused, by the supervisor so that it can say why")
				 : refuse(EPERM, "they hold the user's keys");
	if (ir->allow_host_ipc) {
		routes[GROUP_IPC] = routes[GROUP_KEYRING] = pass("allowHostIpc is on");
		routes[GROUP_KEY_UPCALL] = routes[GROUP_DETOUR];
		routes[GROUP_QUEUE] =
			plan->supervised ? mediate("performed: Landlock has no rule for a queue")
					 : routes[GROUP_IPC];
	}
	routes[GROUP_SHARED_TABLE] =
		plan->supervised ? mediate("noted, since a checked descriptor can then be swapped")
				 : pass("no supervisor checks descriptors");
	routes[GROUP_UNDUMPABLE] =
		plan->supervised
			? refuse(0, "it succeeds and does nothing, or the supervisor could "
				    "not read the process's calls")
			: pass("no supervisor reads the process's memory");
}

static struct route route_child_handler(const struct plan *plan)
{
	if (!plan->supervised)
		return pass("no call waits for a supervisor");
	if (plan->kernel.wait_flags & FILTER_RESTART_BEFORE_RECV)
		return pass("the kernel restarts a call that a signal took from the supervisor");
	return mediate("given SA_RESTART, so that a child's exit fails no supervised call");
}

void plan_routes(const struct policy *policy, enum trap_level traps, struct plan *plan)
{
	route_reads(policy, plan, traps);
	route_sockets(policy->ir, plan, plan->routes);
	if (plan->supervised) {
		route_supervised_writes(plan->routes);
		route_supervised_network(policy, traps, plan);
	} else {
		route_kernel_writes(plan, ir_has_rule(policy->ir, RULE_ALLOW_WRITE), plan->routes);
		route_kernel_network(policy->ir, plan->routes);
	}
	plan->routes[GROUP_OPENAT2] = route_openat2(plan);
	plan->routes[GROUP_USER_NAMESPACE] =
		plan->supervised && traps != TRAPS_NONE
			? mediate("always refused, by the supervisor so that it can say why")
			: refuse(EPERM, "a namespace gives files names that the rules do not know");
	plan->routes[GROUP_CHILD_HANDLER] = route_child_handler(plan);
	plan->routes[GROUP_WATCH] =
		plan->supervised && policy->place.run.recorded
			? mediate("noted, so that the journal holds back no removal and no space")
			: pass("only a journal needs to hear of these");
	plan->routes[GROUP_XATTRS] = plan->routes[GROUP_METADATA];
	route_signals(policy, plan);
	route_processes(policy->ir, plan);
}
