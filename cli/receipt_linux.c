/* What is said when a run ends: a short form's last lines, and the receipt of --report. */
#include "cli/collector.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

#include "base/console.h"
#include "base/files.h"
#include "base/host.h"
#include "base/json.h"
#include "base/path.h"
#include "base/posix/descriptors.h"

static struct text receipt_head(const struct collection *collection, const char *state)
{
	struct text out = { .arena = collection->invocation->arena };
	json_begin_object(&out, NULL);
	json_number(&out, "version", 1);
	json_begin_array(&out, "command");
	for (char **word = collection->launch.argv; *word; word++)
		json_string(&out, NULL, *word);
	json_end_array(&out);
	json_string(&out, "cwd", collection->place.cwd);
	json_string(&out, "state", state);
	return out;
}

static struct bytes receipt_text(struct text *out)
{
	json_end_object(out);
	return bytes_of(json_indented(out->arena, out->data));
}

/* While the file is there and denied, no folder or link on the way to it can be replaced either. */
bool receipt_begin(struct collection *collection, struct launch *launch, struct failure *failure)
{
	struct arena *arena = collection->invocation->arena;
	const char *path = collection->invocation->report;
	struct text out = receipt_head(collection, "running");
	if (file_type_of(arena, path) == FILE_IS_OTHER || name_is_dots(path_leaf(path)))
		return fail(failure, CODE_USAGE_ERROR,
			    "--report takes a regular file, not '%.200s'", path);
	facts_close(arena, &launch->facts, RULE_DENY_WRITE_ALWAYS,
		    *path == '/' ? path : path_join(arena, collection->place.cwd, path),
		    "--report");
	return file_replace(arena, path, receipt_text(&out), failure);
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

/* In place, since a process that the run left behind could open a draft beside the file. */
static bool write_receipt(const struct collection *collection, struct ending ending)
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
	add_events(&out, "hosts", &collection->all, CLASS_REACHED);
	add_events(&out, "denials", &collection->all, CLASS_OTHER);
	struct bytes text = receipt_text(&out);
	AUTO_CLOSE int file = open(path, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_CLOEXEC);
	int error = file < 0 ? errno : host_write(file, text.data, text.size);
	if (error)
		console_warn(arena_printf(out.arena, "cannot write %s: %s", path, strerror(error)));
	return !error;
}

bool receipt_end(struct collection *collection, struct ending ending)
{
	struct text lines = { .arena = collection->invocation->arena };
	bool written = !collection->invocation->report || write_receipt(collection, ending);
	if (!collection->launch.options.summed_up)
		return written;
	tally_describe(&lines, &collection->all, "landstrip: ", ending.status);
	host_write(HOST_STDERR, lines.data, lines.length);
	return written;
}
