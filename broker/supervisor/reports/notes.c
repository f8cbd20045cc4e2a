#include "broker/supervisor/reports/notes.h"

#include <string.h>
#include <sys/syscall.h>

#include "base/json.h"
#include "broker/supervisor/core/caller.h"

#define WORD_BREAKS " \t\n;&|()/"

/* A program that takes each record for a denial must not meet another kind unawares. */
static const char *note(struct supervisor *supervisor, const char *code, const char *message)
{
	struct text line = { .arena = supervisor->lasting };
	if (supervisor->options->readable) {
		text_add(&line, "landstrip: ");
		text_add_visible(&line, message);
	} else if (ir_uses_profile(supervisor->policy->ir)) {
		json_begin_object(&line, NULL);
		json_string(&line, "kind", "note");
		json_string(&line, "code", code);
		json_string(&line, "message", message);
		json_end_object(&line);
	} else {
		return "";
	}
	text_add(&line, "\n");
	return line.data;
}

bool is_cloning(const struct call_request *request)
{
	return request->notification->number == SYS_clone ||
	       request->notification->number == SYS_unshare;
}

const char *note_namespace(struct supervisor *supervisor, struct call_request *request)
{
	const char *program = caller_link(request, "exe");
	const char *name = program ? strrchr(program, '/') : NULL;
	return note(supervisor, "NAMESPACE_REFUSED",
		    arena_printf(request->arena,
				 "denied a " NAMESPACE_SUBJECT " to %s: no rule can allow one; "
				 "turn off that program's own sandbox, or run it outside",
				 name ? name + 1 : "the command"));
}

static const char *note_reads(struct supervisor *supervisor, bool read_denied)
{
	const struct ir *ir = supervisor->policy->ir;
	bool all_seen = supervisor->plan->reads == READS_SUPERVISED;
	if (supervisor->options->traps != TRAPS_WRITES || !ir_limits_reads(ir) ||
	    (all_seen && !read_denied))
		return "";
	return note(supervisor, "READS_NOT_REPORTED",
		    read_denied ? "the command failed after a denied read; --traps all shows which"
				: "the command failed, and denied reads were not being reported; "
				  "--traps all shows any");
}

static bool names_kill(const char *at)
{
	for (size_t length; *(at += strspn(at, WORD_BREAKS)); at += length) {
		length = strcspn(at, WORD_BREAKS);
		static const char *const programs[] = { "kill", "pkill", "killall" };
		for (size_t i = 0; i < COUNT_OF(programs); i++)
			if (length == strlen(programs[i]) && !strncmp(at, programs[i], length))
				return true;
	}
	return false;
}

/* Landlock refuses a signal unseen, and to see it we would have to hold up every kill. */
static const char *note_signals(struct supervisor *supervisor)
{
	if (supervisor->options->traps == TRAPS_NONE ||
	    !(supervisor->plan->scoped & SCOPE_SIGNAL) || !names_kill(supervisor->command))
		return "";
	return note(supervisor, "SIGNALS_CONFINED",
		    "a signal to a process outside this sandbox is refused, even to one that an "
		    "earlier run started; if that is why the command failed, send it from outside");
}

const char *notes_on_failure(struct supervisor *supervisor, bool read_denied)
{
	return arena_printf(supervisor->lasting, "%s%s", note_signals(supervisor),
			    note_reads(supervisor, read_denied));
}
