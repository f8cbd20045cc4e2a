/* A program that makes single system calls for the tests, where a shell's tools would make many. */
#ifndef LANDSTRIP_PROBE_H
#define LANDSTRIP_PROBE_H

struct verb {
	const char *name; /* NULL ends a table */
	int word_count;
	long (*run)(char **words); /* negative, with errno set, on failure */
};

struct constant {
	const char *name; /* NULL ends a table */
	int value;
};

extern const struct verb file_verbs[], socket_verbs[], process_verbs[];

/* The values of a comma-separated list of names, or'ed together. Exits on an unknown one. */
int constants(const struct constant *table, char *names);
long number(const char *word);

#endif
