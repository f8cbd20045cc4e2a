#include "policy/own_temp.h"

#include <string.h>

#include "policy/matcher.h"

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

bool own_temp_is_for_counters(const char *path)
{
	static const char prefix[] = "/tmp/hsperfdata_";
	return !strncmp(path, prefix, strlen(prefix));
}

/* What leads to a write root holds the user's results, and must not go when the command ends. */
bool own_temp_is_open(const struct policy *policy, const char *entry)
{
	struct cursor cursor = cursor_at(NULL, policy->matcher, entry);
	if (cursor_decide(policy, &cursor, OP_ALTER).rule || own_temp_is_for_counters(entry))
		return false;
	for (size_t i = 0; i < policy->rule_count; i++)
		if (policy->rules[i].kind == RULE_ALLOW_WRITE &&
		    path_within(policy->rules[i].path, entry))
			return false;
	return true;
}

bool own_temp_could_make(struct arena *arena, const struct policy *policy, const char *path)
{
	struct strings folders = own_temp_folders(arena, policy);
	for (size_t i = 0; i < folders.count; i++) {
		const char *entry = own_temp_entry(arena, folders.items[i], path);
		if (entry && policy->place.look(arena, entry).type == ENTRY_MISSING &&
		    own_temp_is_open(policy, entry))
			return !policy_decide(policy, OP_ALTER, path).rule;
	}
	return false;
}
