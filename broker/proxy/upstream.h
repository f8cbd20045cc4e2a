/* Further proxies, through which allowed connections go on. */
#ifndef LANDSTRIP_PROXY_UPSTREAM_H
#define LANDSTRIP_PROXY_UPSTREAM_H

#include "broker/proxy/wire.h"
#include "policy/domain.h"

struct upstream {
	bool socks;
	struct endpoint endpoint;
	const char *user, *password; /* NULL without a login */
	const char *fields;          /* the login as header lines, or "" */
};

struct upstreams {
	const struct upstream *requests, *tunnels; /* NULL for none */
	struct strings bypass;                     /* in the form of allowedDomains */
	struct strings bypass_networks;            /* "10.0.0.0/8" */
};

/* `parent` is the value of network.parentProxy, or "". Our environment fills in what it lacks. */
bool upstreams_find(struct arena *arena, const char *parent, struct upstreams *upstreams,
		    struct failure *failure);
/* NULL to connect directly. */
const struct upstream *upstream_for(const struct upstreams *upstreams,
				    const struct endpoint *target, bool tunnel);
bool upstream_open_tunnel(struct arena *arena, const struct upstream *upstream,
			  const struct wire *wire, const struct endpoint *target);

#endif
