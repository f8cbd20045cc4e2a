/* A denied request that waits for an answer, as its host has read it. */
#ifndef LANDSTRIP_POLICY_QUERY_H
#define LANDSTRIP_POLICY_QUERY_H

#include <string.h>

#include "policy/decide.h"

/* `reason`, `mechanism` and `exe` may be NULL. */
struct query {
	const char *id, *operation, *subject, *reason, *mechanism, *exe;
	/* If only one setting of a git config file is at stake. A removal has no value. */
	const char *git_key, *git_value;
};

static inline enum operation query_operation(const struct query *query)
{
	if (!strcmp(query->operation, "read"))
		return OP_READ;
	if (!strcmp(query->operation, "write"))
		return OP_WRITE;
	return strcmp(query->operation, "bind") ? OP_CONNECT : OP_BIND;
}

/* A denial that the verdict on the path does not explain is for its content, or what lies beneath. */
static inline bool query_is_for_more(const struct query *query, const struct verdict *verdict)
{
	return query->git_key ||
	       (!verdict->rule && query->reason && strcmp(query->reason, "allow_miss") != 0);
}

#endif
