#include "policy/place.h"

#include <string.h>

#include "base/keyset.h"
#include "base/text.h"

enum { MAX_LINKS = 40 };

struct walk {
	struct arena *arena;
	const struct place *place;
	struct text path; /* empty at the root */
	size_t unseen;    /* how many of its last names cannot be looked at */
	struct resolution result;
};

const char *path_under_proc_self(const char *path)
{
	static const char *const roots[] = { "/proc/self", "/proc/thread-self" };
	for (size_t i = 0; i < COUNT_OF(roots); i++)
		if (path_within(path, roots[i]))
			return path + strlen(roots[i]);
	return NULL;
}

static bool is_drive(const struct place *place, const char *path)
{
	return place->windows && path[0] && path[1] == ':' && (!path[2] || path[2] == '/');
}

bool place_is_absolute(const struct place *place, const char *path)
{
	return path[0] == '/' || is_drive(place, path);
}

static void cut(struct walk *walk, size_t length)
{
	walk->path.length = length;
	text_add(&walk->path, "");
}

static void go_up(struct walk *walk)
{
	const char *slash = strrchr(text_string(&walk->path), '/');
	if (slash)
		cut(walk, (size_t)(slash - walk->path.data));
	if (walk->unseen)
		walk->unseen--;
	walk->result.type = walk->unseen || !walk->place->look ? ENTRY_MISSING : ENTRY_FOLDER;
}

void place_remember(struct arena *arena, struct place *place)
{
	place->seen = arena_new(arena, struct keyset);
	place->seen->arena = arena;
}

void place_forget(struct place *place)
{
	place->seen->arena = NULL;
}

static struct entry look_once(const struct walk *walk)
{
	struct keyset *seen = walk->place->seen;
	if (!seen || !seen->arena)
		return walk->place->look(walk->arena, walk->path.data);
	size_t known = seen->count;
	struct entry *entry =
		keyset_value(seen, walk->path.data, walk->path.length, sizeof(*entry));
	if (seen->count > known)
		*entry = walk->place->look(seen->arena, walk->path.data);
	return *entry;
}

static struct entry go_down(struct walk *walk, const char *name, size_t length)
{
	if (walk->path.length || !is_drive(walk->place, name))
		text_add(&walk->path, "/");
	text_add_bytes(&walk->path, name, length);

	struct entry entry = { .type = ENTRY_MISSING };
	if (!walk->unseen && walk->place->look && !path_under_proc_self(walk->path.data))
		entry = look_once(walk);
	if (entry.type == ENTRY_MISSING)
		walk->unseen++;
	walk->result.type = entry.type;
	return entry;
}

/* Returns the names that are left to walk. */
static const char *cross(struct walk *walk, struct entry link, const char *rest)
{
	struct resolution *result = &walk->result;
	struct crossing crossing = {
		.link = arena_strdup(walk->arena, walk->path.data),
		.unfollowed = arena_printf(walk->arena, "%s%s", walk->path.data, rest),
		.fixed = link.fixed,
	};
	*arena_push(walk->arena, result->crossings, result->crossing_count) = crossing;
	go_up(walk);
	if (place_is_absolute(walk->place, link.target))
		cut(walk, 0);
	return arena_printf(walk->arena, "%s%s", link.target, rest);
}

struct resolution place_follow(struct arena *arena, const struct place *place, const char *base,
			       const char *rest)
{
	struct walk walk = { .arena = arena, .place = place, .path = { .arena = arena } };
	walk.result.type = place->look ? ENTRY_FOLDER : ENTRY_MISSING;
	text_add(&walk.path, strcmp(base, "/") ? base : "");

	while (*(rest += strspn(rest, "/"))) {
		const char *name = rest;
		size_t length = strcspn(name, "/");
		rest += length;
		if (length == 2 && !memcmp(name, "..", 2)) {
			go_up(&walk);
		} else if (length != 1 || *name != '.') {
			struct entry entry = go_down(&walk, name, length);
			if (entry.type == ENTRY_LINK)
				rest = cross(&walk, entry, rest);
		}
		if (walk.result.crossing_count > MAX_LINKS)
			return walk.result;
	}
	walk.result.path = walk.path.length ? walk.path.data : "/";
	return walk.result;
}

const char *place_resolve(struct arena *arena, const struct place *place, const char *path)
{
	const char *base = place_is_absolute(place, path) ? "/" : place->cwd;
	return place_follow(arena, place, base, path).path;
}
