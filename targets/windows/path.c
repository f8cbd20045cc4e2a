#include "targets/windows/path.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool winpath_has_drive(const char *path)
{
	return isalpha((unsigned char)path[0]) && path[1] == ':' && (!path[2] || path[2] == '/');
}

bool winpath_is_top(const char *path)
{
	return strcmp(path, "/") == 0 || (winpath_has_drive(path) && !path[2]);
}

const char *winpath_join(struct arena *arena, const char *folder, const char *name)
{
	if (strcmp(folder, "/") != 0)
		return arena_printf(arena, "%s/%s", folder, name);
	return arena_printf(arena, "%s%s", winpath_has_drive(name) ? "" : "/", name);
}

bool winpath_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);
	if (strcmp(folder, "/") == 0)
		return true;
	return strncasecmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

bool winpath_equal(const char *a, const char *b)
{
	return strcasecmp(a, b) == 0;
}

static int compare_paths(const void *a, const void *b)
{
	return strcasecmp(*(const char *const *)a, *(const char *const *)b);
}

void winpaths_sort(struct strings *paths)
{
	sort_items((void *)paths->items, paths->count, sizeof(*paths->items), compare_paths);
}

bool winpaths_contain(const struct strings *sorted, const char *path)
{
	return sorted->count && bsearch((const void *)&path, (const void *)sorted->items,
					sorted->count, sizeof(path), compare_paths);
}

static char *replace_all(char *text, char from, char to)
{
	for (char *at = text; (at = strchr(at, from));)
		*at = to;
	return text;
}

const char *winpath_native(struct arena *arena, const char *path)
{
	bool drive_alone = winpath_has_drive(path) && !path[2];
	return replace_all(arena_printf(arena, "%s%s", path, drive_alone ? "/" : ""), '/', '\\');
}

const char *winpath_from_native(struct arena *arena, const char *native)
{
	char *path = replace_all(arena_strdup(arena, native), '\\', '/');
	bool prefixed = strncmp(path, "//?/", 4) == 0 || strncmp(path, "/?\?/", 4) == 0;
	if (prefixed && winpath_has_drive(path + 4))
		path += 4;
	else if (prefixed && strncmp(path + 4, "UNC/", 4) == 0)
		path = arena_printf(arena, "//%s", path + 8);
	for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
		path[--length] = '\0';
	return path;
}
