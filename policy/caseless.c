/*
 * On a filesystem that ignores case, ".ENV" is another name for ".env". Folding every name would
 * widen the allow rules on the filesystems beside it, so each denial there gets a folded twin.
 */
#include <string.h>

#include "policy/policy.h"
#include "policy/pattern.h"

static char other_case(char c)
{
	uint32_t lower = fold_ascii((unsigned char)c);
	return (char)(lower >= 'a' && lower <= 'z' ? c ^ 0x20 : c);
}

static void add_character(struct text *out, char c)
{
	if (other_case(c) != c)
		text_printf(out, "[%c%c]", c, other_case(c));
	else
		text_printf(out, strchr("*?[", c) ? "[%c]" : "%c", c);
}

/* A class widens to any character, which for a denial errs on the safe side. */
static void add_pattern(struct text *out, const char *pattern)
{
	for (const char *end = pattern + strlen(pattern); pattern < end;) {
		struct pattern_token token =
			pattern_next(&pattern, pattern + strcspn(pattern, "/"));
		if (token.type == TOKEN_CLASS)
			text_add(out, "?");
		else if (token.type == TOKEN_CHARACTER && token.length == 1)
			add_character(out, token.text[0]);
		else
			text_add_bytes(out, token.text, token.length);
		for (; *pattern == '/'; pattern++)
			text_add(out, "/");
	}
}

static bool meets_caseless_folder(const struct place *place, const char *path)
{
	for (size_t i = 0; i < place->caseless.count; i++)
		if (paths_overlap(path, place->caseless.items[i]))
			return true;
	return false;
}

void bind_caseless_twins(struct arena *arena, struct policy *policy, size_t first_rule)
{
	size_t count = policy->place.caseless.count ? policy->rule_count : 0;
	for (size_t i = first_rule; i < count; i++) {
		struct bound_rule twin = policy->rules[i];
		if (!rule_is_denial(twin.kind) || !meets_caseless_folder(&policy->place, twin.path))
			continue;
		struct text pattern = { .arena = arena };
		for (const char *at = twin.path + 1; *at; at++)
			add_character(&pattern, *at);
		if (twin.pattern) {
			text_add(&pattern, pattern.length ? "/" : "");
			add_pattern(&pattern, twin.pattern);
		}
		twin.path = "/";
		twin.pattern = pattern.data;
		twin.type = ENTRY_FOLDER;
		if (pattern.length)
			*arena_push(arena, policy->rules, policy->rule_count) = twin;
	}
}
