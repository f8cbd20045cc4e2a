#include "runtime/windows/command_line.h"

#include <errno.h>
#include <string.h>

#include "targets/windows/path.h"

enum { LONGEST_LINE = 32766, LONGEST_BATCH_LINE = 8191 };

bool fail_start(struct failure *failure, const char *program, int error, const char *reason)
{
	fail(failure, CODE_LAUNCH_FAILED, "cannot run %s: %s", program, reason);
	failure->program = program;
	failure->error = error;
	return false;
}

/* Entries are separated by ";" outside quotes. Empty ones are dropped. */
static struct strings split_list(struct arena *arena, const char *list)
{
	struct strings entries = { 0 };
	while (*list) {
		struct text entry = { .arena = arena };
		for (bool quoted = false; *list && (quoted || *list != ';'); list++) {
			if (*list == '"')
				quoted = !quoted;
			else
				text_add_bytes(&entry, list, 1);
		}
		if (entry.length)
			strings_add(arena, &entries, entry.data);
		list += *list == ';';
	}
	return entries;
}

/* A name with no extension is never tried bare: npm puts a shell script beside each npm.cmd. */
static void add_spellings(struct arena *arena, struct strings *candidates, const char *path,
			  struct strings extensions)
{
	if (strchr(path_leaf(path), '.'))
		strings_add(arena, candidates, path);
	for (size_t i = 0; i < extensions.count; i++)
		strings_add(arena, candidates,
			    arena_printf(arena, "%s%s", path, extensions.items[i]));
}

struct strings program_candidates(struct arena *arena, const char *name, const char *path,
				  const char *pathext)
{
	struct strings candidates = { 0 };
	struct strings extensions =
		split_list(arena, pathext && *pathext ? pathext : ".COM;.EXE;.BAT;.CMD");
	if (strpbrk(name, "/\\:")) {
		add_spellings(arena, &candidates, winpath_from_native(arena, name), extensions);
		return candidates;
	}
	/* Unlike cmd.exe, this skips the starting directory, where an earlier run could write. */
	struct strings folders = split_list(arena, path && *name ? path : "");
	for (size_t i = 0; i < folders.count; i++) {
		const char *folder = winpath_from_native(arena, folders.items[i]);
		add_spellings(arena, &candidates, winpath_join(arena, folder, name), extensions);
	}
	return candidates;
}

/* Backslashes are special only before a quote, the closing one included. */
static void add_quoted(struct text *out, const char *argument, bool batch)
{
	text_add(out, "\"");
	for (const char *at = argument;; at++) {
		size_t backslashes = strspn(at, "\\");
		text_add_bytes(out, at, backslashes);
		if (!at[backslashes] || at[backslashes] == '"')
			text_add_bytes(out, at, backslashes);
		at += backslashes;
		if (!*at)
			break;
		if (*at == '"') /* cmd.exe knows no \", and would take it for the end */
			text_add(out, batch ? "\"\"" : "\\\"");
		else if (*at == '%' && batch) /* an empty slice of %cd% keeps %NAME% from forming */
			text_add(out, "%%cd:~,%");
		else
			text_add_bytes(out, at, 1);
	}
	text_add(out, "\"");
}

void command_line_add(struct text *out, const char *argument)
{
	if (out->length)
		text_add(out, " ");
	if (*argument && !strpbrk(argument, " \t\n\v\""))
		text_add(out, argument);
	else
		add_quoted(out, argument, false);
}

static bool is_plain_for_batch(const char *argument)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+.:/\\@";
	return *argument && !argument[strspn(argument, plain)];
}

/* Given a batch file, CreateProcess would hand our quoting to cmd.exe, whose rules differ. */
static bool add_batch(struct text *out, const char *script, char *const *arguments,
		      struct failure *failure)
{
	text_add(out, " /d /e:on /v:off /s /c \"");
	add_quoted(out, script, true);
	for (; *arguments; arguments++) {
		if (strpbrk(*arguments, "\r\n"))
			return fail_start(failure, script, EINVAL,
					  "a batch file's arguments cannot hold line breaks");
		text_add(out, " ");
		if (is_plain_for_batch(*arguments))
			text_add(out, *arguments);
		else
			add_quoted(out, *arguments, true);
	}
	text_add(out, "\"");
	return true;
}

static bool is_batch(const char *program)
{
	/* Windows drops trailing dots and spaces, so "x.bat ." is a batch file too. */
	size_t length = strlen(program);
	while (length && strchr(". ", program[length - 1]))
		length--;
	char extension[5] = { 0 };
	if (length >= 4)
		memcpy(extension, program + length - 4, 4);
	return winpath_equal(extension, ".bat") || winpath_equal(extension, ".cmd");
}

static size_t utf16_length(const struct text *text)
{
	size_t length = 0;
	for (const char *at = text->data, *end = at + text->length; at < end;)
		length += utf8_next(&at, end) > 0xffff ? 2 : 1;
	return length;
}

bool command_line_make(struct arena *arena, const char *program, char *const *arguments,
		       const char *shell, struct launch_line *line, struct failure *failure)
{
	struct text out = { .arena = arena };
	bool batch = is_batch(program);
	line->application = winpath_native(arena, batch ? shell : program);
	command_line_add(&out, line->application);
	if (batch && !add_batch(&out, winpath_native(arena, program), arguments, failure))
		return false;
	for (; !batch && *arguments; arguments++)
		command_line_add(&out, *arguments);
	if (utf16_length(&out) > (batch ? LONGEST_BATCH_LINE : LONGEST_LINE))
		return fail_launch(failure, program, E2BIG);
	line->text = out.data;
	return true;
}
