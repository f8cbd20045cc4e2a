#include "policy/masks.h"
#include "project/undo/diff.h"

#include <string.h>
#include <sys/stat.h>

#include "base/blob.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "project/undo/saved.h"
#include "project/undo/survey.h"

/* A file or symlink at one path, before the runs or now. */
struct side {
	const char *path;
	struct object *object;
	bool is_old;
};

struct version {
	uint32_t mode; /* as git has it; 0 if there is no file */
	struct bytes content;
};

static const struct version no_file = { .content.data = (const unsigned char *)"" };

static int read_version(struct arena *arena, const struct side *side, struct version *version)
{
	*version = no_file;
	if (!side)
		return 0;
	const struct object *object = side->object;
	uint32_t mode = side->is_old ? object->before.mode : object->now.mode;
	version->mode = S_ISLNK(mode) ? S_IFLNK : S_IFREG | (mode & S_IXUSR ? 0755 : 0644);
	return saved_read(arena, side->object, side->is_old, &version->content);
}

static const char *quoted(struct arena *arena, const char *prefix, const char *path)
{
	struct text out = { .arena = arena };
	for (const unsigned char *at = (const unsigned char *)path; *at; at++)
		text_printf(&out,
			    *at < ' ' || *at > '~' || *at == '"' || *at == '\\' ? "\\%03o" : "%c",
			    *at);
	bool plain = out.length == strlen(path) && !strchr(path, ' ');
	return arena_printf(arena, plain ? "%s%s" : "\"%s%s\"", prefix, text_string(&out));
}

static bool is_binary(struct version version)
{
	return memchr(version.content.data, 0, version.content.size) != NULL;
}

static void add_binary(struct text *out, struct version old, struct version new)
{
	static const char none[] = "0000000000000000000000000000000000000000";
	text_printf(out, "index %s..%s\nGIT binary patch\n",
		    old.mode ? blob_name(out->arena, old.content) : none,
		    new.mode ? blob_name(out->arena, new.content) : none);
	diff_add_binary(out, new.content);
	diff_add_binary(out, old.content);
}

static void add_patch(struct text *out, const char *path, struct version old, struct version new,
		      bool for_terminal)
{
	bool same = old.content.size == new.content.size &&
		    !memcmp(old.content.data, new.content.data, old.content.size);
	const char *a = quoted(out->arena, "a/", path);
	const char *b = quoted(out->arena, "b/", path);
	if (same && old.mode == new.mode)
		return;
	text_printf(out, "diff --git %s %s\n", a, b);
	if (!old.mode || !new.mode)
		text_printf(out, "%s file mode %o\n", old.mode ? "deleted" : "new",
			    old.mode | new.mode);
	else if (old.mode != new.mode)
		text_printf(out, "old mode %o\nnew mode %o\n", old.mode, new.mode);
	if (same)
		return;
	if (!is_binary(old) && !is_binary(new)) {
		text_printf(out, "--- %s\n+++ %s\n", old.mode ? a : "/dev/null",
			    new.mode ? b : "/dev/null");
		diff_add_hunks(out, old.content, new.content);
	} else if (for_terminal) {
		text_add(out, "Binary files differ\n");
	} else {
		add_binary(out, old, new);
	}
}

static struct text made_visible(struct text patch)
{
	struct text out = { .arena = patch.arena };
	for (const char *at = text_string(&patch); *at;) {
		size_t length = strcspn(at, "\t\n");
		text_add_visible(&out, arena_strndup(out.arena, at, length));
		at += length;
		if (*at)
			text_add_bytes(&out, at++, 1);
	}
	return out;
}

static int print_patch(struct arena *arena, const struct side *before, const struct side *now,
		       bool for_terminal)
{
	struct version old;
	struct version new;
	struct text out = { .arena = arena };
	const char *path = before ? before->path : now->path;
	int error = read_version(arena, before, &old);
	if (error || (error = read_version(arena, now, &new)))
		return error;
	if ((before && (before->object->what & CHANGES_MASKED)) ||
	    (now && (now->object->what & CHANGES_MASKED))) {
		old.content = mask_text(arena, &(struct ir){ 0 }, old.content);
		new.content = mask_text(arena, &(struct ir){ 0 }, new.content);
	}
	/* git has no patch that changes a type. */
	bool retyped = before && now && ((old.mode ^ new.mode) & S_IFMT);
	if (retyped)
		add_patch(&out, path, old, no_file, for_terminal);
	add_patch(&out, path, retyped ? no_file : old, new, for_terminal);
	out = for_terminal ? made_visible(out) : out;
	return host_write(HOST_STDOUT, text_string(&out), out.length);
}

struct sides {
	struct arena *arena;
	const char *folder;
	struct side *items;
	size_t count;
	struct text moves;
};

/* git applies nothing to a .git folder, nor above the folder where it runs. */
static const char *path_in_patch(const struct sides *sides, const char *path)
{
	if (!path_within(path, sides->folder))
		return NULL;
	path += strlen(sides->folder) + (sides->folder[1] != '\0');
	return strcasestr(arena_printf(sides->arena, "/%s/", path), "/.git/") ? NULL : path;
}

/* The command can move or link a file that it may not read, so such content is never shown. */
static bool is_unsaved(const struct object *object)
{
	return object && object->home && S_ISREG(object->before.mode) && !object->copy &&
	       !(object->what & CHANGES_EXISTENCE);
}

static void add_move(struct sides *sides, struct name *name)
{
	struct arena *arena = sides->arena;
	const struct object *object = name->now;
	struct name *origin = name->before == object ? name : name->moved_from;
	const char *from = path_in_patch(sides, path_before(arena, origin ? origin : object->home));
	const char *to = path_in_patch(sides, path_now(arena, name));
	const char *verb = origin ? "rename" : "copy";
	if (!from || !to)
		return;
	text_printf(&sides->moves, "diff --git %s %s\n", quoted(arena, "a/", from),
		    quoted(arena, "b/", to));
	if ((object->before.mode ^ object->now.mode) & S_IXUSR)
		text_printf(&sides->moves, "old mode 100%o\nnew mode 100%o\n",
			    object->before.mode & S_IXUSR ? 0755 : 0644,
			    object->now.mode & S_IXUSR ? 0755 : 0644);
	text_printf(&sides->moves, "similarity index 100%%\n%s from %s\n%s to %s\n", verb,
		    quoted(arena, "", from), verb, quoted(arena, "", to));
}

static void add_side(struct sides *sides, const char *path, struct object *object, bool is_old)
{
	uint32_t mode = is_old ? object->before.mode : object->now.mode;
	path = path_in_patch(sides, path);
	if (path && (S_ISREG(mode) || S_ISLNK(mode)))
		*arena_push(sides->arena, sides->items, sides->count) =
			(struct side){ path, object, is_old };
}

static int by_path(const void *a, const void *b)
{
	const struct side *one = a;
	const struct side *other = b;
	int order = strcmp(one->path, other->path);
	return order ? order : other->is_old - one->is_old;
}

static struct sides find_sides(const struct history *history, const char *folder)
{
	struct sides sides = { .arena = history->arena, .folder = folder };
	sides.moves.arena = history->arena;
	for (size_t i = 0; i < history->name_count; i++) {
		struct name *name = history->names[i];
		const char *before = path_before(history->arena, name);
		const char *now = path_now(history->arena, name);
		if (!name->selected || name->stays ||
		    (!name_needs_undo(name) && !strcmp(before, now)))
			continue;
		bool stays = name->before == name->now && !strcmp(before, now);
		if (name->before && (stays || !is_unsaved(name->before)))
			add_side(&sides, before, name->before, true);
		if (!stays && is_unsaved(name->now))
			add_move(&sides, name);
		else if (name->now)
			add_side(&sides, now, name->now, false);
	}
	sort_items(sides.items, sides.count, sizeof(*sides.items), by_path);
	return sides;
}

bool diff_print(struct history *history, const char *folder, bool for_terminal,
		struct failure *failure)
{
	struct sides sides = find_sides(history, folder);
	for (size_t i = 0; i < sides.count; i++) {
		const struct side *side = &sides.items[i];
		bool paired = i + 1 < sides.count && !strcmp(side->path, side[1].path);
		const struct side *now = paired ? &sides.items[++i] : side->is_old ? NULL : side;
		struct arena scratch = { 0 };
		int error = print_patch(&scratch, side->is_old ? side : NULL, now, for_terminal);
		arena_free(&scratch);
		if (error)
			return fail(failure, CODE_POLICY_IO_FAILED,
				    "cannot show the changes to %s: %s", side->path,
				    strerror(error));
	}
	int error = host_write(HOST_STDOUT, text_string(&sides.moves), sides.moves.length);
	return !error ||
	       fail(failure, CODE_POLICY_IO_FAILED, "cannot show the moves: %s", strerror(error));
}
