/* One line from a query host: a JSON object with "query_id" and "action". */
#ifndef LANDSTRIP_ANSWER_H
#define LANDSTRIP_ANSWER_H

#include <stdbool.h>
#include <stddef.h>

struct answer {
	const char *id; /* within the line, as it is spelled there */
	size_t id_length;
	bool allow; /* only for a well-formed line whose one action is "allow" */
};

/* line[length] must be NUL. False if the line does not name exactly one query. */
bool answer_parse(const char *line, size_t length, struct answer *answer);

#endif
