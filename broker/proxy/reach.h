/* One client's way to its target: whether it may go there, and the connection. */
#ifndef LANDSTRIP_PROXY_REACH_H
#define LANDSTRIP_PROXY_REACH_H

#include "broker/proxy/dial.h"
#include "broker/proxy/request.h"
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

/* A request to the proxy's own URL goes to a credential's upstream, with the real key. */
void swap_serve(struct proxy_connection *connection, const struct http_request *request);

#endif
