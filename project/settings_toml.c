/* TOML's tables and lists. Scalars pass through unread, for the file's own program to judge. */
#include "project/settings_tree.h"

#include <string.h>

#include "base/text.h"

enum { DEEPEST = 64 };

struct reader {
	struct arena *arena;
	const char *at;
	int depth;
};

static bool take(struct reader *self, const char *mark)
{
	while (*(self->at += strspn(self->at, " \t\r\n")) == '#')
		self->at += strcspn(self->at, "\n");
	bool found = text_starts_with(self->at, mark);
	self->at += found ? strlen(mark) : 0;
	return found;
}

/* A string with its quotes, or else the text before any of `ends`. NULL if there is neither. */
static char *read_word(struct reader *self, const char *ends)
{
	take(self, "");
	const char *start = self->at, *end = start + strcspn(start, ends);
	if (*start == '"' || *start == '\'') {
		size_t quotes = start[1] == *start && start[2] == *start ? 3 : 1;
		for (end = start + quotes; *end && strncmp(end, start, quotes) != 0;)
			end += 1 + (*start == '"' && *end == '\\' && end[1]);
		if (!*end)
			return NULL;
		for (end += quotes; quotes > 1 && *end == *start;)
			end++;
	}
	self->at = end;
	return end > start ? arena_strndup(self->arena, start, (size_t)(end - start)) : NULL;
}

/* A key is kept as it would stand between double quotes. */
static const char *read_key(struct reader *self)
{
	const char *word = read_word(self, " \t\r\n.=[]{},#\"'");
	if (!word || !strchr("\"'", *word))
		return word;
	struct text key = { .arena = self->arena };
	for (const char *at = word + 1; at[1]; at++)
		text_printf(&key, "%s%c", *word == '\'' && strchr("\"\\", *at) ? "\\" : "", *at);
	return text_string(&key);
}

/* Reads a dotted key. Returns the table that holds its last part, which `leaf` gets. */
static cJSON *read_path(struct reader *self, cJSON *table, const char **leaf)
{
	while (cJSON_IsObject(table) && (*leaf = read_key(self)) && ++self->depth < DEEPEST) {
		if (!take(self, "."))
			return table;
		cJSON *next = cJSON_GetObjectItemCaseSensitive(table, *leaf);
		table = !next                                ? cJSON_AddObjectToObject(table, *leaf)
			: cJSON_IsArray(next) && next->child ? next->child->prev
							     : next;
	}
	return NULL;
}

static bool read_setting(struct reader *self, cJSON *table);

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST bounds it */
static bool read_value(struct reader *self, cJSON *parent, const char *key)
{
	const char *closer = take(self, "[") ? "]" : take(self, "{") ? "}" : NULL;
	const char *word = closer ? "" : read_word(self, "\r\n,]}#");
	if (!word)
		return false;
	cJSON *value = !closer          ? cJSON_CreateRaw(word)
		       : *closer == ']' ? cJSON_CreateArray()
					: cJSON_CreateObject();
	if (!(key ? cJSON_AddItemToObject(parent, key, value)
		  : cJSON_AddItemToArray(parent, value)))
		return false;
	for (int depth = self->depth + 1; closer && !take(self, closer); take(self, ","))
		if ((self->depth = depth) > DEEPEST ||
		    !(*closer == ']' ? read_value(self, value, NULL) : read_setting(self, value)))
			return false;
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool read_setting(struct reader *self, cJSON *table)
{
	const char *key;
	return (table = read_path(self, table, &key)) && take(self, "=") &&
	       read_value(self, table, key);
}

static cJSON *read_header(struct reader *self, cJSON *root)
{
	const char *key, *closer = take(self, "[") ? "]]" : "]";
	cJSON *parent = read_path(self, root, &key), *table;
	if (!parent || !take(self, closer))
		return NULL;
	cJSON *named = cJSON_GetObjectItemCaseSensitive(parent, key);
	if (!closer[1])
		return named ? named : cJSON_AddObjectToObject(parent, key);
	named = named ? named : cJSON_AddArrayToObject(parent, key);
	return cJSON_IsArray(named) && cJSON_AddItemToArray(named, table = cJSON_CreateObject())
		       ? table
		       : NULL;
}

cJSON *toml_read(struct arena *arena, const char *text)
{
	struct reader self = { arena, text, 0 };
	cJSON *root = cJSON_CreateObject(), *table = root;
	for (; table && take(&self, "") && *self.at; self.depth = 0)
		table = take(&self, "[")             ? read_header(&self, root)
			: read_setting(&self, table) ? table
						     : NULL;
	if (!table)
		cJSON_Delete(root);
	return table ? root : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree */
static void write_inline(struct text *out, const cJSON *item)
{
	if (item->string)
		text_printf(out, "\"%s\" = ", item->string);
	text_add(out, cJSON_IsRaw(item) ? item->valuestring : cJSON_IsArray(item) ? "[" : "{");
	for (const cJSON *child = item->child; child; child = child->next) {
		write_inline(out, child);
		text_add(out, child->next ? ", " : "");
	}
	text_add(out, cJSON_IsRaw(item) ? "" : cJSON_IsArray(item) ? "]" : "}");
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void write_table(struct text *out, const cJSON *table, const char *name)
{
	if (*name)
		text_printf(out, "[%s]\n", name + 1);
	for (const cJSON *item = table->child; item; item = item->next)
		if (!cJSON_IsObject(item)) {
			write_inline(out, item);
			text_add(out, "\n");
		}
	for (const cJSON *item = table->child; item; item = item->next)
		if (cJSON_IsObject(item))
			write_table(out, item,
				    arena_printf(out->arena, "%s.\"%s\"", name, item->string));
}

const char *toml_write(struct arena *arena, const cJSON *table)
{
	struct text out = { .arena = arena };
	write_table(&out, table, "");
	return text_string(&out);
}
