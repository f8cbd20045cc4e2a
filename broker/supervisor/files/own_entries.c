#include "broker/supervisor/files/own_entries.h"

#include <stdlib.h>
#include <string.h>

/* This header has a `struct entry` too. */
#define entry libc_entry
#include <search.h>
#undef entry

/* Nobody tells us when a file without a name is closed, so only the latest are remembered. */
enum { MOST_NAMED = 1 << 20, MOST_NAMELESS = 4096 };

struct ledger_entry {
	const char *path;
	struct stamp stamp;
	char text[];
};

struct ledger {
	void *named; /* a search tree, by path */
	size_t named_count;
	struct stamp *nameless; /* a ring */
	size_t nameless_count;
	size_t added;
};

void ledger_init(struct supervisor *supervisor)
{
	supervisor->ledger = arena_new(supervisor->lasting, struct ledger);
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct ledger_entry *)a)->path,
		      ((const struct ledger_entry *)b)->path);
}

static struct ledger_entry *find(const struct ledger *ledger, const char *path)
{
	struct ledger_entry *const *node =
		tfind(&(struct ledger_entry){ .path = path }, &ledger->named, by_path);
	return node ? *node : NULL;
}

bool ledger_has_room(const struct supervisor *view)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	return supervisor->ledger->named_count < MOST_NAMED;
}

/* Its number is soon free again, and without a handle the next file could pass for this one. */
static void add_nameless(struct supervisor *supervisor, const struct stamp *stamp)
{
	struct ledger *ledger = supervisor->ledger;
	if (!stamp->handle)
		return;
	if (!ledger->nameless)
		ledger->nameless = arena_array(supervisor->lasting, struct stamp, MOST_NAMELESS);
	ledger->nameless[ledger->nameless_count++ % MOST_NAMELESS] = *stamp;
}

static void add_named(struct ledger *ledger, const char *path, const struct stamp *stamp)
{
	size_t size = strlen(path) + 1;
	struct ledger_entry *entry = malloc(sizeof(*entry) + size);
	if (!entry)
		return;
	entry->path = memcpy(entry->text, path, size);
	entry->stamp = *stamp;
	if (tsearch(entry, &ledger->named, by_path))
		ledger->named_count++;
	else
		free(entry);
}

bool ledger_drop(const struct supervisor *view, const char *path, struct stamp *stamp)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	struct ledger *ledger = supervisor->ledger;
	struct ledger_entry *entry = find(ledger, path);
	if (!entry)
		return false;
	*stamp = entry->stamp;
	add_nameless(supervisor, stamp);
	tdelete(entry, &ledger->named, by_path);
	ledger->named_count--;
	free(entry);
	return true;
}

void ledger_add(const struct supervisor *view, const char *path, const struct stamp *stamp)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	if (path) {
		ledger_drop(view, path, &(struct stamp){ 0 });
		add_named(supervisor->ledger, path, stamp);
		supervisor->ledger->added++;
	} else {
		add_nameless(supervisor, stamp);
	}
}

bool ledger_has(const struct supervisor *view, const char *path, const struct stamp *stamp)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	const struct ledger *ledger = supervisor->ledger;
	if (path) {
		const struct ledger_entry *entry = find(ledger, path);
		return entry && stamp_equal(&entry->stamp, stamp);
	}
	for (size_t i = 0; i < ledger->nameless_count && i < MOST_NAMELESS; i++)
		if (stamp_equal(&ledger->nameless[i], stamp))
			return true;
	return false;
}

size_t ledger_take_count(const struct supervisor *view)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	size_t added = supervisor->ledger->added;
	supervisor->ledger->added = 0;
	return added;
}
