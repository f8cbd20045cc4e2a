#include "policy/pattern.h"

#include <string.h>

#include "base/text.h"

uint32_t fold_ascii(uint32_t character)
{
	return character >= 'A' && character <= 'Z' ? character + ('a' - 'A') : character;
}

/* A "]" that comes first in a class is a member. */
static const char *class_end(const char *open, const char *end)
{
	const char *first = open + 1 < end && open[1] == '!' ? open + 2 : open + 1;
	if (end - first < 2)
		return NULL;
	const char *close = memchr(first + 1, ']', (size_t)(end - first - 1));
	return close ? close + 1 : NULL;
}

struct pattern_token pattern_next(const char **at, const char *end)
{
	struct pattern_token token = { .text = *at };
	const char *after = **at == '[' ? class_end(*at, end) : NULL;
	if (after) {
		token.type = TOKEN_CLASS;
		*at = after;
	} else {
		token.character = utf8_next(at, end);
		token.type = token.character == '*'   ? TOKEN_STAR
			     : token.character == '?' ? TOKEN_ANY
						      : TOKEN_CHARACTER;
	}
	token.length = (size_t)(*at - token.text);
	return token;
}

bool pattern_class_has(const char *text, size_t length, uint32_t character, bool fold_case)
{
	const char *end = text + length - 1;
	bool negated = text[1] == '!';
	bool letter = fold_ascii(character) >= 'a' && fold_ascii(character) <= 'z';
	uint32_t twin = fold_case && letter ? character ^ 0x20 : character;

	for (const char *at = text + 1 + negated; at < end;) {
		uint32_t low = utf8_next(&at, end);
		uint32_t high = low;
		if (end - at >= 2 && *at == '-') {
			at++;
			high = utf8_next(&at, end);
		}
		if ((character >= low && character <= high) || (twin >= low && twin <= high))
			return !negated;
	}
	return negated;
}

bool pattern_token_matches(struct pattern_token token, uint32_t character, bool fold_case)
{
	if (token.type == TOKEN_CLASS)
		return pattern_class_has(token.text, token.length, character, fold_case);
	return token.type == TOKEN_ANY || token.character == character ||
	       (fold_case && fold_ascii(token.character) == fold_ascii(character));
}

/* Only the latest star is ever retried, so no input takes exponential time. */
bool pattern_matches_name(const char *pattern, const char *name, size_t length, bool fold_case)
{
	const char *pattern_end = pattern + strlen(pattern);
	const char *name_end = name + length;
	const char *after_star = NULL;
	const char *retry = NULL;

	while (name < name_end) {
		if (pattern < pattern_end) {
			struct pattern_token token = pattern_next(&pattern, pattern_end);
			if (token.type == TOKEN_STAR) {
				after_star = pattern;
				retry = name;
				continue;
			}
			if (pattern_token_matches(token, utf8_next(&name, name_end), fold_case))
				continue;
		}
		if (!after_star)
			return false;
		utf8_next(&retry, name_end);
		name = retry;
		pattern = after_star;
	}
	return pattern[strspn(pattern, "*")] == '\0';
}
