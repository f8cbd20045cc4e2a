/*
 * An answer is one letter and Enter, typed after the terminal has been quiet for a while. Anything
 * else starts that wait again. So neither keys meant for the command nor the terminal's replies to
 * what the command printed, which start with Escape, can answer.
 */
#include "cli/dialog.h"

#include <string.h>
#include <sys/random.h>

#include "base/host.h"
#include "base/posix/descriptors.h"
#include "cli/command.h"

/* The command chooses its program's name, so that gets one line and cannot pose as a question. */
enum { QUIET_MS = 500, NAME_END = 120, PROGRAM_END = 32 };

enum { MARKS = 8, MARK_COLUMNS = 16, SILENT_TERMINAL_MS = 20000 };

/* Ends a sequence that the command left open, and printing, VT52 mode and held-back output. */
#define INTERRUPT "\030\033\\\033<\033[4i\033[?2026l"
/* Plain keys, characters and colours, no margins, and an empty screen. */
#define BLANK "\033[>0u\017\033(B\033[0m\033[?69l\033[r\033[H\033[2J"
/* How it comes once a program has turned on xterm's modifyOtherKeys. */
#define CODED_CTRL_C "\033[27;5;99~"
#define TMUX_CTRL_C "\033[99;5u"
#define ERASE_LINE "\r\033[K"
#define PROMPT ERASE_LINE "Type a letter, then Enter: "

static void put(const struct relay *relay, const char *text)
{
	(void)host_write(relay->terminal, text, strlen(text));
}

static const char *character_start(const char *at)
{
	while ((*at & 0xc0) == 0x80)
		at--;
	return at;
}

/* A very long name would push the question off the screen, so it loses its middle. */
static const char *ends_of(struct arena *arena, const char *name, size_t end)
{
	const char *text = text_visible(arena, name);
	if (strlen(text) <= 2 * end)
		return text;
	return arena_printf(arena, "%.*s[...]%s", (int)(character_start(text + end) - text), text,
			    character_start(text + strlen(text) - end));
}

static const char *shown(struct arena *arena, const char *name)
{
	return ends_of(arena, name, NAME_END);
}

static void add_choice(struct dialog *dialog, enum reply reply, const char *words, const char *name)
{
	text_printf(&dialog->keys, "%c", reply);
	text_printf(&dialog->words, "  %c  %s%s\r\n", reply, words,
		    shown(dialog->words.arena, name));
}

/* Only what the user has seen is saved: the whole name, each key, and any entry that says more. */
static void add_saving(struct dialog *dialog, enum reply reply, const struct grant *grant,
		       const char *file)
{
	struct arena *arena = dialog->words.arena;
	if (!file || !grant->what || grant->throwaway ||
	    strlen(text_visible(arena, grant->what)) > 2 * (size_t)NAME_END)
		return;
	struct text words = { .arena = arena };
	text_add(&words, "the same, and save ");
	for (size_t i = 0; i < grant->edit_count; i++) {
		const struct edit *edit = &grant->edits[i];
		bool as_asked = *edit->value == '/' || !strcmp(edit->value, grant->what);
		text_printf(&words, "%s%s under %s ", i ? "and " : "",
			    as_asked ? "it" : shown(arena, edit->value), edit->key);
	}
	text_add(&words, "in ");
	add_choice(dialog, reply, words.data, file);
}

static void add_choices(struct dialog *dialog, const struct choices *offer, const char *file)
{
	if (!offer->for_run)
		add_choice(dialog, REPLY_ONCE, "allow it once", "");
	add_choice(dialog, REPLY_RUN, "allow it for this run",
		   offer->may_hold && offer->exact.what ? ", with anything beneath it" : "");
	add_saving(dialog, REPLY_SAVE, &offer->exact, file);
	if (offer->folder.what)
		add_choice(dialog, REPLY_FOLDER, "allow for this run all of ", offer->folder.what);
	add_saving(dialog, REPLY_SAVE_FOLDER, &offer->folder, file);
	add_choice(dialog, REPLY_REJECT, "reject it", "");
	add_choice(dialog, REPLY_REJECT_ALL, "reject it, and ask no more in this run", "");
}

static void add_request(struct text *words, const struct query *query)
{
	struct arena *arena = words->arena;
	const char *subject = shown(arena, query->subject);
	if (!query->git_key)
		text_printf(words, "landstrip: the command wants to %s%s\r\n\r\n    %s\r\n\r\n",
			    shown(arena, query->operation),
			    strcmp(query->operation, "connect") ? "" : " to", subject);
	else
		text_printf(words,
			    "landstrip: the command wants to %s a git setting\r\n\r\n"
			    "    %s%s%s\r\n\r\nFile:    %s\r\n",
			    query->git_value ? "change" : "remove or reorder",
			    shown(arena, query->git_key), query->git_value ? " = " : "",
			    query->git_value ? shown(arena, query->git_value) : "", subject);
}

struct dialog dialog_new(struct arena *arena, const struct query *query,
			 const struct choices *offer, const char *file)
{
	struct dialog dialog = { .words.arena = arena, .keys.arena = arena };
	add_request(&dialog.words, query);
	if (query->exe)
		text_printf(&dialog.words, "Program: %s\r\n",
			    ends_of(arena, query->exe, PROGRAM_END));
	text_printf(&dialog.words, "Rule:    %s\r\n\r\n",
		    offer->rule ? shown(arena, offer->rule) : "none allows it");
	add_choices(&dialog, offer, file);
	text_add(&dialog.words, "\r\n");
	return dialog;
}

static void wait_for_quiet(struct dialog *dialog, const struct relay *relay)
{
	put(relay, ERASE_LINE "...");
	dialog->listening = false;
	dialog->typed = 0;
	dialog->listen_at = host_now_ms() + (dialog->marks ? SILENT_TERMINAL_MS : QUIET_MS);
}

/*
 * A command can print a false question, and then so much that the terminal shows ours late. So we
 * ask where the cursor is, in places that the command cannot guess, and wait for those replies.
 */
static void ask_for_marks(struct dialog *dialog, const struct relay *relay)
{
	unsigned char columns[MARKS] = { 0 };
	struct text asked = { .arena = dialog->words.arena }, replies = asked;
	(void)!getrandom(columns, sizeof(columns), 0);
	for (size_t i = 0; i < MARKS; i++) {
		text_printf(&asked, "\033[1;%dH\033[6n", columns[i] % MARK_COLUMNS + 1);
		text_printf(&replies, "\033[1;%dR", columns[i] % MARK_COLUMNS + 1);
	}
	text_add(&asked, "\r");
	put(relay, asked.data);
	dialog->marks = replies.data;
	dialog->heard = arena_strdup(asked.arena, asked.data);
}

static void note_marks(struct dialog *dialog, const char *keys, size_t count)
{
	for (size_t i = 0; i < count && dialog->marks; i++) {
		size_t length = strlen(dialog->marks);
		memmove(dialog->heard, dialog->heard + 1, length - 1);
		dialog->heard[length - 1] = keys[i];
		if (!memcmp(dialog->heard, dialog->marks, length))
			dialog->marks = NULL;
	}
}

/* The alternate screen keeps the ordinary one safe. A program that is on it has to repaint. */
void dialog_show(struct dialog *dialog, const struct relay *relay)
{
	put(relay, relay->full_screen ? INTERRUPT "\0337" BLANK : INTERRUPT "\033[?1049h" BLANK);
	relay_set_modes(relay, true);
	ask_for_marks(dialog, relay);
	put(relay, text_string(&dialog->words));
	tcdrain(relay->terminal);
	wait_for_quiet(dialog, relay);
}

void dialog_hide(const struct relay *relay)
{
	relay_set_modes(relay, false);
	put(relay, relay->full_screen ? "\033[<u\033[2J\0338" : "\033[<u\033[?1049l");
	tcflush(relay->terminal, TCIFLUSH);
}

int dialog_timeout(const struct dialog *dialog)
{
	long long left = dialog->listen_at - host_now_ms();
	if (dialog->listening)
		return -1;
	return left > 0 ? (int)left : 0;
}

static enum reply take_keys(struct dialog *dialog, const struct relay *relay, const char *keys,
			    size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (dialog->typed && (keys[i] == '\r' || keys[i] == '\n') && i + 1 == count)
			return (enum reply)dialog->typed;
		if (!dialog->listening || dialog->typed || !keys[i] ||
		    !strchr(dialog->keys.data, keys[i])) {
			wait_for_quiet(dialog, relay);
			break;
		}
		dialog->typed = keys[i];
		put(relay, (char[]){ keys[i], '\0' });
	}
	return REPLY_NONE;
}

enum reply dialog_step(struct dialog *dialog, struct relay *relay, bool has_keys)
{
	char keys[4096];
	if (has_keys) {
		size_t count = relay_read_keys(relay, keys, sizeof(keys));
		if (relay->terminal < 0)
			return REPLY_REJECT_ALL;
		note_marks(dialog, keys, count);
		bool interrupts = memchr(keys, REPLY_INTERRUPT, count) ||
				  memmem(keys, count, CODED_CTRL_C, strlen(CODED_CTRL_C)) ||
				  memmem(keys, count, TMUX_CTRL_C, strlen(TMUX_CTRL_C));
		return interrupts ? REPLY_INTERRUPT : take_keys(dialog, relay, keys, count);
	}
	if (dialog_timeout(dialog) == 0) {
		tcflush(relay->terminal, TCIFLUSH);
		put(relay, PROMPT);
		dialog->listening = true;
		dialog->marks = NULL;
	}
	return REPLY_NONE;
}

bool dialog_confirm(struct arena *arena, const char *words)
{
	struct relay relay;
	struct dialog dialog = { .keys.arena = arena };
	enum reply reply = REPLY_NONE;
	if (!relay_find_terminal(&relay))
		return false;
	text_add(&dialog.keys, "yn");
	put(&relay, words);
	relay_make_raw(&relay);
	relay_set_modes(&relay, true);
	wait_for_quiet(&dialog, &relay);
	while (!reply) {
		struct pollfd keys = { relay.terminal, POLLIN, 0 };
		poll(&keys, 1, dialog_timeout(&dialog));
		reply = dialog_step(&dialog, &relay, keys.revents);
	}
	relay_set_modes(&relay, false);
	put(&relay, "\r\n");
	relay_restore(&relay);
	fd_close(&relay.terminal);
	if (reply == REPLY_INTERRUPT)
		(void)raise(SIGINT);
	return reply == REPLY_YES;
}
