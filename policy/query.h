/* A denied request that waits for an answer, as its host has read it. */
#ifndef LANDSTRIP_POLICY_QUERY_H
#define LANDSTRIP_POLICY_QUERY_H

#include <string.h>

#include "policy/decide.h"

/* `reason`, `mechanism` and `exe` may be NULL. */
struct query {
	const char *id, *operation, *subject, *reason, *mechanism, *exe;
};

static inline enum operation query_operation(const struct query *query)
{
	if (!strcmp(query->operation, "read"))
		return OP_READ;
	if (!strcmp(query->operation, "write"))
		return OP_WRITE;
	return strcmp(query->operation, "bind") ? OP_CONNECT : OP_BIND;
}

/* A denial that the verdict on the path does not explain is for what lies beneath that path. */
static inline bool query_is_for_more(const struct query *query, const struct verdict *verdict)
{
	return !verdict->rule && query->reason && strcmp(query->reason, "allow_miss") != 0;
}

#endif
