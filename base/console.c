#include "base/console.h"

#include <string.h>

#include "base/host.h"

bool console_print(const char *text, struct failure *failure)
{
	int error = host_write(HOST_STDOUT, text, strlen(text));
	return !error || fail(failure, CODE_INTERNAL_ERROR, "cannot write to standard output: %s",
			      strerror(error));
}

static void say(const char *kind, const char *message)
{
	struct arena arena = { 0 };
	char *line =
		arena_printf(&arena, "landstrip: %s: %s\n", kind, text_visible(&arena, message));
	host_write(HOST_STDERR, line, strlen(line));
	arena_free(&arena);
}

void console_warn(const char *message)
{
	say("warning", message);
}

void console_debug(const struct run_options *options, const char *format, ...)
{
	if (!options->debug)
		return;
	struct arena arena = { 0 };
	va_list args;
	va_start(args, format);
	say("debug", arena_vprintf(&arena, format, args));
	va_end(args);
	arena_free(&arena);
}

static void send_failure(struct arena *arena, int fd, const struct failure *failure, bool readable)
{
	struct text trap = { .arena = arena };
	failure_format(&trap, failure, readable);
	host_ignore_broken_pipes();
	host_write(fd, trap.data, trap.length);
}

int console_report(struct arena *arena, const struct run_options *options,
		   const struct failure *failure)
{
	send_failure(arena, HOST_STDERR, failure, options->readable);
	if (options->trap_fd >= 0)
		send_failure(arena, options->trap_fd, failure, false);
	return STATUS_FAILED;
}

int console_report_usage(struct arena *arena, bool readable, const struct failure *failure,
			 const char *synopsis, const char *command)
{
	struct failure whole;
	fail(&whole, CODE_USAGE_ERROR, "%.1200s\n\nUsage: %s\n\nSee '%s --help'.",
	     text_visible(arena, failure->message), synopsis, command);
	send_failure(arena, HOST_STDERR, &whole, readable);
	return STATUS_USAGE;
}
