#include "project/undo/refs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "project/undo/saved.h"
#include "project/undo/handles.h"
#include "project/undo/survey.h"

enum { SHA1_DIGITS = 40, SHA256_DIGITS = 64, MOST_NAMED = 10 };
enum { LARGEST_REF = 1 << 12, LARGEST_LIST = 1 << 26 };

int refs_open(const struct repository *repository, const char *path, struct object_state *state)
{
	HANDLES struct handles handles = { 0 };
	int folder = handles_open(&handles, repository->folder, 0);
	int fd = folder < 0 ? folder : open_exact(folder, path, O_PATH, 0);
	*state = (struct object_state){ 0 };
	if (fd >= 0)
		object_look(fd, "", state);
	return fd;
}

static const char *text_of(struct arena *arena, struct bytes content)
{
	return content.size ? arena_strndup(arena, (const char *)content.data, content.size) : "";
}

/* A command can make any number of huge files in git's folder. */
static bool is_readable(const char *path, const struct object_state *state)
{
	bool is_list = !strcmp(path, "packed-refs") || path_within(path, "logs");
	return S_ISREG(state->mode) && state->size <= (is_list ? LARGEST_LIST : LARGEST_REF);
}

const char *refs_read(struct arena *arena, const struct repository *repository, const char *path,
		      struct object_state *state)
{
	struct object_state own;
	struct bytes content = { 0 };
	state = state ? state : &own;
	AUTO_CLOSE int fd = refs_open(repository, path, state);
	if (is_readable(path, state))
		host_read_file(arena, fd_link(fd).text, LARGEST_LIST, &content);
	return text_of(arena, content);
}

const char *refs_version(struct arena *arena, struct name *name, bool old)
{
	struct bytes content = { 0 };
	struct object *object = old ? name->before : name->now;
	if (object &&
	    is_readable(repository_path(arena, name), old ? &object->before : &object->now))
		saved_read(arena, object, old, &content);
	return text_of(arena, content);
}

const char *refs_next_line(const char *line)
{
	line += strcspn(line, "\n");
	return line + (*line != '\0');
}

size_t refs_id_length(const char *line)
{
	size_t length = strspn(line, "0123456789abcdef");
	bool is_id = length == SHA1_DIGITS || length == SHA256_DIGITS;
	return is_id && strspn(line, "0") < length ? length : 0;
}

struct folder_listing refs_list(struct arena *arena, const struct repository *repository,
				const char *path)
{
	struct object_state state;
	struct folder_listing listing;
	AUTO_CLOSE int fd = refs_open(repository, path, &state);
	listing_read(arena, fd_link(fd).text, &listing);
	return listing;
}

bool refs_changed_outside(struct history *history, const struct repository *repository)
{
	struct arena *arena = history->arena;
	struct strings paths = text_split(arena, "HEAD packed-refs refs reftable worktrees", " ");
	for (size_t i = 0; i < paths.count; i++) {
		struct object_state state;
		const char *path = paths.items[i];
		AUTO_CLOSE int fd = refs_open(repository, path, &state);
		if (fd >= 0 && S_ISREG(state.mode) && history_is_outside(history, state))
			return true;
		struct folder_listing listing = { 0 };
		if (S_ISDIR(state.mode))
			listing_read(arena, fd_link(fd).text, &listing);
		for (size_t j = 0; j < listing.count; j++)
			strings_add(arena, &paths, path_join(arena, path, listing.items[j].name));
	}
	return false;
}

/* The text that a file will have after the undo, or "". */
static const char *text_after(struct arena *arena, const struct repository *repository,
			      const char *path)
{
	const char *text = NULL;
	for (size_t i = 0; i < repository->name_count && !(text && *text); i++) {
		struct name *name = repository->names[i];
		if (name->selected && name_needs_undo(name) &&
		    !strcmp(repository_path(arena, name), path))
			text = refs_version(arena, name, true);
	}
	return text ? text : refs_read(arena, repository, path, NULL);
}

/* Before the first commit there is no branch, and no log. */
bool refs_head_dangles(struct arena *arena, const struct repository *repository, struct name *head)
{
	const char *text = refs_version(arena, head, true);
	if (!text_starts_with(text, "ref: refs/heads/"))
		return false;
	const char *ref = text + strlen("ref: ");
	ref = arena_strndup(arena, ref, strcspn(ref, "\n"));
	return *text_after(arena, repository, "logs/HEAD") &&
	       !*text_after(arena, repository, ref) &&
	       !strstr(text_after(arena, repository, "packed-refs"),
		       arena_printf(arena, " %s\n", ref));
}

struct ref {
	const char *values[2]; /* now and before; each ends with its line or at a space */
};

static void set_ref(struct keyset *refs, const char *name, bool old, const char *value)
{
	struct ref *ref = keyset_value(refs, name, strcspn(name, "\n"), sizeof(*ref));
	ref->values[old] = arena_strndup(
		refs->arena, value, refs_id_length(value) ? refs_id_length(value) : strlen(value));
}

static void set_packed(struct keyset *refs, const char *line, bool old)
{
	for (; *line; line = refs_next_line(line))
		if (refs_id_length(line) && text_starts_with(line + refs_id_length(line), " refs/"))
			set_ref(refs, line + refs_id_length(line) + 1, old, line);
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
		if (text_starts_with(name, prefixes[i]))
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

static void add_refs(struct text *out, const struct keyset *refs)
{
	static const char *const verbs[] = { "moved", "created", "removed" };
	for (size_t verb = 0; verb < COUNT_OF(verbs); verb++) {
		struct strings names = { 0 };
		for (size_t i = 0; i < refs->count; i++)
			if (!strcmp(what_became(refs->values[i]), verbs[verb]))
				strings_add(out->arena, &names, keyset_text(refs, i));
		add_group(out, verbs[verb], names, MOST_NAMED);
	}
}

/* A ref's own file counts before its line in packed-refs. */
static void read_refs(struct keyset *refs, const struct repository *repository, struct name *packed,
		      struct name **loose, size_t count)
{
	struct arena *arena = refs->arena;
	const char *now = refs_read(arena, repository, "packed-refs", NULL);
	set_packed(refs, now, false);
	set_packed(refs, packed ? refs_version(arena, packed, true) : now, true);
	for (size_t i = 0; i < 2 * count; i++) {
		struct name *name = loose[i / 2];
		const char *value = refs_version(arena, name, i % 2);
		if (*value)
			set_ref(refs, repository_path(arena, name), i % 2, value);
	}
}

const char *refs_summary(struct arena *arena, const struct repository *repository)
{
	struct keyset refs = { .arena = arena };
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
		const char *path = repository_path(arena, name);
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
