/* The emitter for namespaces and mounts, with a seccomp filter, Landlock and no supervisor. */
#include <errno.h>
#include <string.h>

#include "base/json.h"
#include "targets/linux/mounts/planner.h"
#include "targets/linux/planner.h"
#include "targets/linux/bpf.h"

/*
 * Landlock adds what a read-only mount lets by: named pipes, sockets, and files reopened through a
 * descriptor from outside. On ABI 1 any ruleset would forbid renames.
 */
static void plan_landlock(const struct mounts_planner *planner, int abi)
{
	struct plan *layers = &planner->plan->layers;
	layers->kernel.landlock_abi = abi;
	layers->handled_fs = (abi >= ABI_REFER ? FS_WRITE_FILE | FS_REFER : 0) |
			     (abi >= ABI_TRUNCATE ? FS_TRUNCATE : 0) |
			     (planner->sockets == SOCKETS_BY_LANDLOCK ? FS_RESOLVE_UNIX : 0);
	layers->scoped = abi >= ABI_SCOPES ? SCOPE_SIGNAL : 0;
}

static void route_all(struct plan *layers, const enum group *groups, size_t count,
		      struct route route)
{
	for (size_t i = 0; i < count; i++)
		layers->routes[groups[i]] = route;
}

/* A group that is not named here keeps the route that it has wherever there is no supervisor. */
static void plan_calls(const struct mounts_planner *planner)
{
	static const enum group files[] = { GROUP_READ_FILE, GROUP_READ_FOLDER, GROUP_WRITE_OPEN,
					    GROUP_TRUNCATE,  GROUP_IOCTL_OPEN,  GROUP_NAMES,
					    GROUP_METADATA,  GROUP_PTY_PEER,    GROUP_CHROOT,
					    GROUP_OPENAT2,   GROUP_READ_SHARED, GROUP_READ_XATTRS };
	static const enum group network[] = { GROUP_CONNECT, GROUP_BIND,       GROUP_LISTEN,
					      GROUP_SEND,    GROUP_SOCKET_TCP, GROUP_SOCKET_UDP };
	static const enum group local[] = { GROUP_SOCKET_UNIX, GROUP_SOCKET_UNIX_DATAGRAM,
					    GROUP_DATAGRAM_PAIR };
	static const enum group processes[] = { GROUP_SIGNAL, GROUP_SIGNAL_OTHER, GROUP_SCHEDULE,
						GROUP_IPC, GROUP_QUEUE };
	struct plan *layers = &planner->plan->layers;
	plan_routes(planner->policy, TRAPS_NONE, layers);
	route_all(layers, files, COUNT_OF(files), (struct route){ RET_ALLOW, "the mounts decide" });
	route_all(layers, network, COUNT_OF(network),
		  (struct route){ RET_ALLOW, "the network namespace decides" });
	route_all(layers, local, COUNT_OF(local),
		  planner->sockets == SOCKETS_REFUSED
			  ? (struct route){ RET_ERRNO | EACCES, "no mount stops a connection" }
			  : (struct route){ RET_ALLOW, "Landlock or a mask shuts those outside" });
	/* Programs know this error from file systems that have no attributes. */
	layers->routes[GROUP_XATTRS] = (struct route){
		RET_ERRNO | EOPNOTSUPP,
		"a filter cannot see their names, and one attaches a policy to a program"
	};
	route_all(layers, processes, COUNT_OF(processes),
		  (struct route){ RET_ALLOW, "the pid and IPC namespaces decide" });
	planner->plan->own_ipc = !planner->policy->ir->allow_host_ipc;
}

static void plan_steps(struct mounts_planner *planner)
{
	struct mount_steps *steps = &planner->plan->steps;
	view_plan(planner);
	own_folders_finish(planner);
	network_plan(planner);
	/* In reverse, so that a folder is still open while those in it are changed. */
	for (enum step_kind kind = STEP_MODE; kind <= STEP_SEAL; kind++)
		for (size_t i = planner->last.count; i--;)
			if (planner->last.items[i].kind == kind)
				*arena_push(planner->arena, steps->items, steps->count) =
					planner->last.items[i];
}

static bool make_plan(struct arena *arena, struct emission *emission, struct failure *failure)
{
	const struct binding *binding = &emission->binding;
	const struct mounts_offer *offer = emission->offer.features;
	struct mounts_plan *plan = arena_new(arena, struct mounts_plan);
	struct mounts_planner planner = {
		.arena = arena,
		.policy = binding->policy,
		.plan = plan,
		.gaps = &emission->gaps,
		.sockets = sockets_guard(binding->policy->ir, offer->landlock_abi),
		.made = { .arena = arena },
	};
	emission->plan = plan;
	if (emission->offer.lacking)
		gaps_add(arena, &emission->gaps, false,
			 "mounts need user namespaces, root or bubblewrap, and none can be had");
	plan_landlock(&planner, offer->landlock_abi);
	plan_steps(&planner);
	if (plan->steps.count > MOST_STEPS || planner.looked_at > MOST_LOOKED_AT)
		return fail(
			failure, CODE_POLICY_LIMIT_EXCEEDED,
			"the rules need more than %d mounts, or a search of more than %d files; "
			"narrow the globs, or use --backend landlock",
			MOST_STEPS, MOST_LOOKED_AT);
	plan_calls(&planner);
	mounts_gaps(&planner, binding->options);
	for (size_t i = 0; offer->bwrap && i < plan->bwrap_gaps.count; i++)
		*arena_push(arena, emission->gaps.items, emission->gaps.count) =
			plan->bwrap_gaps.items[i];
	emission->summary = arena_printf(arena, "%zu steps of mounts, Landlock ABI %d",
					 plan->steps.count, offer->landlock_abi);
	return plan_filter(arena, &plan->layers, binding->artifact->compiled, failure);
}

static void describe(struct text *out, const char *key, const struct emission *emission)
{
	const struct mounts_plan *plan = emission->plan;
	const struct mounts_offer *offer = emission->offer.features;
	json_begin_object(out, key);
	json_string(out, "backend", "mounts");
	json_string(out, "appliedBy", offer->bwrap ? offer->bwrap : "landstrip");
	json_number(out, "landlockAbi", offer->landlock_abi);
	json_strings(out, "bwrap", bwrap_options(out->arena, emission, (struct strings){ 0 }));
	json_begin_array(out, "forwardedPorts");
	for (size_t i = 0; i < plan->port_count; i++)
		json_number(out, NULL, plan->ports[i]);
	json_end_array(out);
	json_end_object(out);
}

static void add_bwrap(struct text *out, const struct emission *emission)
{
	const struct mounts_plan *plan = emission->plan;
	struct strings words = bwrap_options(out->arena, emission, (struct strings){ 0 });
	text_add(out, "# The mounts alone. A launch adds a seccomp filter and Landlock.\n");
	for (size_t i = 0; i < plan->bwrap_gaps.count; i++) {
		text_add(out, "# Gap: ");
		text_add_visible(out, plan->bwrap_gaps.items[i].text);
		text_add(out, "\n");
	}
	text_add(out, "bwrap");
	for (size_t i = 0; i < words.count; i++) {
		text_add(out, strncmp(words.items[i], "--", 2) ? " " : " \\\n  ");
		text_add_shell_word(out, words.items[i]);
	}
	text_add(out, " \\\n  -- \"$@\"\n");
}

static bool print(struct text *out, const struct emission *emission, const char *form,
		  struct failure *failure)
{
	const struct mounts_plan *plan = emission->plan;
	if (!strcmp(form, "bwrap"))
		add_bwrap(out, emission);
	else if (!strcmp(form, "bpf"))
		review_add_bpf(out, &plan->layers, emission->binding.artifact->compiled);
	else
		return fail(failure, CODE_USAGE_ERROR,
			    "the mounts back end emits bwrap or bpf; %s needs another --backend or "
			    "--target",
			    form);
	return true;
}

static const char *layer(const struct emission *emission, enum operation operation,
			 const char *path)
{
	const struct mounts_plan *plan = emission->plan;
	if (!path)
		return plan->own_network ? "namespace" : "none";
	if (operation != OP_CONNECT && operation != OP_BIND)
		return "mounts";
	if (plan->layers.routes[GROUP_SOCKET_UNIX].action != RET_ALLOW)
		return "seccomp";
	return operation == OP_CONNECT && (plan->layers.handled_fs & FS_RESOLVE_UNIX) ? "landlock"
										      : "mounts";
}

const struct emitter mounts_emitter = {
	mounts_probe,
	make_plan,
	{ "with mounts", ANY_SYSTEM,
	  KEYS_OF_EVERY_LAUNCH | KEYS_OF_LIMITS | KEY_BIT(cache_seeds) | KEY_BIT(allow_host_ipc) }
};
const struct describer mounts_describer = { describe, print, layer, NULL };
