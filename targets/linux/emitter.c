/* The Linux row. All but emit read the plan that a launch from here would make. */
#include <string.h>

#include "targets/linux/filter.h"
#include "targets/linux/review.h"
#include "targets/target.h"

static void plan_here(struct arena *arena, const struct binding *binding, struct plan *plan)
{
	struct kernel kernel = kernel_probe();
	kernel.listener = kernel_has_listener();
	plan_make(arena, binding->policy, kernel, binding->options->traps, plan);
}

static bool review_here(struct arena *arena, const struct binding *binding, struct review *review,
			struct failure *failure)
{
	struct bytes program;
	plan_here(arena, binding, &review->plan);
	if (!plan_filter(arena, &review->plan, binding->artifact->compiled, &program, failure))
		return false;
	review->unbound = filter_from_bytes(arena, binding->artifact->compiled);
	review->bound = filter_from_bytes(arena, program);
	return true;
}

static bool check(struct arena *arena, const struct binding *binding, struct gaps *gaps,
		  struct failure *failure)
{
	struct review review;
	if (!review_here(arena, binding, &review, failure))
		return false;
	*gaps = review.plan.gaps;
	return true;
}

static bool describe(struct text *out, const struct binding *binding, struct failure *failure)
{
	struct review review;
	if (!review_here(out->arena, binding, &review, failure))
		return false;
	review_add_json(out, &review);
	return true;
}

static bool print(struct text *out, const struct binding *binding, const char *form,
		  struct failure *failure)
{
	bool landlock = strcmp(form, "landlock") == 0;
	if (!landlock && strcmp(form, "bpf") != 0)
		return fail(failure, CODE_USAGE_ERROR,
			    "the linux target emits landlock or bpf; %s needs another --target",
			    form);
	struct review review;
	if (!review_here(out->arena, binding, &review, failure))
		return false;
	(landlock ? review_add_landlock : review_add_bpf)(out, &review);
	return true;
}

static bool is_beneath_any(const struct strings *roots, const char *path)
{
	for (size_t i = 0; i < roots->count; i++) {
		size_t length = strlen(roots->items[i]);
		if (!strncmp(path, roots->items[i], length) &&
		    (length == 1 || !path[length] || path[length] == '/'))
			return true;
	}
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

static const char *layer(struct arena *arena, const struct binding *binding,
			 enum operation operation, const char *path)
{
	struct plan plan;
	plan_here(arena, binding, &plan);
	if (operation == OP_CONNECT || operation == OP_BIND)
		return socket_layer(&plan, operation, path);
	if (operation == OP_ALTER)
		return layer_of_route(&plan, GROUP_METADATA, false);
	/* Elsewhere the supervisor may report a denial, but Landlock would make it anyway. */
	bool supervised = operation == OP_READ ? plan.reads == READS_SUPERVISED
					       : is_beneath_any(&plan.holed_roots, path);
	if (supervised && plan.supervised)
		return "supervisor";
	return plan.kernel.landlock_abi ? "landlock" : "none";
}

const struct target linux_target = {
	.name = "linux",
	.id = TARGET_LINUX,
	.emit = linux_emit,
	.check = check,
	.describe = describe,
	.print = print,
	.layer = layer,
};
