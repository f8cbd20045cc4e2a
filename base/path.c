#include "base/path.h"

#include <string.h>

bool path_within(const char *path, const char *root)
{
	size_t length = strcmp(root, "/") ? strlen(root) : 0;
	return !strncmp(path, root, length) && (path[length] == '/' || path[length] == '\0');
}

bool paths_overlap(const char *a, const char *b)
{
	return path_within(a, b) || path_within(b, a);
}

bool name_is_dots(const char *name)
{
	return !*name || !strcmp(name, ".") || !strcmp(name, "..");
}

const char *path_join(struct arena *arena, const char *folder, const char *name)
{
	size_t head = strcmp(folder, "/") ? strlen(folder) : 0;
	size_t tail = strlen(name);
	char *path = arena_alloc(arena, head + tail + 2, 1);
	memcpy(path, folder, head);
	path[head] = '/';
	memcpy(path + head + 1, name, tail + 1);
	return path;
}

const char *path_leaf(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}
