/* Command lines as tables. */
#ifndef LANDSTRIP_OPTIONS_H
#define LANDSTRIP_OPTIONS_H

#include "base/failure.h"

/* What an option fills: a bool, a const char * or a struct strings. */
enum option_type { OPTION_SWITCH, OPTION_VALUE, OPTION_LIST };

struct option_row {
	const char *name;  /* "--policy" */
	const char *alias; /* "-p", or NULL */
	enum option_type type;
	size_t offset;     /* in the table's `values` */
	const char *value; /* "FILE"; one with "|" lists the only words accepted */
	const char *help;  /* NULL for an option that only our own programs give */
	unsigned sets;     /* bits that a table's mask selects by */
};

struct option_table {
	const struct option_row *rows; /* ended by a row without a name */
	unsigned mask;
	void *values;
};

struct command_line {
	struct strings operands;
	char **rest; /* what follows "--", or NULL if there is none */
};

/* With `stop_at_operand`, `rest` starts at the first word that is not an option. */
bool options_parse(struct arena *arena, const struct option_table *tables, size_t table_count,
		   char **words, bool stop_at_operand, struct command_line *line,
		   struct failure *failure);
bool option_is_given(const struct option_table *table, const struct option_row *row);
/* The table's lines of help. */
void options_describe(struct text *out, const struct option_table *table);
/* The position of a word in "a|b|c", or -1. */
int option_choice(const char *choices, const char *word);

/* Fails unless the line has no operands beyond those expected, and a program after "--". */
bool options_need_program(const struct command_line *line, size_t operands,
			  struct failure *failure);

#endif
