#include "base/failure.h"

#include <errno.h>
#include <string.h>

#include "base/format.h"
#include "base/json.h"

bool fail(struct failure *failure, enum failure_code code, const char *format, ...)
{
	/* Built aside, because callers wrap an earlier message in a new one. */
	struct failure made = { .code = code };
	va_list args;
	va_start(args, format);
	vformat_into(made.message, sizeof(made.message), format, args);
	va_end(args);
	*failure = made;
	return false;
}

bool fail_setup(struct failure *failure, const char *mechanism, const char *format, ...)
{
	struct failure made = { .code = CODE_SANDBOX_SETUP_FAILED, .mechanism = mechanism };
	va_list args;
	va_start(args, format);
	vformat_into(made.message, sizeof(made.message), format, args);
	va_end(args);
	*failure = made;
	return false;
}

bool fail_launch(struct failure *failure, const char *program, int error)
{
	fail(failure, CODE_LAUNCH_FAILED, "cannot run %s: %s", program, strerror(error));
	failure->program = program;
	failure->error = error;
	return false;
}

const char *failure_code_name(enum failure_code code)
{
#define FAILURE_NAME(name) #name,
	static const char *const names[] = { FAILURE_CODES(FAILURE_NAME) };
	return names[code];
}

const char *errno_name(int error)
{
#define NAMED(name)                                                                                \
	{                                                                                          \
		name, #name                                                                        \
	}
	static const struct {
		int value;
		char name[16];
	} names[] = { NAMED(E2BIG),  NAMED(EACCES),  NAMED(EAGAIN),       NAMED(EFAULT),
		      NAMED(EINVAL), NAMED(EIO),     NAMED(EISDIR),       NAMED(ELOOP),
		      NAMED(EMFILE), NAMED(ENFILE),  NAMED(ENAMETOOLONG), NAMED(ENOENT),
		      NAMED(ENOMEM), NAMED(ENOEXEC), NAMED(ENOSYS),       NAMED(ENOTDIR),
		      NAMED(EPERM),  NAMED(ETXTBSY) };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (names[i].value == error)
			return names[i].name;
	return "EUNKNOWN";
}

static void format_readable(struct text *out, const struct failure *failure)
{
	text_add(out, "landstrip: ");
	/* A usage message has several lines, all of them ours but the words it quotes. */
	const char *line = failure->message;
	/* A policy's further problems each have an indented line. */
	const char *gap = failure->code == CODE_USAGE_ERROR ? "\n" : "\n  ";
	bool has_lines =
		failure->code == CODE_USAGE_ERROR || failure->code == CODE_POLICY_PARSE_FAILED;
	for (const char *end; has_lines && (end = strstr(line, gap)); line = end + 1) {
		text_add_visible(out, arena_strndup(out->arena, line, (size_t)(end - line)));
		text_add(out, "\n");
	}
	text_add_visible(out, line);
	if (failure->code != CODE_USAGE_ERROR)
		text_printf(out, " [%s]", failure_code_name(failure->code));
	if (*line)
		text_add(out, "\n");
}

void failure_format(struct text *out, const struct failure *failure, bool readable)
{
	if (readable) {
		format_readable(out, failure);
		return;
	}
	const char *kind = failure->code == CODE_USAGE_ERROR     ? "usage"
			   : failure->code == CODE_LAUNCH_FAILED ? "launch"
								 : "internal";
	json_begin_object(out, NULL);
	json_string(out, "kind", kind);
	json_string(out, "code", failure_code_name(failure->code));
	if (failure->program) {
		json_string(out, "program", failure->program);
		json_string(out, "errno", errno_name(failure->error));
	}
	if (failure->mechanism)
		json_string(out, "mechanism", failure->mechanism);
	json_string(out, "message", failure->message);
	json_end_object(out);
	text_add(out, "\n");
}
