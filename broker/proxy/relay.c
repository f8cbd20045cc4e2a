#include "broker/proxy/relay.h"

enum { BUFFER_SIZE = 8 * 1024 };

struct flow {
	socket_fd from, to;
	struct body body;
	bool drained; /* nothing more will be read */
	bool ended, broken;
	size_t start, end;
	char *buffer;
};

static void flow_fill(struct flow *flow)
{
	long count = recv(flow->from, flow->buffer, BUFFER_SIZE, 0);
	if (count <= 0) {
		flow->drained = count == 0 || !socket_must_wait();
		return;
	}
	flow->start = 0;
	flow->end = body_take(&flow->body, flow->buffer, (size_t)count);
	flow->drained = flow->end < (size_t)count;
}

static void flow_flush(struct flow *flow)
{
	long count = send(flow->to, flow->buffer + flow->start, (int)(flow->end - flow->start), 0);
	if (count >= 0)
		flow->start += (size_t)count;
	else if (!socket_must_wait())
		flow->ended = flow->broken = true;
}

static void flow_advance(struct flow *flow)
{
	if (flow->start == flow->end)
		flow_fill(flow);
	if (flow->start < flow->end)
		flow_flush(flow);
	if (flow->start == flow->end && flow->drained) {
		shutdown(flow->to, SHUT_WR);
		flow->ended = true;
	}
}

static struct pollfd flow_interest(const struct flow *flow)
{
	if (flow->ended)
		return (struct pollfd){ .fd = NO_SOCKET };
	if (flow->start < flow->end)
		return (struct pollfd){ .fd = flow->to, .events = POLLOUT };
	return (struct pollfd){ .fd = flow->from, .events = POLLIN };
}

void wire_relay(socket_fd client, socket_fd server, struct body sent, int idle_milliseconds)
{
	char buffers[2][BUFFER_SIZE];
	struct flow up = { .from = client, .to = server, .body = sent, .buffer = buffers[0] };
	struct flow down = {
		.from = server, .to = client, .body.state = BODY_ENDLESS, .buffer = buffers[1]
	};
	/* A server that has stopped reading may still have a reply to give. */
	while (!down.broken && !(up.ended && down.ended)) {
		struct pollfd wanted[] = { flow_interest(&up), flow_interest(&down) };
		int ready = poll(wanted, COUNT_OF(wanted), idle_milliseconds);
		if (ready == 0 || (ready < 0 && !socket_must_wait()))
			return;
		if (!up.ended && wanted[0].revents)
			flow_advance(&up);
		if (!down.ended && wanted[1].revents)
			flow_advance(&down);
	}
}
