/* `runs`, `changes` and `undo`. */
#include <string.h>
#include <sys/stat.h>

#include "base/console.h"
#include "base/host.h"
#include "cli/command.h"
#include "cli/undo/diff.h"
#include "cli/undo/report.h"
#include "cli/undo/restore.h"

struct review {
	const struct invocation *invocation;
	struct place place;
	struct store store;
	struct history history;
	struct changes changes;
	struct report report;
};

void prune_runs_if_due(struct arena *arena)
{
	store_prune_if_due(arena);
}

static bool begin(struct review *review, const struct invocation *invocation,
		  struct failure *failure)
{
	*review = (struct review){ .invocation = invocation, .report.store = &review->store };
	if (!system_place(invocation->arena, &review->place, failure))
		return false;
	review->report.folder = review->place.cwd;
	return store_open(invocation->arena, &review->store, failure);
}

static void choose(struct review *review, struct run *run)
{
	run->chosen = true;
	*arena_push(review->store.arena, review->report.runs, review->report.run_count) = run;
}

static bool is_in_view(const struct review *review, const struct run *run)
{
	const char *tag = review->invocation->run.tag;
	return tag ? !strcmp(run->tag, tag)
		   : review->invocation->all || !strcmp(run->folder, review->place.cwd);
}

int command_runs(const struct invocation *invocation, struct failure *failure)
{
	struct review review;
	struct strings pruned;
	if (!begin(&review, invocation, failure))
		return COMMAND_FAILED;
	if (invocation->prune) {
		pruned = store_prune(&review.store, invocation->all);
		review.report.pruned = &pruned;
	}
	for (size_t i = review.store.count; !invocation->prune && i--;)
		if (is_in_view(&review, &review.store.runs[i]))
			choose(&review, &review.store.runs[i]);
	return status_of(report_print(&review.report, failure));
}

static bool choose_by_id(struct review *review, const char *id, struct failure *failure)
{
	struct run *run = store_find(&review->store, id);
	if (run) {
		choose(review, run);
		return true;
	}
	for (size_t i = 0; i < review->store.unreadable.count; i++)
		if (!strcmp(review->store.unreadable.items[i], id))
			return fail(
				failure, CODE_POLICY_IO_FAILED,
				"the journal of run %s is damaged, or is from a later landstrip",
				id);
	return fail(failure, CODE_USAGE_ERROR,
		    "there is no run '%.200s'; landstrip runs lists them, and paths go after --",
		    id);
}

static bool choose_asked(struct review *review, struct failure *failure)
{
	const struct invocation *invocation = review->invocation;
	if (invocation->operands.count && invocation->run.tag)
		return fail(failure, CODE_USAGE_ERROR, "name a run or a tag, not both");
	if (invocation->operands.count)
		return choose_by_id(review, invocation->operands.items[0], failure);
	for (size_t i = review->store.count;
	     i-- && (invocation->run.tag || !review->report.run_count);) {
		struct run *run = &review->store.runs[i];
		if (is_in_view(review, run) && !run->undone && !run->undoes.count)
			choose(review, run);
	}
	return review->report.run_count || invocation->run.tag ||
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
	const char *slash = strrchr(word, '/');
	const char *last = slash ? slash + 1 : word;
	bool whole = name_is_dots(last);
	const char *folder = whole ? word : arena_printf(arena, "%.*s.", (int)(last - word), word);
	const char *real = place_resolve(arena, &review->place, folder);
	return !real ? word : whole ? real : path_join(arena, real, last);
}

static void list_conflicts(struct review *review)
{
	struct arena *arena = review->store.arena;
	for (size_t i = 0; i < review->history.name_count; i++) {
		const struct name *name = review->history.names[i];
		if (!name->selected || !name->conflict)
			continue;
		strings_add(arena, &review->report.conflicts, path_now(arena, name));
		strings_add(arena, &review->report.conflicts, name->conflict);
	}
}

static bool compare_with_disk(struct review *review, struct failure *failure)
{
	struct strings paths = { 0 };
	for (char **word = review->invocation->program; word && *word; word++)
		strings_add(review->store.arena, &paths, real_path(review, *word));
	review->report.by_path = paths.count > 0;
	choose_related(&review->store);
	if (!history_load(&review->history, &review->store))
		return fail(failure, CODE_POLICY_IO_FAILED, "a journal in %s is damaged",
			    review->store.path);
	if (!survey(&review->history, review->invocation->diff, failure))
		return false;
	survey_select(&review->history, paths);
	review->changes = survey_changes(&review->history);
	review->report.changes = &review->changes;
	list_conflicts(review);
	return true;
}

int command_changes(const struct invocation *invocation, struct failure *failure)
{
	struct review review;
	if (!begin(&review, invocation, failure) || !choose_asked(&review, failure) ||
	    !compare_with_disk(&review, failure))
		return COMMAND_FAILED;
	if (invocation->diff)
		return status_of(diff_print(&review.history, review.place.cwd,
					    host_is_terminal(HOST_STDOUT), failure));
	return status_of(report_print(&review.report, failure));
}

static bool check_all_ended(const struct report *report, struct failure *failure)
{
	for (size_t i = 0; i < report->run_count; i++)
		if (report->runs[i]->state == RUN_RUNNING)
			return fail(failure, CODE_POLICY_IO_FAILED,
				    "run %s, or a process that it left in the background, is still "
				    "running; end that first",
				    report->runs[i]->id);
	return true;
}

static const char *ids_undone(const struct review *review)
{
	struct text ids = { .arena = review->store.arena };
	for (size_t i = 0; i < review->report.run_count; i++)
		text_printf(&ids, "%s%s", i ? " " : "", review->report.runs[i]->id);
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
	if (review->invocation->force)
		strings_add(arena, &words, "--force");
	strings_add(arena, &words, ids);
	if (review->report.by_path)
		strings_add(arena, &words, "--");
	for (char **path = review->invocation->program; path && *path; path++)
		strings_add(arena, &words, *path);
	strings_add(arena, &words, NULL);
	return (char **)words.items;
}

/* A run that changed nothing is still marked as undone, so that the next undo goes further back. */
static bool is_worth_undoing(const struct review *review)
{
	if (!review->report.run_count || (review->report.runs[0]->undone && !review->changes.count))
		return false;
	for (size_t i = 0; i < review->history.name_count; i++)
		if (review->history.names[i]->selected)
			return true;
	return !review->report.by_path;
}

/* An undo is recorded like any run, which is how it can be resumed and undone. */
static bool undo(struct review *review, struct failure *failure)
{
	const char *ids = ids_undone(review);
	struct journal_heading heading = { review->report.runs[0]->folder, NULL, ids,
					   undo_words(review, ids) };
	struct journal *journal = arena_new(review->store.arena, struct journal);
	umask(S_IRWXG | S_IRWXO);
	int error = journal_begin(journal, review->store.arena, review->store.path, &heading);
	if (error)
		return fail(failure, CODE_POLICY_IO_FAILED,
			    "cannot begin a journal in %s: %s; landstrip runs --prune makes room",
			    review->store.path, strerror(-error));
	bool done = restore(&review->history, journal, failure);
	if (done && !review->report.by_path)
		journal_add(journal, (struct journal_entry){ .kind = JOURNAL_UNDONE }, "", 0);
	if (done)
		journal_add(journal, (struct journal_entry){ .kind = JOURNAL_STATUS }, "", 0);
	journal_end(journal, !done);
	arena_free(&journal->scratch);
	review->report.undo = journal->id;
	return done;
}

int command_undo(const struct invocation *invocation, struct failure *failure)
{
	struct review review;
	if (!begin(&review, invocation, failure) || !choose_asked(&review, failure) ||
	    !check_all_ended(&review.report, failure) || !compare_with_disk(&review, failure))
		return COMMAND_FAILED;
	bool refused = review.report.conflicts.count && !invocation->force;
	review.report.is_undo = true;
	if (!refused && is_worth_undoing(&review) && !undo(&review, failure))
		return COMMAND_FAILED;
	if (!report_print(&review.report, failure))
		return COMMAND_FAILED;
	return refused ? STATUS_FAILED : 0;
}
