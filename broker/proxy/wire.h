/* Reading and writing a non-blocking socket against a deadline. */
#ifndef LANDSTRIP_PROXY_WIRE_H
#define LANDSTRIP_PROXY_WIRE_H

#include "broker/proxy/system.h"

enum { HEAD_LIMIT = 64 * 1024 };

struct wire {
	socket_fd socket;
	int64_t deadline;               /* on host_now_ms */
	const struct wire_layer *layer; /* NULL unless TLS lies between us and the socket */
	void *layer_state;
};

struct wire_layer {
	long (*receive)(const struct wire *wire, void *bytes, size_t size, bool peek);
	long (*send)(const struct wire *wire, const void *bytes, size_t size);
	void (*finish)(const struct wire *wire);
	void (*end)(const struct wire *wire);
};

enum head_result { HEAD_READ, HEAD_TOO_LONG, HEAD_UNFINISHED };

/* Takes over a new socket. */
bool wire_adopt(struct wire *wire, socket_fd socket);
void wire_allow(struct wire *wire, int milliseconds);
bool wire_wait(const struct wire *wire, short events);
/* As recv and send. A send that must wait is repeated with the same bytes. */
long wire_try_receive(const struct wire *wire, void *bytes, size_t size, int flags);
long wire_try_send(const struct wire *wire, const void *bytes, size_t size);
/* As recv, once something has come; 0 at the end, on an error and at the deadline. */
size_t wire_receive(const struct wire *wire, void *bytes, size_t size, int flags);
bool wire_read(const struct wire *wire, void *bytes, size_t size);
bool head_has_ended(const struct text *head);
/* Reads through the first empty line and no further. */
enum head_result wire_read_head(const struct wire *wire, struct text *head);
bool wire_write(const struct wire *wire, const void *bytes, size_t size);
bool wire_write_text(const struct wire *wire, const char *text);
bool wire_hung_up(const struct wire *wire);
/* Says that nothing more will be sent. */
void wire_finish(const struct wire *wire);
/* The wire need not have a socket. */
void wire_close(struct wire *wire);
/* Closes once the peer has stopped sending, since a reset could destroy the last reply. */
void wire_close_gently(struct wire *wire);

#endif
