/*
 * Under --proxy, a command's lookups and its connections to other machines are the proxy's to
 * answer and to judge (broker/proxy_call.h). Nothing here decides. A mutex guards the peers.
 *
 * No lookup travels over UDP. When a socket is aimed at port 53, we put in its place one end of a
 * socket pair that leads to the proxy, and that ignores addresses. So there is no address to race.
 */
#ifndef LANDSTRIP_SUPERVISOR_PROXIED_H
#define LANDSTRIP_SUPERVISOR_PROXIED_H

#include "broker/supervisor/core/request.h"
#include "broker/supervisor/network/socket_call.h"

struct proxied_calls {
	/* Whether this connect or send, whose address has been read, goes to the proxy. */
	bool (*takes)(const struct call_request *request, const struct socket_call *endpoint);
	/* The proxy would allow this and connect to the very same place, so it need not carry it. */
	bool (*is_listed_loopback)(const struct call_request *request,
				   const struct socket_call *endpoint,
				   const struct inet_address *address);
	/* Whether this bind is reported as done and left undone: musl's resolver gives up if it fails. */
	bool (*skips_bind)(const struct call_request *request, const struct socket_call *endpoint);
	/* For a stream socket that it takes. Gives what a handler would. */
	long (*connect)(struct call_request *request, const struct socket_call *endpoint);
	/* For a UDP socket that it takes: replaces the descriptor, ours and the caller's. 0 or -errno. */
	int (*lookup)(struct call_request *request, struct socket_call *endpoint);
	/* Shows such a socket the peer that the command asked for. */
	call_handler *handle_peer_name;
	/* Call it once a socket has been connected without the proxy. */
	void (*note_peer)(const struct socket_call *endpoint);
	/* Lets the proxy write the lines that it has held back, and waits a moment at most for that. */
	void (*tell_end)(const struct supervisor *supervisor);
};

/* Only for a run that has a proxy. It is NULL in the loader, which starts no proxy. */
extern const struct proxied_calls *const proxied_calls;

static inline bool proxy_takes(const struct call_request *request,
			       const struct socket_call *endpoint)
{
	return request->supervisor->proxy && proxied_calls->takes(request, endpoint);
}

#endif
