/*
 * Finds where a request's body ends. What follows would be a second request that nobody has
 * checked, and an upstream proxy would serve it.
 */
#ifndef LANDSTRIP_PROXY_BODY_H
#define LANDSTRIP_PROXY_BODY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum body_state {
	BODY_ENDED,
	BODY_ENDLESS, /* a tunnel */
	BODY_COUNTED,
	BODY_CHUNK_START,
	BODY_CHUNK_SIZE,
	BODY_CHUNK_EXTENSION,
	BODY_CHUNK_DATA,
	BODY_CHUNK_END,
	BODY_TRAILER_START,
	BODY_TRAILER,
	BODY_LINE_FEED,
};

struct body {
	enum body_state state, after_line;
	uint64_t remaining;
	bool malformed; /* which is why it has ended */
};

/* How many of these bytes belong to the body. It ends before the first malformed one. */
size_t body_take(struct body *body, const char *bytes, size_t size);
/* Takes them likewise, and moves the content to the front without its framing. Gives its size. */
size_t body_unwrap(struct body *body, char *bytes, size_t size);
/* How many of that many bytes are sure to belong to a body that has not ended. */
size_t body_wants(const struct body *body, size_t size);
bool body_has_ended(const struct body *body);

#endif
