#include "base/options.h"

#include <string.h>

enum { HELP_COLUMN = 30 };

struct parser {
	struct arena *arena;
	const struct option_table *tables;
	size_t table_count;
	char **next;
	struct failure *failure;
};

/* One option as it was written. */
struct spelling {
	const char *name;
	const char *value; /* joined to the name, or NULL */
};

int option_choice(const char *choices, const char *word)
{
	for (int position = 0;; position++) {
		size_t length = strcspn(choices, "|");
		if (length == strlen(word) && !strncmp(choices, word, length))
			return position;
		if (!choices[length])
			return -1;
		choices += length + 1;
	}
}

/* "--name=value", or "-nvalue" and "-n=value". */
static struct spelling split_option(struct arena *arena, const char *word)
{
	size_t length = word[1] == '-' ? strcspn(word, "=") : 2;
	if (!word[length])
		return (struct spelling){ word, NULL };
	return (struct spelling){ arena_strndup(arena, word, length),
				  word + length + (word[length] == '=') };
}

static bool take_value(struct parser *parser, const struct option_row *row, struct spelling *given)
{
	/* A forgotten value must not swallow the next option, which may be a denial. */
	if (!given->value && *parser->next && strncmp(*parser->next, "--", 2) != 0)
		given->value = *parser->next++;
	if (!given->value)
		return fail(parser->failure, CODE_USAGE_ERROR, "%s needs a value: %s", given->name,
			    row->value);
	if (strchr(row->value, '|') && option_choice(row->value, given->value) < 0)
		return fail(parser->failure, CODE_USAGE_ERROR, "%s takes %s, not '%.200s'",
			    given->name, row->value, given->value);
	return true;
}

static bool store(struct parser *parser, const struct option_row *row, struct spelling given,
		  void *field)
{
	if (row->type == OPTION_SWITCH) {
		*(bool *)field = true;
		return !given.value ||
		       fail(parser->failure, CODE_USAGE_ERROR, "%s takes no value", given.name);
	}
	if (!take_value(parser, row, &given))
		return false;
	if (row->type == OPTION_LIST) {
		strings_add(parser->arena, field, given.value);
		return true;
	}
	if (*(const char **)field)
		return fail(parser->failure, CODE_USAGE_ERROR, "%s is given twice", given.name);
	if (!*given.value)
		return fail(parser->failure, CODE_USAGE_ERROR, "the value of %s is empty",
			    given.name);
	*(const char **)field = given.value;
	return true;
}

static bool row_is(const struct option_row *row, const char *name)
{
	return !strcmp(row->name, name) || (row->alias && !strcmp(row->alias, name));
}

static bool parse_option(struct parser *parser)
{
	struct spelling given = split_option(parser->arena, *parser->next++);
	for (size_t i = 0; i < parser->table_count; i++) {
		const struct option_table *table = &parser->tables[i];
		for (const struct option_row *row = table->rows; row->name; row++) {
			if (!row_is(row, given.name))
				continue;
			if (!(row->sets & table->mask))
				return fail(parser->failure, CODE_USAGE_ERROR,
					    "%s does not apply here", given.name);
			return store(parser, row, given, (char *)table->values + row->offset);
		}
	}
	return fail(parser->failure, CODE_USAGE_ERROR, "unknown option '%.200s'", given.name);
}

bool options_parse(struct arena *arena, const struct option_table *tables, size_t table_count,
		   char **words, bool stop_at_operand, struct command_line *line,
		   struct failure *failure)
{
	struct parser parser = { arena, tables, table_count, words, failure };
	*line = (struct command_line){ 0 };
	while (*parser.next && !line->rest) {
		const char *word = *parser.next;
		if (!strcmp(word, "--")) {
			line->rest = parser.next + 1;
		} else if (word[0] == '-' && word[1]) {
			if (!parse_option(&parser))
				return false;
		} else if (stop_at_operand) {
			line->rest = parser.next;
		} else {
			strings_add(arena, &line->operands, *parser.next++);
		}
	}
	return true;
}

bool option_is_given(const struct option_table *table, const struct option_row *row)
{
	const void *field = (const char *)table->values + row->offset;
	if (row->type == OPTION_SWITCH)
		return *(const bool *)field;
	return row->type == OPTION_VALUE ? *(const char *const *)field != NULL
					 : ((const struct strings *)field)->count > 0;
}

bool options_need_program(const struct command_line *line, size_t operands, struct failure *failure)
{
	if (line->operands.count > operands)
		return fail(failure, CODE_USAGE_ERROR,
			    "unexpected '%.200s'; the program goes after --",
			    line->operands.items[operands]);
	if (!line->rest || !line->rest[0])
		return fail(failure, CODE_USAGE_ERROR, "no program to run; name it after --");
	return true;
}

static void describe_row(struct text *out, const struct option_row *row)
{
	size_t start = out->length;
	bool letter = row->alias && row->alias[1] != '-';
	text_printf(out, "  %2s%c %s", letter ? row->alias : "", letter ? ',' : ' ', row->name);
	if (row->value)
		text_printf(out, " %s", row->value);
	int used = (int)(out->length - start);
	if (used > HELP_COLUMN - 2) {
		text_add(out, "\n");
		used = 0;
	}
	text_printf(out, "%*s%s\n", HELP_COLUMN - used, "", row->help);
}

void options_describe(struct text *out, const struct option_table *table)
{
	for (const struct option_row *row = table->rows; row->name; row++)
		if (row->help && (row->sets & table->mask))
			describe_row(out, row);
}
