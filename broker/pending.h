/* The queries that a host has yet to answer. The table's owner provides the memory and the lock. */
#ifndef LANDSTRIP_BROKER_PENDING_H
#define LANDSTRIP_BROKER_PENDING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pending {
	struct pending *next;
	char id[32];
	bool answered, allowed;
};

struct pending_table {
	const char *prefix;    /* of each id, so that two tables can share one host */
	struct pending *first; /* the newest */
	size_t count;
	uint64_t issued;
};

/* Gives the query its id. */
void pending_add(struct pending_table *table, struct pending *query);
void pending_remove(struct pending_table *table, struct pending *query);
/*
 * Applies a line from the host, which a NUL must follow. Only a query's first answer counts, and
 * *answered is that query or NULL. False if the line names no id with this table's prefix.
 */
bool pending_answer(struct pending_table *table, const char *line, size_t length,
		    struct pending **answered);

#endif
