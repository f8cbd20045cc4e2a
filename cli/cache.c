/* `cache list` and `cache clear`, for the caches that profiles keep for each project. */
#include <string.h>

#include "base/files.h"
#include "base/host.h"
#include "cli/document.h"
#include "policy/parameters.h"
#include "project/cache.h"

enum { LONGEST_NOTE = 1 << 16 };

static bool find_place(struct arena *arena, struct place *place, struct failure *failure)
{
	if (!system_place(arena, place, failure))
		return false;
	const char *real = place_resolve(arena, place, place->cwd);
	place->cwd = real ? real : place->cwd;
	return place_caches(arena, place) ||
	       fail(failure, CODE_POLICY_HOME_UNAVAILABLE,
		    "the caches are in the home folder; set HOME to its absolute path");
}

/*
 * The folder of each project, which holds its cache and its note. Only a digest counts as one's
 * name, since a command that could write the user's caches may have linked us to another folder.
 */
static struct strings all_projects(struct arena *arena, const struct place *place)
{
	const char *caches = place_caches(arena, place);
	size_t digits = strcspn(place_cache(arena, place) + strlen(caches) + 1, "/");
	struct strings names = system_folder_names(arena, caches), folders = { 0 };
	for (size_t i = 0; i < names.count; i++)
		if (strspn(names.items[i], "0123456789abcdef") == digits && !names.items[i][digits])
			strings_add(arena, &folders, path_join(arena, caches, names.items[i]));
	return folders;
}

static struct strings this_project(struct arena *arena, const struct place *place)
{
	struct strings folders = { 0 };
	const char *cache = place_cache(arena, place);
	const char *folder = arena_strndup(arena, cache, (size_t)(strrchr(cache, '/') - cache));
	if (file_type_of(arena, folder) != FILE_IS_MISSING)
		strings_add(arena, &folders, folder);
	return folders;
}

static struct text described(struct arena *arena, const char *name, struct strings folders)
{
	struct text out = document_begin(arena);
	json_begin_array(&out, name);
	for (size_t i = 0; i < folders.count; i++) {
		struct bytes note;
		const char *path = path_join(arena, folders.items[i], PROJECT_NOTE);
		bool error = file_type_of(arena, path) != FILE_IS_REGULAR ||
			     host_read_file(arena, path, LONGEST_NOTE, &note);
		json_begin_object(&out, NULL);
		json_string(&out, "project", error ? NULL : (const char *)note.data);
		json_string(&out, "cache", path_join(arena, folders.items[i], "cache"));
		json_end_object(&out);
	}
	json_end_array(&out);
	return out;
}

int command_cache_list(const struct invocation *invocation, struct failure *failure)
{
	struct arena *arena = invocation->arena;
	struct place place = { 0 };
	if (!find_place(arena, &place, failure))
		return COMMAND_FAILED;
	struct text out = described(arena, "caches", all_projects(arena, &place));
	return document_finish(&out, 0, failure);
}

int command_cache_clear(const struct invocation *invocation, struct failure *failure)
{
	struct arena *arena = invocation->arena;
	struct place place = { 0 };
	if (!find_place(arena, &place, failure))
		return COMMAND_FAILED;
	struct strings folders = (invocation->all ? all_projects : this_project)(arena, &place);
	struct text out = described(arena, "cleared", folders);
	for (size_t i = 0; i < folders.count; i++) {
		system_remove_tree(folders.items[i]);
		if (file_type_of(arena, folders.items[i]) != FILE_IS_MISSING)
			return status_of(fail(failure, CODE_POLICY_IO_FAILED,
					      "cannot remove all of %s; end the commands that use "
					      "it, or remove it yourself",
					      folders.items[i]));
	}
	return document_finish(&out, 0, failure);
}
