#include "compiler/other_keys.h"

#include <string.h>

enum { LONGEST_KEY = 48 };

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Edits between two keys, where case is free. Only the start of a long one is looked at. */
static size_t distance(const char *typed, const char *known)
{
	size_t row[LONGEST_KEY + 1], length = strnlen(known, LONGEST_KEY);
	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (size_t i = 0; typed[i] && i < LONGEST_KEY; i++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= length; j++) {
			size_t replace = diagonal + ((typed[i] | 0x20) != (known[j - 1] | 0x20));
			diagonal = row[j];
			row[j] = smaller(replace, smaller(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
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

/* A key of another section is offered only if it is a close match, and loses ties. */
static void consider(struct suggestion *suggestion, const char *name, bool only_if_close)
{
	size_t edits = distance(suggestion->typed, last_part(name));
	bool local = in_section(name, suggestion->section);
	if ((only_if_close || !local) && edits > (strlen(last_part(name)) + 2) / 4)
		return;
	size_t score = 2 * edits + !local;
	if (!suggestion->best || score < suggestion->score) {
		suggestion->best = name;
		suggestion->score = score;
	}
}

static const char *nearest_key(const char *section, const char *typed)
{
	struct suggestion suggestion = { section, last_part(typed), NULL, 0 };
	for (const struct section *known = policy_sections; known->name; known++)
		consider(&suggestion, known->name, false);
	for (size_t i = 0; i < KEY_COUNT; i++)
		consider(&suggestion, policy_keys[i].name, false);
	for (const struct foreign_key *key = foreign_keys; key->name; key++)
		consider(&suggestion, key->name, true);
	return suggestion.best;
}

static bool refuse_unknown(const struct report *report, const char *section, const char *name,
			   const struct node *key)
{
	const char *nearest = nearest_key(section, key->text), *leaf = last_part(nearest);
	const char *shown = quoted(report->arena, name);
	if (in_section(nearest, section))
		return refuse(report, key->where, "unknown key %s; did you mean \"%s\"?", shown,
			      leaf);
	if (leaf == nearest)
		return refuse(report, key->where,
			      "unknown key %s; did you mean \"%s\", at the top level?", shown,
			      leaf);
	return refuse(report, key->where, "unknown key %s; did you mean \"%s\", inside \"%.*s\"?",
		      shown, leaf, (int)(leaf - nearest - 1), nearest);
}

static bool asks_for_nothing(const struct node *value)
{
	if (value->type == NODE_LIST || value->type == NODE_OBJECT)
		return value->count == 0;
	return value->type == NODE_BOOLEAN && value->number == 0;
}

static bool check_foreign(const struct report *report, const struct foreign_key *key,
			  struct member member)
{
	if (member.value->type == NODE_NULL)
		return true;
	if (key->remedy && !asks_for_nothing(member.value))
		return refuse(report, member.key->where,
			      "%s would tighten the sandbox, and landstrip cannot enforce it; %s",
			      key->name, key->remedy);
	warn_at(report, member.key->where, "%s belongs to another tool and does nothing here",
		key->name);
	return true;
}

bool check_other_key(const struct report *report, const char *section, struct member member)
{
	const char *name = member.key->text;
	struct where where = member.key->where;
	if (section)
		name = arena_printf(report->arena, "%s.%s", section, name);
	if (strcmp(name, "$schema") == 0)
		return true;
	if (strcmp(name, "windows.backend") == 0)
		return fail(report->failure, CODE_POLICY_PARSE_FAILED,
			    "windows.backend was removed; delete it from %s:%u, and see "
			    "`landstrip windows status` for the backend in use",
			    where.name, (unsigned)where.line);
	if (strcmp(name, "mode") == 0)
		return refuse(report, where,
			      "unknown key \"mode\": a file cannot select a mode; pass --mode");
	for (const struct foreign_key *key = foreign_keys; key->name; key++)
		if (in_section(key->name, section) && strcmp(key->name, name) == 0)
			return check_foreign(report, key, member);
	return refuse_unknown(report, section, name, member.key);
}
