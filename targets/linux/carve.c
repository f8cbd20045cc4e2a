/*
 * Landlock can only allow whole trees. A read denial is carved out by allowing each sibling on the
 * way down to it, which leaves file reads to the kernel.
 */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/linux/listing.h"
#include "base/text.h"
#include "policy/closed.h"
#include "policy/own_temp.h"
#include "targets/linux/planner.h"

/* A folder this large has some ten thousand entries, and listing it would cost more than it saves. */
enum { LARGEST_FOLDER = 256 * 1024, READ_KINDS = READ_DENIALS | KIND_BIT(RULE_ALLOW_READ) };

struct carver {
	struct arena *arena;
	const struct policy *policy;
	struct plan *plan;
	bool closes; /* some denial of policy/closed.h holds */
};

struct carve_spot {
	const char *path;
	struct cursor cursor;
	enum entry_type type;
};

static bool carve(struct carver *carver, const struct carve_spot *spot);

static bool allows(const struct carver *carver, const struct carve_spot *spot,
		   enum operation operation)
{
	return cursor_decide(carver->policy, &spot->cursor, operation).allowed;
}

static bool uniform(const struct carver *carver, const struct carve_spot *spot)
{
	return cursor_uniform(carver->policy, &spot->cursor, OP_READ) &&
	       cursor_uniform(carver->policy, &spot->cursor, OP_LIST);
}

/* Hidden content leaves this true, so one rule lets every folder beneath be listed. */
static bool wholly_listable(const struct carver *carver, const struct carve_spot *spot)
{
	return allows(carver, spot, OP_LIST) &&
	       cursor_uniform(carver->policy, &spot->cursor, OP_LIST);
}

/* The access for which an entry of this folder needs a rule of its own. */
static enum operation ruled_access(const struct carver *carver, const struct carve_spot *folder)
{
	return wholly_listable(carver, folder) ? OP_READ : OP_LIST;
}

/* Binding has just looked at each path that a rule names. */
static enum entry_type type_of(const struct carver *carver, const struct carve_spot *spot)
{
	for (int kind = 0; kind < RULE_KINDS; kind++) {
		const struct bound_rule *rule = spot->cursor.covering[kind];
		if (rule && !strcmp(rule->path, spot->path))
			return rule->type;
	}
	return carver->policy->place.look(carver->arena, spot->path).type;
}

static struct carve_spot spot_in(struct carver *carver, const struct carve_spot *folder,
				 const char *name, unsigned char listed_type)
{
	struct carve_spot spot = { .path = path_join(carver->arena, folder->path, name),
				   .cursor = cursor_step(carver->arena, carver->policy->matcher,
							 &folder->cursor, name, strlen(name)) };
	if (listed_type == DT_UNKNOWN)
		spot.type = type_of(carver, &spot);
	else
		spot.type = listed_type == DT_DIR   ? ENTRY_FOLDER
			    : listed_type == DT_LNK ? ENTRY_LINK
						    : ENTRY_OTHER;
	return spot;
}

/* Root in a container may well empty /out by removing it, unless that is a volume. */
static bool top_folder_stays(const char *name, const char *path)
{
	struct stat root, top;
	return geteuid() ||
	       words_match("etc home mnt opt root run srv tmp usr var", name, text_equals) ||
	       (!stat("/", &root) && !stat(path, &top) && root.st_dev != top.st_dev);
}

/*
 * A rule sticks to an inode, so an entry that the command removes and makes again loses it. These
 * are the write roots that nobody does that to, and supervising for them would slow most policies.
 */
static bool stays_put(const struct carver *carver, const struct carve_spot *folder,
		      const char *name, const struct carve_spot *spot)
{
	const struct place *place = &carver->policy->place;
	/* A launch makes the project's cache before it plans. */
	if (spot->type == ENTRY_MISSING && place->cache && path_within(place->cache, spot->path))
		return true;
	if (spot->type != ENTRY_FOLDER)
		return spot->type != ENTRY_MISSING && !strcmp(folder->path, "/dev");
	return path_within(place->cwd, spot->path) ||
	       (!strcmp(folder->path, "/") && top_folder_stays(name, spot->path)) ||
	       !strcmp(folder->path, "/dev") ||
	       (place->cache && path_within(place->cache, spot->path)) ||
	       (place->private_temp && !strcmp(spot->path, place->private_temp)) ||
	       (place->home && !strcmp(folder->path, place->home) && name[0] == '.');
}

static bool can_appear(const struct carver *carver, const struct carve_spot *spot)
{
	unsigned below = cursor_kinds_below(carver->policy->matcher, &spot->cursor);
	return allows(carver, spot, OP_ALTER) ||
	       (spot->type == ENTRY_MISSING && (below & KIND_BIT(RULE_ALLOW_WRITE)));
}

/* Whether the command could put something readable here, which no rule made now would cover. */
static bool gains_readable_entries(struct carver *carver, const struct carve_spot *folder)
{
	/* With no supervisor, entries can be made only in a folder that Landlock grants. */
	if (!carver->plan->kernel.listener && !allows(carver, folder, OP_ALTER))
		return false;
	struct matcher *matcher = carver->policy->matcher;
	unsigned wild = cursor_wild_kinds_below(matcher, &folder->cursor);
	bool any_name = allows(carver, folder, OP_ALTER) ||
			(wild & cursor_open_kinds(carver->policy, &folder->cursor, OP_ALTER));
	enum operation ruled = ruled_access(carver, folder);
	if (any_name && allows(carver, folder, ruled))
		return true;

	unsigned kinds = KIND_BIT(RULE_ALLOW_WRITE) | KIND_BIT(RULE_DENY_WRITE_EXCEPT) |
			 KIND_BIT(RULE_LIFT) | KIND_BIT(RULE_ALLOW_READ);
	struct strings names = cursor_next_names(carver->arena, matcher, &folder->cursor, kinds);
	for (size_t i = 0; i < names.count; i++) {
		struct carve_spot spot = spot_in(carver, folder, names.items[i], DT_UNKNOWN);
		if ((allows(carver, &spot, ruled) || !uniform(carver, &spot)) &&
		    can_appear(carver, &spot) && !stays_put(carver, folder, names.items[i], &spot))
			return true;
	}
	return false;
}

static void grant_siblings(struct carver *carver, const struct carve_spot *folder,
			   const struct folder_listing *listing)
{
	for (size_t i = 0; i < listing->count; i++) {
		const struct listed *entry = &listing->items[i];
		if (entry->type == DT_LNK)
			continue;
		struct carve_spot spot = spot_in(carver, folder, entry->name, entry->type);
		if (uniform(carver, &spot) && allows(carver, &spot, ruled_access(carver, folder)))
			carve(carver, &spot);
	}
}

static bool list_folder(const struct carver *carver, const struct carve_spot *folder,
			struct folder_listing *listing)
{
	const struct folder_listing *devices = carver->policy->place.devices;
	if (devices && !strcmp(folder->path, "/dev")) {
		*listing = *devices;
		return true;
	}
	struct stat status;
	return !stat(folder->path, &status) && status.st_size <= LARGEST_FOLDER &&
	       !listing_read(carver->arena, folder->path, listing);
}

/* Landlock must still allow the tree, or nothing in it could be executed. */
static bool supervise_tree(struct carver *carver, const struct carve_spot *folder)
{
	carver->plan->reads = READS_SUPERVISED;
	plan_grant(carver->arena, carver->plan, folder->path, FS_READS, true);
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a path has names */
static bool carve_folder(struct carver *carver, const struct carve_spot *folder)
{
	const struct policy *policy = carver->policy;
	bool readable = allows(carver, folder, OP_READ);
	bool listable = allows(carver, folder, OP_LIST);
	struct folder_listing siblings = { 0 };
	if ((cursor_wild_kinds_below(policy->matcher, &folder->cursor) &
	     (cursor_open_kinds(policy, &folder->cursor, OP_READ) |
	      cursor_open_kinds(policy, &folder->cursor, OP_LIST))) ||
	    gains_readable_entries(carver, folder) ||
	    (allows(carver, folder, ruled_access(carver, folder)) &&
	     !list_folder(carver, folder, &siblings)))
		return supervise_tree(carver, folder);

	grant_siblings(carver, folder, &siblings);
	bool hides_folder = !listable;
	struct strings names =
		cursor_next_names(carver->arena, policy->matcher, &folder->cursor,
				  readable ? READ_DENIALS : READ_KINDS | KIND_BIT(RULE_DEVICE));
	for (size_t i = 0; i < names.count; i++) {
		struct carve_spot spot = spot_in(carver, folder, names.items[i], DT_UNKNOWN);
		if (!readable || !uniform(carver, &spot) || !allows(carver, &spot, OP_READ))
			hides_folder |= carve(carver, &spot);
	}
	if (!hides_folder)
		plan_grant(carver->arena, carver->plan, folder->path, FS_READ_DIR, true);
	else if (listable)
		strings_add(carver->arena, &carver->plan->listable, folder->path);
	return hides_folder;
}

/* A folder is judged by a name in it, since /dev/shm itself is not closed. */
static bool is_closed(const struct carver *carver, const char *path, bool folder)
{
	if (!carver->closes || !path_within(path, "/dev"))
		return false;
	path = folder ? path_join(carver->arena, path, "-") : path;
	return closed_rule(carver->policy, path) &&
	       !policy_decide(carver->policy, OP_READ, path).allowed;
}

/* Returns whether a folder that must not be listed is, or could come to be, here or beneath. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool carve(struct carver *carver, const struct carve_spot *spot)
{
	bool folder = spot->type == ENTRY_FOLDER;
	bool readable = allows(carver, spot, OP_READ) && !is_closed(carver, spot->path, folder);
	bool above_closed = carver->closes && readable && path_within("/dev", spot->path);
	if (folder && (above_closed || !uniform(carver, spot)))
		return carve_folder(carver, spot);
	if (readable && (folder || spot->type == ENTRY_OTHER))
		plan_grant(carver->arena, carver->plan, spot->path,
			   folder ? FS_READS : FS_READ_FILE, folder);
	else if (folder && allows(carver, spot, OP_LIST))
		plan_grant(carver->arena, carver->plan, spot->path, FS_READ_DIR, true);
	if (wholly_listable(carver, spot))
		return false;
	return spot->type != ENTRY_OTHER || allows(carver, spot, OP_ALTER);
}

/* No rule made now could cover what the command will make there. */
static void supervise_temp_folders(struct carver *carver)
{
	struct strings folders = own_temp_folders(carver->arena, carver->policy);
	for (size_t i = 0; i < folders.count; i++) {
		const char *path = folders.items[i];
		struct carve_spot spot = { path,
					   cursor_at(carver->arena, carver->policy->matcher, path),
					   ENTRY_FOLDER };
		if (!cursor_decide(carver->policy, &spot.cursor, OP_READ).final &&
		    !(allows(carver, &spot, OP_READ) && uniform(carver, &spot)))
			supervise_tree(carver, &spot);
	}
}

/* The carving passed over what the policy opens again in a closed folder. */
static void reopen(struct carver *carver, const char *path, bool whole)
{
	if (!path || !(closed_rule(carver->policy, path) || (!whole && path_within(path, "/dev"))))
		return;
	struct carve_spot spot = { path, cursor_at(carver->arena, carver->policy->matcher, path),
				   carver->policy->place.look(carver->arena, path).type };
	/* A rule on a file would not cover the next one of that name. */
	bool lasts = spot.type == ENTRY_FOLDER || !path_within(path, "/dev/shm");
	if ((whole && lasts) || !carver->plan->kernel.listener)
		carve(carver, &spot);
	else
		supervise_tree(carver, &(struct carve_spot){ .path = "/dev" });
}

static void reopen_all(struct carver *carver)
{
	const struct policy *policy = carver->policy;
	for (const struct bound_rule *rule = policy->rules;
	     rule < policy->rules + policy->rule_count; rule++)
		if (rule->kind == RULE_ALLOW_READ || rule->kind == RULE_ALLOW_WRITE)
			reopen(carver, rule->path, rule_covers_its_path(rule));
	reopen(carver, policy->place.cwd, true);
	reopen(carver, policy->place.home, true);
	reopen(carver, policy->place.program, true);
}

void plan_reads(struct arena *arena, const struct policy *policy, struct plan *plan)
{
	struct carver carver = { arena, policy, plan, false };
	struct carve_spot root = { "/", cursor_at(arena, policy->matcher, "/"), ENTRY_FOLDER };
	bool open = allows(&carver, &root, OP_READ) && uniform(&carver, &root);
	for (size_t i = 0; i < policy->closed_count; i++)
		carver.closes |= !policy_decide(policy, OP_READ,
						arena_printf(arena, "%s-", policy->closed[i].path))
					  .allowed;
	if (!plan->kernel.landlock_abi || (open && !carver.closes)) {
		plan->reads = open ? READS_OPEN : READS_SUPERVISED;
		return;
	}
	plan->reads = open ? READS_OPEN : READS_CARVED;
	plan->handled_fs |= open ? FS_READ_FILE : FS_READS;
	carve(&carver, &root);
	if (carver.closes)
		reopen_all(&carver);
	if (policy->ir->allow_own_temp_files && plan->kernel.listener)
		supervise_temp_folders(&carver);
}
