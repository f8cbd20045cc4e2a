/*
 * Carries connections from the command's own loopback to the same address outside. Init makes the
 * listeners, so the command has no say in where a connection leads.
 */
#include <poll.h>
#include <pthread.h>
#include <string.h>

#include "base/posix/descriptors.h"
#include "base/posix/helpers.h"
#include "base/posix/passing.h"
#include "broker/proxy/dial.h"
#include "broker/proxy/relay.h"
#include "runtime/linux/mounts/inside.h"

enum { LAST_WORDS_SECONDS = 5, OUT_OF_DESCRIPTORS_MS = 50 };

static bool send_listener(int forwarder, struct inet_address address)
{
	AUTO_CLOSE int listener = socket(address.v6 ? AF_INET6 : AF_INET,
					 SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	return listener >= 0 && dial_listen(listener, &address, SOMAXCONN) &&
	       descriptor_send(forwarder, 0, listener, MSG_NOSIGNAL);
}

bool forwarder_supply(const struct init_settings *settings, struct failure *failure)
{
	const uint16_t *ports = (const void *)settings->ports.data;
	for (size_t i = 0; i < settings->ports.size / sizeof(*ports); i++) {
		struct inet_address v4 = { false, { 127, 0, 0, 1 }, ports[i] };
		struct inet_address v6 = { true, { [15] = 1 }, ports[i] };
		if (!send_listener(settings->plain.forwarder, v4))
			return fail_setup(failure, "mounts", "cannot forward port %u: %s", ports[i],
					  strerror(errno));
		/* Not every machine has IPv6. */
		send_listener(settings->plain.forwarder, v6);
	}
	return true;
}

static void carry(void *argument)
{
	AUTO_CLOSE int inside = (int)(intptr_t)argument;
	struct sockaddr_storage address = { 0 };
	socklen_t size = sizeof(address);
	struct wire client = { 0 }, server = { 0 };
	getsockname(inside, (struct sockaddr *)&address, &size);
	AUTO_CLOSE int outside = socket(address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (!connect(outside, (struct sockaddr *)&address, size) && wire_adopt(&client, inside) &&
	    wire_adopt(&server, outside))
		wire_relay(&client, &server, NULL, -1);
	else /* It is too late to refuse, and a reset is the nearest thing. */
		setsockopt(inside, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
			   sizeof(struct linger));
}

/* All that wait, since this may be the last look before init ends. */
static void take_connections(int listener)
{
	for (int inside; (inside = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		if (!thread_start(carry, (void *)(intptr_t)inside))
			close(inside);
	if (errno == EMFILE)
		poll(NULL, 0, OUT_OF_DESCRIPTORS_MS);
}

static void forward_until_init_ends(int init)
{
	struct arena arena = { 0 };
	struct pollfd *watched = NULL;
	size_t count = 0;
	uint8_t unused;
	server_process_prepare();
	for (int fd = init; fd >= 0; descriptor_receive(init, &unused, &fd, MSG_CMSG_CLOEXEC)) {
		*arena_push(&arena, watched, count) = (struct pollfd){ fd, POLLIN, 0 };
		do {
			poll(watched, count, -1);
			for (size_t i = 1; i < count; i++)
				if (watched[i].revents)
					take_connections(watched[i].fd);
		} while (!watched[0].revents);
	}
	arena_free(&arena);
}

static _Noreturn void forwarder_run(int init, int proxy_socket)
{
	step_back(FDS(init, proxy_socket ? proxy_socket : -1));
	forward_until_init_ends(init);
	if (proxy_socket)
		close(proxy_socket);
	/* What the command sent last may still be on its way. The last thread ends the process. */
	alarm(LAST_WORDS_SECONDS);
	pthread_exit(NULL);
}

int forwarder_start(int proxy_socket)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	AUTO_CLOSE int outer = ends[0];
	AUTO_CLOSE int inner = ends[1];
	pid_t forked = helper_fork();
	if (forked == 0)
		forwarder_run(outer, proxy_socket);
	return forked < 0 ? -1 : fd_take(&inner);
}
