#include "cli/undo/refs.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "base/path.h"
#include "cli/undo/keepsakes.h"
#include "cli/undo/reach.h"
#include "cli/undo/survey.h"

enum { SHA1_DIGITS = 40, SHA256_DIGITS = 64, MOST_NAMED = 10 };

static int open_in(const struct repository *repository, const char *path,
		   struct object_state *state)
{
	REACH struct reach reach = { 0 };
	int folder = reach_object(&reach, repository->folder, 0);
	int fd = folder < 0 ? folder : (int)result_of(openat(folder, path, O_PATH | O_CLOEXEC));
	*state = (struct object_state){ 0 };
	if (fd >= 0)
		object_look(fd, "", state);
	return fd;
}

static const char *text_of(struct arena *arena, struct bytes content)
{
	return content.size ? arena_strndup(arena, (const char *)content.data, content.size) : "";
}

const char *refs_read(struct arena *arena, const struct repository *repository, const char *path,
		      struct object_state *state)
{
	struct object_state own;
	struct bytes content = { 0 };
	state = state ? state : &own;
	AUTO_CLOSE int fd = open_in(repository, path, state);
	if (S_ISREG(state->mode))
		host_read_file(arena, object_path(fd).text, INT_MAX, &content);
	return text_of(arena, content);
}

static const char *version_of(struct arena *arena, struct object *object, bool old)
{
	struct bytes content = { 0 };
	if (object && S_ISREG(old ? object->before.mode : object->now.mode))
		keepsakes_read(arena, object, old, &content);
	return text_of(arena, content);
}

static const char *next_line(const char *line)
{
	line += strcspn(line, "\n");
	return line + (*line != '\0');
}

/* The length of the object's id that the line starts with, or 0. */
static size_t id_length(const char *line)
{
	size_t length = strspn(line, "0123456789abcdef");
	bool is_id = length == SHA1_DIGITS || length == SHA256_DIGITS;
	return is_id && strspn(line, "0") < length ? length : 0;
}

/* The objects that a repository will have after the undo. */
struct stock {
	struct arena *arena;
	const struct repository *repository;
	struct keyset returning; /* paths */
	struct bytes *indexes;   /* of packs */
	size_t index_count;
};

static void add_index(struct stock *stock, const char *name, const char *path)
{
	struct stat status;
	size_t length = strlen(name);
	if (length < strlen(".idx") || strcmp(name + length - strlen(".idx"), ".idx") != 0)
		return;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	size_t size = fstat(fd, &status) < 0 ? 0 : (size_t)status.st_size;
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes != MAP_FAILED)
		*arena_push(stock->arena, stock->indexes, stock->index_count) =
			(struct bytes){ bytes, size };
}

static void take_stock(struct stock *stock)
{
	struct arena *arena = stock->arena;
	const struct repository *repository = stock->repository;
	const char *packs = path_join(arena, repository->path, "objects/pack");
	struct folder_listing listing;
	listing_read(arena, packs, &listing);
	for (size_t i = 0; i < listing.count; i++)
		add_index(stock, listing.items[i].name,
			  path_join(arena, packs, listing.items[i].name));
	for (size_t i = 0; i < repository->name_count; i++) {
		struct name *name = repository->names[i];
		const struct object *old = name->before;
		if (!name->selected || !old || !name->folder->holds_objects ||
		    !name_needs_undo(name))
			continue;
		keyset_add_text(&stock->returning, repository_path(arena, repository, name));
		if (old->copy || old->link)
			add_index(stock, name->text, old->copy ? old->copy->stem : old->link);
	}
}

static bool stock_has(struct stock *stock, const char *id, size_t length)
{
	struct object_state state;
	const char *loose =
		arena_printf(stock->arena, "objects/%.2s/%.*s", id, (int)length - 2, id + 2);
	for (size_t i = 0; i < stock->index_count; i++)
		if (pack_index_has(stock->indexes[i], id, length))
			return true;
	AUTO_CLOSE int fd = open_in(stock->repository, loose, &state);
	return fd >= 0 || keyset_has_text(&stock->returning, loose);
}

/* Git's clean-up rewrites the logs, so one that is no conflict has lost none of its commits. */
static bool names_commits(struct arena *arena, const struct repository *repository,
			  struct name *name)
{
	const char *path = repository_path(arena, repository, name);
	if (path_within(path, "logs"))
		return name->conflict != NULL;
	return path_within(path, "refs") || !strcmp(path, "packed-refs") ||
	       (!strcmp(name->text, "HEAD") && !strstr(path, "/logs/"));
}

/* Git keeps all that a kept commit needs, so it is enough to look for the commit. */
struct name *refs_find_dangling(struct arena *arena, const struct repository *repository)
{
	struct stock stock = { .arena = arena, .repository = repository, .returning.arena = arena };
	/* Objects that it borrows cannot be looked for. */
	if (*refs_read(arena, repository, "objects/info/alternates", NULL))
		return NULL;
	take_stock(&stock);
	for (size_t i = 0; i < repository->name_count; i++) {
		struct name *name = repository->names[i];
		if (!name->selected || !name_needs_undo(name) ||
		    !names_commits(arena, repository, name))
			continue;
		for (const char *at = version_of(arena, name->before, true); *at;
		     at = next_line(at))
			if (id_length(at) && !stock_has(&stock, at, id_length(at)))
				return name;
	}
	return NULL;
}

/* The text that a file will have after the undo, or "". */
static const char *text_after(struct arena *arena, const struct repository *repository,
			      const char *path)
{
	const char *text = NULL;
	for (size_t i = 0; i < repository->name_count && !(text && *text); i++) {
		struct name *name = repository->names[i];
		if (name->selected && name_needs_undo(name) &&
		    !strcmp(repository_path(arena, repository, name), path))
			text = version_of(arena, name->before, true);
	}
	return text ? text : refs_read(arena, repository, path, NULL);
}

/* Before the first commit there is no branch, and no log. */
bool refs_head_dangles(struct arena *arena, const struct repository *repository, struct name *head)
{
	const char *text = version_of(arena, head->before, true);
	if (strncmp(text, "ref: refs/heads/", strlen("ref: refs/heads/")) != 0)
		return false;
	const char *ref = text + strlen("ref: ");
	ref = arena_strndup(arena, ref, strcspn(ref, "\n"));
	return *text_after(arena, repository, "logs/HEAD") &&
	       !*text_after(arena, repository, ref) &&
	       !strstr(text_after(arena, repository, "packed-refs"),
		       arena_printf(arena, " %s\n", ref));
}

struct refs {
	struct keyset names;
	struct ref {
		const char *values[2]; /* now and before; each ends with its line or at a space */
	} * items;
};

static void set_ref(struct refs *refs, const char *name, bool old, const char *value)
{
	size_t count = refs->names.count;
	size_t number = keyset_number(&refs->names, name, strcspn(name, "\n"));
	if (number == count)
		(void)arena_push(refs->names.arena, refs->items, count);
	refs->items[number].values[old] = arena_strndup(
		refs->names.arena, value, id_length(value) ? id_length(value) : strlen(value));
}

static void set_packed(struct refs *refs, const char *line, bool old)
{
	for (; *line; line = next_line(line))
		if (id_length(line) && line[id_length(line)] == ' ')
			set_ref(refs, line + id_length(line) + 1, old, line);
}

static const char *what_became(const struct ref *ref)
{
	if (ref->values[0] && ref->values[1])
		return strcmp(ref->values[0], ref->values[1]) != 0 ? "moved" : "";
	return ref->values[0] ? "created" : "removed";
}

static const char *short_ref(const char *name)
{
	static const char *const prefixes[] = { "refs/heads/", "refs/remotes/", "refs/" };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return name + strlen(prefixes[i]);
	return name;
}

static void add_group(struct text *out, const char *verb, struct strings names, size_t most)
{
	names = strings_sorted_once(out->arena, names);
	if (names.count)
		text_printf(out, "%s%s", out->length ? "; " : "", verb);
	for (size_t i = 0; i < names.count && i < most; i++)
		text_printf(out, "%s %s", i ? "," : "", short_ref(names.items[i]));
	if (names.count > most)
		text_printf(out, " and %zu more", names.count - most);
}

static void add_refs(struct text *out, const struct refs *refs)
{
	static const char *const verbs[] = { "moved", "created", "removed" };
	for (size_t verb = 0; verb < COUNT_OF(verbs); verb++) {
		struct strings names = { 0 };
		for (size_t i = 0; i < refs->names.count; i++)
			if (!strcmp(what_became(&refs->items[i]), verbs[verb]))
				strings_add(out->arena, &names, keyset_text(&refs->names, i));
		add_group(out, verbs[verb], names, MOST_NAMED);
	}
}

/* A ref's own file counts before its line in packed-refs. */
static void read_refs(struct refs *refs, const struct repository *repository, struct name *packed,
		      struct name **loose, size_t count)
{
	struct arena *arena = refs->names.arena;
	const char *now = refs_read(arena, repository, "packed-refs", NULL);
	set_packed(refs, now, false);
	set_packed(refs, packed ? version_of(arena, packed->before, true) : now, true);
	for (size_t i = 0; i < 2 * count; i++) {
		struct name *name = loose[i / 2];
		const char *value = version_of(arena, i % 2 ? name->before : name->now, i % 2);
		if (*value)
			set_ref(refs, repository_path(arena, repository, name), i % 2, value);
	}
}

const char *refs_summary(struct arena *arena, const struct repository *repository)
{
	struct refs refs = { .names.arena = arena };
	struct text out = { .arena = arena };
	struct strings others = { 0 };
	struct name *packed = NULL;
	struct name **loose = NULL;
	size_t count = 0;
	bool any = false;
	for (size_t i = 0; i < repository->name_count; i++) {
		struct name *name = repository->names[i];
		if (!name->selected || !name_needs_undo(name))
			continue;
		const char *path = repository_path(arena, repository, name);
		any = true;
		if (path_within(path, "refs"))
			*arena_push(arena, loose, count) = name;
		else if (!strcmp(path, "packed-refs"))
			packed = name;
		else if (!path_within(path, "logs") && !repository_is_remark(name->text))
			strings_add(arena, &others, arena_strndup(arena, path, strcspn(path, "/")));
	}
	if (packed || count)
		read_refs(&refs, repository, packed, loose, count);
	add_refs(&out, &refs);
	if (any && !out.length)
		text_add(&out, "no branch moved");
	/* All of these are named, so that many files cannot hide a hook. */
	add_group(&out, "changed", others, SIZE_MAX);
	return any ? text_string(&out) : NULL;
}
