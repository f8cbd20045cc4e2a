/* Command lines as tables, and the RUN options that landstrip and landstrip-exec share. */
#ifndef LANDSTRIP_OPTIONS_H
#define LANDSTRIP_OPTIONS_H

#include "runtime/launch.h"

/* What an option fills: a bool, a const char * or a struct strings. */
enum option_type { OPTION_SWITCH, OPTION_VALUE, OPTION_LIST };

struct option_row {
	const char *name;  /* "--policy" */
	const char *alias; /* "-p", or NULL */
	enum option_type type;
	size_t offset;     /* in the table's `values` */
	const char *value; /* "FILE"; one with "|" lists the only words accepted */
	const char *help;
	unsigned sets; /* bits that a table's mask selects by */
};

struct option_table {
	const struct option_row *rows; /* ended by a row without a name */
	unsigned mask;
	void *values;
};

/* The bits of shared_options. A program numbers its own from OPTIONS_OWN. */
enum { OPTIONS_GENERAL = 1, OPTIONS_RUN = 2, OPTIONS_TRAPS = 4, OPTIONS_OWN = 8 };

struct shared_words {
	bool debug, help, version;
	const char *trap_fd, *traps, *trap_format, *enforcement;
	struct strings inherit;
};

/* Fills a struct shared_words. */
extern const struct option_row shared_options[];

struct command_line {
	struct strings operands;
	char **rest; /* what follows "--", or NULL if there is none */
};

/* With `stop_at_operand`, `rest` starts at the first word that is not an option. */
bool options_parse(struct arena *arena, const struct option_table *tables, size_t table_count,
		   char **words, bool stop_at_operand, struct command_line *line,
		   struct failure *failure);
/* The table's lines of help. */
void options_describe(struct text *out, const struct option_table *table);
/* The position of a word in "a|b|c", or -1. */
int option_choice(const char *choices, const char *word);

/* Checks the descriptors, so call it before opening any. */
bool run_options_settle(struct arena *arena, const struct shared_words *words,
			struct run_options *options, struct failure *failure);
/* Whether stderr gets text rather than JSON. */
bool run_options_readable(const struct shared_words *words);
/* Fails unless the line has no operands beyond those expected, and a program after "--". */
bool options_need_program(const struct command_line *line, size_t operands,
			  struct failure *failure);

#endif
