#include "broker/proxy/wire.h"

#include <string.h>

enum { PIECE_SIZE = 1024, LINGER_MILLISECONDS = 1000 };

bool wire_adopt(struct wire *wire, socket_fd socket)
{
	int on = 1;
	wire->socket = socket;
	setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, (const char *)&on, sizeof(on));
	return socket_set_nonblocking(socket);
}

void wire_allow(struct wire *wire, int milliseconds)
{
	wire->deadline = host_now_ms() + milliseconds;
}

bool wire_wait(const struct wire *wire, short events)
{
	struct pollfd wanted = { .fd = wire->socket, .events = events };
	int ready;
	do {
		int64_t left = wire->deadline - host_now_ms();
		ready = left > 0 ? poll(&wanted, 1, (int)left) : 0;
	} while (ready < 0 && socket_must_wait());
	return ready > 0;
}

long wire_try_receive(const struct wire *wire, void *bytes, size_t size, int flags)
{
	return wire->layer ? wire->layer->receive(wire, bytes, size, flags & MSG_PEEK)
			   : recv(wire->socket, bytes, (int)size, flags);
}

long wire_try_send(const struct wire *wire, const void *bytes, size_t size)
{
	return wire->layer ? wire->layer->send(wire, bytes, size)
			   : send(wire->socket, bytes, (int)size, 0);
}

size_t wire_receive(const struct wire *wire, void *bytes, size_t size, int flags)
{
	long count;
	do
		count = wire_try_receive(wire, bytes, size, flags);
	while (count < 0 && socket_must_wait() && wire_wait(wire, POLLIN));
	return count > 0 ? (size_t)count : 0;
}

bool wire_read(const struct wire *wire, void *bytes, size_t size)
{
	for (size_t done = 0, count; done < size; done += count) {
		count = wire_receive(wire, (char *)bytes + done, size - done, 0);
		if (!count)
			return false;
	}
	return true;
}

bool head_has_ended(const struct text *head)
{
	const char *end = text_string(head) + head->length;
	return head->length >= 3 &&
	       (memcmp(end - 2, "\n\n", 2) == 0 || memcmp(end - 3, "\n\r\n", 3) == 0);
}

enum head_result wire_read_head(const struct wire *wire, struct text *head)
{
	char piece[PIECE_SIZE];
	while (!head_has_ended(head)) {
		size_t seen = wire_receive(wire, piece, sizeof(piece), MSG_PEEK), used = 0;
		while (used < seen && !head_has_ended(head))
			text_add_bytes(head, &piece[used++], 1);
		if (!seen || !wire_read(wire, piece, used))
			return HEAD_UNFINISHED;
		if (head->length > HEAD_LIMIT)
			return HEAD_TOO_LONG;
	}
	return HEAD_READ;
}

bool wire_write(const struct wire *wire, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		long count = wire_try_send(wire, (const char *)bytes + done, size - done);
		if (count >= 0)
			done += (size_t)count;
		else if (!socket_must_wait() || !wire_wait(wire, POLLOUT))
			return false;
	}
	return true;
}

bool wire_write_text(const struct wire *wire, const char *text)
{
	return wire_write(wire, text, strlen(text));
}

bool wire_hung_up(const struct wire *wire)
{
	char byte;
	long count = recv(wire->socket, &byte, 1, MSG_PEEK);
	return count == 0 || (count < 0 && !socket_must_wait());
}

void wire_finish(const struct wire *wire)
{
	if (wire->layer)
		wire->layer->finish(wire);
	shutdown(wire->socket, SHUT_WR);
}

void wire_close(struct wire *wire)
{
	if (wire->layer)
		wire->layer->end(wire);
	if (wire->socket != NO_SOCKET)
		socket_close(wire->socket);
	*wire = (struct wire){ .socket = NO_SOCKET };
}

void wire_close_gently(struct wire *wire)
{
	char piece[PIECE_SIZE];
	wire_allow(wire, LINGER_MILLISECONDS);
	wire_finish(wire);
	while (wire_wait(wire, POLLIN) && recv(wire->socket, piece, sizeof(piece), 0) > 0)
		continue;
	wire_close(wire);
}
