/* Blots a key out of a stream, however the stream is cut into pieces. */
#ifndef LANDSTRIP_PROXY_MASK_H
#define LANDSTRIP_PROXY_MASK_H

#include "base/text.h"

/* Start with the key, and an arena for `held`. */
struct mask {
	const char *key;
	struct text held;
	size_t released; /* of `held`, by the last call */
};

/*
 * Adds bytes, and gives those that are safe to pass on, until the next call. The length never
 * changes. The end of an unfinished line waits for more, unless this is the `last` piece.
 */
struct bytes mask_pass(struct mask *mask, const char *bytes, size_t size, bool last);

#endif
