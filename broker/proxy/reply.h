/* Turns what a server answers to one request into what the client gets. It touches no socket. */
#ifndef LANDSTRIP_PROXY_REPLY_H
#define LANDSTRIP_PROXY_REPLY_H

#include "broker/proxy/gzip.h"
#include "broker/proxy/request.h"

enum reply_state {
	REPLY_HEAD,
	REPLY_BODY,
	REPLY_FRAMES, /* of a WebSocket */
	REPLY_AS_IT_IS,
	REPLY_ENDED
};

struct reply {
	const struct http_request *request;
	struct mask mask;
	enum reply_state state;
	bool keep;           /* another request may follow */
	bool upgraded;       /* the client may send what it likes */
	bool heard;          /* the server has said something */
	const char *problem; /* why the client has been given no final head */

	struct text head, out;
	struct body body;
	bool chunked;
	struct gzip *gzip; /* if the server compressed the body unasked */
	/* The range that the client asked for: UINT64_MAX where it gave no number. */
	bool sliced;
	uint64_t first, last;
	uint64_t skip, take; /* of the body */
};

void reply_prepare(struct arena *arena, struct reply *reply, const struct http_request *request);
/* Once the mask has its keys: the request's fields, less any way to hide a key from it. */
struct fields reply_ask_plainly(struct reply *reply, struct fields fields);
/* Takes the next bytes, which it may change, and gives those to send, until the next call. */
struct bytes reply_pass(struct reply *reply, char *bytes, size_t size, bool last);

#endif
