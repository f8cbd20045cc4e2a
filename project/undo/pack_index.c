/* Looks an object up in the index of a pack, version 2 of gitformat-pack(5). */
#include <string.h>

#include "project/undo/git_objects.h"

bool pack_index_has(struct bytes index, const char *id, size_t digits)
{
	enum { NAMES = 8 + 256 * 4 };
	/* In any other version it cannot be told, and git itself may well find the object. */
	if (index.size < NAMES || memcmp(index.data, "\377tOc\0\0\0\2", 8) != 0)
		return true;
	size_t size = digits / 2;
	size_t low = 0;
	size_t high = 0;
	for (size_t i = NAMES - 4; i < NAMES; i++)
		high = high << 8 | index.data[i];
	if (high > (index.size - NAMES) / size)
		return false;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		int order = 0;
		for (size_t i = 0; !order && i < digits; i++) {
			unsigned byte = index.data[NAMES + middle * size + i / 2];
			order = id[i] - "0123456789abcdef"[i % 2 ? byte & 15 : byte >> 4];
		}
		if (!order)
			return true;
		low = order > 0 ? middle + 1 : low;
		high = order > 0 ? high : middle;
	}
	return false;
}
