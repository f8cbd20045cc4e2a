#include "broker/supervisor/ledger.h"

#include <stdlib.h>
#include <string.h>

/* This header has a `struct entry` too. */
#define entry libc_entry
#include <search.h>
#undef entry

#include "broker/supervisor/store.h"

/* Nobody tells us when a file without a name is closed, so only the latest are remembered. */
enum { MOST_NAMED = 1 << 20, MOST_NAMELESS = 4096 };

struct ledger_entry {
	const char *path;
	struct stamp stamp;
	bool shared; /* the session knows of it, and will remove it */
	char text[];
};

struct ledger {
	void *named; /* a search tree, by path */
	size_t named_count;
	struct stamp *nameless; /* a ring */
	size_t nameless_count;
	size_t facts_seen;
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

static void erase(struct ledger *ledger, struct ledger_entry *entry)
{
	tdelete(entry, &ledger->named, by_path);
	ledger->named_count--;
	free(entry);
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

static void add_named(struct ledger *ledger, const char *path, const struct stamp *stamp,
		      bool shared)
{
	size_t size = strlen(path) + 1;
	struct ledger_entry *entry = malloc(sizeof(*entry) + size);
	if (!entry)
		return;
	entry->path = memcpy(entry->text, path, size);
	entry->stamp = *stamp;
	entry->shared = shared;
	if (tsearch(entry, &ledger->named, by_path))
		ledger->named_count++;
	else
		free(entry);
}

static void drop(struct supervisor *supervisor, const char *path)
{
	struct ledger_entry *entry = find(supervisor->ledger, path);
	if (!entry)
		return;
	add_nameless(supervisor, &entry->stamp);
	erase(supervisor->ledger, entry);
}

/* Our own facts come back too, so every run of a session applies them in one order. */
static void catch_up(struct supervisor *supervisor)
{
	struct ledger *ledger = supervisor->ledger;
	int store = supervisor->options->session.store;
	for (struct fact fact; store_next(store, &ledger->facts_seen, &fact);) {
		const struct ledger_entry *entry = find(ledger, fact.path);
		if (entry && (fact.kind == FACT_MADE || stamp_equal(&entry->stamp, &fact.stamp)))
			drop(supervisor, fact.path);
		if (fact.kind == FACT_MADE)
			add_named(ledger, fact.path, &fact.stamp, true);
	}
}

void ledger_drop(const struct supervisor *view, const char *path)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	catch_up(supervisor);
	const struct ledger_entry *entry = find(supervisor->ledger, path);
	if (entry && entry->shared)
		store_add(supervisor->options->session.store,
			  (struct fact){ .stamp = entry->stamp, .kind = FACT_REMOVED }, path);
	drop(supervisor, path);
}

/* Shared memory stays with its run: it is part of a process, which another run must not alter. */
static bool share(const struct supervisor *supervisor, const char *path, const struct stamp *stamp)
{
	return !path_within(path, "/dev/shm") &&
	       store_add(supervisor->options->session.store,
			 (struct fact){ .stamp = *stamp, .kind = FACT_MADE }, path);
}

void ledger_add(const struct supervisor *view, const char *path, const struct stamp *stamp)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	if (path) {
		ledger_drop(view, path);
		if (!share(supervisor, path, stamp))
			add_named(supervisor->ledger, path, stamp, false);
	} else {
		add_nameless(supervisor, stamp);
	}
}

bool ledger_has(const struct supervisor *view, const char *path, const struct stamp *stamp)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	catch_up(supervisor);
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

const char *ledger_take(const struct supervisor *view, struct arena *arena, struct stamp *stamp)
{
	LOCKED struct supervisor *supervisor = supervisor_lock(view);
	struct ledger *ledger = supervisor->ledger;
	const char *path = NULL;
	while (!path && ledger->named) {
		/* A node of such a tree starts with its key. */
		struct ledger_entry *entry = *(struct ledger_entry **)ledger->named;
		path = entry->shared ? NULL : arena_strdup(arena, entry->path);
		*stamp = entry->stamp;
		erase(ledger, entry);
	}
	return path;
}
