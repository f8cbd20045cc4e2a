#include "base/json.h"

#include <string.h>

static void add_quoted(struct text *out, const char *string)
{
	const char *end = string + strlen(string), *plain = string;
	text_add(out, "\"");
	while (string < end) {
		const char *start = string;
		uint32_t c = utf8_next(&string, end);
		if (c != '"' && c != '\\' && !utf8_is_stray(c) && !utf8_is_control(c))
			continue;
		text_add_bytes(out, plain, (size_t)(start - plain));
		plain = string;
		if (c == '"' || c == '\\' || c == '\n')
			text_printf(out, "\\%c", c == '\n' ? 'n' : (char)c);
		else
			text_printf(out, "\\u%04x", utf8_is_stray(c) ? 0xfffdU : (unsigned)c);
	}
	text_add(out, plain);
	text_add(out, "\"");
}

/* A value follows another unless the text is empty, or has just opened something or ended a line. */
static void begin_value(struct text *out, const char *key)
{
	if (out->length && !strchr("{[\n", out->data[out->length - 1]))
		text_add(out, ",");
	if (!key)
		return;
	add_quoted(out, key);
	text_add(out, ":");
}

void json_raw(struct text *out, const char *key, const char *json)
{
	begin_value(out, key);
	text_add(out, json);
}

void json_begin_object(struct text *out, const char *key)
{
	json_raw(out, key, "{");
}

void json_end_object(struct text *out)
{
	text_add(out, "}");
}

void json_begin_array(struct text *out, const char *key)
{
	json_raw(out, key, "[");
}

void json_end_array(struct text *out)
{
	text_add(out, "]");
}

void json_string(struct text *out, const char *key, const char *value)
{
	begin_value(out, key);
	if (value)
		add_quoted(out, value);
	else
		text_add(out, "null");
}

void json_strings(struct text *out, const char *key, struct strings values)
{
	json_begin_array(out, key);
	for (size_t i = 0; i < values.count; i++)
		json_string(out, NULL, values.items[i]);
	json_end_array(out);
}

void json_number(struct text *out, const char *key, int64_t value)
{
	begin_value(out, key);
	text_printf(out, "%lld", (long long)value);
}

void json_boolean(struct text *out, const char *key, bool value)
{
	json_raw(out, key, value ? "true" : "false");
}

static size_t token_length(const char *json)
{
	if (!strncmp(json, "[]", 2) || !strncmp(json, "{}", 2))
		return 2;
	if (*json != '"')
		return 1;
	size_t length = 1;
	while (json[length] && json[length] != '"')
		length += json[length] == '\\' && json[length + 1] ? 2 : 1;
	return length + (json[length] == '"');
}

/* Not by way of cJSON, which would undo the escapes that keep a file's name from a terminal. */
const char *json_indented(struct arena *arena, const char *json)
{
	struct text out = { .arena = arena };
	int depth = 0;
	for (size_t length; *json; json += length) {
		length = token_length(json);
		if (strchr(" \n", *json))
			continue;
		bool opens = length == 1 && strchr("{[", *json);
		if (strchr("}]", *json))
			text_printf(&out, "\n%*s", 2 * --depth, "");
		text_add_bytes(&out, json, length);
		depth += opens;
		if (opens || *json == ',')
			text_printf(&out, "\n%*s", 2 * depth, "");
		else if (*json == ':')
			text_add(&out, " ");
	}
	return text_string(&out);
}
