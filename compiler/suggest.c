/* The key that a misspelled name probably means. */
#include <string.h>

#include "compiler/vocabulary.h"

enum { LONGEST_KEY = 48 };

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

static bool alike(char a, char b)
{
	return (a | 0x20) == (b | 0x20);
}

/* Edits between two keys. Case is free, and swapping two neighbours is one edit. */
static size_t distance(const char *typed, const char *known)
{
	size_t rows = strnlen(typed, LONGEST_KEY), columns = strnlen(known, LONGEST_KEY);
	size_t edits[LONGEST_KEY + 1][LONGEST_KEY + 1];
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			size_t least = i + j;
			if (i && j)
				least = smaller(smaller(edits[i - 1][j], edits[i][j - 1]) + 1,
						edits[i - 1][j - 1] +
							!alike(typed[i - 1], known[j - 1]));
			if (i > 1 && j > 1 && alike(typed[i - 1], known[j - 2]) &&
			    alike(typed[i - 2], known[j - 1]))
				least = smaller(least, edits[i - 2][j - 2] + 1);
			edits[i][j] = least;
		}
	}
	return edits[rows][columns];
}

static const char *last_part(const char *name)
{
	const char *dot = strrchr(name, '.');
	return dot ? dot + 1 : name;
}

struct suggestion {
	const char *section, *typed;
	const char *best;
	size_t score;
};

/*
 * People and agents paste what is suggested, and "disallowWrite" is only three edits from
 * "allowWrite". So a key that could leave the sandbox wider is offered for a single slip alone.
 */
static void consider(struct suggestion *suggestion, const char *name, bool harmless)
{
	size_t edits = distance(suggestion->typed, last_part(name));
	size_t score = 2 * edits + !in_section(name, suggestion->section);
	if (edits <= (harmless ? (strlen(last_part(name)) + 2) / 4 : 1) &&
	    (!suggestion->best || score < suggestion->score)) {
		suggestion->best = name;
		suggestion->score = score;
	}
}

const char *suggest_key(const char *section, const char *typed)
{
	struct suggestion suggestion = { section, last_part(typed), NULL, 0 };
	for (const struct section *known = policy_sections; known->name; known++)
		consider(&suggestion, known->name, true);
	for (size_t i = 0; i < KEY_COUNT; i++)
		consider(&suggestion, policy_keys[i].name,
			 policy_keys[i].stricter == STRICTER_MORE);
	for (const struct foreign_key *key = foreign_keys; key->name; key++)
		consider(&suggestion, key->name, false);
	return suggestion.best;
}
