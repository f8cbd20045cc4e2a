/* Members of a policy file that are not among our keys. */
#include "compiler/layers.h"

#include <string.h>

#include "compiler/vocabulary.h"

enum { LONGEST_KEY = 48 };

/* Those of Fence, whose files otherwise look like ours. */
static const struct foreign_key renamed_keys[] = {
	{ "command", "there are no rules for command lines, so deny the files and hosts instead" },
	{ "devices", "list them in filesystem.allowWrite" },
	{ "forceNewSession", "remove it" },
	{ "macos", "put mach.lookup in network.allowMachLookup" },
	{ "ssh", "list the hosts in network.allowedDomains, as HOST:22" },
	{ "filesystem.allowExecute", "use filesystem.allowRead" },
	{ "filesystem.defaultDenyRead", "pass --mode workspace-only" },
	{ "filesystem.strictDenyRead", "put / in filesystem.denyRead" },
	{ "filesystem.wslInterop", "remove it, or put /init in filesystem.allowRead" },
	{ "network.allowLocalOutbound", "use network.allowLocalBinding" },
	{ "network.allowLocalOutboundPorts", "use network.allowLocalPorts" },
	{ "network.defaultAction", "remove it, or put * in network.allowedDomains" },
	{ "network.upstreamProxy", "use network.parentProxy" },
};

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

/* The full name of the key that was probably meant, or NULL. `section` is NULL at the top. */
static const char *suggest_key(const char *section, const char *typed)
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

static bool refuse_unknown(const struct report *report, const char *section, const char *name,
			   const struct node *key)
{
	const char *nearest = suggest_key(section, key->text);
	const char *shown = quoted(report->arena, name);
	if (!nearest)
		return refuse(report, key->where,
			      "unknown key %s; remove it, or see landstrip-policy(5) for the keys",
			      shown);
	const char *leaf = last_part(nearest);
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

static bool is_off(const struct node *value)
{
	if (value->type == NODE_LIST || value->type == NODE_OBJECT)
		return value->count == 0;
	return value->type == NODE_NULL || (value->type == NODE_BOOLEAN && value->number == 0);
}

static bool asks_for_nothing(const struct node *value)
{
	if (value->type != NODE_OBJECT)
		return is_off(value);
	for (size_t i = 0; i < value->count; i++)
		if (!is_off(value->members[i].value))
			return false;
	return true;
}

/* The Sandbox Runtime's values. Any other asks landstrip for a back end that it would not get. */
static bool is_runtime_backend(const struct node *value)
{
	return value->type == NODE_STRING &&
	       (strcmp(value->text, "mxc") == 0 || strcmp(value->text, "srt-win") == 0);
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
	if (strcmp(name, "windows.backend") == 0 && !is_runtime_backend(member.value))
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
	for (size_t i = 0; i < COUNT_OF(renamed_keys); i++)
		if (!strcmp(renamed_keys[i].name, name))
			return refuse(report, where, "%s is another sandbox's key; %s", name,
				      renamed_keys[i].remedy);
	return refuse_unknown(report, section, name, member.key);
}
