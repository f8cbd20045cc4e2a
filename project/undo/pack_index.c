/* Looks an object up in the index of a pack, version 2 of gitformat-pack(5). */
#include <stdlib.h>
#include <string.h>

#include "project/undo/refs.h"

static int by_id(const void *wanted, const void *listed)
{
	const struct bytes *id = wanted;
	return memcmp(id->data, listed, id->size);
}

bool pack_index_has(struct bytes index, struct bytes id)
{
	enum { NAMES = 8 + 256 * 4 };
	/* In any other version it cannot be told, and git itself may well find the object. */
	if (index.size < NAMES || memcmp(index.data, "\377tOc\0\0\0\2", 8) != 0)
		return true;
	size_t count = 0;
	for (size_t i = NAMES - 4; i < NAMES; i++)
		count = count << 8 | index.data[i];
	return count <= (index.size - NAMES) / id.size &&
	       bsearch(&id, index.data + NAMES, count, id.size, by_id);
}
