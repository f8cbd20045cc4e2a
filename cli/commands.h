/* The commands and their options as tables, which both the parser and the help read. */
#ifndef LANDSTRIP_COMMANDS_H
#define LANDSTRIP_COMMANDS_H

#include "cli/command.h"
#include "base/run_options.h"

enum {
	OPTIONS_POLICY = OPTIONS_OWN,
	OPTIONS_ARTIFACT = OPTIONS_OWN << 1,
	OPTIONS_TOOL = OPTIONS_OWN << 2,
	OPTIONS_TARGET = OPTIONS_OWN << 3,
	OPTIONS_EMIT = OPTIONS_OWN << 4,
	OPTIONS_OUTPUT = OPTIONS_OWN << 5,
	OPTIONS_CHECK = OPTIONS_OWN << 6,
	OPTIONS_CACHE = OPTIONS_OWN << 7,
	OPTIONS_PROXY = OPTIONS_OWN << 8,
	OPTIONS_ALL = OPTIONS_OWN << 9,
	OPTIONS_CONNECT = OPTIONS_OWN << 10,
	OPTIONS_FORMAT = OPTIONS_OWN << 11,
	OPTIONS_PATCH = OPTIONS_OWN << 12,
	OPTIONS_FORCE = OPTIONS_OWN << 13,
	OPTIONS_SINCE = OPTIONS_OWN << 23,
	OPTIONS_PRUNE = OPTIONS_OWN << 14,
	OPTIONS_DOCTOR = OPTIONS_OWN << 20,
	OPTIONS_ASK = OPTIONS_OWN << 15,
	OPTIONS_SHORT = OPTIONS_OWN << 24,
	OPTIONS_AS = OPTIONS_OWN << 17,
	OPTIONS_REVIEW = OPTIONS_OWN << 18,
	OPTIONS_HOMES = OPTIONS_OWN << 16,
};

/* What a command takes besides options. */
enum arguments {
	TAKES_NOTHING,
	TAKES_ONE_OPERAND,
	TAKES_TWO_OPERANDS,
	TAKES_PROGRAM,
	TAKES_PROGRAM_OR_NONE,
	TAKES_RUN_AND_PATHS, /* one operand at most, and any words after "--" */
	TAKES_OWN_WORDS,     /* which it parses itself */
	TAKES_COMMAND,       /* it only groups others */
};

struct command {
	const char *name; /* "policy validate"; "" for landstrip itself */
	command_fn *run;  /* NULL if it only groups others */
	unsigned options;
	enum arguments arguments;
	const char *summary, *synopsis, *examples;
};

/* landstrip itself comes first, then the row of every agent, and a row without a name last. */
extern const struct command commands[];
#define AGENT_COMMAND (&commands[1])

/* These fill a struct invocation. */
extern const struct option_row cli_options[];
/* The flags of the policy keys, which fill a struct sources. */
const struct option_row *key_options(void);

const char *command_help(struct arena *arena, const struct command *command);

struct cli_request {
	const struct command *command; /* as far as it was understood, even after a failure */
	struct shared_words shared;
	struct invocation invocation;
};

/* Fails only with usage errors. With help or version set, the rest is left unchecked. */
bool cli_request_parse(struct arena *arena, char **words, struct cli_request *request,
		       struct failure *failure);

#endif
