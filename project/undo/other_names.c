/*
 * A store on another file system can keep no link to a removed file. If that file had more names,
 * one of them is the only way back to it, and only a search finds one.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "project/undo/handles.h"
#include "project/undo/survey.h"

enum { DEEPEST = 256 };

struct search {
	struct history *history;
	bool all;
	size_t missing;
	struct keyset seen;
	struct object *top;
	const char *way[DEEPEST];
};

static bool is_missing(const struct search *search, const struct object *object)
{
	return object && object->home && !object->now.mode && !S_ISDIR(object->before.mode) &&
	       (object->what & CHANGES_EXISTENCE) && object->before.links > object->name_count &&
	       (search->all || (object->what & (CHANGES_CONTENT | CHANGES_ATTRIBUTES)));
}

static void add_names(struct search *search, size_t count)
{
	struct history *history = search->history;
	struct object *object = search->top;
	for (size_t i = 0; object && i < count; i++) {
		HANDLES struct handles handles = { 0 };
		int fd = handles_open(&handles, object, S_IXUSR);
		struct name *name =
			history_name(history, object, arena_strdup(history->arena, search->way[i]));
		if (fd >= 0 && !name->now)
			survey_name(history, name, fd);
		object = name->now;
	}
	search->missing -= object != NULL;
}

static void search_in(struct search *search, int folder, size_t depth)
{
	struct arena arena = { 0 };
	struct folder_listing listing;
	listing_read(&arena, fd_link(folder).text, &listing);
	for (size_t i = 0; search->missing && i < listing.count; i++) {
		struct object_state state;
		const char *text = search->way[depth] = listing.items[i].name;
		if (object_look(folder, text, &state))
			continue;
		if (!S_ISDIR(state.mode) &&
		    is_missing(search, history_find(search->history, state)))
			add_names(search, depth + 1);
		uint64_t key[] = { state.device, state.inode };
		if (!S_ISDIR(state.mode) || state.device != search->top->now.device ||
		    depth + 1 == DEEPEST || !keyset_add(&search->seen, key, sizeof(key)))
			continue;
		AUTO_CLOSE int fd = open_exact(folder, text, O_PATH | O_DIRECTORY, 0);
		if (fd >= 0)
			search_in(search, fd, depth + 1);
	}
	arena_free(&arena);
}

/* The search goes from the object's own folder outwards, as far as the file system goes. */
static void search_around(struct search *search, const struct object *object)
{
	struct object *top = object->home->folder;
	while (!top->now.mode && top->home)
		top = top->home->folder;
	for (uint64_t device = top->now.device;
	     top && top->now.device == device && !object->now.mode;
	     top = top->at ? top->at->folder : NULL) {
		HANDLES struct handles handles = { 0 };
		uint64_t key[] = { device, top->now.inode };
		int fd = keyset_add(&search->seen, key, sizeof(key))
				 ? handles_open(&handles, top, 0)
				 : -1;
		search->top = top;
		if (fd >= 0)
			search_in(search, fd, 0);
	}
}

void other_names_find(struct history *history, bool all)
{
	struct search search = { .history = history, .all = all, .seen.arena = history->arena };
	for (size_t i = 0; i < history->object_count; i++)
		search.missing += is_missing(&search, history->objects[i]);
	for (size_t i = 0; i < history->object_count; i++)
		if (is_missing(&search, history->objects[i]))
			search_around(&search, history->objects[i]);
}
