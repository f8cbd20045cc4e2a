#include "base/console.h"

#include <string.h>

#include "base/host.h"

bool console_print(const char *text, struct failure *failure)
{
	int error = host_write(HOST_STDOUT, text, strlen(text));
	return !error || fail(failure, CODE_INTERNAL_ERROR, "cannot write to standard output: %s",
			      strerror(error));
}

void console_warn(const char *message)
{
	struct arena arena = { 0 };
	struct text line = { .arena = &arena };
	text_add(&line, "landstrip: warning: ");
	text_add_visible(&line, message);
	text_add(&line, "\n");
	host_write(HOST_STDERR, line.data, line.length);
	arena_free(&arena);
}

void console_debug(const struct run_options *options, const char *format, ...)
{
	if (!options->debug)
		return;
	struct arena arena = { 0 };
	struct text line = { .arena = &arena };
	va_list args;
	va_start(args, format);
	text_add(&line, "landstrip: debug: ");
	text_add_visible(&line, arena_vprintf(&arena, format, args));
	text_add(&line, "\n");
	va_end(args);
	host_write(HOST_STDERR, line.data, line.length);
	arena_free(&arena);
}

static void send_failure(struct arena *arena, int fd, const struct failure *failure, bool readable)
{
	struct text record = { .arena = arena };
	failure_format(&record, failure, readable);
	host_ignore_broken_pipes();
	host_write(fd, record.data, record.length);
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
	struct text reason = { .arena = arena };
	text_add_visible(&reason, failure->message);
	struct failure whole;
	fail(&whole, CODE_USAGE_ERROR, "%.1200s\n\nUsage: %s\n\nSee '%s --help'.",
	     text_string(&reason), synopsis, command);
	send_failure(arena, HOST_STDERR, &whole, readable);
	return STATUS_USAGE;
}
