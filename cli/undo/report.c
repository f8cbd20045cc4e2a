#include "cli/undo/report.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/console.h"
#include "base/host.h"
#include "base/json.h"
#include "base/path.h"

static const char *const states[] = {
	[RUN_RUNNING] = "running", [RUN_ENDED] = "ended", [RUN_KILLED] = "killed"
};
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
	if (report->is_undo)
		json_string(out, "undo", report->undo);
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

static void add_run_text(struct text *out, const struct report *report, const struct run *run)
{
	struct text line = { .arena = out->arena };
	char when[32] = "";
	struct tm local;
	time_t started = run->started / NANOSECONDS;
	if (localtime_r(&started, &local))
		strftime(when, sizeof(when), "%F %T", &local);
	const char *status = run->status < 0 || run->state == RUN_RUNNING
				     ? states[run->state]
				     : arena_printf(out->arena, "status %d", run->status);
	text_printf(&line, "%s  %s  %s%s ", run->id, when, status, run->undone ? ", undone" : "");
	for (size_t i = 0; i < run->words.count; i++)
		text_printf(&line, " %s", run->words.items[i]);
	if (strcmp(run->folder, report->folder) != 0)
		text_printf(&line, "  (in %s)", run->folder);
	add_line(out, line.data);
	for (size_t i = 0; report->changes && !report->is_undo && i < run->denials.count; i += 2)
		add_line(out, arena_printf(out->arena, "  denied   %s %s", run->denials.items[i],
					   shortened(report, run->denials.items[i + 1])));
}

static void add_changes_text(struct text *out, const struct report *report)
{
	for (size_t i = 0; i < report->changes->count; i++) {
		const struct change *it = &report->changes->items[i];
		add_line(out, arena_printf(out->arena, "  %-8s %s%s%s%s", kinds[it->kind],
					   it->from ? shortened(report, it->from) : "",
					   it->from ? " -> " : "", shortened(report, it->path),
					   S_ISDIR(it->mode) ? "/" : ""));
	}
	for (size_t i = 0; i < report->conflicts.count; i += 2)
		add_line(out, arena_printf(out->arena, "  conflict %s: %s",
					   shortened(report, report->conflicts.items[i]),
					   report->conflicts.items[i + 1]));
	if (!report->changes->count)
		text_add(out, "Nothing has changed.\n");
	else if (report->undo)
		text_printf(out, "Undone. To have these changes back, use: landstrip undo %s\n",
			    report->undo);
	else if (report->is_undo)
		text_add(out,
			 "Nothing was undone. Name the other paths after --, or use --force.\n");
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
		text_add(out, "No run is recorded here.\n");
}

bool report_print(const struct report *report, struct failure *failure)
{
	struct text out = { .arena = report->store->arena };
	(host_is_terminal(HOST_STDOUT) ? add_text : add_json)(&out, report);
	return console_print(text_string(&out), failure);
}
