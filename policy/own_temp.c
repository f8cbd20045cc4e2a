#include "policy/own_temp.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/matcher.h"
#include "policy/state_folder.h"

const char *private_temp_around(struct arena *arena, const char *path)
{
	static const char model[] = "/" PRIVATE_TEMP_TEMPLATE;
	size_t length = 0;
	for (const char *at = path; (at = strchr(at, '/')); at++)
		if (!strncmp(at, model, strcspn(model, "X")) &&
		    1 + strcspn(at + 1, "/") == strlen(model))
			length = (size_t)(at - path) + strlen(model);
	return arena_strndup(arena, path, length);
}

struct strings own_temp_folders(struct arena *arena, const struct policy *policy)
{
	static const char *const names[] = { "/tmp", "/var/tmp" };
	struct strings folders = { 0 };
	for (size_t i = 0; !policy->place.windows && i < COUNT_OF(names); i++) {
		struct resolution where = place_follow(arena, &policy->place, "/", names[i]);
		if (where.path && where.type == ENTRY_FOLDER)
			strings_add(arena, &folders, where.path);
	}
	return folders;
}

const char *own_temp_entry(struct arena *arena, const char *folder, const char *path)
{
	size_t length = strlen(folder);
	if (strncmp(path, folder, length) != 0 || path[length] != '/' || !path[length + 1])
		return NULL;
	return arena_strndup(arena, path, length + 1 + strcspn(path + length + 1, "/"));
}

const char *own_temp_entry_among(struct arena *arena, struct strings folders, const char *path)
{
	const char *entry = NULL;
	for (size_t i = 0; !entry && i < folders.count; i++)
		entry = own_temp_entry(arena, folders.items[i], path);
	return entry;
}

bool own_temp_is_for_counters(const char *path)
{
	static const char prefix[] = "/tmp/hsperfdata_";
	return text_starts_with(path, prefix);
}

bool own_temp_is_for_locks(const struct policy *policy, const char *path)
{
	return policy->ir->allow_own_temp_files && path &&
	       (path_within(path, "/tmp/.dotnet") || text_starts_with(path, "/tmp/.dotnet-uid")) &&
	       !policy_decide(policy, OP_ALTER, path).rule;
}

const char *own_temp_private_lock(struct arena *arena, const struct policy *policy,
				  const char *path)
{
	const struct place *place = &policy->place;
	const char *own = place->private_home ? place->private_home : place->private_temp;
	if (!own || !own_temp_is_for_locks(policy, path))
		return path;
	struct strings names = text_split(arena, path, "/");
	return names.count != 5 ? path
				: arena_printf(arena, "%s/%s-%s-%s-%s", own, names.items[1],
					       names.items[2], names.items[3], names.items[4]);
}

bool own_temp_holds_home(const struct policy *policy, const char *entry)
{
	const char *home = policy->place.home;
	return home && (path_within(home, entry) ||
			(path_within(entry, home) && strrchr(entry, '/')[1] == '.'));
}

/*
 * .git would make a work tree of the whole folder. The others are where tools outside keep compiled
 * code, which they run unchecked. Inside, they keep it in TMPDIR.
 */
static bool is_run_outside(const char *name)
{
	static const char caches[] = "node-compile-cache v8-compile-cache jest_ tsx-";
	return words_match(caches, name, text_starts_with) || !strcmp(name, ".git");
}

/* A symlink in the place of what leads to a write root would take the next run's root elsewhere. */
bool own_temp_is_open(const struct policy *policy, const char *entry)
{
	struct cursor cursor = cursor_at(NULL, policy->matcher, entry);
	if (cursor_decide(policy, &cursor, OP_ALTER).rule || own_temp_is_for_counters(entry) ||
	    own_temp_holds_home(policy, entry) || is_run_outside(path_leaf(entry)))
		return false;
	for (size_t i = 0; i < policy->rule_count; i++)
		if (policy->rules[i].kind == RULE_ALLOW_WRITE &&
		    path_within(policy->rules[i].path, entry))
			return false;
	return true;
}

static bool is_free_or_own(struct arena *arena, const struct policy *policy, const char *entry)
{
	const struct place *place = &policy->place;
	if (place->look(arena, entry).type == ENTRY_MISSING)
		return own_temp_is_open(policy, entry);
	return place->temp_maker && !own_temp_holds_home(policy, entry) &&
	       place->temp_maker(arena, policy, entry) == MAKER_THIS_PROJECT;
}

static const char *entry_around(struct arena *arena, const struct policy *policy, const char *path)
{
	return own_temp_entry_among(arena, own_temp_folders(arena, policy), path);
}

bool own_temp_could_make(struct arena *arena, const struct policy *policy, const char *path)
{
	const char *entry = entry_around(arena, policy, path);
	return entry && is_free_or_own(arena, policy, entry) &&
	       !policy_decide(policy, OP_ALTER, path).rule;
}

bool own_temp_is_anothers(struct arena *arena, const struct policy *policy, const char *path)
{
	const char *entry = policy->place.temp_maker ? entry_around(arena, policy, path) : NULL;
	return entry && policy->place.temp_maker(arena, policy, entry) == MAKER_OTHER_PROJECT;
}

/* A symlink that is an entry itself is always among the temp owners. A folder may be missing there. */
bool own_temp_could_plant(struct arena *arena, const struct policy *policy, const char *link)
{
	const char *entry = policy->place.temp_maker ? entry_around(arena, policy, link) : NULL;
	if (!entry || own_temp_holds_home(policy, entry))
		return false;
	struct policy with_owners = { .place = policy->place, .temp_project = "" };
	with_owners.temp_owners = state_find_temp_owners(arena, &policy->place).path;
	return (policy->ir->allow_own_temp_files && strcmp(entry, link) != 0) ||
	       policy->place.temp_maker(arena, &with_owners, entry) != MAKER_UNKNOWN;
}
