/* Blots keys out of a stream, however the stream is cut into pieces. */
#ifndef LANDSTRIP_PROXY_MASK_H
#define LANDSTRIP_PROXY_MASK_H

#include "base/text.h"

/* Start with an arena for `held`. */
struct mask {
	struct strings sought;
	size_t shortest, longest;
	bool unusual; /* one of them has a character that tokens do not */
	bool found;
	struct text held;
	size_t released; /* of `held`, by the last call */
};

/* Takes that many bytes off the front. */
void text_drop(struct text *text, size_t size);
/* Adds the key, and what Base64 makes of it wherever it stands, as in Basic authentication. */
void mask_seek(struct mask *mask, const char *key);
/* For bytes that nothing continues. */
void mask_blot(struct mask *mask, char *bytes, size_t size);
/*
 * Adds bytes, and gives those that are safe to pass on, until the next call. The length never
 * changes. The end of an unfinished word waits for more, unless this is the `last` piece.
 */
struct bytes mask_pass(struct mask *mask, const char *bytes, size_t size, bool last);

#endif
