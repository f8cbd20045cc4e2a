#include "project/undo/review.h"

#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/console.h"
#include "project/undo/free_space.h"
#include "project/undo/restore.h"
#include "runtime/system.h"

enum { ENDING_MS = 5000, LOOK_MS = 10 };

static void choose(struct review *review, struct run *run)
{
	run->chosen = true;
	*arena_push(review->store.arena, review->runs, review->run_count) = run;
}

static bool is_in_view(const struct review *review, const struct run *run)
{
	return (!review->tag && review->all) || run_may_be_of(run, review->tag, review->place.cwd);
}

void review_choose_all(struct review *review)
{
	for (size_t i = review->store.count; i--;)
		if (is_in_view(review, &review->store.runs[i]))
			choose(review, &review->store.runs[i]);
}

/* A span that ends now, a time of today, a date with or without one, or a run's id. */
static bool read_since(const struct review *review, int64_t *since, struct failure *failure)
{
	static const char *const forms[] = { "%Y-%m-%d %T", "%Y-%m-%dT%T", "%Y-%m-%d %R",
					     "%Y-%m-%d",    "%T",          "%R" };
	static const char units[] = "smhd";
	static const int64_t seconds[] = { 1, 60, 3600, 86400 };
	const char *text = review->since, *end = text + strspn(text, "0123456789");
	const struct run *run = store_find(&review->store, text);
	time_t now = time(NULL), moment = -1;
	if (end > text && end < text + 6 && *end && strchr(units, *end) && !end[1])
		moment = now -
			 (time_t)number_at(text, 10, NULL) * seconds[strchr(units, *end) - units];
	for (size_t i = 0; i < COUNT_OF(forms) && moment == -1; i++) {
		struct tm local;
		localtime_r(&now, &local);
		local = (struct tm){ .tm_year = local.tm_year,
				     .tm_mon = local.tm_mon,
				     .tm_mday = local.tm_mday,
				     .tm_isdst = -1 };
		if ((end = strptime(text, forms[i], &local)) && !*end)
			moment = mktime(&local);
	}
	if (!run && (moment < 0 || moment > now))
		return fail(failure, CODE_USAGE_ERROR,
			    "--since takes a past time such as 10m, 2h, 14:30 or '2026-03-01 "
			    "14:30', or a run's id, and '%.200s' is none of these",
			    text);
	*since = run ? run->started : (int64_t)moment * NANOSECONDS;
	return true;
}

static bool can_be_undone(const struct review *review, const struct run *run)
{
	return is_in_view(review, run) && !run->undone && !run->undoes.count;
}

static bool choose_asked(struct review *review, struct failure *failure)
{
	int64_t since = 0, launched = review->launched;
	if (!!review->id + !!review->tag + !!review->since > 1)
		return fail(failure, CODE_USAGE_ERROR, "name only one of a run, a tag and a time");
	if (review->since && !read_since(review, &since, failure))
		return false;
	if (review->id) {
		struct run *run = store_find(&review->store, review->id);
		if (run)
			choose(review, run);
		return run || fail(failure, CODE_USAGE_ERROR,
				   "there is no run '%.200s'; landstrip runs lists them, and paths "
				   "go after --",
				   review->id);
	}
	bool several = review->tag || review->since;
	for (size_t i = review->store.count; i-- && (several || launched || !review->run_count);) {
		struct run *run = &review->store.runs[i];
		if (!can_be_undone(review, run) || run->started < since ||
		    (launched && run->launched != launched))
			continue;
		choose(review, run);
		launched = !several && (run->traits & RUN_IS_STEP) ? run->launched : launched;
	}
	/* A damaged run that could be anybody's is no part of a tag that began after it. */
	while (review->tag && review->run_count) {
		struct run *oldest = review->runs[review->run_count - 1];
		if (oldest->version || oldest->label)
			break;
		oldest->chosen = false;
		review->run_count--;
	}
	return review->run_count || several || review->launched ||
	       fail(failure, CODE_POLICY_IO_FAILED,
		    "no recorded run is left in %s; landstrip runs --all lists the others, and "
		    "landstrip run --record makes one",
		    review->place.cwd);
}

static bool is_broken_off(const struct run *run)
{
	return run->undoes.count && run->status != 0;
}

/*
 * An undo of a chosen run holds some of its objects, and may have stopped half way, so it is read
 * along. An undo that resumed another goes back to before both.
 */
static void choose_related(const struct store *store)
{
	for (size_t i = 0; i < store->count; i++) {
		struct run *undo = &store->runs[i];
		bool asked = undo->chosen;
		for (size_t j = 0; j < undo->undoes.count; j++) {
			struct run *run = store_find(store, undo->undoes.items[j]);
			if (run && asked)
				run->chosen |= is_broken_off(run);
			else if (run)
				undo->chosen |= run->chosen;
		}
	}
}

/* The last name is not followed, since a symlink can itself be what is to be restored. */
static const char *real_path(const struct review *review, const char *word)
{
	struct arena *arena = review->store.arena;
	const char *last = path_leaf(word);
	bool whole = name_is_dots(last);
	const char *folder = whole ? word : arena_printf(arena, "%.*s.", (int)(last - word), word);
	const char *real = place_resolve(arena, &review->place, folder);
	return !real ? word : whole ? real : path_join(arena, real, last);
}

bool review_begin(struct arena *arena, struct review *review, struct failure *failure)
{
	if (!system_place(arena, &review->place, failure) ||
	    !store_open(arena, &review->store, failure))
		return false;
	for (char **word = review->paths; word && *word; word++)
		strings_add(arena, &review->real_paths, real_path(review, *word));
	review->by_path = review->real_paths.count > 0;
	return true;
}

/* Earlier steps may have been undone there since, which must not make it a conflict of this one. */
static void pass_over_undone_paths(struct review *review)
{
	struct history *history = &review->history;
	for (const struct run *undo = review->store.runs;
	     undo < review->store.runs + review->store.count; undo++) {
		if (!undo->chosen || undo->undone || !undo->undone_paths.count)
			continue;
		for (size_t i = 0; i < history->name_count; i++) {
			struct name *name = history->names[i];
			if (name_is_among(history->arena, name, undo->undone_paths)) {
				name->stays = true;
				name->conflict = NULL;
			}
		}
	}
}

static bool fail_damaged(const struct run *run, struct failure *failure)
{
	return fail(
		failure, CODE_POLICY_IO_FAILED,
		"the journal of run %s is damaged, or is from a later landstrip, so nothing was "
		"changed; the files that it saved are in %s, and another run can be named by its "
		"id",
		run->id, run->path);
}

static bool compare_with_disk(struct review *review, enum survey_purpose purpose,
			      struct failure *failure)
{
	struct strings paths = review->real_paths;
	choose_related(&review->store);
	for (size_t i = review->store.count; i--;)
		if (review->store.runs[i].chosen && review->store.runs[i].state == RUN_DAMAGED)
			return fail_damaged(&review->store.runs[i], failure);
	const struct run *senseless = history_load(&review->history, &review->store);
	if (senseless)
		return fail_damaged(senseless, failure);
	for (size_t i = 0; i < review->run_count && purpose == SURVEY_FOR_UNDO; i++)
		review->history.minds_writers |= review->runs[i]->traits & RUN_IS_STEP;
	if (!survey(&review->history, purpose, failure))
		return false;
	if (review->run_count == 1 && review->runs[0]->traits)
		pass_over_undone_paths(review);
	survey_select(&review->history, paths);
	review->conflicts = conflicts_settle(&review->history, paths);
	review->changes = survey_changes(&review->history, paths);
	return true;
}

static bool check_copies(const struct review *review, struct failure *failure)
{
	return !review->conflicts.damaged ||
	       fail(failure, CODE_POLICY_IO_FAILED,
		    "run %s is damaged: its copy of %s is not as it was saved, so nothing was "
		    "changed; landstrip undo --force undoes the other paths",
		    review->conflicts.damaged->id, review->conflicts.damaged_path);
}

bool review_changes(struct review *review, bool for_patch, struct failure *failure)
{
	return choose_asked(review, failure) &&
	       compare_with_disk(review, for_patch ? SURVEY_FOR_PATCH : SURVEY_FOR_LIST, failure) &&
	       (!for_patch || check_copies(review, failure));
}

static bool check_all_ended(const struct review *review, struct failure *failure)
{
	for (size_t i = 0; i < review->run_count; i++) {
		const struct run *run = review->runs[i];
		if (run->state == RUN_RUNNING)
			return fail(failure, CODE_POLICY_IO_FAILED,
				    "run %s, or a process that it left in the background, is still "
				    "running; end that first%s",
				    run->id,
				    run->traits & RUN_IS_STEP
					    ? ", or name another step from landstrip changes"
					    : "");
		if (run->state == RUN_KILLED && run->cut_off && !review->force)
			return fail(
				failure, CODE_POLICY_IO_FAILED,
				"run %s had not ended when the machine went down, so its last "
				"changes may be missing from its journal; --force undoes the rest",
				run->id);
	}
	return true;
}

static const char *ids_undone(const struct review *review)
{
	struct text ids = { .arena = review->store.arena };
	for (size_t i = 0; i < review->run_count; i++)
		text_printf(&ids, "%s%s", i ? " " : "", review->runs[i]->id);
	for (size_t i = 0; i < review->store.count; i++) {
		const struct run *run = &review->store.runs[i];
		if (run->chosen && is_broken_off(run) && !run->undone && !strstr(ids.data, run->id))
			text_printf(&ids, " %s", run->id);
	}
	return ids.data;
}

/* The command that the undo is listed with. */
static char **undo_words(const struct review *review, const char *ids)
{
	struct arena *arena = review->store.arena;
	struct strings words = { 0 };
	strings_add(arena, &words, "landstrip");
	strings_add(arena, &words, "undo");
	if (review->force)
		strings_add(arena, &words, "--force");
	strings_add(arena, &words, ids);
	if (review->by_path)
		strings_add(arena, &words, "--");
	for (char **path = review->paths; path && *path; path++)
		strings_add(arena, &words, *path);
	strings_add(arena, &words, NULL);
	return (char **)words.items;
}

/* A run that changed nothing is still marked as undone, so that the next undo goes further back. */
static bool is_worth_undoing(const struct review *review)
{
	if (!review->run_count || (review->runs[0]->undone && !review->changes.count))
		return false;
	for (size_t i = 0; i < review->history.name_count; i++)
		if (review->history.names[i]->selected && !review->history.names[i]->stays)
			return true;
	return !review->by_path;
}

/* What an undo has put back may be the only copy, so undoing that discards nothing. */
static bool holds_only_commands(const struct review *review)
{
	for (size_t i = 0; i < review->run_count; i++)
		if (review->runs[i]->undoes.count || review->runs[i]->undone)
			return false;
	return true;
}

/* An undo is recorded like any run, which is how it can be resumed and undone. */
static bool undo(struct review *review, struct failure *failure)
{
	struct arena *arena = review->store.arena;
	const char *ids = ids_undone(review);
	struct journal_heading heading = { .folder = review->runs[0]->folder,
					   .undoes = ids,
					   .words = undo_words(review, ids) };
	struct journal *journal = arena_new(arena, struct journal);
	struct strings overtaken = { 0 };
	umask(S_IRWXG | S_IRWXO);
	review->discarded = free_space_make(&review->history, holds_only_commands(review));
	int error = journal_begin(journal, arena, review->store.path, &heading);
	if (error)
		return fail(failure, CODE_POLICY_IO_FAILED,
			    "cannot begin a journal in %s: %s; nothing was changed",
			    review->store.path, strerror(-error));
	/* Each file that the undo changes must get a time that lies within the undo. */
	stamps_wait_past(journal_now());
	bool done = restore(&review->history, journal, &overtaken, failure);
	for (size_t i = 0; i < overtaken.count; i++) {
		strings_add(arena, &review->conflicts.list, overtaken.items[i]);
		strings_add(arena, &review->conflicts.list, CHANGED_DURING_UNDO);
	}
	review->unfinished = overtaken.count || review->conflicts.damaged;
	if (done && !review->by_path && !review->unfinished)
		journal_add(journal, (struct journal_entry){ .kind = JOURNAL_UNDONE }, "", 0);
	for (size_t i = 0; done && !review->unfinished && i < review->real_paths.count; i++)
		journal_add(journal, (struct journal_entry){ .kind = JOURNAL_UNDONE_PATH },
			    review->real_paths.items[i], strlen(review->real_paths.items[i]) + 1);
	/* The journal holds a status as wait gives it. */
	struct journal_entry status = { JOURNAL_STATUS,
					.value = review->unfinished ? STATUS_FAILED << 8 : 0 };
	if (done)
		journal_add(journal, status, "", 0);
	journal_end(journal, !done);
	arena_free(&journal->scratch);
	review->undo = journal->id;
	return done;
}

static void choose_none(struct review *review)
{
	for (size_t i = 0; i < review->store.count; i++)
		review->store.runs[i].chosen = false;
	review->run_count = 0;
}

/* A journal names each old folder on the way to a change, and looking for a name is quick. */
static bool may_have_changed(const struct review *review, const struct run *run)
{
	size_t length = strlen(run->folder);
	for (size_t i = 0; i < review->real_paths.count; i++) {
		const char *path = review->real_paths.items[i];
		if (run->state == RUN_DAMAGED || !path_within(path, run->folder) ||
		    path[length] != '/')
			return true;
		const char *top = *text_split(review->store.arena, path + length, "/").items;
		struct parsed_entry parsed;
		for (struct bytes rest = run->journal; entry_next(&rest, &parsed);)
			if (entry_text(&parsed) && !strcmp(parsed.data, top))
				return true;
	}
	return !review->by_path;
}

/* Passes over the steps that left no change at the paths. A run under --record ends the search. */
static bool choose_last_step(struct review *review, struct failure *failure)
{
	for (size_t i = review->store.count; i--;) {
		struct run *run = &review->store.runs[i];
		choose_none(review);
		if (!can_be_undone(review, run) || (run->traits && !may_have_changed(review, run)))
			continue;
		choose(review, run);
		if (!run->traits)
			return true;
		struct arena trial = { 0 }, *lasting = review->store.arena;
		review->store.arena = &trial;
		bool compared = compare_with_disk(review, SURVEY_FOR_LIST, failure);
		review->store.arena = lasting;
		arena_free(&trial);
		if (!compared || review->changes.count || review->conflicts.list.count)
			return compared;
	}
	choose_none(review);
	return true;
}

/* A step ends a moment after its command, or after the last write of its burst. */
static bool outwait_steps(const struct review *review, int *patience_ms)
{
	bool waited = false;
	for (size_t i = 0; i < review->run_count; i++) {
		const struct run *run = review->runs[i];
		if (run->state != RUN_RUNNING || !(run->traits & RUN_IS_STEP))
			continue;
		for (; *patience_ms > 0 && run_is_locked(review->store.arena, run->path);
		     *patience_ms -= LOOK_MS)
			poll(NULL, 0, LOOK_MS);
		*patience_ms -= LOOK_MS;
		waited = true;
	}
	return waited && *patience_ms > 0;
}

static bool choose_for_undo(struct review *review, struct failure *failure)
{
	bool named = review->id || review->tag || review->since;
	for (int patience_ms = ENDING_MS;; review->run_count = 0) {
		if (!choose_asked(review, failure) ||
		    (!named && !choose_last_step(review, failure)))
			return false;
		if (!outwait_steps(review, &patience_ms))
			return true;
		if (!store_read(&review->store, failure))
			return false;
	}
}

bool review_undo(struct review *review, struct failure *failure)
{
	if (!choose_for_undo(review, failure) || !check_all_ended(review, failure) ||
	    !compare_with_disk(review, SURVEY_FOR_UNDO, failure) ||
	    (!review->force && !check_copies(review, failure)))
		return false;
	review->refused = review->conflicts.list.count && !review->force;
	return review->refused || !is_worth_undoing(review) || undo(review, failure);
}
