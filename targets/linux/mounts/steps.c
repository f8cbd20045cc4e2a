/* The list of steps, and what it leaves at a path. */
#include <string.h>

#include "targets/linux/mounts/planner.h"

enum { SEARCH_ONLY = 0111, SHARED_SCRATCH = 01777 };

const struct mount_step *step_covering(const struct mounts_planner *planner, const char *path)
{
	const struct mount_steps *steps = &planner->plan->steps;
	for (size_t i = steps->count; i--;)
		if (steps->items[i].kind <= STEP_DEV && steps->items[i].kind != STEP_PIN_LINK &&
		    path_within(path, steps->items[i].path))
			return &steps->items[i];
	return NULL;
}

bool steps_show(const struct mounts_planner *planner, const char *path)
{
	const struct mount_step *cover = step_covering(planner, path);
	return cover && cover->kind <= STEP_DEVICE;
}

static bool is_in_memory(const struct mount_step *cover)
{
	return cover && (cover->kind == STEP_EMPTY || cover->kind == STEP_DEV);
}

void step_add_last(struct mounts_planner *planner, enum step_kind kind, const char *path,
		   unsigned mode)
{
	*arena_push(planner->arena, planner->last.items, planner->last.count) = (struct mount_step){
		.kind = kind, .path = arena_strdup(planner->arena, path), .mode = mode
	};
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a path has names */
void step_add(struct mounts_planner *planner, enum step_kind kind, const char *path,
	      const char *source)
{
	struct arena *arena = planner->arena;
	struct mount_steps *steps = &planner->plan->steps;
	bool in_memory = is_in_memory(step_covering(planner, path));
	size_t above = (size_t)(strrchr(path, '/') - path);
	if (in_memory && above)
		step_supply(planner, arena_strndup(arena, path, above), NULL);
	path = arena_strdup(arena, path);
	if (!source && kind <= STEP_PIN_LINK)
		source = kind == STEP_MASK ? "/dev/null" : path;
	*arena_push(arena, steps->items, steps->count) =
		(struct mount_step){ kind, path, source, 0, in_memory };
}

/* NOLINTNEXTLINE(misc-no-recursion) */
void step_supply(struct mounts_planner *planner, const char *path, const char *link_target)
{
	const struct mount_step *cover = step_covering(planner, path);
	if (!is_in_memory(cover) || !strcmp(cover->path, path) ||
	    !keyset_add_text(&planner->made, path))
		return;
	step_add(planner, link_target ? STEP_LINK : STEP_FOLDER, path, link_target);
	if (!link_target && !policy_decide(planner->policy, OP_READ, path).allowed)
		step_add_last(planner, STEP_MODE, path, SEARCH_ONLY);
}

void step_add_scratch(struct mounts_planner *planner, const char *path)
{
	step_add(planner, STEP_EMPTY, path, NULL);
	step_add_last(planner, STEP_MODE, path, SHARED_SCRATCH);
	strings_add(planner->arena, &planner->plan->writable, arena_strdup(planner->arena, path));
}

void step_add_sealed(struct mounts_planner *planner, const char *path, bool listable)
{
	step_add(planner, STEP_EMPTY, path, NULL);
	if (!listable)
		step_add_last(planner, STEP_MODE, path, SEARCH_ONLY);
	step_add_last(planner, STEP_SEAL, path, 0);
}
