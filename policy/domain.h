/* What allowedDomains and deniedDomains say of a host. */
#ifndef LANDSTRIP_DOMAIN_H
#define LANDSTRIP_DOMAIN_H

#include "policy/endpoint.h"

struct domain_verdict {
	bool allowed;
	const char *entry; /* that decided; NULL when the host is in neither list */
};

/*
 * "*.x" matches x and names beneath it, "*" every host, "localhost" every address of loopback too,
 * and an entry without a port every port.
 */
bool domain_matches(const char *entry, const struct endpoint *target, bool wildcards);
bool domain_is_listed(const struct strings *entries, const struct endpoint *target);
/* A denial wins, and no wildcard allows an address that is not public. */
struct domain_verdict domain_decide(const struct network *network, const struct endpoint *target);
/* Whether any port of that name is allowed, so that it may be looked up. */
bool domain_allows_some_port(const struct network *network, const struct endpoint *name);
/* Whether an address that an allowed name resolved to may be used. A trusted one may be private. */
bool domain_accepts_answer(const struct network *network, const struct inet_address *answer,
			   bool trusted);
/* Refuses an entry that could never match, so that no denial is silently void. */
bool domain_check_entries(const struct network *network, struct failure *failure);

#endif
