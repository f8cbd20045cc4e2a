/* The emitter for Landlock, a seccomp filter and a supervisor. */
#include "targets/linux/emitter.h"

#include <string.h>
#include <sys/prctl.h>

#include "targets/linux/review.h"

static const char *what_is_lacking(const struct kernel *kernel, enum probe_depth depth)
{
	if (!kernel->landlock_abi)
		return "Landlock is unavailable";
	/* Trying for a listener takes a process, and only a filter above us can hold one. */
	bool doubtful = depth == PROBE_QUICK && prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0;
	return (doubtful ? kernel_has_listener() : kernel->listener)
		       ? NULL
		       : "no seccomp listener can be had";
}

static struct offer probe(struct arena *arena, enum probe_depth depth)
{
	struct kernel *kernel = arena_new(arena, struct kernel);
	*kernel = kernel_probe();
	if (depth == PROBE_THOROUGH)
		kernel->listener = kernel_has_listener();
	/* It is the supervisor that removes the temp folder. */
	return (struct offer){ .lacking = what_is_lacking(kernel, depth),
			       .no_temp = !kernel->listener,
			       .features = kernel };
}

static bool make_plan(struct arena *arena, struct emission *emission, struct failure *failure)
{
	const struct binding *binding = &emission->binding;
	const struct kernel *kernel = emission->offer.features;
	struct landlock_plan *planned = arena_new(arena, struct landlock_plan);
	const struct run_options *options = binding->options;
	if (options->backend && !options->session.name)
		plan_make_direct(arena, binding->policy, *kernel, options->traps, &planned->plan);
	else
		plan_make(arena, binding->policy, *kernel, options->traps, &planned->plan);
	/* A run belongs to a session through its supervisor, and reporting always takes one. */
	if (options->session.name && !planned->plan.supervised)
		plan_make(arena, binding->policy, *kernel, TRAPS_WRITES, &planned->plan);
	emission->plan = planned;
	emission->gaps = planned->plan.gaps;
	emission->summary = arena_printf(arena, "Landlock ABI %d, %s", kernel->landlock_abi,
					 planned->plan.supervised ? "supervised" : "no supervisor");
	return plan_filter(arena, &planned->plan, binding->artifact->compiled, &planned->filter,
			   failure);
}

static struct review review_of(struct arena *arena, const struct emission *emission)
{
	const struct landlock_plan *planned = emission->plan;
	return (struct review){ planned->plan,
				filter_from_bytes(arena, emission->binding.artifact->compiled),
				filter_from_bytes(arena, planned->filter) };
}

static void describe(struct text *out, const char *key, const struct emission *emission)
{
	struct review review = review_of(out->arena, emission);
	review_add_json(out, key, &review);
}

static bool print(struct text *out, const struct emission *emission, const char *form,
		  struct failure *failure)
{
	bool landlock = strcmp(form, "landlock") == 0;
	if (!landlock && strcmp(form, "bpf") != 0)
		return fail(failure, CODE_USAGE_ERROR,
			    "the linux target emits landlock or bpf; %s needs another --target",
			    form);
	struct review review = review_of(out->arena, emission);
	(landlock ? review_add_landlock : review_add_bpf)(out, &review);
	return true;
}

static bool is_beneath_any(const struct strings *roots, const char *path)
{
	for (size_t i = 0; i < roots->count; i++)
		if (path_within(path, roots->items[i]))
			return true;
	return false;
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
	const struct landlock_plan *planned = emission->plan;
	const struct plan *plan = &planned->plan;
	if (operation == OP_CONNECT || operation == OP_BIND)
		return socket_layer(plan, operation, path);
	if (operation == OP_ALTER)
		return layer_of_route(plan, GROUP_METADATA, false);
	/* Elsewhere the supervisor may report a denial, but Landlock would make it anyway. */
	bool supervised = operation == OP_READ ? plan->reads == READS_SUPERVISED
					       : is_beneath_any(&plan->holed_roots, path);
	if (supervised && plan->supervised)
		return "supervisor";
	return plan->kernel.landlock_abi ? "landlock" : "none";
}

const struct emitter landlock_emitter = { probe, make_plan, UNLESS_LOADER(describe),
					  UNLESS_LOADER(print), UNLESS_LOADER(layer) };
