/* probe VERB WORD... [VERB WORD...]...: runs the verbs in turn, until one fails. */
#include "probe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Not 1, so that a mistake in a test cannot pass for a denial. */
enum { USAGE_STATUS = 64 };

static _Noreturn void misuse(const char *word)
{
	fprintf(stderr, "probe: cannot make sense of %s\n", word);
	exit(USAGE_STATUS);
}

int constants(const struct constant *table, char *names)
{
	int value = 0;

	for (const char *name = strtok(names, ","); name; name = strtok(NULL, ",")) {
		const struct constant *row = table;

		while (row->name && strcmp(row->name, name) != 0)
			row++;
		if (!row->name)
			misuse(name);
		value |= row->value;
	}
	return value;
}

long number(const char *word)
{
	char *end;
	long value = strtol(word, &end, 0);

	if (end == word || *end)
		misuse(word);
	return value;
}

static const struct verb *find_verb(const char *name)
{
	const struct verb *tables[] = { file_verbs, socket_verbs, process_verbs, NULL };

	for (const struct verb **table = tables; *table; table++)
		for (const struct verb *verb = *table; verb->name; verb++)
			if (strcmp(verb->name, name) == 0)
				return verb;
	misuse(name);
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IONBF, 0);
	for (int at = 1; at < argc;) {
		const struct verb *verb = find_verb(argv[at++]);

		if (verb->word_count > argc - at)
			misuse(verb->name);
		if (verb->run(argv + at) < 0) {
			perror(verb->name);
			return 1;
		}
		at += verb->word_count;
	}
	return 0;
}
