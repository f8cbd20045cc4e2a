#include "broker/proxy/mask.h"

#include <string.h>

/* What waits does not depend on the key's letters, so that the timing gives none of them away. */
static size_t unfinished_tail(const struct text *held, size_t key_length)
{
	size_t tail = 0;
	while (tail < held->length && tail + 1 < key_length &&
	       (unsigned char)held->data[held->length - 1 - tail] >= ' ')
		tail++;
	return tail;
}

struct bytes mask_pass(struct mask *mask, const char *bytes, size_t size, bool last)
{
	struct text *held = &mask->held;
	size_t length = strlen(mask->key);
	held->length -= mask->released;
	if (mask->released)
		memmove(held->data, held->data + mask->released, held->length);
	text_add_bytes(held, bytes, size);
	for (size_t at = 0; at + length <= held->length; at++)
		if (held->data[at] == *mask->key && !memcmp(held->data + at, mask->key, length))
			memset(held->data + at, '*', length);
	mask->released = held->length - (last ? 0 : unfinished_tail(held, length));
	return (struct bytes){ (const unsigned char *)text_string(held), mask->released };
}
