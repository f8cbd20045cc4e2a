#include "policy/walk.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "policy/indirect.h"

static bool is_left_out(const char *name)
{
	return words_match(".git __pycache__", name, text_equals) || starts_with_dependencies(name);
}

#ifdef DT_DIR
#define LISTED_AS(entry, type) ((entry)->d_type == (type))
#define IS_UNLISTED(entry) LISTED_AS(entry, DT_UNKNOWN)
#else
#define LISTED_AS(entry, type) false
#define IS_UNLISTED(entry) true
#endif

static int list(struct project_walk *walk, const char *folder, struct strings *pending)
{
	struct arena *arena = walk->arena;
	DIR *listing = opendir(folder);
	for (const struct dirent *entry; listing && (errno = 0, entry = readdir(listing));) {
		const char *name = entry->d_name;
		if (walk->wants ? walk->wants(name)
				: LISTED_AS(entry, DT_LNK) || IS_UNLISTED(entry))
			strings_add(arena, &walk->found, path_join(arena, folder, name));
		if (pending->count == walk->most_folders ||
		    !(LISTED_AS(entry, DT_DIR) || IS_UNLISTED(entry)) || name_is_dots(name) ||
		    is_left_out(name))
			continue;
		const char *path = path_join(arena, folder, name);
		if (!IS_UNLISTED(entry) || walk->place->look(arena, path).type == ENTRY_FOLDER)
			strings_add(arena, pending, path);
	}
	int error = errno;
	if (listing)
		closedir(listing);
	return error;
}

void walk_project(struct project_walk *walk, const char *top)
{
	struct strings pending = { 0 };
	strings_add(walk->arena, &pending, top);
	for (size_t i = 0; i < pending.count; i++) {
		int error = list(walk, pending.items[i], &pending);
		if (error && error != ENOENT && error != ENOTDIR && error != ENAMETOOLONG)
			strings_add(walk->arena, &walk->closed, pending.items[i]);
	}
}
