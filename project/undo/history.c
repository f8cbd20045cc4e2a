#include "project/undo/history.h"

#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "project/journal/objects.h"

/* An undo gives what it restores a new time of change, and perhaps a new inode. */
struct restoration {
	int64_t time;
	struct object_state made, stands_for;
	struct restoration *older;
};

struct reader {
	const struct run *run;
	struct bytes rest;
	struct parsed_entry parsed;
	bool has_entry;
	struct object **objects; /* by their numbers in this journal, less one */
	size_t count;
};

static int64_t later(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static struct restoration **restorations_of(struct history *history,
					    const struct object_state *state)
{
	return object_value(&history->restorations, state, object_origin(state),
			    sizeof(struct restoration *));
}

/* Gives the object's identity and time of change as they were before the undos up to `time`. */
static struct object_state see_through_undos(struct history *history, struct object_state state,
					     int64_t time)
{
	for (const struct restoration *it = *restorations_of(history, &state); it;) {
		if (it->time >= time) {
			it = it->older;
			continue;
		}
		if (state.changed == it->made.changed)
			state.changed = it->stands_for.changed;
		state.device = it->stands_for.device;
		state.inode = it->stands_for.inode;
		state.born = it->stands_for.born;
		time = it->time;
		it = *restorations_of(history, &state);
	}
	return state;
}

static struct object **identity_slot(struct history *history, const struct object_state *state,
				     uint64_t place)
{
	return object_value(&history->identities, state, place, sizeof(struct object *));
}

/*
 * Device numbers can change at a boot, and overlayfs changes times of birth, so either will do. What
 * was born after the runs has only got the number of something that has been removed.
 */
static struct object *known_as(struct history *history, const struct object_state *state)
{
	struct object *object =
		state->born ? *identity_slot(history, state, (uint64_t)state->born) : NULL;
	if (object)
		return object;
	object = *identity_slot(history, state, state->device);
	bool may_be_gone = object && (object->is_new || (object->what & CHANGES_EXISTENCE) ||
				      state->born > object->until);
	return may_be_gone && object->before.born != state->born ? NULL : object;
}

static struct object *add_object(struct history *history, const struct object_state *state)
{
	struct object *object = arena_new(history->arena, struct object);
	object->before = *state;
	*arena_push(history->arena, history->objects, history->object_count) = object;
	return object;
}

struct name *history_name(struct history *history, struct object *folder, const char *text)
{
	const char *key = arena_printf(history->arena, "%p/%s", (void *)folder, text);
	size_t number = keyset_number(&history->name_keys, key, strlen(key));
	if (number < history->name_count)
		return history->names[number];
	struct name *name = arena_new(history->arena, struct name);
	*name = (struct name){ .folder = folder,
			       .text = text,
			       .changed = folder->is_new,
			       .until = folder->made_until,
			       .next = folder->entries };
	folder->entries = name;
	return *arena_push(history->arena, history->names, history->name_count) = name;
}

static struct object *identify(struct history *history, struct name *name,
			       const struct object_state *state)
{
	struct object *object = known_as(history, state);
	if (object)
		return object;
	if (name && !name->changed && name->before &&
	    !((name->before->before.mode ^ state->mode) & S_IFMT)) {
		object = name->before;
	} else {
		object = add_object(history, state);
		object->is_new = !name || name->changed || name->until;
		object->made_until = name && object->is_new ? name->until : 0;
		object->home = object->is_new ? NULL : name;
		object->first = name;
	}
	*identity_slot(history, state, state->device) = object;
	if (state->born)
		*identity_slot(history, state, (uint64_t)state->born) = object;
	return object;
}

/* A folder's own times move with each entry, so only its birth, or a new mode, tells. */
static bool is_late(const struct name *name, const struct object *object,
		    const struct object_state *state)
{
	int64_t until = later(later(name->until, object->until), object->made_until);
	if (!S_ISDIR(state->mode))
		return state->changed > until;
	if (object->is_new)
		return state->born > until;
	return (object->what & CHANGES_ATTRIBUTES) && state->changed > until &&
	       state->changed != state->modified && (state->mode & S_IXUSR);
}

/* An old object that is no file has no content to lose. */
static const char *how_late(struct history *history, const struct name *name,
			    const struct object *object, const struct object_state *state)
{
	if (is_late(name, object, state))
		return object->is_new && !name->before ? "made or changed after the run"
						       : "changed after the run";
	if (!object->is_new && (!S_ISREG(state->mode) || state->changed == object->before.changed))
		return NULL;
	return outside_change(&history->outside, state);
}

bool history_is_outside(struct history *history, struct object_state state)
{
	state = see_through_undos(history, state, INT64_MAX);
	return state.mode && state.changed >= history->outside.started &&
	       outside_change(&history->outside, &state);
}

struct object *history_find(struct history *history, struct object_state state)
{
	state = see_through_undos(history, state, INT64_MAX);
	return known_as(history, &state);
}

struct object *history_meet(struct history *history, struct name *name, struct object_state state)
{
	struct object_state seen = see_through_undos(history, state, INT64_MAX);
	name->until = later(name->until, 1);
	struct object *object = identify(history, name, &seen);
	/* A folder lies in one place. Another that passes for it is new. */
	if (S_ISDIR(state.mode) && object->now.mode) {
		object = add_object(history, &seen);
		object->is_new = true;
	}
	object->now = state;
	object->late = how_late(history, name, object, &seen);
	if (!object->at || name->before == object)
		object->at = name;
	return object;
}

static struct object *numbered(const struct reader *reader, uint32_t number)
{
	return number && number <= reader->count ? reader->objects[number - 1] : NULL;
}

static void mark_mattering(struct object *object)
{
	for (; object && !object->matters; object = object->home ? object->home->folder : NULL)
		object->matters = true;
}

static struct object *take_object(struct history *history, struct reader *reader, struct name *name)
{
	const struct journal_entry *entry = &reader->parsed.entry;
	struct object *object = numbered(reader, entry->object);
	if (object || !entry->object)
		return object;
	struct object_state state = see_through_undos(history, entry->state, entry->time);
	object = reader->count ? identify(history, name, &state) : history->root;
	if (name && (name->changed || object->what) && how_late(history, name, object, &state)) {
		name->conflict = "changed between the runs";
		name->held_work |= !reader->run->undone && !reader->run->undoes.count;
	}
	if (!object->is_new && !object->what && !object->entries_changed) {
		/* A link that an earlier run made has moved the time of change, and is undone too. */
		if (object->saved_count && !S_ISDIR(state.mode) &&
		    state.changed <= object->saved[object->saved_count - 1].run->ended &&
		    object_is_as_left(&state, &object->before))
			state.changed = object->before.changed;
		object->before = state;
	}
	*arena_push(history->arena, object->saved, object->saved_count) =
		(struct saved_object){ .run = reader->run,
				       .stem = arena_printf(history->arena, "%s/%u",
							    reader->run->path, entry->object) };
	return *arena_push(history->arena, reader->objects, reader->count) = object;
}

static struct saved_object *saved_object_of(const struct reader *reader,
					    const struct object *object)
{
	struct saved_object *saved = object->saved;
	while (saved->run != reader->run)
		saved++;
	return saved;
}

static void take_change(const struct reader *reader, struct name *name, struct object *object)
{
	unsigned what = reader->parsed.entry.value;
	if (object) {
		object->what |= what;
		object->until = later(object->until, reader->run->ended);
	}
	struct saved_object *saved = object ? saved_object_of(reader, object) : NULL;
	if (saved && !saved->wanted && (what & (CHANGES_CONTENT | CHANGES_EXISTENCE))) {
		saved->wanted = true;
		saved->size = reader->parsed.entry.state.size;
	}
	if (what)
		mark_mattering(object);
	if (name && (what & CHANGES_NAME)) {
		if (object)
			object->last = name;
		name->changed = name->folder->entries_changed = true;
		name->in_temp |= what & CHANGES_IN_TEMP;
		name->until = later(name->until, reader->run->ended);
		name->folder->until = later(name->folder->until, reader->run->ended);
		mark_mattering(name->folder);
	}
}

static bool take_name(struct history *history, struct reader *reader)
{
	const struct journal_entry *entry = &reader->parsed.entry;
	const char *text = entry_text(&reader->parsed);
	struct object *folder = numbered(reader, entry->folder);
	if (!text || strchr(text, '/') || entry->object > reader->count + 1)
		return false;
	if (entry->folder && (!folder || !S_ISDIR(folder->before.mode) || name_is_dots(text)))
		return false;
	size_t known = history->name_count;
	struct name *name = folder ? history_name(history, folder, text) : NULL;
	struct object *object = take_object(history, reader, name);
	if (history->name_count > known && object && !object->is_new && !folder->is_new) {
		name->before = object;
		object->name_count++;
	}
	take_change(reader, name, object);
	return true;
}

static bool take_entry(struct history *history, struct reader *reader)
{
	const struct parsed_entry *parsed = &reader->parsed;
	struct object *object = numbered(reader, parsed->entry.object);
	if (parsed->entry.kind == JOURNAL_NAME)
		return take_name(history, reader);
	if (parsed->entry.kind == JOURNAL_TARGET && object && !object->target)
		object->target = entry_text(parsed);
	if (parsed->entry.kind == JOURNAL_ATTRIBUTES && object && !object->described) {
		object->described = true;
		object->flags = parsed->entry.value;
		object->xattrs =
			(struct bytes){ (const unsigned char *)parsed->data, parsed->entry.size };
	}
	if (parsed->entry.kind == JOURNAL_SAVED && object) {
		struct saved_object *saved = saved_object_of(reader, object);
		saved->copied = true;
		saved->size = parsed->entry.state.size;
		saved->checksum = parsed->entry.value;
	}
	if (parsed->entry.kind > JOURNAL_SAVED)
		outside_take(&history->outside, reader->run, parsed,
			     see_through_undos(history, parsed->entry.state, parsed->entry.time));
	return true;
}

static void read_restorations(struct history *history, const struct run *run)
{
	struct parsed_entry parsed;
	for (struct bytes rest = run->journal; run->undoes.count && entry_next(&rest, &parsed);) {
		if (parsed.entry.kind != JOURNAL_RESTORED ||
		    parsed.entry.size != sizeof(struct object_state))
			continue;
		struct restoration *it = arena_new(history->arena, struct restoration);
		struct restoration **newest = restorations_of(history, &parsed.entry.state);
		*it = (struct restoration){ .time = parsed.entry.time,
					    .made = parsed.entry.state,
					    .older = *newest };
		memcpy(&it->stands_for, parsed.data, sizeof(it->stands_for));
		*newest = it;
	}
}

/* Runs may have overlapped, and the earliest entry of a name is the one that counts. */
static struct reader *earliest(struct reader *readers, size_t count)
{
	struct reader *first = NULL;
	for (struct reader *it = readers; it < readers + count; it++) {
		if (first && it->run->started > first->parsed.entry.time)
			break;
		it->has_entry = it->has_entry || entry_next(&it->rest, &it->parsed);
		if (it->has_entry && (!first || it->parsed.entry.time < first->parsed.entry.time))
			first = it;
	}
	return first;
}

const struct run *history_load(struct history *history, const struct store *store)
{
	struct arena *arena = store->arena;
	struct keyset empty = { .arena = arena };
	*history = (struct history){ .arena = arena,
				     .store = store,
				     .name_keys = empty,
				     .identities = empty,
				     .restorations = empty };
	history->root = add_object(history, &(struct object_state){ .mode = S_IFDIR });
	outside_begin(&history->outside, store);
	struct reader *readers = arena_array(arena, struct reader, store->count + 1);
	size_t count = 0;
	for (size_t i = 0; i < store->count; i++) {
		const struct run *run = &store->runs[i];
		if (count)
			read_restorations(history, run);
		if (run->chosen)
			readers[count++] = (struct reader){ .run = run, .rest = run->journal };
	}
	for (struct reader *reader; (reader = earliest(readers, count)); reader->has_entry = false)
		if (!take_entry(history, reader))
			return reader->run;
	return NULL;
}

static const char *path_of(struct arena *arena, struct name *name, bool now)
{
	struct arena scratch = { 0 };
	struct name **way = NULL;
	size_t count = 0;
	for (; name && !name->paths[now];
	     name = now && name->folder->at ? name->folder->at : name->folder->first)
		*arena_push(&scratch, way, count) = name;
	const char *path = name ? name->paths[now] : "/";
	while (count--)
		path = way[count]->paths[now] = path_join(arena, path, way[count]->text);
	arena_free(&scratch);
	return path;
}

const char *path_before(struct arena *arena, struct name *name)
{
	return path_of(arena, name, false);
}

const char *path_now(struct arena *arena, struct name *name)
{
	return path_of(arena, name, true);
}
