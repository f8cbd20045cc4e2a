/* From the many paths that a command touched to the few entries that a person would write. */
#include "compiler/learn/learn.h"

#include <string.h>

#include "base/console.h"
#include "base/path.h"
#include "base/text.h"
#include "compiler/analysis/names.h"
#include "policy/spelling.h"

enum { CROWD = 4 }; /* this many entries in one folder become the folder */

struct proposal {
	const char *path;
	bool prefix; /* every name that starts with the last one */
};

struct grouping {
	struct arena *arena;
	const struct learning *learning;
	const struct place *place;
	const struct keyset *misses;
	struct keyset shared;
	struct proposal *items;
	size_t count;
};

static bool is_shared(const struct grouping *grouping, const char *folder)
{
	return keyset_has_text(&grouping->shared, folder);
}

static bool holds_home(const struct grouping *grouping, const char *folder)
{
	return path_within(grouping->place->home ? grouping->place->home : "/", folder);
}

static bool is_temp(const struct grouping *grouping, const char *folder)
{
	const char *temp = grouping->learning->temp;
	return !holds_home(grouping, folder) &&
	       (!strcmp(folder, "/tmp") || !strcmp(folder, "/var/tmp") ||
		(temp && !strcmp(folder, temp)));
}

static void propose(struct grouping *grouping, const char *path, bool prefix)
{
	*arena_push(grouping->arena, grouping->items, grouping->count) =
		(struct proposal){ path, prefix };
}

static void give_up(const struct grouping *grouping, const char *path)
{
	console_warn(arena_printf(
		grouping->arena,
		"not learned, since only a rule for a whole shared folder covers it: %s", path));
}

static void propose_random(struct grouping *grouping, const char *path, size_t stable)
{
	const char *folder = path_folder(grouping->arena, path), *name = path_leaf(path);
	if (!is_shared(grouping, folder) || is_temp(grouping, folder))
		propose(grouping, folder, false);
	else if (stable > strspn(name, "."))
		propose(grouping,
			arena_strndup(grouping->arena, path, (size_t)(name - path) + stable), true);
	else
		give_up(grouping, path);
}

/* What lies in a folder that the command made is covered by what covers that folder. */
static bool is_in_new_folder(struct grouping *grouping, const char *folder)
{
	const struct keyset *misses = grouping->misses;
	size_t number = keyset_find(misses, folder);
	const struct miss *miss = number < misses->count ? misses->values[number] : NULL;
	return miss && !miss->existed && !holds_home(grouping, folder);
}

static void propose_for(struct grouping *grouping, const struct miss *miss)
{
	const char *folder = path_folder(grouping->arena, miss->path);
	const char *name = path_leaf(miss->path);
	if (is_in_new_folder(grouping, folder))
		return;
	enum entry_type type = grouping->place->look(grouping->arena, miss->path).type;
	bool gone = type == ENTRY_MISSING;
	size_t stable = miss->existed && !gone ? strlen(name)
					       : name_stable_length(name, gone && !miss->existed);

	if (holds_home(grouping, miss->path) ||
	    (miss->existed && is_shared(grouping, miss->path) && !is_temp(grouping, miss->path)))
		give_up(grouping, miss->path);
	else if (stable < strlen(name))
		propose_random(grouping, miss->path, stable);
	else if (type != ENTRY_FOLDER && !strcmp(folder, grouping->place->cwd) &&
		 !is_shared(grouping, folder) && grouping->misses != &grouping->learning->sockets)
		propose(grouping, folder, false);
	else
		propose(grouping, miss->path, false);
}

/* A folder sorts directly before all that it holds. */
static int compare_proposals(const void *first, const void *second)
{
	const struct proposal *a = first, *b = second;
	const unsigned char *x = (const unsigned char *)a->path,
			    *y = (const unsigned char *)b->path;
	for (; *x && *x == *y; x++)
		y++;
	int left = *x == '/' ? 1 : *x * 2, right = *y == '/' ? 1 : *y * 2;
	return left != right ? left - right : b->prefix - a->prefix;
}

static bool covers(const struct proposal *wide, const struct proposal *narrow)
{
	if (wide->prefix)
		return text_starts_with(narrow->path, wide->path);
	return path_is_in(narrow->path, wide->path);
}

static void drop_covered(struct grouping *grouping)
{
	if (!grouping->count)
		return;
	sort_items(grouping->items, grouping->count, sizeof(*grouping->items), compare_proposals);
	size_t kept = 1;
	for (size_t i = 1; i < grouping->count; i++)
		if (!covers(&grouping->items[kept - 1], &grouping->items[i]))
			grouping->items[kept++] = grouping->items[i];
	grouping->count = kept;
}

static size_t depth_of(const char *path)
{
	size_t depth = 0;
	for (; (path = strchr(path, '/')); path++)
		depth++;
	return depth;
}

/* The deepest unshared folder that holds all of a run of proposals, or NULL. */
static const char *common_folder(const struct grouping *grouping, size_t first, size_t last)
{
	const char *folder = path_folder(grouping->arena, grouping->items[first].path);
	while (!is_shared(grouping, folder) && !path_is_in(grouping->items[last].path, folder))
		folder = path_folder(grouping->arena, folder);
	return is_shared(grouping, folder) ? NULL : folder;
}

/* Replaces every `size` neighbours by their folder, among those whose folder is deepest. */
static bool merge_deepest(struct grouping *grouping, size_t size)
{
	size_t deepest = 0, count = grouping->count;
	const char **folders = arena_array(grouping->arena, const char *, count);
	for (size_t i = 0; i + size <= count; i++) {
		folders[i] = common_folder(grouping, i, i + size - 1);
		if (folders[i] && depth_of(folders[i]) > deepest)
			deepest = depth_of(folders[i]);
	}
	for (size_t i = 0; i < count; i++)
		if (folders[i] && depth_of(folders[i]) == deepest)
			grouping->items[i] = (struct proposal){ folders[i], false };
	drop_covered(grouping);
	return deepest > 0;
}

struct strings learn_entries(struct learning *learning, const struct keyset *misses, size_t wanted)
{
	struct arena *arena = learning->arena;
	struct grouping grouping = { .arena = arena,
				     .learning = learning,
				     .place = &learning->policy->place,
				     .misses = misses,
				     .shared = shared_folders(arena, &learning->policy->place) };
	for (size_t i = 0; i < misses->count; i++)
		propose_for(&grouping, misses->values[i]);
	drop_covered(&grouping);
	while (merge_deepest(&grouping, CROWD))
		continue;
	while (grouping.count > wanted && merge_deepest(&grouping, 2))
		continue;

	struct strings entries = { 0 };
	for (size_t i = 0; i < grouping.count; i++) {
		const struct proposal *item = &grouping.items[i];
		strings_add(arena, &entries,
			    (item->prefix ? path_prefix_entry : path_entry)(arena, grouping.place,
									    item->path));
	}
	return entries;
}
