#include "broker/proxy/relay.h"

#include "broker/proxy/request.h"

/* A flow that has carried BULK bytes gets a conduit, if one can be had. */
enum { BUFFER_SIZE = 8 * 1024, BULK = 1024 * 1024, LAST_WORDS_MS = 1000 };

struct flow {
	socket_fd from, to;
	struct body body;
	bool drained; /* nothing more will be read */
	bool ended, broken;
	size_t start, end;
	uint64_t moved;
	char *buffer;
	bool piped; /* the bytes wait in the conduit, and not in the buffer */
	int conduit[2];
};

static void flow_fill(struct flow *flow)
{
	if (!flow->piped && flow->moved >= BULK && flow->body.state == BODY_ENDLESS)
		flow->piped = conduit_open(flow->conduit);
	long count = flow->piped ? conduit_move(flow->from, flow->conduit[1], BULK)
				 : recv(flow->from, flow->buffer, BUFFER_SIZE, 0);
	if (count <= 0) {
		flow->drained = count == 0 || !socket_must_wait();
		return;
	}
	flow->moved += (uint64_t)count;
	flow->start = 0;
	flow->end = body_take(&flow->body, flow->buffer, (size_t)count);
	flow->drained = flow->end < (size_t)count;
}

static void flow_flush(struct flow *flow)
{
	size_t size = flow->end - flow->start;
	long count = flow->piped ? conduit_move(flow->conduit[0], flow->to, size)
				 : send(flow->to, flow->buffer + flow->start, (int)size, 0);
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

/* Returns whether another head follows. What is no head that we can read goes on as it came. */
static bool pass_head(struct flow *flow, int milliseconds)
{
	struct arena arena = { 0 };
	struct text head = { .arena = &arena };
	struct wire from = { .socket = flow->from }, to = { .socket = flow->to };
	struct http_response response;
	wire_allow(&from, milliseconds);
	bool understood = wire_read_head(&from, &head) == HEAD_READ &&
			  response_parse_head(&arena, head.data, &response);
	wire_allow(&to, milliseconds);
	flow->ended = flow->broken =
		!(understood ? wire_write_text(&to, response_forwarded(&arena, &response))
			     : wire_write(&to, head.data, head.length));
	arena_free(&arena);
	return understood && !flow->broken && response_is_interim(&response);
}

void wire_relay(socket_fd client, socket_fd server, struct body sent, int idle_milliseconds)
{
	char buffers[2][BUFFER_SIZE];
	struct flow up = { .from = client, .to = server, .body = sent, .buffer = buffers[0] };
	struct flow down = {
		.from = server, .to = client, .body.state = BODY_ENDLESS, .buffer = buffers[1]
	};
	bool head_due = sent.state != BODY_ENDLESS;
	/*
	 * A server that has stopped reading may still have a reply to give, and what a client sent
	 * before it left is still passed on.
	 */
	while (!(up.ended && down.ended)) {
		struct pollfd wanted[] = { flow_interest(&up), flow_interest(&down) };
		int ready = poll(wanted, COUNT_OF(wanted),
				 down.broken ? LAST_WORDS_MS : idle_milliseconds);
		if (ready == 0 || (ready < 0 && !socket_must_wait()))
			break;
		if (!up.ended && wanted[0].revents)
			flow_advance(&up);
		if (head_due && wanted[1].revents)
			head_due = pass_head(&down, idle_milliseconds);
		else if (!down.ended && wanted[1].revents)
			flow_advance(&down);
	}
	if (up.piped)
		conduit_close(up.conduit);
	if (down.piped)
		conduit_close(down.conduit);
}
