#include "project/undo/repositories.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"

bool repository_is_remark(const char *text)
{
	static const char *const remarks[] = { "FETCH_HEAD", "ORIG_HEAD", "COMMIT_EDITMSG",
					       "AUTO_MERGE", "gc.log",    "gc.pid" };
	return strings_have(STRINGS_OF(remarks), text);
}

/* Git knows its folder by these three. In an old folder, they must have been there before. */
static bool is_repository(const struct object *folder, int fd)
{
	static const char *const marks[] = { "HEAD", "objects", "refs" };
	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		const struct name *name = folder->is_new ? NULL : folder->entries;
		while (name && strcmp(name->text, marks[i]) != 0)
			name = name->next;
		if (name ? !name->before : faccessat(fd, marks[i], F_OK, 0) < 0)
			return false;
	}
	return true;
}

bool repository_keeps_objects(const struct name *name)
{
	static const char *const folders[] = { "objects", "lfs" };
	const struct repository *repository = name->folder->repository;
	return name->folder->holds_objects || (repository && repository->folder == name->folder &&
					       strings_have(STRINGS_OF(folders), name->text));
}

void repositories_enter(struct history *history, struct object *folder, int fd)
{
	if (!folder->at)
		return;
	const struct repository *outer = folder->repository = folder->at->folder->repository;
	folder->holds_objects = repository_keeps_objects(folder->at);
	if (folder->holds_objects || !is_repository(folder, fd))
		return;
	struct repository *it = folder->repository = arena_new(history->arena, struct repository);
	const char *dot = strrchr(folder->at->text, '.');
	*it = (struct repository){ .folder = folder,
				   .path = path_now(history->arena, folder->at),
				   .gets_one_line = !folder->is_new &&
						    (outer || (dot && !strcmp(dot, ".git"))) };
	*arena_push(history->arena, history->repositories, history->repository_count) = it;
}

bool repositories_hold(const struct history *history, const char *path)
{
	for (size_t i = 0; i < history->repository_count; i++)
		if (path_within(path, history->repositories[i]->path))
			return true;
	return false;
}

const char *repository_path(struct arena *arena, struct name *name)
{
	const struct repository *repository = name->folder->repository;
	const char *path = path_now(arena, name);
	return path_within(path, repository->path) ? path + strlen(repository->path) + 1 : path;
}
