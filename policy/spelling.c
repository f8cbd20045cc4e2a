#include "policy/spelling.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "grammar/words.h"
#include "policy/pattern.h"

enum { SELF_LIMIT = 8 };

bool path_is_in(const char *path, const char *folder)
{
	return folder && path_within(path, folder);
}

const char *path_folder(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash && slash != path ? arena_strndup(arena, path, (size_t)(slash - path)) : "/";
}

const char *path_real(struct arena *arena, const struct place *place, const char *path)
{
	for (int round = 0; path && round < SELF_LIMIT; round++) {
		const char *rest = path_under_proc_self(path);
		if (rest)
			path = arena_printf(arena, "/proc/%ld%s", (long)getpid(), rest);
		path = place_resolve(arena, place, path);
		if (path && !path_under_proc_self(path))
			return path;
	}
	return NULL;
}

/* A trap has U+FFFD in place of such a byte. */
static bool is_stray(uint32_t character)
{
	return utf8_is_stray(character) || character == 0xfffd;
}

bool path_has_stray(const char *text)
{
	for (const char *end = text + strlen(text); text < end;)
		if (is_stray(utf8_next(&text, end)))
			return true;
	return false;
}

/* A policy is UTF-8, so only a wildcard can stand for any other byte. */
static void add_escaped(struct text *out, const char *text)
{
	for (const char *end = text + strlen(text); text < end;) {
		const char *start = text;
		if (is_stray(utf8_next(&text, end)))
			text_add(out, "?");
		else if (strchr("*?[{}$%", *start))
			text_printf(out, "[%c]", *start);
		else
			text_add_bytes(out, start, (size_t)(text - start));
	}
}

static const char *anchor(const struct place *place, const char **path)
{
	bool in_home = path_is_in(*path, place->home) && place->home[1];
	bool in_cwd = path_is_in(*path, place->cwd) && place->cwd[1];
	if (in_home && !(in_cwd && strlen(place->cwd) > strlen(place->home))) {
		*path += strlen(place->home);
		return "~";
	}
	*path += in_cwd ? strlen(place->cwd) : 0;
	return in_cwd ? "." : "";
}

/* `start` is "~", "." or nothing, and `wildcard` goes after the path as it is. */
static const char *spell(struct arena *arena, const char *start, const char *path, bool escape,
			 const char *wildcard)
{
	struct text out = { .arena = arena };
	text_add(&out, start);
	if (escape || strpbrk(path, "*?{") || path_has_stray(path) || scan_has_variable(path))
		add_escaped(&out, path);
	else
		text_add(&out, path);
	text_add(&out, wildcard);
	if (scan_looks_pasted(text_string(&out)))
		text_add(&out, "/");
	return text_string(&out);
}

/* An entry matches its own spelling, and ranks as concrete there: "app/[id]" may stay. */
const char *path_entry(struct arena *arena, const struct place *place, const char *path)
{
	const char *start = anchor(place, &path);
	return spell(arena, start, path, strchr(path, '}'), "");
}

const char *path_prefix_entry(struct arena *arena, const struct place *place, const char *path)
{
	const char *start = anchor(place, &path);
	return spell(arena, start, path, true, "*");
}

const char *path_absolute_entry(struct arena *arena, const char *path)
{
	return spell(arena, "", path, strchr(path, '['), "");
}

bool rule_is_from_mode(const struct bound_rule *rule)
{
	const char *source = rule->source->origin.source;
	return source && text_starts_with(source, "mode workspace-");
}

const char *fold_name(struct arena *arena, const char *name, bool fold_case)
{
	char *folded = arena_strdup(arena, name);
	for (char *at = folded; fold_case && *at; at++)
		*at = (char)fold_ascii((unsigned char)*at);
	return folded;
}
