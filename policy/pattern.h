/* The tokens of one name of a pattern, in the form that struct rule describes. */
#ifndef LANDSTRIP_PATTERN_H
#define LANDSTRIP_PATTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum token_type { TOKEN_CHARACTER, TOKEN_ANY, TOKEN_STAR, TOKEN_CLASS };

struct pattern_token {
	enum token_type type;
	uint32_t character;
	const char *text; /* the whole token, brackets included */
	size_t length;
};

/* Reads one token and advances; *at must be before end. An unclosed "[" is a character. */
struct pattern_token pattern_next(const char **at, const char *end);
bool pattern_class_has(const char *text, size_t length, uint32_t character, bool fold_case);
bool pattern_token_matches(struct pattern_token token, uint32_t character, bool fold_case);
bool pattern_matches_name(const char *pattern, const char *name, size_t length, bool fold_case);
uint32_t fold_ascii(uint32_t character);

#endif
