#include "broker/supervisor/reports/notes.h"

#include <string.h>
#include <sys/syscall.h>

#include "base/json.h"
#include "broker/denial_lines.h"
#include "broker/supervisor/core/caller.h"

#define WORD_BREAKS " \t\n;&|()/"

/* A program that takes each line of JSON for a denial must not meet another kind unawares. */
static const char *note(struct locked_state *state, const char *code, const char *message)
{
	if (state->supervisor->options->readable)
		return denial_line_text(state->lasting, message);
	if (!ir_uses_profile(state->supervisor->policy->ir))
		return "";
	struct text line = { .arena = state->lasting };
	json_begin_object(&line, NULL);
	json_string(&line, "kind", "note");
	json_string(&line, "code", code);
	json_string(&line, "message", message);
	json_end_object(&line);
	text_add(&line, "\n");
	return line.data;
}

bool is_cloning(const struct call_request *request)
{
	return request->notification->number == SYS_clone ||
	       request->notification->number == SYS_unshare;
}

const char *note_namespace(struct locked_state *state, struct call_request *request)
{
	const char *program = caller_link(request, "exe");
	const char *name = program ? strrchr(program, '/') : NULL;
	return note(state, "NAMESPACE_REFUSED",
		    arena_printf(request->arena,
				 "denied a " NAMESPACE_SUBJECT " to %s: no rule can allow one; "
				 "turn off that program's own sandbox, or run it outside",
				 name ? name + 1 : "the command"));
}

static const char *note_reads(struct locked_state *state, bool read_denied)
{
	const struct ir *ir = state->supervisor->policy->ir;
	bool all_seen = state->supervisor->plan->reads == READS_SUPERVISED;
	if (state->supervisor->options->traps != TRAPS_WRITES || !ir_limits_reads(ir) ||
	    (all_seen && !read_denied))
		return "";
	return note(state, "READS_NOT_REPORTED",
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
static const char *note_signals(struct locked_state *state)
{
	if (state->supervisor->options->traps == TRAPS_NONE ||
	    !(state->supervisor->plan->scoped & SCOPE_SIGNAL) ||
	    !names_kill(state->supervisor->command))
		return "";
	return note(state, "SIGNALS_CONFINED",
		    "a signal to a process outside this sandbox is refused, even to one that an "
		    "earlier run started; if that is why the command failed, send it from outside");
}

const char *notes_on_failure(struct locked_state *state, bool read_denied)
{
	return arena_printf(state->lasting, "%s%s", note_signals(state),
			    note_reads(state, read_denied));
}
