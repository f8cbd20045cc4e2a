#include "cli/undo_linux.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/console.h"
#include "base/host.h"
#include "base/json.h"
#include "base/keyset.h"
#include "base/path.h"

/* A folder that came or went with more entries than this gets one line. */
enum { MOST_LISTED = 20 };

static const char *const states[] = { [RUN_RUNNING] = "running",
				      [RUN_ENDED] = "ended",
				      [RUN_KILLED] = "killed",
				      [RUN_DAMAGED] = "damaged" };
static const char *const kinds[] = { [CHANGE_CREATED] = "created",
				     [CHANGE_CHANGED] = "changed",
				     [CHANGE_MOVED] = "moved",
				     [CHANGE_REMOVED] = "removed" };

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
		json_string(out, "change", kinds[it->kind]);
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

static void add_json(struct text *out, const struct report *report)
{
	json_begin_object(out, NULL);
	json_begin_array(out, "runs");
	for (size_t i = 0; i < report->run_count; i++)
		add_run_json(out, report->runs[i]);
	json_end_array(out);
	if (report->pruned)
		json_strings(out, "pruned", *report->pruned);
	if (report->changes) {
		add_changes_json(out, report->changes);
		add_pairs(out, "conflicts", report->conflicts, "path", "reason");
	}
	if (report->is_undo) {
		json_string(out, "undo", report->undo);
		json_strings(out, "discarded", report->discarded);
	}
	json_end_object(out);
	text_add(out, "\n");
}

static void add_line(struct text *out, const char *line)
{
	text_add_visible(out, line);
	text_add(out, "\n");
}

static const char *shortened(const struct report *report, const char *path)
{
	size_t length = strlen(report->folder);
	return path_within(path, report->folder) && path[length] == '/' ? path + length + 1 : path;
}

static void add_word(struct text *line, const char *word)
{
	bool quoted = !*word || strpbrk(word, " \t\n'\"\\$`;&|<>()*?[]{}#~!");
	text_add(line, quoted ? " '" : " ");
	for (; *word; word++)
		text_printf(line, *word == '\'' ? "'\\%c'" : "%c", *word);
	text_add(line, quoted ? "'" : "");
}

static void add_denials_text(struct text *out, const struct report *report, const struct run *run)
{
	struct keyset seen = { .arena = out->arena };
	for (size_t i = 0; i < run->denials.count; i += 2) {
		const char *line =
			arena_printf(out->arena, "  denied   %s %s", run->denials.items[i],
				     shortened(report, run->denials.items[i + 1]));
		if (!keyset_has_text(&seen, line))
			add_line(out, line);
		keyset_add_text(&seen, line);
	}
}

static void add_run_text(struct text *out, const struct report *report, const struct run *run)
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
	text_printf(&line, "%s  %s  %s%s ", run->id, when, status, run->undone ? ", undone" : "");
	for (size_t i = 0; i < run->words.count; i++)
		add_word(&line, run->words.items[i]);
	if (*run->folder && strcmp(run->folder, report->folder) != 0)
		text_printf(&line, "  (in %s)", run->folder);
	add_line(out, line.data);
	if (report->changes && !report->is_undo)
		add_denials_text(out, report, run);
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

static void add_list_text(struct text *out, const struct report *report)
{
	const struct changes *changes = report->changes;
	bool *folded = arena_array(out->arena, bool, changes->count);
	for (size_t i = 0; i < changes->count; i++) {
		if (folded[i])
			continue;
		const struct change *it = &changes->items[i];
		const char *slash = S_ISDIR(it->mode) && !it->git ? "/" : "";
		struct text line = { .arena = out->arena };
		text_printf(&line, "  %-8s ", it->git ? "git" : kinds[it->kind]);
		if (it->from)
			text_printf(&line, "%s%s -> ", shortened(report, it->from), slash);
		text_printf(&line, "%s%s", shortened(report, it->path), slash);
		if (it->git)
			text_printf(&line, ": %s", it->git);
		if (!report->by_path && count_contents(changes, i, NULL) > MOST_LISTED)
			text_printf(&line, " and the %zu entries in it",
				    count_contents(changes, i, folded));
		add_line(out, line.data);
	}
}

static const char *outcome(struct arena *arena, const struct report *report)
{
	bool any = report->changes->count;
	if (report->unfinished)
		return "The conflicts are left as they are, and the other changes are undone.\n";
	if (any && report->undo)
		return arena_printf(arena,
				    "These changes are undone. To have them back, use: landstrip "
				    "undo %s\n",
				    report->undo);
	if (report->run_count && report->runs[0]->undone)
		return any ? "This run was undone already; these paths have changed since.\n"
			   : "This run was undone already.\n";
	if (any || (report->conflicts.count && !report->undo))
		return report->is_undo ? "Nothing was undone, because of the conflicts. Name the "
					 "other paths after --, or use --force.\n"
				       : "";
	if (report->by_path)
		return "The run left no change at those paths.\n";
	return report->undo ? "The run left no change. The next undo takes the run before it.\n"
			    : "The run left no change.\n";
}

static void add_changes_text(struct text *out, const struct report *report)
{
	add_list_text(out, report);
	for (size_t i = 0; i < report->conflicts.count; i += 2)
		add_line(out, arena_printf(out->arena, "  conflict %s: %s",
					   shortened(report, report->conflicts.items[i]),
					   report->conflicts.items[i + 1]));
	for (size_t i = 0; i < report->discarded.count && i < MOST_LISTED; i++)
		add_line(out,
			 arena_printf(out->arena,
				      "  dropped  %s: the disk has no room for the run's version",
				      shortened(report, report->discarded.items[i])));
	if (report->discarded.count > MOST_LISTED)
		text_printf(out, "  dropped  %zu more\n", report->discarded.count - MOST_LISTED);
	text_add(out, outcome(out->arena, report));
}

static void add_text(struct text *out, const struct report *report)
{
	for (size_t i = 0; i < report->run_count; i++)
		add_run_text(out, report, report->runs[i]);
	if (report->changes)
		add_changes_text(out, report);
	else if (report->pruned)
		text_printf(out, "Runs removed: %zu\n", report->pruned->count);
	else if (!report->run_count)
		text_add(out, report->store->count
				      ? "No run is recorded here; landstrip runs --all lists the "
					"others.\n"
				      : "No run is recorded; landstrip run --record makes one.\n");
}

bool report_print(const struct report *report, struct failure *failure)
{
	struct text out = { .arena = report->store->arena };
	(host_is_terminal(HOST_STDOUT) ? add_text : add_json)(&out, report);
	return console_print(text_string(&out), failure);
}
