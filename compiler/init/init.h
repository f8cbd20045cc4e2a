/* A first policy, with the hosts that lock files and tool settings name. Their text is not trusted. */
#ifndef LANDSTRIP_INIT_H
#define LANDSTRIP_INIT_H

#include "base/keyset.h"
#include "policy/place.h"

/* YAML, for the project in the current folder. */
const char *init_policy_text(struct arena *arena, const struct place *place, bool *allows_hosts);

/*
 * Adds the host, with its port if it has one, of each URL that follows a marker. `markers` is a
 * list such as "index-url|<mirror>". A tag reaches to its end tag, a marker that ends in "{" to the
 * next "}", and any other to the end of its line. Nothing else of a URL is kept, since it may hold
 * a password.
 */
void hosts_collect(struct keyset *hosts, const char *text, const char *markers);
/* An address or localhost, which the proxy would open though it is not public. */
bool host_is_local(const char *host);

#endif
