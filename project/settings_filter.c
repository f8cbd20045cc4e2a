#include "project/settings_filter.h"

#include <string.h>

#include "base/text.h"
#include "policy/environment.h"
#include "policy/pattern.h"
#include "policy/secret.h"

#define BLANKS " \t\r"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define QUOTES "\"'"

/* A section or an element, which is written only once something in it is kept. */
struct parent {
	const char *name, *opening;
	long indent; /* -1 for a section */
	bool written;
};

struct nest {
	struct settings_filter *filter;
	struct text out;
	struct parent parents[16];
	size_t depth; /* what is deeper than `parents` holds is left out */
};

bool settings_name_is_among(struct strings patterns, const char *name)
{
	for (size_t i = 0; i < patterns.count; i++)
		if (pattern_matches_name(patterns.items[i], name, strlen(name), true))
			return true;
	return false;
}

const char *settings_without_logins(struct arena *arena, const char *text)
{
	struct text out = { .arena = arena };
	for (const char *mark; (mark = strstr(text, "://"));) {
		const char *host = mark + strlen("://"),
			   *end = host + strcspn(host, BLANKS "\n/\"<");
		/* What follows a colon and is no port is a password, which may hold a slash. */
		const char *colon = memchr(host, ':', (size_t)(end - host));
		if (colon && *host != '[' && !memchr(host, '@', (size_t)(end - host)) &&
		    colon + 1 + strspn(colon + 1, "0123456789") < end)
			end += strcspn(end, BLANKS "\n\"<");
		bool is_ssh = mark - text >= 3 && !strncmp(mark - 3, "ssh", 3);
		text_add_bytes(&out, text, (size_t)(host - text));
		text = host;
		/* On the web a token may stand as the user. SSH needs its user, and takes no password. */
		for (const char *at = host; !is_ssh && at < end; at++)
			if (*at == '@')
				text = at + 1;
	}
	text_add(&out, text);
	return text_string(&out);
}

static bool holds_secret(struct arena *arena, const char *text)
{
	return secrets_of_text(arena, bytes_of(text)).count;
}

static const char *full_name(const struct nest *nest, const char *own)
{
	if (nest->depth > COUNT_OF(nest->parents))
		return "";
	return nest->depth ? arena_printf(nest->out.arena, "%s.%s",
					  nest->parents[nest->depth - 1].name, own)
			   : own;
}

static void enter(struct nest *nest, const char *own, const char *opening, long indent)
{
	if (nest->depth < COUNT_OF(nest->parents))
		nest->parents[nest->depth] =
			(struct parent){ full_name(nest, own), opening, indent, false };
	nest->depth++;
}

static void write_kept(struct nest *nest, const char *text)
{
	for (size_t i = 0; i < nest->depth; i++) {
		if (!nest->parents[i].written)
			text_add(&nest->out, nest->parents[i].opening);
		nest->parents[i].written = true;
	}
	text_add(&nest->out, text);
}

/* Cuts the line before its comment and its last blanks, and counts the brackets that it opens. */
static long tidy_line(char *line)
{
	long opened = 0;
	char *end = line;
	for (char quote = 0, *at = line; *at; at++) {
		if (!quote && strchr("#;", *at) && (at == line || strchr(BLANKS, at[-1])))
			break;
		if (quote ? *at == quote : strchr(QUOTES, *at) != NULL)
			quote = (char)(quote ? 0 : *at);
		else if (!quote)
			opened += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
		if (!strchr(BLANKS, *at))
			end = at + 1;
	}
	*end = '\0';
	return opened;
}

static char *without_quotes(struct arena *arena, const char *text, size_t length)
{
	char *bare = arena_alloc(arena, length + 1, 1), *out = bare;
	for (size_t i = 0; i < length; i++)
		if (!strchr(QUOTES "[]" BLANKS, text[i]))
			*out++ = text[i];
	return bare;
}

/* npm and Yarn fill in ${NAME}, and Yarn stops if it is not set. */
static bool lacks_variable(const struct settings_filter *filter, const char *text)
{
	for (; (text = strstr(text, "${")); text += 2) {
		size_t length = strspn(text + 2, NAME_CHARACTERS);
		if (text[2 + length] == '}' &&
		    !environment_value(filter->envp,
				       arena_strndup(filter->arena, text + 2, length)))
			return true;
	}
	return false;
}

/* A login that only names a variable is no secret, and works where the policy passes that on. */
static bool only_names_variable(struct arena *arena, const char *setting)
{
	const char *start = strstr(setting, "${"), *before = start;
	while (before && before > setting && strchr(BLANKS QUOTES, before[-1]))
		before--;
	if (!start || before == setting || !strchr("=:", before[-1]) ||
	    setting + strcspn(setting, "=\n") < before - 1)
		return false;
	const char *rest = start + 2 + strspn(start + 2, NAME_CHARACTERS);
	return *rest == '}' && !strcmp(without_quotes(arena, rest, strlen(rest)), "}\n");
}

/* Lines, each with the brackets that it opens. */
struct lines {
	struct strings all;
	long *opened;
	size_t next;
};

static long indent_of(const char *line)
{
	return (long)strspn(line, BLANKS);
}

/* The rest of a setting follows a backslash, lies in brackets, is indented, or is a YAML list. */
static const char *take_setting(struct arena *arena, struct lines *lines)
{
	struct text setting = { .arena = arena };
	long indent = indent_of(lines->all.items[lines->next]), open = 0;
	for (bool more = true; more && lines->next < lines->all.count;) {
		const char *line = lines->all.items[lines->next];
		open += lines->opened[lines->next++];
		text_printf(&setting, "%s\n", line);
		const char *next =
			lines->next < lines->all.count ? lines->all.items[lines->next] : "";
		more = open > 0 || line[strlen(line) - 1] == '\\' || indent_of(next) > indent ||
		       text_starts_with(next + indent_of(next), "- ");
	}
	return text_string(&setting);
}

static void write_naming_file(struct nest *nest, const char *line, const char *after_name)
{
	struct arena *arena = nest->out.arena;
	const char *value = after_name + strspn(after_name, "=" BLANKS QUOTES);
	size_t length = strcspn(value, QUOTES);
	const char *path = nest->filter->bring(nest->filter, arena_strndup(arena, value, length));
	if (path)
		write_kept(nest, arena_printf(arena, "%.*s%s%s\n", (int)(value - line), line, path,
					      value + length));
}

/* Of TOML's `name = { a = 1, b = 2 }`, what is kept is written as `name.a = 1`. */
static void filter_members(struct nest *nest, const char *own, const char *table)
{
	struct arena *arena = nest->out.arena;
	struct strings members = text_split(arena, table, "{,}\n");
	for (size_t i = 0; i < members.count; i++) {
		const char *member = members.items[i] + indent_of(members.items[i]);
		char *line = arena_printf(arena, "%s.%s\n", own, member);
		const char *name = full_name(nest, without_quotes(arena, line, strcspn(line, "=")));
		if (strchr(member, '=') && !strchr(member, '[') && !holds_secret(arena, line) &&
		    settings_name_is_among(nest->filter->keep, name))
			write_kept(nest, line);
	}
}

static void filter_next(struct nest *nest, struct lines *lines)
{
	struct settings_filter *filter = nest->filter;
	struct arena *arena = filter->arena;
	const char *line = lines->all.items[lines->next], *start = line + indent_of(line);
	bool section = *start == '[';
	long indent = section ? -1 : indent_of(line);
	while (nest->depth > COUNT_OF(nest->parents) ||
	       (nest->depth && nest->parents[nest->depth - 1].indent >= indent))
		nest->depth--;
	/* npm's names may hold a colon, as "@scope:registry" does. */
	size_t length = section ? strlen(start) : strcspn(start, "=" BLANKS);
	const char *own =
		without_quotes(arena, start, length - (length && start[length - 1] == ':'));
	bool kept = !section && settings_name_is_among(filter->keep, full_name(nest, own));
	if (section || (!kept && length && !start[length] && start[length - 1] == ':')) {
		lines->next++;
		enter(nest, own, settings_without_logins(arena, arena_printf(arena, "%s\n", line)),
		      indent);
		return;
	}
	const char *setting = settings_without_logins(arena, take_setting(arena, lines));
	if (settings_name_is_among(filter->files, full_name(nest, own)))
		write_naming_file(nest, line, start + length);
	else if ((only_names_variable(arena, setting) || (kept && !holds_secret(arena, setting))) &&
		 !lacks_variable(filter, setting))
		write_kept(nest, setting);
	else if (!kept && start[length + strspn(start + length, "=" BLANKS)] == '{')
		filter_members(nest, own, strchr(setting, '{') ? strchr(setting, '{') : "");
}

const char *settings_filter_lines(struct settings_filter *filter, const char *text)
{
	struct arena *arena = filter->arena;
	struct nest nest = { .filter = filter, .out = { .arena = arena } };
	struct strings raw = text_split(arena, text, "\n");
	struct lines lines = { .opened = arena_array(arena, long, raw.count + 1) };
	for (size_t i = 0; i < raw.count; i++) {
		char *line = arena_strdup(arena, raw.items[i]);
		lines.opened[lines.all.count] = tidy_line(line);
		if (*line)
			strings_add(arena, &lines.all, line);
	}
	while (lines.next < lines.all.count)
		filter_next(&nest, &lines);
	return text_string(&nest.out);
}

static const char *past(const char *text, const char *end)
{
	const char *found = strstr(text, end);
	return found ? found + strlen(end) : text + strlen(text);
}

/* An element's text is judged whole when it closes, since a comment or CDATA may split it. */
static void close_element(struct nest *nest, const char *own, const char *content)
{
	struct arena *arena = nest->out.arena;
	if (!nest->depth || nest->depth > COUNT_OF(nest->parents)) {
		nest->depth -= nest->depth > 0;
		return;
	}
	const struct parent *element = &nest->parents[nest->depth - 1];
	content = settings_without_logins(arena, content);
	if (content[strspn(content, BLANKS "\n")] &&
	    settings_name_is_among(nest->filter->keep, element->name) &&
	    !setting_is_secret(arena, own, content))
		write_kept(nest, content);
	if (element->written)
		text_printf(&nest->out, "</%s>\n", own);
	nest->depth--;
}

const char *settings_filter_xml(struct settings_filter *filter, const char *text)
{
	struct arena *arena = filter->arena;
	struct nest nest = { .filter = filter, .out = { .arena = arena } };
	struct text content = { .arena = arena };
	for (const char *end; *text; text = end) {
		bool is_data = text_starts_with(text, "<![CDATA[");
		end = *text != '<'                     ? text + strcspn(text, "<")
		      : is_data                        ? past(text, "]]>")
		      : text_starts_with(text, "<!--") ? past(text, "-->")
						       : past(text, ">");
		if (*text != '<' || is_data) {
			text_add_bytes(&content, text, (size_t)(end - text));
		} else if (!strchr("!?", text[1]) && end[-2] != '/') {
			const char *name = text + 1 + (text[1] == '/');
			name = arena_strndup(arena, name, strcspn(name, BLANKS "\n>"));
			if (text[1] == '/')
				close_element(&nest, name, text_string(&content));
			else
				enter(&nest, name, arena_printf(arena, "<%s>", name), 0);
			content = (struct text){ .arena = arena };
		}
	}
	return text_string(&nest.out);
}

const char *settings_filter_script(struct arena *arena, const char *text)
{
	struct strings words = text_split(arena, text, BLANKS QUOTES "\n=(){}.,;");
	for (size_t i = 0; i < words.count; i++)
		if (setting_is_secret(arena, words.items[i], "any-text"))
			return NULL;
	return holds_secret(arena, text) ? NULL : text;
}
