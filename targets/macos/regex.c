/*
 * Globs as Seatbelt regexes. Those have no flag for case and may well match bytes, not characters,
 * so only plain groups and classes of printable ASCII are used.
 */
#include <string.h>

#include "targets/macos/sbpl.h"
#include "policy/pattern.h"

static bool is_letter(int c)
{
	return fold_ascii((unsigned char)c) >= 'a' && fold_ascii((unsigned char)c) <= 'z';
}

static bool is_alphanumeric(int c)
{
	return is_letter(c) || (c >= '0' && c <= '9');
}

static void add_byte(struct text *out, char c)
{
	if (is_letter(c))
		text_printf(out, "[%c%c]", c & ~0x20, c | 0x20);
	else
		text_printf(out, "%s%c", strchr("\\.[]()*+?{}|^$", c) ? "\\" : "", c);
}

void regex_add_literal(struct text *out, const char *literal)
{
	for (; *literal; literal++)
		add_byte(out, *literal);
}

static bool class_has(struct pattern_token class, int c)
{
	return c != '/' && pattern_class_has(class.text, class.length, (uint32_t)c, true);
}

/* These are left out of brackets, where regex dialects disagree on how to write them. */
static const char awkward[] = "[]\\^-";

static bool class_is_printable(struct pattern_token class)
{
	for (size_t i = 0; i < class.length; i++)
		if ((unsigned char)class.text[i] < ' ' || (unsigned char)class.text[i] > '~')
			return false;
	return class.text[1] != '!';
}

static struct strings class_choices(struct arena *arena, struct pattern_token class)
{
	struct strings choices = { 0 };
	struct text members = { .arena = arena };
	for (int c = ' '; c <= '~'; c++) {
		if (!class_has(class, c) || strchr(awkward, c))
			continue;
		int first = c;
		while (is_alphanumeric(c) && is_alphanumeric(c + 1) && class_has(class, c + 1))
			c++;
		text_printf(&members, first == c ? "%c" : "%c-%c", first, c);
	}
	if (members.length)
		strings_add(arena, &choices, arena_printf(arena, "[%s]", members.data));
	for (const char *c = awkward; *c; c++)
		if (class_has(class, *c))
			strings_add(arena, &choices,
				    *c == '-' ? "-" : arena_printf(arena, "\\%c", *c));
	return choices;
}

static void add_one_character(struct regex *regex, struct pattern_token token)
{
	struct arena *arena = regex->text.arena;
	struct strings choices = { 0 };
	if (token.type == TOKEN_ANY)
		strings_add(arena, &choices, "[ -.0-~]");
	else
		choices = class_choices(arena, token);
	if (token.type == TOKEN_ANY || !class_is_printable(token)) {
		regex->approximate = true;
		if (regex->widen)
			strings_add(arena, &choices, "[^ -~]+");
	}
	regex->impossible |= choices.count == 0;
	for (size_t i = 0; i < choices.count; i++)
		text_printf(&regex->text, "%s%s", i ? "|" : "(", choices.items[i]);
	text_add(&regex->text, ")");
}

static void add_name(struct regex *regex, const char *at, const char *end)
{
	text_add(&regex->text, "/");
	/* Or it would match the empty name of "/". */
	if (strspn(at, "*") == (size_t)(end - at)) {
		text_add(&regex->text, "[^/]+");
		return;
	}
	while (at < end) {
		struct pattern_token token = pattern_next(&at, end);
		if (token.type == TOKEN_STAR)
			text_add(&regex->text, "[^/]*");
		else if (token.type == TOKEN_CHARACTER)
			for (size_t i = 0; i < token.length; i++)
				add_byte(&regex->text, token.text[i]);
		else
			add_one_character(regex, token);
	}
}

void regex_add_pattern(struct regex *regex, const char *pattern)
{
	struct strings names = text_split(regex->text.arena, pattern, "/");
	for (size_t i = 0; i < names.count; i++)
		if (!strcmp(names.items[i], "**"))
			text_add(&regex->text, "(/[^/]+)*");
		else
			add_name(regex, names.items[i], strchr(names.items[i], '\0'));
}
