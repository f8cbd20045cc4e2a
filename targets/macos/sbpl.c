#include "targets/macos/sbpl.h"

#include <string.h>
#include <strings.h>

/* Apple's reader fails on a string of about 1 KiB, so longer ones are joined from pieces. */
enum { PIECE_LIMIT = 900 };
/* The compiled patterns of one rule must fit in 65,535 bytes, so a long rule becomes several. */
enum { RULE_LIMIT = 16 * 1024 };

static const struct {
	const char *name;      /* of the profile's functions for it */
	const char *parameter; /* with _REGEX added for its regex */
} anchors[SBPL_ANCHORS] = { { "cwd", "CWD" }, { "home", "HOME" }, { "temp", "TEMP" } };

static void add_escaped(struct text *out, const char **at, const char *end)
{
	const char *start = *at;
	uint32_t c = utf8_next(at, end);
	if (c == '"' || c == '\\')
		text_printf(out, "\\%c", *start);
	else if (c < ' ' || c == 0x7f || (c >= 0x80 && *at - start == 1))
		text_printf(out, "\\x%02x", (unsigned char)*start);
	else
		text_add_bytes(out, start, (size_t)(*at - start));
}

const char *sbpl_string(struct arena *arena, const char *string)
{
	struct text out = { .arena = arena };
	size_t piece_start = 0;
	for (const char *end = string + strlen(string); string < end;) {
		if (out.length - piece_start >= PIECE_LIMIT) {
			text_add(&out, "\" \"");
			piece_start = out.length;
		}
		add_escaped(&out, &string, end);
	}
	return arena_printf(arena, piece_start ? "(string-append \"%s\")" : "\"%s\"",
			    text_string(&out));
}

void sbpl_add_definitions(struct text *out)
{
	for (size_t i = 0; i < SBPL_ANCHORS; i++)
		text_printf(out,
			    "(define (%s-path rest) (string-append (param \"%s\") rest))\n"
			    "(define (%s-regex rest) (string-append \"^\" (param \"%s_REGEX\") "
			    "rest))\n",
			    anchors[i].name, anchors[i].parameter, anchors[i].name,
			    anchors[i].parameter);
}

struct strings sbpl_anchor(struct sbpl *sbpl)
{
	const struct place *place = &sbpl->policy->place;
	const char *paths[SBPL_ANCHORS] = { place->cwd, place->home, place->private_temp };
	struct strings parameters = { 0 };
	for (size_t i = 0; i < SBPL_ANCHORS; i++) {
		if (!paths[i] || !strcmp(paths[i], "/"))
			continue;
		sbpl->anchors[i] = paths[i];
		struct text regex = { .arena = sbpl->arena };
		regex_add_literal(&regex, paths[i]);
		strings_add(sbpl->arena, &parameters, anchors[i].parameter);
		strings_add(sbpl->arena, &parameters, paths[i]);
		strings_add(sbpl->arena, &parameters,
			    arena_printf(sbpl->arena, "%s_REGEX", anchors[i].parameter));
		strings_add(sbpl->arena, &parameters, text_string(&regex));
	}
	strings_add(sbpl->arena, &parameters, NULL);
	return parameters;
}

struct area area_of(const struct bound_rule *rule)
{
	return (struct area){ rule, rule->path, rule->pattern, false };
}

const char *path_after(const char *path, const char *root)
{
	size_t length = root[1] ? strlen(root) : 0;
	if (strncasecmp(path, root, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return path + length + (path[length] == '/');
}

bool paths_overlap_folded(const char *a, const char *b)
{
	return path_after(a, b) || path_after(b, a);
}

/* Moves `path` past the deepest anchor that holds it. */
static const char *take_anchor(const struct sbpl *sbpl, const char **path)
{
	const char *name = NULL;
	size_t longest = 0;
	for (size_t i = 0; i < SBPL_ANCHORS; i++) {
		const char *folder = sbpl->anchors[i];
		if (folder && path_within(*path, folder) && strlen(folder) > longest) {
			name = anchors[i].name;
			longest = strlen(folder);
		}
	}
	*path += longest;
	return name;
}

static const char *path_filter(struct sbpl *sbpl, struct area area)
{
	const char *anchor = take_anchor(sbpl, &area.path);
	const char *path = sbpl_string(sbpl->arena, area.path);
	if (anchor)
		path = arena_printf(sbpl->arena, "(%s-path %s)", anchor, path);
	return arena_printf(sbpl->arena, "(%s %s)", area.alone ? "literal" : "subpath", path);
}

static const char *regex_filter(struct sbpl *sbpl, struct area area)
{
	const char *anchor = take_anchor(sbpl, &area.path);
	struct regex regex = { .text.arena = sbpl->arena,
			       .widen = rule_is_denial(area.rule->kind) };
	text_add(&regex.text, anchor ? "" : "^");
	regex_add_literal(&regex.text, strcmp(area.path, "/") != 0 ? area.path : "");
	regex_add_pattern(&regex, area.pattern);
	text_add(&regex.text, area.alone ? "$" : "(/|$)");
	if (regex.approximate && !sbpl->approximated)
		sbpl->approximated = area.rule;
	if (regex.impossible)
		return NULL;
	const char *string = sbpl_string(sbpl->arena, regex.text.data);
	if (anchor)
		string = arena_printf(sbpl->arena, "(%s-regex %s)", anchor, string);
	return arena_printf(sbpl->arena, "(regex %s)", string);
}

void sbpl_add_filter(struct sbpl *sbpl, struct strings *filters, struct area area)
{
	const char *filter = area.pattern ? regex_filter(sbpl, area) : path_filter(sbpl, area);
	if (filter)
		strings_add(sbpl->arena, filters, filter);
}

struct strings sbpl_filters_of(struct sbpl *sbpl, enum rule_kind kind)
{
	struct strings filters = { 0 };
	for (size_t i = 0; i < sbpl->policy->rule_count; i++)
		if (sbpl->policy->rules[i].kind == kind)
			sbpl_add_filter(sbpl, &filters, area_of(&sbpl->policy->rules[i]));
	return filters;
}

struct strings sbpl_wrap(struct sbpl *sbpl, const char *outer, struct strings filters)
{
	struct strings wrapped = { 0 };
	for (size_t i = 0; i < filters.count; i++)
		strings_add(sbpl->arena, &wrapped,
			    arena_printf(sbpl->arena, "(%s %s)", outer, filters.items[i]));
	return wrapped;
}

struct strings sbpl_except(struct sbpl *sbpl, struct strings filters, struct strings exceptions)
{
	if (!exceptions.count)
		return filters;
	struct text unless = { .arena = sbpl->arena };
	for (size_t i = 0; i < exceptions.count; i++)
		text_printf(&unless, "\n    (require-not %s)", exceptions.items[i]);
	struct strings narrowed = { 0 };
	for (size_t i = 0; i < filters.count; i++)
		strings_add(sbpl->arena, &narrowed,
			    arena_printf(sbpl->arena, "(require-all %s%s)", filters.items[i],
					 unless.data));
	return narrowed;
}

void sbpl_rule(struct sbpl *sbpl, const char *action, struct strings filters)
{
	for (size_t i = 0; i < filters.count;) {
		size_t start = sbpl->out.length;
		text_printf(&sbpl->out, "(%s", action);
		do
			text_printf(&sbpl->out, "\n  %s", filters.items[i++]);
		while (i < filters.count && sbpl->out.length - start < RULE_LIMIT);
		text_add(&sbpl->out, ")\n");
	}
}
