/* One client's way to its target: whether it may go there, and the connection. */
#ifndef LANDSTRIP_PROXY_REACH_H
#define LANDSTRIP_PROXY_REACH_H

#include "broker/proxy/dial.h"
#include "broker/proxy/reply.h"
#include "broker/proxy/server.h"

enum outcome { CONNECTED, REFUSED, UNREACHABLE };

struct proxy_connection {
	struct server *server;
	struct arena arena;
	struct wire client, remote;
	struct trap_process process; /* known only if the supervisor made the connection */
	struct endpoint target;
	bool tunnel;
	bool named_by_policy; /* a credential's upstream, which only deniedDomains can close */

	const struct upstream *upstream;
	struct addresses addresses; /* to connect to: the target's, or the upstream proxy's */
	const char *reason;         /* why there is no connection */
};

/* The two halves of reach_target. The first gives CONNECTED if the second may follow. */
enum outcome reach_judge(struct proxy_connection *connection);
enum outcome reach_dial(struct proxy_connection *connection);
enum outcome reach_target(struct proxy_connection *connection);
/* Writes the trap. */
enum outcome reach_refuse(struct proxy_connection *connection, const char *reason);

/* These answer an HTTP client, and return false, as there is nothing to relay. */
bool reach_reject(struct proxy_connection *connection, const char *status, const char *explanation);
bool reach_explain(struct proxy_connection *connection, enum outcome outcome);

/*
 * Sends the head and the request's body, passes the reply on, and says whether another request may
 * follow. A `reused` connection that closes unanswered is passed on as that, for the client to retry.
 */
bool reach_converse(struct proxy_connection *connection, const char *head, struct reply *reply,
		    bool reused);

/* An entry of network.credentials if the proxy must read all that is sent to this target, or NULL. */
const struct credential_rule *swap_rule_for(const struct server *server,
					    const struct endpoint *target);
/* Serves one request under such an entry, or with NULL one to the proxy's own URL. As above. */
bool swap_serve(struct proxy_connection *connection, const struct credential_rule *route,
		struct http_request *request);
/* Serves every request of a client that takes the proxy for the entry's host. */
void proxy_connection_end(struct proxy_connection *connection, const struct credential_rule *route);

#endif
