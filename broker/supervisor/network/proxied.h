/*
 * Under --proxy, a command's lookups and its connections to other machines are the proxy's to
 * answer and to judge (broker/proxy_call.h). Nothing here decides, and nothing here has any state.
 *
 * No lookup travels over UDP. When a socket is aimed at port 53, we put in its place one end of a
 * socket pair that leads to the proxy, and that ignores addresses. So there is no address to race.
 */
#ifndef LANDSTRIP_SUPERVISOR_PROXIED_H
#define LANDSTRIP_SUPERVISOR_PROXIED_H

#include "broker/supervisor/network/endpoint.h"

/* Whether this connect or send, whose address has been read, goes to the proxy. */
bool proxied_takes(const struct call_request *request, const struct socket_call *endpoint);
/* Whether this bind is reported as done and left undone: musl's resolver gives up if it fails. */
bool proxied_skips_bind(const struct call_request *request, const struct socket_call *endpoint);
/* For a TCP socket that it takes. Gives what a handler would. */
long proxied_connect(struct call_request *request, const struct socket_call *endpoint);
/* For a UDP socket that it takes: replaces the descriptor, ours and the caller's. 0 or -errno. */
int proxied_lookup(struct call_request *request, struct socket_call *endpoint);
/* Lets the proxy write the lines that it has held back, and waits a moment at most for that. */
void proxied_tell_end(const struct supervisor *supervisor);

#endif
