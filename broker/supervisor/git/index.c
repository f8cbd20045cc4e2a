#include "broker/supervisor/git/index.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "base/linux/checksum.h"

enum { HEADER = 12, SHA1 = 20, SHA256 = 32 };

uint32_t big_endian(const void *bytes, size_t size)
{
	uint32_t number = 0;
	for (const unsigned char *at = bytes; size--; at++)
		number = number << 8 | *at;
	return number;
}

/* Gives the checksum. A wrong guess of `hash` shows in the names' lengths, and gives 0. */
static uint32_t read_entries(struct bytes index, size_t hash, staged_visitor *visit, void *context)
{
	enum { MODE = 24, STATUS = 40, EXTENDED = 0x4000, LENGTH = 0xfff, SUBMODULE = 0160000 };
	if (index.size < HEADER || memcmp(index.data, "DIRC\0\0\0", 7) != 0 || index.data[7] < 2 ||
	    index.data[7] > 4)
		return 0;
	uint32_t version = big_endian(index.data + 4, 4);
	uint32_t sum = 0;
	size_t at = HEADER;
	size_t length = 0;
	for (uint32_t left = big_endian(index.data + 8, 4); left; left--) {
		size_t name = at + STATUS + hash + 2;
		if (name + 2 >= index.size)
			return 0;
		uint32_t flags = big_endian(index.data + name - 2, 2);
		name += flags & EXTENDED ? 2 : 0;
		/* Version 4 says how much to drop from the name before, and then gives the rest. */
		size_t dropped = version == 4 ? 0 : length;
		for (bool more = version == 4; more && name < index.size; name++) {
			more = index.data[name] & 0x80;
			dropped = (dropped + (index.data[name] & 0x7f) + more) << (more ? 7 : 0);
		}
		size_t end = name + strnlen((const char *)index.data + name, index.size - name);
		length += end - name - dropped;
		if (end == index.size || (flags & LENGTH) != (length < LENGTH ? length : LENGTH))
			return 0;
		if (visit && !(flags & EXTENDED) &&
		    big_endian(index.data + at + MODE, 4) != SUBMODULE)
			visit(context, (struct bytes){ index.data + at + STATUS, hash });
		sum = checksum_add(sum, index.data + at + MODE, 4);
		sum = checksum_add(sum, index.data + at + STATUS, end - at - STATUS);
		at = version == 4 ? end + 1 : at + (end - at + 8) / 8 * 8;
	}
	return sum | 1;
}

uint32_t checksum_staged(struct bytes index)
{
	uint32_t sum = read_entries(index, SHA1, NULL, NULL);
	return sum ? sum : read_entries(index, SHA256, NULL, NULL);
}

void each_staged(struct bytes index, staged_visitor *visit, void *context)
{
	read_entries(index, read_entries(index, SHA1, NULL, NULL) ? SHA1 : SHA256, visit, context);
}

uint32_t checksum_staged_at(int folder, const char *name)
{
	struct arena arena = { 0 };
	struct stat status;
	struct bytes index = { 0 };
	AUTO_CLOSE int fd = open_exact(folder, name, O_PATH, 0);
	bool read = fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode) &&
		    !host_read_file(&arena, fd_link(fd).text, LARGEST_INDEX, &index);
	uint32_t sum = read ? checksum_staged(index) : 0;
	arena_free(&arena);
	return sum;
}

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
	size_t count = big_endian(index.data + NAMES - 4, 4);
	return count <= (index.size - NAMES) / id.size &&
	       bsearch(&id, index.data + NAMES, count, id.size, by_id);
}
