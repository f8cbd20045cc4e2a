/*
 * Walks the disk as far as the rules reach, and adds a mount wherever the policy's verdict differs
 * from what the mount above would give.
 */
#include <string.h>

#include "base/linux/listing.h"
#include "policy/masks.h"
#include "policy/indirect.h"
#include "targets/linux/mounts/planner.h"

enum view { VIEW_NOTHING, VIEW_HIDDEN, VIEW_READ_ONLY, VIEW_WRITABLE };

struct view_spot {
	const char *path;
	struct cursor cursor;
	enum entry_type type;
	enum view view;           /* what the mounts so far give here */
	struct mount_steps *pins; /* of the writable mount that holds it */
};

static const char *masked_copy(const struct mounts_planner *planner, const char *path)
{
	const struct mask *mask = mask_at(planner->policy, path);
	return mask ? mask->copy : NULL;
}

static void visit(struct mounts_planner *planner, struct view_spot spot);

static struct verdict verdict_at(const struct mounts_planner *planner, const struct view_spot *spot,
				 enum operation operation)
{
	return cursor_decide(planner->policy, &spot->cursor, operation);
}

static enum view wanted_view(const struct mounts_planner *planner, const struct view_spot *spot)
{
	if (!verdict_at(planner, spot, OP_READ).allowed)
		return VIEW_HIDDEN;
	return verdict_at(planner, spot, OP_ALTER).allowed ? VIEW_WRITABLE : VIEW_READ_ONLY;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a path has names */
static void visit_entry(struct mounts_planner *planner, struct arena *scratch,
			const struct view_spot *folder, struct listed entry)
{
	struct view_spot spot = *folder;
	spot.path = path_join(scratch, folder->path, entry.name);
	spot.cursor = cursor_step(scratch, planner->policy->matcher, &folder->cursor, entry.name,
				  strlen(entry.name));
	spot.type = entry.type == DT_UNKNOWN ? planner->policy->place.look(scratch, spot.path).type
		    : entry.type == DT_DIR   ? ENTRY_FOLDER
		    : entry.type == DT_LNK   ? ENTRY_LINK
					     : ENTRY_OTHER;
	visit(planner, spot);
}

static void add_names(struct arena *arena, struct folder_listing *entries, struct strings names)
{
	for (size_t i = 0; i < names.count; i++)
		*arena_push(arena, entries->items, entries->count) =
			(struct listed){ names.items[i], DT_UNKNOWN };
}

/*
 * Finds the entries that a rule may match, and gives the folder's own view. One that cannot be
 * searched for a glob's matches is treated as a match itself.
 */
static enum view survey(struct mounts_planner *planner, struct arena *scratch,
			const struct view_spot *spot, struct folder_listing *entries)
{
	const struct policy *policy = planner->policy;
	enum view view = wanted_view(planner, spot);
	if (spot->type != ENTRY_FOLDER)
		return view;
	/* The kinds of rule that could make the view differ somewhere beneath. */
	unsigned kinds =
		cursor_open_kinds(policy, &spot->cursor, OP_READ) |
		(view == VIEW_HIDDEN ? 0 : cursor_open_kinds(policy, &spot->cursor, OP_ALTER));
	unsigned wild = kinds & cursor_wild_kinds_below(policy->matcher, &spot->cursor);
	if (wild && !listing_read(scratch, spot->path, entries)) {
		planner->looked_at += entries->count;
		return view;
	}
	if (wild & ~(WRITE_DENIALS | KIND_BIT(RULE_LIFT) | KIND_BIT(RULE_ALLOW_WRITE) |
		     KIND_BIT(RULE_DENY_WRITE_EXCEPT)))
		return VIEW_HIDDEN;
	if (wild & WRITE_DENIALS)
		view = VIEW_READ_ONLY;
	if (kinds)
		add_names(scratch, entries,
			  cursor_next_names(scratch, policy->matcher, &spot->cursor, kinds));
	return view;
}

static void note_denial(struct mounts_planner *planner, const struct view_spot *spot,
			enum view view)
{
	const struct strings *caseless = &planner->policy->place.caseless;
	const struct bound_rule *rule =
		verdict_at(planner, spot, view == VIEW_HIDDEN ? OP_READ : OP_ALTER).rule;
	if (!rule || view >= spot->view)
		return;
	if (spot->type == ENTRY_OTHER && (!planner->on_file || rule->role == ROLE_POLICY))
		planner->on_file = rule;
	for (size_t i = 0; i < caseless->count; i++)
		if (path_within(spot->path, caseless->items[i]))
			planner->caseless = rule;
}

static void mount_view(struct mounts_planner *planner, const struct view_spot *spot, enum view view)
{
	struct arena *arena = planner->arena;
	note_denial(planner, spot, view);
	if (view == VIEW_HIDDEN && spot->type == ENTRY_FOLDER)
		step_add_sealed(planner, spot->path, false);
	else if (view == VIEW_HIDDEN)
		step_add(planner, STEP_MASK, spot->path, masked_copy(planner, spot->path));
	else
		step_add(planner, view == VIEW_WRITABLE ? STEP_WRITABLE : STEP_READ_ONLY,
			 spot->path, NULL);
	if (view == VIEW_WRITABLE)
		strings_add(arena, &planner->plan->writable, arena_strdup(arena, spot->path));
}

/*
 * A name that is a mount point cannot be renamed or removed, even if that mount is covered. So the
 * pins go under a second copy of the writable mount, where they make no rename cross a mount.
 * A second root would replace the first, pins and all, so there they stay on top.
 */
static void insert_pins(struct mounts_planner *planner, size_t position, struct mount_steps pins)
{
	struct mount_steps *steps = &planner->plan->steps;
	size_t later = steps->count - position;
	struct mount_step again = steps->items[position - 1];
	again.in_memory = false;
	if (strcmp(again.path, "/") != 0)
		*arena_push(planner->arena, pins.items, pins.count) = again;
	for (size_t i = 0; i < pins.count; i++)
		(void)arena_push(planner->arena, steps->items, steps->count);
	memmove(steps->items + position + pins.count, steps->items + position,
		later * sizeof(again));
	memcpy(steps->items + position, pins.items, pins.count * sizeof(again));
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void visit_entries(struct mounts_planner *planner, struct arena *scratch,
			  const struct view_spot *spot, const struct folder_listing *entries)
{
	/* Whatever the rules say, these may be the command's own. */
	static const char *const own[] = { "dev", "proc", "run", "tmp", "var" };
	bool root = !strcmp(spot->path, "/");
	struct keyset seen = { .arena = scratch };
	for (size_t i = 0; root && i < COUNT_OF(own); i++) {
		keyset_add_text(&seen, own[i]);
		visit_entry(planner, scratch, spot, (struct listed){ own[i], DT_UNKNOWN });
	}
	if (!strcmp(spot->path, "/var") && keyset_add_text(&seen, "tmp"))
		visit_entry(planner, scratch, spot, (struct listed){ "tmp", DT_UNKNOWN });
	for (size_t i = 0; i < entries->count; i++)
		if (!seen.count || !keyset_has_text(&seen, entries->items[i].name))
			visit_entry(planner, scratch, spot, entries->items[i]);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void visit_shared(struct mounts_planner *planner, struct arena *scratch,
			 struct view_spot spot)
{
	struct folder_listing entries = { 0 };
	struct mount_steps pins = { 0 };
	enum view view = survey(planner, scratch, &spot, &entries);
	bool mounted = view != spot.view;
	if (mounted) {
		mount_view(planner, &spot, view);
		spot.view = view;
		spot.pins = &pins;
	}
	size_t position = planner->plan->steps.count;
	size_t pinned = spot.pins->count;
	visit_entries(planner, scratch, &spot, &entries);
	if (pins.count) {
		insert_pins(planner, position, pins);
	} else if (!mounted && view == VIEW_WRITABLE &&
		   (planner->plan->steps.count > position || spot.pins->count > pinned)) {
		const char *path = arena_strdup(planner->arena, spot.path);
		*arena_push(planner->arena, spot.pins->items, spot.pins->count) =
			(struct mount_step){ .kind = STEP_WRITABLE, .path = path, .source = path };
	}
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void visit(struct mounts_planner *planner, struct view_spot spot)
{
	if (spot.type == ENTRY_MISSING || planner->looked_at > MOST_LOOKED_AT ||
	    planner->plan->steps.count > MOST_STEPS)
		return;
	if (spot.type == ENTRY_LINK) {
		if (spot.view == VIEW_WRITABLE && !verdict_at(planner, &spot, OP_ALTER).allowed)
			step_add(planner, STEP_PIN_LINK, spot.path, NULL);
		return;
	}
	struct arena scratch = { .on_exhausted = planner->arena->on_exhausted };
	if (spot.type == ENTRY_FOLDER && own_folder_plan(planner, spot.path)) {
		struct folder_listing entries = { 0 };
		add_names(&scratch, &entries, own_folder_kept(planner, spot.path));
		spot.view = VIEW_NOTHING;
		visit_entries(planner, &scratch, &spot, &entries);
	} else {
		visit_shared(planner, &scratch, spot);
	}
	arena_free(&scratch);
}

/* A folder of ours lacks the symlinks by which the policy, or the user, names what is allowed. */
static void supply_links(struct mounts_planner *planner, const char *base, const char *path)
{
	struct arena *arena = planner->arena;
	const struct place *place = &planner->policy->place;
	struct resolution where = place_follow(arena, place, base, path);
	for (size_t i = 0; i < where.crossing_count; i++) {
		const char *link = where.crossings[i].link;
		const char *target = place->look(arena, link).target;
		if (target && !path_within(link, "/dev"))
			step_supply(planner, link, target);
	}
}

static void supply_ways_in(struct mounts_planner *planner)
{
	const struct policy *policy = planner->policy;
	const struct place *place = &policy->place;
	for (size_t i = 0; i < policy->ir->rule_count; i++) {
		const struct rule *rule = &policy->ir->rules[i];
		const char *base = anchor_folder(planner->arena, place, rule);
		if (!rule_is_denial(rule->kind) && base)
			supply_links(planner, base, rule->path);
	}
	if (place->program)
		supply_links(planner, place->program[0] == '/' ? "/" : place->cwd, place->program);
	step_supply(planner, place->cwd, NULL);
}

void view_plan(struct mounts_planner *planner)
{
	struct mount_steps none = { 0 };
	visit(planner, (struct view_spot){
			       .path = "/",
			       .cursor = cursor_at(planner->arena, planner->policy->matcher, "/"),
			       .type = ENTRY_FOLDER,
			       .pins = &none });
	supply_ways_in(planner);
}
