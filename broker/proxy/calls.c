#include "broker/proxy/calls.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "broker/proxy_call.h"
#include "broker/proxy/directory.h"
#include "broker/proxy/reach.h"
#include "broker/proxy/relay.h"
#include "broker/proxy/client.h"

enum { BACKLOG = 16, FULL_RETRY_MILLISECONDS = 50 };

struct errand {
	struct directory *directory;
	uint8_t kind;
	/* Its client is the supervisor, whose hanging up withdraws a query. */
	struct proxy_session session;
	struct errand_request request;
	struct wire listener;
	uint16_t port; /* the listener's */
};

static bool open_listener(struct errand *errand)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	socklen_t size = sizeof(address);
	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	socket_fd made = socket(AF_INET, SOCK_STREAM, 0);
	bool open = made != NO_SOCKET && wire_adopt(&errand->listener, made) &&
		    !bind(made, (struct sockaddr *)&address, size) && !listen(made, BACKLOG) &&
		    !getsockname(made, (struct sockaddr *)&address, &size);
	errand->port = ntohs(address.sin_port);
	return open;
}

/* Returns whether there was no error. The supervisor may have stopped waiting, which is none. */
static bool answer(struct errand *errand, int error)
{
	struct errand_answer message = { error, errand->port };
	wire_allow(&errand->session.client, errand->session.server->limits.request_milliseconds);
	wire_write(&errand->session.client, &message, sizeof(message));
	return !error;
}

/* Any process of this machine can connect to the port, so all but the command's socket is shut out. */
static socket_fd accept_command(struct errand *errand)
{
	struct sockaddr_in expected, peer = { 0 };
	if (!wire_read(&errand->session.client, &expected, sizeof(expected)))
		return NO_SOCKET;
	wire_allow(&errand->listener, errand->session.server->limits.request_milliseconds);
	while (wire_wait(&errand->listener, POLLIN)) {
		socklen_t size = sizeof(peer);
		socket_fd client = accept(errand->listener.socket, (struct sockaddr *)&peer, &size);
		if (client == NO_SOCKET)
			break;
		if (peer.sin_port == expected.sin_port &&
		    peer.sin_addr.s_addr == expected.sin_addr.s_addr)
			return client;
		socket_close(client);
	}
	return NO_SOCKET;
}

static int error_of(enum outcome outcome, int if_unreachable)
{
	if (outcome != UNREACHABLE)
		return outcome == REFUSED ? EACCES : 0;
	return socket_ran_out() ? ENOBUFS : if_unreachable;
}

static bool reach_for_command(struct errand *errand, bool is_for_us)
{
	struct proxy_session *session = &errand->session;
	int error = is_for_us ? 0 : error_of(reach_judge(session), EHOSTUNREACH);
	if (!error && !open_listener(errand))
		error = ENOBUFS;
	return answer(errand, error) &&
	       answer(errand, is_for_us ? 0 : error_of(reach_dial(session), ECONNREFUSED));
}

static const char *path_or_null(char path[ERRAND_PATH_SIZE])
{
	path[ERRAND_PATH_SIZE - 1] = '\0';
	return *path ? path : NULL;
}

static void serve_connection(struct errand *errand)
{
	struct proxy_session *session = &errand->session;
	struct errand_request *request = &errand->request;
	struct server *server = session->server;
	session->process = (struct client_process){ request->pid, path_or_null(request->exe),
						    path_or_null(request->cwd) };
	session->target = directory_target(&session->arena, errand->directory, &request->to);
	session->tunnel = true;
	/* A client that does know of the proxy comes this way too, so that its traps name it. */
	bool to_proxy = inet_is_loopback(&request->to) && request->to.port == server->port;
	bool to_resolver = session->target.is_address && request->to.port == DNS_PORT;
	socket_fd client = reach_for_command(errand, to_proxy || to_resolver)
				   ? accept_command(errand)
				   : NO_SOCKET;
	wire_close(&errand->listener);
	wire_close(&session->client);
	arena_free(&session->arena);
	if (client == NO_SOCKET)
		return;
	if (to_proxy)
		proxy_session_serve(server, client, session->process);
	else if (wire_adopt(&session->client, client) && to_resolver)
		directory_serve_stream(errand->directory, &session->client);
	else
		wire_relay(client, session->remote.socket, (struct body){ .state = BODY_ENDLESS },
			   server->limits.idle_milliseconds);
}

static void finish(struct errand *errand)
{
	wire_close(&errand->session.remote);
	wire_close(&errand->session.client);
	errand->session.server->connections--;
	free(errand);
}

static void run_errand(void *argument)
{
	struct errand *errand = argument;
	struct wire *client = &errand->session.client;
	wire_allow(client, errand->session.server->limits.request_milliseconds);
	if (errand->kind == ERRAND_LOOKUP)
		directory_serve_packets(errand->directory, client);
	else if (errand->kind == ERRAND_END)
		reporter_release(&errand->session.server->reporter);
	else if (wire_read(client, &errand->request, sizeof(errand->request)))
		serve_connection(errand);
	finish(errand);
}

static void start_errand(struct server *server, struct directory *directory, uint8_t kind,
			 int channel)
{
	struct errand *errand = calloc(1, sizeof(*errand));
	if (!errand) {
		socket_close(channel);
		return;
	}
	errand->directory = directory;
	errand->kind = kind;
	errand->session.server = server;
	errand->session.remote.socket = errand->listener.socket = NO_SOCKET;
	server->connections++;
	if (!wire_adopt(&errand->session.client, channel) || !thread_start(run_errand, errand))
		finish(errand);
}

/* False at the end. The channel is -1 if we had no descriptor left for it. */
static bool receive_errand(int lifeline, void *kind, int *channel)
{
	_Alignas(struct cmsghdr) char control[64] = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ kind, 1 },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	ssize_t count;
	do
		count = recvmsg(lifeline, &message, 0);
	while (count < 0 && errno == EINTR);
	const struct cmsghdr *head = CMSG_FIRSTHDR(&message);
	*channel = -1;
	if (count > 0 && head && head->cmsg_len == CMSG_LEN(sizeof(*channel)))
		memcpy(channel, CMSG_DATA(head), sizeof(*channel));
	return count > 0;
}

void errands_serve(struct server *server, int lifeline)
{
	/* Errands may outlast this call, so the arena is never freed. */
	static struct arena arena;
	struct directory *directory = NULL;
	uint8_t kind = 0;
	for (int channel; receive_errand(lifeline, &kind, &channel);) {
		while (server->connections >= server->limits.connections)
			sleep_milliseconds(FULL_RETRY_MILLISECONDS);
		if (!directory)
			directory = directory_new(&arena, server);
		if (channel >= 0)
			start_errand(server, directory, kind, channel);
	}
}
