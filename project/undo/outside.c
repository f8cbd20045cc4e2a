#include "project/undo/outside.h"

#include <string.h>
#include <sys/stat.h>

#include "project/journal/objects.h"

#define MEANWHILE "changed by something else during the run"
enum { LONGEST_TICK = 10000000 }; /* by which the time of a file can lag */

struct left_object {
	const struct run *run; /* NULL if no run left it */
	struct object_state state;
	int error;
	struct outside_edit *edit;
};

struct left_path {
	struct outside_edit *edit;
	struct staging staging;
	bool rewritten;
};

static bool has_outcomes(const struct run *run)
{
	return run->version > 1 && !run->undoes.count;
}

void outside_begin(struct outside *outside, const struct store *store)
{
	struct arena *arena = store->arena;
	*outside = (struct outside){ .started = INT64_MAX,
				     .arena = arena,
				     .identities.arena = arena,
				     .paths.arena = arena };
	for (const struct run *run = store->runs; run < store->runs + store->count; run++) {
		if (run->chosen && run->started < outside->started)
			outside->started = run->started;
		if (run->chosen && (!has_outcomes(run) || run->state != RUN_ENDED))
			*arena_push(arena, outside->without_outcomes,
				    outside->without_outcomes_count) = run;
	}
}

static struct left_object *left_object(struct outside *outside, const struct object_state *state)
{
	return object_value(&outside->identities, state, object_origin(state),
			    sizeof(struct left_object));
}

static struct left_path *left_path(struct outside *outside, const char *path)
{
	return keyset_value(&outside->paths, path, strlen(path), sizeof(struct left_path));
}

/* To one run of a tag, what another made beside it looks like somebody else's. */
static void take_edit(struct outside *outside, const struct run *run,
		      const struct parsed_entry *parsed, const struct object_state *state)
{
	struct left_object *left = left_object(outside, state);
	if (left->run && left->run != run && has_outcomes(run) && !outside_change(outside, state))
		return;
	struct outside_edit *edit = arena_new(outside->arena, struct outside_edit);
	*edit = (struct outside_edit){ parsed->data, CHANGED_DURING_UNDO, run, false };
	if (parsed->entry.object)
		edit->reason = arena_printf(outside->arena,
					    MEANWHILE
					    "; that version is kept as %s/%u" JOURNAL_OUTSIDE_COPY,
					    run->path, parsed->entry.object);
	struct left_path *at = left_path(outside, edit->path);
	if (at->edit)
		at->edit->named = true;
	at->edit = edit;
	left->edit = state->mode ? edit : NULL;
	*arena_push(outside->arena, outside->edits, outside->edit_count) = edit;
}

static void take_staged(struct staging *staging, uint32_t before, uint32_t after)
{
	staging->interrupted |= staging->last && staging->last != before;
	staging->altered |= before != after;
	staging->last = after;
}

void outside_take(struct outside *outside, const struct run *run, const struct parsed_entry *parsed,
		  struct object_state state)
{
	const struct journal_entry *entry = &parsed->entry;
	if (entry->kind == JOURNAL_OUTSIDE && entry_text(parsed))
		take_edit(outside, run, parsed, &state);
	if (entry->kind == JOURNAL_STAGED && entry_text(parsed))
		take_staged(&left_path(outside, parsed->data)->staging, entry->object,
			    entry->value);
	if (entry->kind == JOURNAL_REWRITTEN && entry_text(parsed))
		left_path(outside, parsed->data)->rewritten = true;
	if (entry->kind != JOURNAL_LEFT)
		return;
	struct left_object *left = left_object(outside, &state);
	state.changed = state.changed < run->ended ? state.changed : run->ended;
	*left = (struct left_object){ run, state, (int)entry->value, left->edit };
}

/* Time alone tells for an undo, for version 1, and for the last call of a run that was killed. */
static bool falls_in(const struct run *run, const struct object_state *state)
{
	int64_t time = S_ISDIR(state->mode) && state->born ? state->born : state->changed;
	int64_t start =
		has_outcomes(run) && run->unsure > 0 ? run->unsure - LONGEST_TICK : run->started;
	return time <= run->ended && (run->version == 1 || time >= start);
}

static const char *reason_of(struct outside_edit *edit)
{
	if (edit)
		edit->named = true;
	return edit ? edit->reason : NULL;
}

const char *outside_change(struct outside *outside, const struct object_state *state)
{
	const struct left_object *left = left_object(outside, state);
	if (left->edit)
		return reason_of(left->edit);
	if (left->error)
		return arena_printf(outside->arena,
				    "perhaps " MEANWHILE ", since inotify could not watch it: %s",
				    strerror(left->error));
	if (left->run && (!S_ISREG(state->mode) || object_is_as_left(state, &left->state)))
		return NULL;
	for (size_t i = 0; i < outside->without_outcomes_count; i++)
		if (falls_in(outside->without_outcomes[i], state) &&
		    !(left->run && !left->state.changed))
			return NULL;
	return left->run ? MEANWHILE : "made or " MEANWHILE;
}

const char *outside_edit_at(struct outside *outside, const char *path)
{
	return reason_of(left_path(outside, path)->edit);
}

const struct staging *outside_staging(struct outside *outside, const char *path)
{
	const struct staging *staging = &left_path(outside, path)->staging;
	return staging->last ? staging : NULL;
}

bool outside_was_rewritten(struct outside *outside, const char *path)
{
	return left_path(outside, path)->rewritten;
}
