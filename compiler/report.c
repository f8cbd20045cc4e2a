#include "compiler/report.h"

#include <string.h>

enum { QUOTED_CHARACTERS = 120 };

static const char *placed(struct arena *arena, struct where where, const char *message)
{
	if (where.line && where.column)
		return arena_printf(arena, "%s:%u:%u: %s", where.name, (unsigned)where.line,
				    (unsigned)where.column, message);
	if (where.line)
		return arena_printf(arena, "%s:%u: %s", where.name, (unsigned)where.line, message);
	return arena_printf(arena, "%s: %s", where.name, message);
}

bool refuse_as(const struct report *report, enum failure_code code, struct where where,
	       const char *format, ...)
{
	va_list args;
	va_start(args, format);
	const char *message = arena_vprintf(report->arena, format, args);
	va_end(args);
	return fail(report->failure, code, "%s", placed(report->arena, where, message));
}

bool refuse_entries(const struct report *report, struct where where)
{
	return refuse_as(report, CODE_POLICY_LIMIT_EXCEEDED, where,
			 "the policy is over the limit of 100,000 entries, with aliases and braces "
			 "expanded; name folders or use globs instead of single files");
}

bool refuse_nesting(const struct report *report, struct where where)
{
	return refuse_as(report, CODE_POLICY_LIMIT_EXCEEDED, where,
			 "this is over the nesting limit of %d; flatten it", LIMIT_NESTING);
}

bool refuse_nul(const struct report *report, struct where where)
{
	return refuse(report, where, "a NUL character cannot be part of a policy; remove it");
}

bool refuse_empty(const struct report *report, struct where where)
{
	return refuse(report, where,
		      "the document is empty; write {} for a policy that adds no rules");
}

void warn_at(const struct report *report, struct where where, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	const char *message = arena_vprintf(report->arena, format, args);
	va_end(args);
	strings_add(report->arena, report->warnings, placed(report->arena, where, message));
}

const char *quoted(struct arena *arena, const char *text)
{
	const char *end = text + strlen(text), *cut = text;
	for (int i = 0; i < QUOTED_CHARACTERS && cut < end; i++)
		utf8_next(&cut, end);
	struct text out = { .arena = arena };
	text_add(&out, "\"");
	text_add_visible(&out, arena_strndup(arena, text, (size_t)(cut - text)));
	text_add(&out, cut < end ? "...\"" : "\"");
	return text_string(&out);
}

void where_advance(struct where *where, const char *from, const char *to)
{
	for (; from < to; from++) {
		if (*from == '\n' || (*from == '\r' && from[1] != '\n')) {
			where->line++;
			where->column = 1;
		} else if ((*from & 0xc0) != 0x80) {
			where->column++;
		}
	}
}
