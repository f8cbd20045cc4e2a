#include "broker/supervisor/files/own_entries.h"

#include <stdlib.h>
#include <string.h>

/* This header has a `struct entry` too. */
#define entry libc_entry
#include <search.h>
#undef entry

/* Nobody tells us when a file without a name is closed, so only the latest are remembered. */
enum { MOST_NAMED = 1 << 20, MOST_NAMELESS = 4096 };

struct own_entry {
	const char *path;
	struct stamp stamp;
	char text[];
};

struct own_entries {
	void *named; /* a search tree, by path */
	size_t named_count;
	struct stamp *nameless; /* a ring */
	size_t nameless_count;
	size_t added;
};

void own_entries_init(struct locked_state *state)
{
	state->own_entries = arena_new(state->lasting, struct own_entries);
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct own_entry *)a)->path, ((const struct own_entry *)b)->path);
}

static struct own_entry *find(const struct own_entries *own_entries, const char *path)
{
	struct own_entry *const *node =
		tfind(&(struct own_entry){ .path = path }, &own_entries->named, by_path);
	return node ? *node : NULL;
}

bool own_entries_can_grow(const struct supervisor *view)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	return state->own_entries->named_count < MOST_NAMED;
}

/* The inode's number is soon free again, and without a handle the next file could pass for this one. */
static void add_nameless(struct locked_state *state, const struct stamp *stamp)
{
	struct own_entries *own_entries = state->own_entries;
	if (!stamp->handle)
		return;
	if (!own_entries->nameless)
		own_entries->nameless = arena_array(state->lasting, struct stamp, MOST_NAMELESS);
	own_entries->nameless[own_entries->nameless_count++ % MOST_NAMELESS] = *stamp;
}

static void add_named(struct own_entries *own_entries, const char *path, const struct stamp *stamp)
{
	size_t size = strlen(path) + 1;
	struct own_entry *entry = malloc(sizeof(*entry) + size);
	if (!entry)
		return;
	entry->path = memcpy(entry->text, path, size);
	entry->stamp = *stamp;
	if (tsearch(entry, &own_entries->named, by_path))
		own_entries->named_count++;
	else
		free(entry);
}

bool own_entries_drop(const struct supervisor *view, const char *path, struct stamp *stamp)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	struct own_entries *own_entries = state->own_entries;
	struct own_entry *entry = find(own_entries, path);
	if (!entry)
		return false;
	*stamp = entry->stamp;
	add_nameless(state, stamp);
	tdelete(entry, &own_entries->named, by_path);
	own_entries->named_count--;
	free(entry);
	return true;
}

void own_entries_add(const struct supervisor *view, const char *path, const struct stamp *stamp)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	if (path) {
		own_entries_drop(view, path, &(struct stamp){ 0 });
		add_named(state->own_entries, path, stamp);
		state->own_entries->added++;
	} else {
		add_nameless(state, stamp);
	}
}

bool own_entries_has(const struct supervisor *view, const char *path, const struct stamp *stamp)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	const struct own_entries *own_entries = state->own_entries;
	if (path) {
		const struct own_entry *entry = find(own_entries, path);
		return entry && stamp_equal(&entry->stamp, stamp);
	}
	for (size_t i = 0; i < own_entries->nameless_count && i < MOST_NAMELESS; i++)
		if (stamp_equal(&own_entries->nameless[i], stamp))
			return true;
	return false;
}

size_t own_entries_take_count(const struct supervisor *view)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	size_t added = state->own_entries->added;
	state->own_entries->added = 0;
	return added;
}
