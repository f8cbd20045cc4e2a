/* What allowedDomains and deniedDomains say of a host. */
#ifndef LANDSTRIP_DOMAIN_H
#define LANDSTRIP_DOMAIN_H

#include "runtime/ir.h"

/* "name", "name:443", "[::1]:443" or "::1", taken apart. It points into the text. */
struct authority {
	const char *host; /* without brackets or a trailing dot */
	size_t length;
	uint16_t port; /* 0 if there is none */
};

struct domain_verdict {
	bool allowed;
	const char *entry; /* that decided; NULL when the host is in neither list */
};

/* False if the host is empty or the port is not from 1 to 65535. */
bool authority_parse(const char *text, struct authority *authority);
/* "*.x" matches names beneath x, "*" every host, and an entry without a port every port. */
bool domain_matches(const char *entry, const struct authority *target);
/* A denial wins. */
struct domain_verdict domain_decide(const struct network *network, const struct authority *target);

#endif
