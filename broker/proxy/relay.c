#include "broker/proxy/relay.h"

/* A flow that has carried BULK bytes gets a conduit, or else the use of all its buffer. */
enum { SMALL_PIECE = 8 * 1024, BUFFER_SIZE = 128 * 1024, BULK = 1024 * 1024, LAST_WORDS_MS = 1000 };

struct flow {
	const struct wire *from, *to;
	struct body body;
	struct reply *reply; /* what the bytes pass through, or NULL */
	bool awaited;        /* what follows the body is for later, and stays unread */
	bool eager;          /* TLS may hold bytes of which poll knows nothing */
	bool drained;        /* nothing more will be read */
	bool ended, broken;
	const char *next;
	size_t left;
	uint64_t moved;
	char *buffer;
	bool piped; /* the bytes wait in the conduit, and not in the buffer */
	int conduit[2];
};

static size_t flow_note(struct flow *flow, long count)
{
	flow->drained = count == 0 || (count < 0 && !socket_must_wait());
	flow->eager = count > 0 && flow->from->layer;
	return count > 0 ? (size_t)count : 0;
}

/* Reads no byte past the body's end, since the next request starts there. */
static void flow_read(struct flow *flow)
{
	size_t size = flow->moved < BULK ? SMALL_PIECE : BUFFER_SIZE, count;
	do {
		char *at = flow->buffer + flow->left;
		size_t wanted = body_wants(&flow->body, size - flow->left);
		count = flow_note(flow, wire_try_receive(flow->from, at, wanted, 0));
		flow->left += body_take(&flow->body, at, count);
	} while (count && flow->left < size && !body_has_ended(&flow->body));
	flow->drained |= flow->body.malformed;
	flow->moved += flow->left;
	flow->next = flow->buffer;
}

static void flow_fill(struct flow *flow)
{
	struct reply *reply =
		flow->reply && flow->reply->state != REPLY_AS_IT_IS ? flow->reply : NULL;
	if (!flow->piped && flow->moved >= BULK && flow->body.state == BODY_ENDLESS && !reply &&
	    !flow->from->layer && !flow->to->layer)
		flow->piped = conduit_open(flow->conduit);
	if (flow->piped) {
		flow->left =
			flow_note(flow, conduit_move(flow->from->socket, flow->conduit[1], BULK));
	} else if (!body_has_ended(&flow->body)) {
		flow_read(flow);
	} else if (flow_note(flow, wire_try_receive(flow->from, flow->buffer, 1, MSG_PEEK))) {
		/* It was only to learn whether the client has left, so that the server may stop. */
		flow->ended = flow->awaited;
		flow->drained = !flow->awaited;
	}
	if (reply) {
		struct bytes out = reply_pass(reply, flow->buffer, flow->left, flow->drained);
		flow->next = (const char *)out.data;
		flow->left = out.size;
		flow->drained |= reply->state == REPLY_ENDED;
	}
}

static void flow_flush(struct flow *flow)
{
	long count = flow->piped ? conduit_move(flow->conduit[0], flow->to->socket, flow->left)
				 : wire_try_send(flow->to, flow->next, flow->left);
	if (count >= 0) {
		flow->next += flow->piped ? 0 : count;
		flow->left -= (size_t)count;
	} else if (!socket_must_wait()) {
		flow->ended = flow->broken = true;
	}
}

static void flow_advance(struct flow *flow)
{
	if (!flow->left)
		flow_fill(flow);
	if (flow->left)
		flow_flush(flow);
	flow->ended |= !flow->left && flow->drained;
	if (!flow->left && flow->drained && !flow->reply)
		wire_finish(flow->to);
}

static bool flow_is_ready(const struct flow *flow)
{
	return !flow->ended && !flow->left && flow->eager;
}

static struct pollfd flow_interest(const struct flow *flow)
{
	if (flow->ended)
		return (struct pollfd){ .fd = NO_SOCKET };
	if (flow->left)
		return (struct pollfd){ .fd = flow->to->socket, .events = POLLOUT };
	return (struct pollfd){ .fd = flow->from->socket, .events = POLLIN };
}

static bool flow_is_sent(const struct flow *flow)
{
	return body_has_ended(&flow->body) && !flow->left && !flow->drained;
}

/*
 * A server that has stopped reading may still have a reply to give, and what a client sent before
 * it left is still passed on.
 */
static bool is_over(const struct flow *up, const struct flow *down)
{
	const struct reply *reply = down->reply;
	return down->ended &&
	       (up->ended || (reply && (!reply->keep || down->broken || flow_is_sent(up))));
}

bool wire_relay(const struct wire *client, const struct wire *server, struct reply *reply,
		int idle_milliseconds)
{
	char buffers[2][BUFFER_SIZE];
	struct flow up = { .from = client, .to = server, .body.state = BODY_ENDLESS };
	struct flow down = { .from = server, .to = client, .body = up.body, .reply = reply };
	up.buffer = buffers[0];
	down.buffer = buffers[1];
	up.eager = client->layer;
	if (reply) {
		up.body = reply->request->body;
		up.awaited = reply->request->keep || reply->request->websocket;
	}
	while (!is_over(&up, &down)) {
		struct pollfd wanted[] = { flow_interest(&up), flow_interest(&down) };
		bool eager = flow_is_ready(&up) || flow_is_ready(&down);
		int ready = poll(wanted, COUNT_OF(wanted),
				 eager         ? 0
				 : down.broken ? LAST_WORDS_MS
					       : idle_milliseconds);
		if ((ready == 0 && !eager) || (ready < 0 && !socket_must_wait()))
			break;
		if (wanted[0].revents || flow_is_ready(&up))
			flow_advance(&up);
		if (wanted[1].revents || flow_is_ready(&down))
			flow_advance(&down);
		if (reply && reply->upgraded && flow_is_sent(&up)) {
			up.body.state = BODY_ENDLESS;
			up.ended = false;
		}
	}
	if (up.piped)
		conduit_close(up.conduit);
	if (down.piped)
		conduit_close(down.conduit);
	return reply && reply->keep && down.ended && !down.broken && flow_is_sent(&up);
}
