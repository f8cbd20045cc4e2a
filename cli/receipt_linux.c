/* What is said when a run ends: a short form's last lines, and the receipt of --report. */
#include "cli/collector.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/console.h"
#include "base/files.h"
#include "base/host.h"
#include "base/json.h"
#include "base/path.h"
#include "base/posix/descriptors.h"
#include "policy/guarded.h"
#include "policy/indirect.h"
#include "policy/spelling.h"
#include "project/undo/aftermath.h"

enum { MOST_WRITTEN = 10000, MOST_NAMED = 5 };

/* Arguments are left out: a job's often hold a secret, and its receipt gets published. */
static struct text receipt_head(const struct collection *collection, const char *state)
{
	struct text out = { .arena = collection->invocation->arena };
	json_begin_object(&out, NULL);
	json_number(&out, "version", 1);
	json_string(&out, "program", collection->launch.program);
	json_string(&out, "cwd", collection->place.cwd);
	json_string(&out, "state", state);
	return out;
}

static struct bytes receipt_text(struct text *out)
{
	json_end_object(out);
	return bytes_of(arena_printf(out->arena, "%s\n", json_indented(out->arena, out->data)));
}

/* An earlier command may have left a link on the way, or the user the file's name out. */
static const char *objection_to(struct arena *arena, const struct place *place, const char *path)
{
	struct resolution where = place_follow(arena, place, place->cwd, path);
	const char *link = doubtful_link(arena, place, &where);
	enum file_type type = file_type_of(arena, path);
	char start[64] = "";
	if (link)
		return arena_printf(arena, NOT_FOLLOWED, link);
	if (type == FILE_IS_OTHER || name_is_dots(path_leaf(path)))
		return "is not a regular file";
	AUTO_CLOSE int old = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return type == FILE_IS_MISSING || !read(old, start, sizeof(start) - 1) ||
			       text_starts_with(start, "{\n  \"version\": 1,\n  \"program\": ")
		       ? NULL
		       : "holds something other than a receipt, and is left alone";
}

/* While the file is there and denied, no folder or link on the way to it can be replaced either. */
bool receipt_begin(struct collection *collection, struct launch *launch, struct failure *failure)
{
	struct arena *arena = collection->invocation->arena;
	const char *path = collection->invocation->report;
	struct text out = receipt_head(collection, "running");
	const char *objection = objection_to(arena, &collection->place, path);
	if (objection)
		return fail(failure, CODE_USAGE_ERROR, "--report '%.200s' %s", path, objection);
	facts_close(arena, &launch->facts, RULE_DENY_WRITE_ALWAYS,
		    *path == '/' ? path : path_join(arena, collection->place.cwd, path),
		    "--report");
	if (!file_replace(arena, path, receipt_text(&out), failure))
		return false;
	collection->receipt = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
	return collection->receipt >= 0 ||
	       fail(failure, CODE_POLICY_IO_FAILED, "cannot write %s: %s", path, strerror(errno));
}

/* Two classes make each list. */
static void add_events(struct text *out, const char *key, const struct tally *tally,
		       enum event_class first)
{
	json_begin_array(out, key);
	for (const struct keyset *seen = &tally->seen[first]; seen <= &tally->seen[first + 1];
	     seen++)
		for (size_t i = 0; i < seen->count; i++) {
			const struct tallied *entry = seen->values[i];
			json_begin_object(out, NULL);
			if (first == CLASS_REACHED)
				json_boolean(out, "allowed", seen == &tally->seen[first]);
			else
				json_string(out, "operation", entry->event.operation);
			json_string(out, "target", entry->event.subject);
			json_string(out, "program",
				    *entry->event.program ? entry->event.program : NULL);
			json_number(out, "count", (int64_t)entry->count);
			if (*entry->event.why)
				json_string(out, "reason", entry->event.why);
			json_end_object(out);
		}
	json_end_array(out);
	json_number(out, arena_printf(out->arena, "%sOmitted", key),
		    (int64_t)(tally->omitted[first] + tally->omitted[first + 1]));
}

/* What was made or removed along with its folder is only counted, so an install hides no edit. */
static void add_written(struct text *out, struct changes changes)
{
	struct keyset folders = { .arena = out->arena };
	size_t *beneath = arena_array(out->arena, size_t, changes.count + 1), listed = 0;
	size_t **counters = NULL, counter_count = 0;
	for (size_t i = 0; i < changes.count; i++) {
		const struct change *change = &changes.items[i];
		if (change->kind != CHANGE_CREATED && change->kind != CHANGE_REMOVED)
			continue;
		const char *key = arena_printf(out->arena, "%d%s", change->kind, change->path);
		size_t above = keyset_find(&folders, path_folder(out->arena, key));
		size_t *counter = above < counter_count ? counters[above] : &beneath[i];
		if (counter != &beneath[i]) {
			++*counter;
			beneath[i] = SIZE_MAX;
		}
		if (S_ISDIR(change->mode) && keyset_add_text(&folders, key))
			*arena_push(out->arena, counters, counter_count) = counter;
	}
	json_begin_array(out, "written");
	for (size_t i = 0; i < changes.count; i++) {
		if (beneath[i] == SIZE_MAX || listed++ >= MOST_WRITTEN)
			continue;
		json_begin_object(out, NULL);
		json_string(out, "path", changes.items[i].path);
		json_string(out, "change", change_kind_names[changes.items[i].kind]);
		json_number(out, "beneath", (int64_t)beneath[i]);
		json_end_object(out);
	}
	json_end_array(out);
	json_number(out, "writtenOmitted",
		    listed > MOST_WRITTEN ? (int64_t)listed - MOST_WRITTEN : 0);
}

/* Over the shorter first text, since a process left behind could open a draft beside the file. */
static bool write_receipt(const struct collection *collection, struct ending ending,
			  const struct aftermath *files, bool recorded)
{
	const char *path = collection->invocation->report;
	bool killed = WIFSIGNALED(ending.status);
	struct text out = receipt_head(collection, ending.failure ? "failed"
						   : killed       ? "killed"
								  : "exited");
	if (ending.failure)
		json_string(&out, "failure", ending.failure->message);
	else
		json_number(&out, "status",
			    killed ? 128 + WTERMSIG(ending.status) : WEXITSTATUS(ending.status));
	json_boolean(&out, "processesRemain", ending.others_remain);
	json_boolean(&out, "networkOpen", collection->launch.artifact->ir.network.allow_all);
	json_boolean(&out, "readsListed", collection->launch.options.traps == TRAPS_ALL);
	add_events(&out, "hosts", &collection->all, CLASS_REACHED);
	add_events(&out, "denials", &collection->all, CLASS_OTHER);
	add_written(&out, files->changes);
	json_boolean(&out, "writtenIsPartial", !recorded || files->thinned);
	struct bytes text = receipt_text(&out);
	int error = host_write(collection->receipt, text.data, text.size);
	if (error)
		console_warn(arena_printf(out.arena, "cannot write %s: %s", path, strerror(error)));
	return !error;
}

static const char *short_name(const struct collection *collection, const char *path)
{
	const char *cwd = collection->place.cwd;
	bool inside = path_within(path, cwd) && path[strlen(cwd)] == '/';
	return text_visible(collection->invocation->arena, inside ? path + strlen(cwd) + 1 : path);
}

static void describe_losses(struct text *out, const struct collection *collection,
			    const struct aftermath *files)
{
	for (size_t i = 0; i < files->loss_count && i < MOST_NAMED; i++) {
		const struct loss *loss = &files->losses[i];
		text_printf(out, "landstrip: removed %s", short_name(collection, loss->path));
		if (loss->files > 1)
			text_printf(out, ", with %zu files", loss->files);
		text_printf(out, "%s git cannot bring back; %s",
			    loss->files > 1 ? " that" : ", which",
			    loss->undo.count ? "this can:" : "no copy was kept");
		for (size_t j = 0; j < loss->undo.count; j++) {
			text_add(out, " ");
			text_add_shell_word(out, loss->undo.items[j]);
		}
		text_add(out, "\n");
	}
	if (files->loss_count > MOST_NAMED)
		text_printf(out, "landstrip: removed %zu more; `landstrip changes` lists them\n",
			    files->loss_count - MOST_NAMED);
	if (files->thinned)
		text_add(out, "landstrip: there was no room to save all that changed, so undo "
			      "cannot take every step back\n");
}

/* As in an active venv: the user's shell will take this file for a program that it had before. */
static bool hides_program(struct arena *arena, const struct place *place, struct strings on_path,
			  const struct change *change)
{
	return change->kind != CHANGE_CHANGED &&
	       strings_have(on_path, path_folder(arena, change->path)) &&
	       program_outside_project(arena, *place, path_leaf(change->path));
}

/* No profile guards workflows, since they run elsewhere, but there they have the project's secrets. */
static void describe_later(struct text *out, const struct collection *collection,
			   struct changes changes)
{
	struct strings names = { 0 };
	strings_add_all(out->arena, &names, collection->launch.artifact->ir.guard_files);
	strings_add(out->arena, &names, ".github/workflows");
	struct guarded_files guarded =
		guarded_names_read(out->arena, names, project_top(out->arena, &collection->place));
	const struct place *place = &collection->place;
	struct strings on_path = text_split(out->arena, getenv("PATH") ? getenv("PATH") : "", ":");
	for (size_t i = 0; changes.count && i < on_path.count; i++) {
		const char *folder = on_path.items[i];
		folder = place_follow(out->arena, place, *folder == '/' ? "/" : place->cwd, folder)
				 .path;
		on_path.items[i] = folder ? folder : "";
	}
	size_t count = 0;
	for (size_t i = 0; i < changes.count; i++) {
		const struct change *each = &changes.items[i];
		if (each->kind != CHANGE_REMOVED && !S_ISDIR(each->mode) &&
		    (guarded_names_match(&guarded, each->path) ||
		     hides_program(out->arena, place, on_path, each)) &&
		    count++ < MOST_NAMED)
			text_printf(out, "%s%s", count > 1 ? ", " : "landstrip: wrote ",
				    short_name(collection, each->path));
	}
	if (count > MOST_NAMED)
		text_printf(out, ", and %zu more", count - MOST_NAMED);
	if (count)
		text_add(out, ", which other programs run later, outside the sandbox\n");
}

bool receipt_end(struct collection *collection, struct ending ending)
{
	struct text lines = { .arena = collection->invocation->arena };
	struct aftermath files;
	bool recorded = aftermath_read(lines.arena, collection->launch.recorder, &files);
	bool written = !collection->invocation->report ||
		       write_receipt(collection, ending, &files, recorded);
	if (!collection->launch.options.summed_up)
		return written;
	tally_describe(&lines, &collection->all, "landstrip: ", ending.status);
	describe_later(&lines, collection, files.changes);
	describe_losses(&lines, collection, &files);
	host_write(HOST_STDERR, lines.data, lines.length);
	return written;
}
