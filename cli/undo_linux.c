/* `runs`, `changes` and `undo`, which print text on a terminal and JSON anywhere else. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/console.h"
#include "base/files.h"
#include "base/host.h"
#include "cli/document.h"
#include "policy/private_home.h"
#include "project/journal/recorder.h"
#include "project/undo/diff.h"
#include "project/undo/prune.h"
#include "project/undo/review.h"

/* A folder that came or went with more entries than this gets one line. */
enum { MOST_LISTED = 20, LONGEST_TITLE = 120 };
enum subject { OF_RUNS, OF_PRUNING, OF_CHANGES, OF_UNDO };

static const char *const states[] = { [RUN_RUNNING] = "running",
				      [RUN_ENDED] = "ended",
				      [RUN_KILLED] = "killed",
				      [RUN_DAMAGED] = "damaged" };

static void add_pairs(struct text *out, const char *key, struct strings pairs, const char *first,
		      const char *second)
{
	json_begin_array(out, key);
	for (size_t i = 0; i < pairs.count; i += 2) {
		json_begin_object(out, NULL);
		json_string(out, first, pairs.items[i]);
		json_string(out, second, pairs.items[i + 1]);
		json_end_object(out);
	}
	json_end_array(out);
}

static void add_run_json(struct text *out, const struct run *run)
{
	json_begin_object(out, NULL);
	json_string(out, "id", run->id);
	json_string(out, "folder", run->folder);
	json_strings(out, "command", run->words);
	json_string(out, "tag", *run->tag ? run->tag : NULL);
	json_number(out, "started", run->started / NANOSECONDS);
	json_string(out, "state", states[run->state]);
	if (run->status < 0)
		json_string(out, "status", NULL);
	else
		json_number(out, "status", run->status);
	json_boolean(out, "step", run->traits & RUN_IS_STEP);
	if (run->last_path)
		json_string(out, "lastPath", run->last_path);
	json_boolean(out, "allKept", !run->thinned);
	json_boolean(out, "undone", run->undone);
	json_strings(out, "undoes", run->undoes);
	add_pairs(out, "denials", run->denials, "operation", "target");
	json_end_object(out);
}

static void add_changes_json(struct text *out, const struct changes *changes)
{
	json_begin_array(out, "changes");
	for (size_t i = 0; i < changes->count; i++) {
		const struct change *it = &changes->items[i];
		json_begin_object(out, NULL);
		json_string(out, "change", change_kind_names[it->kind]);
		json_string(out, "path", it->path);
		json_string(out, "type",
			    S_ISREG(it->mode)   ? "file"
			    : S_ISDIR(it->mode) ? "folder"
			    : S_ISLNK(it->mode) ? "symlink"
						: "other");
		if (it->from)
			json_string(out, "from", it->from);
		if (it->git)
			json_string(out, "git", it->git);
		json_end_object(out);
	}
	json_end_array(out);
}

static void add_json(struct text *out, const struct review *review, enum subject subject)
{
	json_begin_object(out, NULL);
	json_begin_array(out, "runs");
	for (size_t i = 0; i < review->run_count; i++)
		add_run_json(out, review->runs[i]);
	json_end_array(out);
	if (subject == OF_PRUNING)
		json_strings(out, "pruned", review->pruned);
	if (subject == OF_CHANGES || subject == OF_UNDO) {
		add_changes_json(out, &review->changes);
		add_pairs(out, "conflicts", review->conflicts.list, "path", "reason");
	}
	if (subject == OF_UNDO) {
		json_string(out, "undo", review->undo);
		json_strings(out, "discarded", review->discarded);
	}
	json_end_object(out);
	text_add(out, "\n");
}

static void add_line(struct text *out, const char *line)
{
	text_add_visible(out, line);
	text_add(out, "\n");
}

static const char *shortened(const struct review *review, const char *path)
{
	size_t length = strlen(review->place.cwd);
	return path_within(path, review->place.cwd) && path[length] == '/' ? path + length + 1
									   : path;
}

static void add_word(struct text *line, const char *word)
{
	bool quoted = !*word || strpbrk(word, " \t\n'\"\\$`;&|<>()*?[]{}#~!");
	text_add(line, quoted ? " '" : " ");
	for (; *word; word++)
		text_printf(line, *word == '\'' ? "'\\%c'" : "%c", *word);
	text_add(line, quoted ? "'" : "");
}

static void add_denials_text(struct text *out, const struct review *review, const struct run *run)
{
	struct keyset seen = { .arena = out->arena };
	for (size_t i = 0; i < run->denials.count; i += 2) {
		const char *line =
			arena_printf(out->arena, "  denied   %s %s", run->denials.items[i],
				     shortened(review, run->denials.items[i + 1]));
		if (keyset_add_text(&seen, line))
			add_line(out, line);
	}
}

static size_t first_line(const char *script)
{
	size_t length = strcspn(script, "\n");
	return length < LONGEST_TITLE ? length : LONGEST_TITLE;
}

static void add_run_text(struct text *out, const struct review *review, const struct run *run)
{
	struct text line = { .arena = out->arena };
	char when[32] = "";
	struct tm local;
	time_t started = run->started / NANOSECONDS;
	if (localtime_r(&started, &local))
		strftime(when, sizeof(when), "%F %T", &local);
	const char *status =
		run->status < 0 || run->state == RUN_RUNNING || run->state == RUN_DAMAGED
			? states[run->state]
			: arena_printf(out->arena, "status %d", run->status);
	text_printf(&line, "%s  %s  %s%s%s ", run->id, when, status, run->undone ? ", undone" : "",
		    run->thinned ? ", not all kept" : "");
	/* A step's one word is a shell's script. */
	if (run->traits && run->words.count == 1)
		text_printf(&line, " %.*s%s", (int)first_line(*run->words.items), *run->words.items,
			    (*run->words.items)[first_line(*run->words.items)] ? " ..." : "");
	else
		for (size_t i = 0; i < run->words.count; i++)
			add_word(&line, run->words.items[i]);
	if (run->last_path)
		text_printf(&line, "  (wrote %s)", shortened(review, run->last_path));
	if (*run->folder && strcmp(run->folder, review->place.cwd) != 0)
		text_printf(&line, "  (in %s)", run->folder);
	add_line(out, line.data);
}

/* Counts what came or went with the folder at `first`, and marks it if `folded` is given. */
static size_t count_contents(const struct changes *changes, size_t first, bool *folded)
{
	const struct change *folder = &changes->items[first];
	size_t count = 0, length = strlen(folder->path);
	if (!S_ISDIR(folder->mode) ||
	    (folder->kind != CHANGE_CREATED && folder->kind != CHANGE_REMOVED))
		return 0;
	for (size_t i = first + 1;
	     i < changes->count && !strncmp(changes->items[i].path, folder->path, length); i++) {
		if (changes->items[i].path[length] != '/' || changes->items[i].kind != folder->kind)
			continue;
		count++;
		if (folded)
			folded[i] = true;
	}
	return count;
}

static void add_list_text(struct text *out, const struct review *review)
{
	const struct changes *changes = &review->changes;
	bool *folded = arena_array(out->arena, bool, changes->count);
	for (size_t i = 0; i < changes->count; i++) {
		if (folded[i])
			continue;
		const struct change *it = &changes->items[i];
		const char *slash = S_ISDIR(it->mode) && !it->git ? "/" : "";
		struct text line = { .arena = out->arena };
		text_printf(&line, "  %-8s ", it->git ? "git" : change_kind_names[it->kind]);
		if (it->from)
			text_printf(&line, "%s%s -> ", shortened(review, it->from), slash);
		text_printf(&line, "%s%s", shortened(review, it->path), slash);
		if (it->git)
			text_printf(&line, ": %s", it->git);
		if (!review->by_path && count_contents(changes, i, NULL) > MOST_LISTED)
			text_printf(&line, " and the %zu entries in it",
				    count_contents(changes, i, folded));
		add_line(out, line.data);
	}
}

static const char *outcome(struct arena *arena, const struct review *review, bool is_undo)
{
	bool any = review->changes.count;
	if (review->unfinished)
		return "The conflicts are left as they are, and the other changes are undone.\n";
	if (any && review->undo)
		return arena_printf(arena,
				    "These changes are undone. To have them back, use: landstrip "
				    "undo %s\n",
				    review->undo);
	if (!review->run_count && !review->tag)
		return review->by_path ? "No step has left a change at those paths.\n"
				       : "No step has left a change.\n";
	if (review->run_count && review->runs[0]->undone)
		return any ? "This run was undone already; these paths have changed since.\n"
			   : "This run was undone already.\n";
	if (any || (review->conflicts.list.count && !review->undo))
		return is_undo ? "Nothing was undone, because of the conflicts. Name the "
				 "other paths after --, or use --force.\n"
			       : "";
	if (review->by_path)
		return "The run left no change at those paths.\n";
	return review->undo ? "The run left no change. The next undo takes the run before it.\n"
			    : "The run left no change.\n";
}

static void add_changes_text(struct text *out, const struct review *review, bool is_undo)
{
	add_list_text(out, review);
	size_t unkept = 0;
	for (size_t i = 0; i < review->conflicts.list.count; i += 2) {
		const char *const *conflict = &review->conflicts.list.items[i];
		if (!text_equals(conflict[1], NOT_KEPT) || ++unkept <= MOST_LISTED)
			add_line(out, arena_printf(out->arena, "  conflict %s: %s",
						   shortened(review, *conflict), conflict[1]));
	}
	if (unkept > MOST_LISTED)
		text_printf(out, "  conflict %zu more were not kept\n", unkept - MOST_LISTED);
	for (size_t i = 0; i < review->discarded.count && i < MOST_LISTED; i++)
		add_line(out,
			 arena_printf(out->arena,
				      "  dropped  %s: the disk has no room for the run's version",
				      shortened(review, review->discarded.items[i])));
	if (review->discarded.count > MOST_LISTED)
		text_printf(out, "  dropped  %zu more\n", review->discarded.count - MOST_LISTED);
	text_add(out, outcome(out->arena, review, is_undo));
}

static void add_text(struct text *out, const struct review *review, enum subject subject)
{
	for (size_t i = 0; i < review->run_count; i++) {
		add_run_text(out, review, review->runs[i]);
		if (subject == OF_CHANGES)
			add_denials_text(out, review, review->runs[i]);
	}
	if (subject == OF_CHANGES || subject == OF_UNDO)
		add_changes_text(out, review, subject == OF_UNDO);
	else if (subject == OF_PRUNING)
		text_printf(out, "Runs removed: %zu\n", review->pruned.count);
	else if (!review->run_count)
		text_add(out, review->store.count
				      ? "No run is recorded here; landstrip runs --all lists the "
					"others.\n"
				      : "No run is recorded; landstrip run --record makes one.\n");
}

static int print(const struct review *review, enum subject subject, struct failure *failure)
{
	struct text out = { .arena = review->store.arena };
	(host_is_terminal(HOST_STDOUT) ? add_text : add_json)(&out, review, subject);
	if (!console_print(text_string(&out), failure))
		return COMMAND_FAILED;
	return review->refused || review->unfinished ? STATUS_FAILED : 0;
}

static bool begin(const struct invocation *invocation, struct review *review,
		  struct failure *failure)
{
	*review = (struct review){ .id = invocation->operands.count ? invocation->operands.items[0]
								    : NULL,
				   .tag = invocation->run.tag,
				   .since = invocation->since,
				   .paths = invocation->program,
				   .all = invocation->all,
				   .force = invocation->force };
	if (!review_begin(invocation->arena, review, failure))
		return false;
	/* The store is closed to a sandbox, since an undo acts with all of the user's rights. */
	return review->store.count || !getenv(SHORT_FORM_VARIABLE) ||
	       fail(failure, CODE_POLICY_IO_FAILED,
		    "this is inside landstrip, whose steps no command can see or undo; use another "
		    "terminal in the same folder, or leave first");
}

int command_runs(const struct invocation *invocation, struct failure *failure)
{
	struct review review;
	if (!begin(invocation, &review, failure))
		return COMMAND_FAILED;
	if (invocation->prune)
		review.pruned = prune_runs(&review.store, review.all, review.place.cwd);
	else
		review_choose_all(&review);
	return print(&review, invocation->prune ? OF_PRUNING : OF_RUNS, failure);
}

int command_changes(const struct invocation *invocation, struct failure *failure)
{
	struct review review;
	if (!begin(invocation, &review, failure) ||
	    !review_changes(&review, invocation->diff, failure))
		return COMMAND_FAILED;
	if (!invocation->diff)
		return print(&review, OF_CHANGES, failure);
	return status_of(diff_print(&review.history, review.place.cwd,
				    host_is_terminal(HOST_STDOUT), failure));
}

int command_undo(const struct invocation *invocation, struct failure *failure)
{
	struct review review;
	if (!begin(invocation, &review, failure) || !review_undo(&review, failure))
		return COMMAND_FAILED;
	return print(&review, OF_UNDO, failure);
}

struct recorder *prepare_recording(struct arena *arena, struct run_options *options)
{
	struct failure failure;
	const char *store = store_path(arena, &failure);
	if (options->record_by_default && !(store && folder_make_private(arena, store, &failure))) {
		console_warn(arena_printf(arena, "this run cannot be undone: %s", failure.message));
		options->record = false;
		return NULL;
	}
	prune_runs_if_due(arena);
	return recorder_new(arena);
}
