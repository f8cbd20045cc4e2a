#include "broker/proxy/fields.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/keyset.h"
#include "policy/pattern.h"
#include "policy/spelling.h"

enum { LENGTH_DIGITS = 18 };

const char *span_text(struct arena *arena, struct http_span span)
{
	return span.text ? arena_strndup(arena, span.text, span.length) : "";
}

bool fields_parse(struct arena *arena, const char *lines, struct fields *fields)
{
	*fields = (struct fields){ 0 };
	for (struct http_field field; http_scan_field(&lines, &field);)
		*arena_push(arena, fields->items, fields->count) =
			(struct field){ span_text(arena, field.name),
					span_text(arena, field.value) };
	return http_scan_blank_line(&lines);
}

const char *fields_find(struct fields fields, const char *name)
{
	for (size_t i = 0; i < fields.count; i++)
		if (!strcasecmp(fields.items[i].name, name))
			return fields.items[i].value;
	return NULL;
}

/* A server that hands fields on as variables, as CGI does, takes "_" for "-". */
static unsigned plain_letter(char letter)
{
	return letter == '_' ? '-' : fold_ascii((unsigned char)letter);
}

static bool is_same_name(const char *a, const char *b)
{
	for (; *a && plain_letter(*a) == plain_letter(*b); a++)
		b++;
	return !*a && !*b;
}

static bool is_among(const char *name, const char *const *names)
{
	while (*names && !is_same_name(name, *names))
		names++;
	return *names;
}

struct fields fields_without(struct arena *arena, struct fields fields, const char *const *names)
{
	struct fields kept = { 0 };
	for (size_t i = 0; i < fields.count; i++)
		if (!is_among(fields.items[i].name, names))
			*arena_push(arena, kept.items, kept.count) = fields.items[i];
	return kept;
}

struct fields fields_with(struct arena *arena, struct fields fields, const char *name,
			  const char *value)
{
	fields = fields_without(arena, fields, (const char *[]){ name, NULL });
	if (value)
		*arena_push(arena, fields.items, fields.count) = (struct field){ name, value };
	return fields;
}

struct strings fields_words(struct arena *arena, struct fields fields, const char *name)
{
	struct strings words = { 0 };
	for (size_t i = 0; i < fields.count; i++)
		if (!strcasecmp(fields.items[i].name, name))
			strings_add_all(arena, &words,
					text_split(arena,
						   fold_name(arena, fields.items[i].value, true),
						   ", \t"));
	return words;
}

bool fields_list(struct arena *arena, struct fields fields, const char *name, const char *word)
{
	return strings_have(fields_words(arena, fields, name), word);
}

static bool gives_length(const char *name)
{
	return !strcasecmp(name, "Content-Length") || !strcasecmp(name, "Transfer-Encoding");
}

/* A length stays even if Connection names it, or the body would be read as a second request. */
struct fields fields_end_to_end(struct arena *arena, struct fields fields)
{
	struct keyset local = { .arena = arena };
	struct fields kept = { 0 };
	struct strings names = text_split(
		arena, "connection keep-alive proxy-authorization proxy-connection te upgrade",
		" ");
	strings_add_all(arena, &names, fields_words(arena, fields, "Connection"));
	for (size_t i = 0; i < names.count; i++)
		keyset_add_text(&local, names.items[i]);
	for (size_t i = 0; i < fields.count; i++) {
		const char *name = fields.items[i].name;
		if (gives_length(name) || !keyset_has_text(&local, fold_name(arena, name, true)))
			*arena_push(arena, kept.items, kept.count) = fields.items[i];
	}
	return kept;
}

const char *fields_text(struct arena *arena, struct fields fields)
{
	struct text out = { .arena = arena };
	for (size_t i = 0; i < fields.count; i++)
		text_printf(&out, "%s: %s\r\n", fields.items[i].name, fields.items[i].value);
	return text_string(&out);
}

static const char *parse_length(struct field field, bool may_chunk, struct body *body)
{
	size_t length = strlen(field.value);
	if (body->state != BODY_ENDED)
		return "the body's length is given twice";
	if (!strcasecmp(field.name, "Transfer-Encoding")) {
		body->state = BODY_CHUNK_START;
		bool known = may_chunk && !strcasecmp(field.value, "chunked");
		return known ? NULL : "the only transfer coding is HTTP/1.1's chunked";
	}
	if (!length || length > LENGTH_DIGITS || strspn(field.value, "0123456789") != length)
		return "Content-Length is not a number";
	body->state = BODY_COUNTED;
	body->remaining = strtoull(field.value, NULL, 10);
	return NULL;
}

const char *fields_framing(struct fields fields, bool may_chunk, struct body *body)
{
	const char *problem = NULL;
	*body = (struct body){ .state = BODY_ENDED };
	for (size_t i = 0; !problem && i < fields.count; i++)
		if (gives_length(fields.items[i].name))
			problem = parse_length(fields.items[i], may_chunk, body);
	return problem;
}
