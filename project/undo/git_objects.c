/* Looks for objects among those that a repository will have after the undo. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/linux/fd.h"
#include "base/path.h"
#include "broker/supervisor/git/index.h"
#include "project/undo/saved.h"
#include "project/undo/refs.h"
#include "project/undo/survey.h"

struct search {
	struct arena *arena;
	int folder;              /* that of the objects */
	struct keyset returning; /* paths */
	struct bytes *indexes;   /* of packs */
	size_t index_count;
	bool lacks; /* something that has been looked for */
};

static void add_index(struct search *search, const char *name, const char *path)
{
	struct stat status;
	const char *dot = strrchr(name, '.');
	if (!dot || strcmp(dot, ".idx") != 0 || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes != MAP_FAILED)
		*arena_push(search->arena, search->indexes, search->index_count) =
			(struct bytes){ bytes, (size_t)status.st_size };
}

static void find_indexes(struct search *search, const struct repository *repository)
{
	struct arena *arena = search->arena;
	struct folder_listing packs = refs_list(arena, repository, "objects/pack");
	for (size_t i = 0; i < packs.count; i++) {
		const char *name = packs.items[i].name;
		AUTO_CLOSE int fd =
			open_exact(search->folder, path_join(arena, "pack", name), O_PATH, 0);
		add_index(search, name, fd_link(fd).text);
	}
	for (size_t i = 0; i < repository->name_count; i++) {
		struct name *name = repository->names[i];
		const struct object *old = name->before;
		if (!name->selected || !old || !name->folder->holds_objects ||
		    !name_needs_undo(name))
			continue;
		keyset_add_text(&search->returning, repository_path(arena, name));
		if (old->copy || old->link)
			add_index(search, name->text, old->copy ? old->copy->stem : old->link);
	}
}

static void look_for(void *context, struct bytes id)
{
	struct search *search = context;
	for (size_t i = 0; i < search->index_count; i++)
		if (pack_index_has(search->indexes[i], id))
			return;
	const char *digits = hex_of(search->arena, id.data, id.size);
	const char *path = arena_printf(search->arena, "objects/%.2s/%s", digits, digits + 2);
	search->lacks |= !keyset_has_text(&search->returning, path) &&
			 faccessat(search->folder, path + strlen("objects/"), F_OK, 0) < 0;
}

/* Git's clean-up rewrites the logs, so one that is no conflict has lost none of its commits. */
static bool names_commits(struct arena *arena, struct name *name)
{
	const char *path = repository_path(arena, name);
	if (path_within(path, "logs"))
		return name->conflict != NULL;
	return path_within(path, "refs") || !strcmp(path, "packed-refs") ||
	       (!strcmp(name->text, "HEAD") && !strstr(path, "/logs/"));
}

/* Git keeps all that a kept commit needs, so it is enough to look for the commit. */
static void look_for_all(struct search *search, struct name *name)
{
	struct arena arena = { 0 };
	struct bytes index;
	if (!strcmp(name->text, "index") && name->before->before.size <= LARGEST_INDEX &&
	    !saved_read(&arena, name->before, true, &index))
		each_staged(index, look_for, search);
	const char *at = names_commits(search->arena, name) ? refs_version(&arena, name, true) : "";
	for (; *at; at = refs_next_line(at))
		if (refs_id_length(at))
			look_for(search, hex_bytes(&arena, at));
	arena_free(&arena);
}

struct name *git_objects_find_dangling(struct arena *arena, const struct repository *repository)
{
	struct object_state state;
	AUTO_CLOSE int folder = refs_open(repository, "objects", &state);
	struct search search = { .arena = arena, .folder = folder, .returning.arena = arena };
	/* Objects that it borrows, or keeps behind a symlink, cannot be looked for. */
	if (folder < 0 || *refs_read(arena, repository, "objects/info/alternates", NULL))
		return NULL;
	find_indexes(&search, repository);
	for (size_t i = 0; i < repository->name_count; i++) {
		struct name *name = repository->names[i];
		if (name->selected && name->before && name_needs_undo(name))
			look_for_all(&search, name);
		if (search.lacks)
			return name;
	}
	return NULL;
}
