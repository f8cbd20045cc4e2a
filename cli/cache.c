/* `cache list` and `cache clear`, for the caches and private homes that projects have. */
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/host.h"
#include "cli/document.h"
#include "policy/indirect.h"
#include "policy/parameters.h"
#include "policy/private_home.h"
#include "policy/spelling.h"
#include "policy/state_folder.h"
#include "project/cache.h"
#include "project/home.h"

enum { LONGEST_NOTE = 1 << 16 };

/* A private home with its cache, or the cache that a project has for runs in the real home. */
struct state {
	const char *project; /* NULL if its note is lost */
	const char *profile, *home;
	const char *cache;
};

struct states {
	struct state *items;
	size_t count;
};

static const char *note_at(struct arena *arena, const char *path)
{
	struct bytes note;
	bool error = file_type_of(arena, path) != FILE_IS_REGULAR ||
		     host_read_file(arena, path, LONGEST_NOTE, &note);
	return error ? NULL : (const char *)note.data;
}

/* Only a digest counts, since a command that could write there may have linked us to any folder. */
static struct strings digests_in(struct arena *arena, const char *folder, size_t digits)
{
	struct strings names = strings_sorted_once(arena, system_folder_names(arena, folder));
	struct strings paths = { 0 };
	for (size_t i = 0; i < names.count; i++)
		if (strspn(names.items[i], "0123456789abcdef") == digits && !names.items[i][digits])
			strings_add(arena, &paths, path_join(arena, folder, names.items[i]));
	return paths;
}

static void add_caches(struct arena *arena, const struct place *place, bool all,
		       struct states *states)
{
	const char *own = path_folder(arena, place->cache);
	struct strings folders = digests_in(arena, path_folder(arena, own), strlen(path_leaf(own)));
	for (size_t i = 0; i < folders.count; i++)
		if (all || !strcmp(folders.items[i], own))
			*arena_push(arena, states->items, states->count) = (struct state){
				.project = note_at(
					arena, path_join(arena, folders.items[i], PROJECT_NOTE)),
				.cache = path_join(arena, folders.items[i], "cache"),
			};
}

static void add_homes(struct arena *arena, const struct place *place, bool all,
		      struct states *states)
{
	const char *parent = state_find_homes(arena, place).path,
		   *project = project_top(arena, place);
	struct strings homes = digests_in(arena, parent ? parent : "", (size_t)2 * HOME_NAME_BYTES);
	for (size_t i = 0; i < homes.count; i++) {
		const char *note =
			note_at(arena, arena_printf(arena, "%s" HOME_NOTE, homes.items[i]));
		const char *end = note ? strchr(note, '\n') : NULL;
		if (all || (end && !strcmp(end + 1, project)))
			*arena_push(arena, states->items, states->count) = (struct state){
				.project = end ? end + 1 : NULL,
				.profile = !end         ? NULL
					   : end > note ? arena_strndup(arena, note,
									(size_t)(end - note))
							: "dev",
				.home = homes.items[i],
				.cache = path_join(arena, homes.items[i], ".cache"),
			};
	}
}

static bool find_states(struct arena *arena, struct place *place, bool all, struct states *states,
			struct failure *failure)
{
	if (!system_place(arena, place, failure) ||
	    !place_make_real(arena, &(struct ir){ 0 }, place, failure))
		return false;
	if (!place->cache)
		return fail(failure, CODE_POLICY_HOME_UNAVAILABLE,
			    "the caches are in the home folder; set HOME to its absolute path");
	add_homes(arena, place, all, states);
	add_caches(arena, place, all, states);
	return true;
}

/* The bytes in the files there, but not beneath `skipped`. No link is followed. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as a path has names */
static int64_t size_of(const struct place *place, const char *path, const char *skipped)
{
	struct arena scratch = { 0 };
	struct stat status;
	enum entry_type type = place->look(&scratch, path).type;
	int64_t size = type == ENTRY_OTHER && !stat(path, &status) ? status.st_size : 0;
	struct strings names = { 0 };
	if (type == ENTRY_FOLDER && strcmp(path, skipped) != 0)
		names = system_folder_names(&scratch, path);
	for (size_t i = 0; i < names.count; i++)
		size += size_of(place, path_join(&scratch, path, names.items[i]), skipped);
	arena_free(&scratch);
	return size;
}

static struct text described(struct arena *arena, const struct place *place, const char *name,
			     struct states states, bool with_homes)
{
	struct text out = document_begin(arena);
	json_begin_array(&out, name);
	for (const struct state *state = states.items; state < states.items + states.count;
	     state++) {
		json_begin_object(&out, NULL);
		json_string(&out, "project", state->project);
		if (state->home)
			json_string(&out, "profile", state->profile);
		json_string(&out, "cache", state->cache);
		json_number(&out, "cacheBytes", size_of(place, state->cache, ""));
		if (state->home) {
			json_string(&out, with_homes ? "home" : "homeKept", state->home);
			json_number(&out, "homeBytes", size_of(place, state->home, state->cache));
		}
		json_end_object(&out);
	}
	json_end_array(&out);
	return out;
}

int command_cache_list(const struct invocation *invocation, struct failure *failure)
{
	struct place place = { 0 };
	struct states states = { 0 };
	if (!find_states(invocation->arena, &place, true, &states, failure))
		return COMMAND_FAILED;
	struct text out = described(invocation->arena, &place, "caches", states, true);
	return document_finish(&out, 0, failure);
}

static bool remove_whole(struct arena *arena, const char *path, struct failure *failure)
{
	system_remove_tree(path);
	return file_type_of(arena, path) == FILE_IS_MISSING ||
	       fail(failure, CODE_POLICY_IO_FAILED,
		    "cannot remove all of %s; end the commands that use it, or remove it yourself",
		    path);
}

/* A home may hold somebody's work, so it goes only when that is asked for by name. */
static bool clear(struct arena *arena, const struct state *state, bool homes,
		  struct failure *failure)
{
	if (!state->home || !homes)
		return remove_whole(arena,
				    state->home ? state->cache : path_folder(arena, state->cache),
				    failure);
	static const char *const endings[] = { "", ".seed", HOME_INVENTORY, HOME_DRAFT, HOME_NOTE };
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (!remove_whole(arena, arena_printf(arena, "%s%s", state->home, endings[i]),
				  failure))
			return false;
	return true;
}

int command_cache_clear(const struct invocation *invocation, struct failure *failure)
{
	struct arena *arena = invocation->arena;
	struct place place = { 0 };
	struct states states = { 0 };
	if (!find_states(arena, &place, invocation->all, &states, failure))
		return COMMAND_FAILED;
	for (size_t i = 0; invocation->homes && i < states.count; i++)
		if (states.items[i].home && system_home_is_in_use(arena, states.items[i].home))
			return status_of(fail(failure, CODE_POLICY_IO_FAILED,
					      "a run is using the private home %s, so nothing is "
					      "removed; end that run first",
					      states.items[i].home));
	struct text out = described(arena, &place, "cleared", states, invocation->homes);
	for (size_t i = 0; i < states.count; i++)
		if (!clear(arena, &states.items[i], invocation->homes, failure))
			return COMMAND_FAILED;
	return document_finish(&out, 0, failure);
}
