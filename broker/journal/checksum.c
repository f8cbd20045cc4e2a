#include "broker/journal/checksum.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "broker/journal/objects.h"

enum { BLOCK = 4096, LARGEST_INDEX = 1 << 29 };

/* Each step can be reversed, so a difference in one word is never lost on the way. */
static uint64_t mix(uint64_t sum, uint64_t word)
{
	sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return sum ^ sum >> 32;
}

uint32_t checksum_add(uint32_t start, const void *data, size_t size)
{
	const char *at = data;
	uint64_t sum = mix(start, (uint64_t)(size + 1) << 32);
	uint64_t word;
	for (; size >= sizeof(word); size -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		sum = mix(sum, word);
	}
	for (word = 0; size--;)
		word = word << 8 | (unsigned char)at[size];
	return (uint32_t)mix(sum, word);
}

uint32_t checksum_text(const char *text)
{
	return checksum_add(0, text, strlen(text));
}

uint32_t checksum_record(struct journal_entry entry, const void *data)
{
	entry.checksum = 0;
	return checksum_add(checksum_add(0, &entry, sizeof(entry)), data, entry.size);
}

long checksum_file(int fd)
{
	static const char zeros[BLOCK];
	char blocks[16 * BLOCK];
	uint32_t sum = 0;
	for (off_t at = 0; (at = object_next_data(fd, at)) != OBJECT_END;) {
		at -= at % BLOCK;
		long size = result_of(pread(fd, blocks, sizeof(blocks), at));
		if (size <= 0)
			return size ? size : -EIO;
		for (long i = 0; i < size; i += BLOCK, at += BLOCK) {
			size_t length = size - i < BLOCK ? (size_t)(size - i) : BLOCK;
			if (memcmp(blocks + i, zeros, length) != 0)
				sum = checksum_add(sum + (uint32_t)(at / BLOCK), blocks + i,
						   length);
		}
	}
	return sum;
}

static uint32_t big_endian(const unsigned char *at, size_t size)
{
	uint32_t number = 0;
	while (size--)
		number = number << 8 | *at++;
	return number;
}

/* The layout is that of gitformat-index(5). A wrong guess of `hash` shows in the names' lengths. */
static uint32_t checksum_entries(struct bytes index, size_t hash)
{
	enum { HEADER = 12, MODE = 24, STATUS = 40, EXTENDED = 0x4000, LENGTH = 0xfff };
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
		sum = checksum_add(sum, index.data + at + MODE, 4);
		sum = checksum_add(sum, index.data + at + STATUS, end - at - STATUS);
		at = version == 4 ? end + 1 : at + (end - at + 8) / 8 * 8;
	}
	return sum | 1;
}

uint32_t checksum_staged(struct bytes index)
{
	enum { SHA1 = 20, SHA256 = 32 };
	if (index.size < 12 || memcmp(index.data, "DIRC\0\0\0", 7) != 0 || index.data[7] < 2 ||
	    index.data[7] > 4)
		return 0;
	uint32_t sum = checksum_entries(index, SHA1);
	return sum ? sum : checksum_entries(index, SHA256);
}

uint32_t checksum_staged_at(int folder, const char *name)
{
	struct arena arena = { 0 };
	struct object_state state;
	struct bytes index = { 0 };
	AUTO_CLOSE int fd = open_exact(folder, name, O_PATH, 0);
	bool read = fd >= 0 && !object_look(fd, "", &state) && S_ISREG(state.mode) &&
		    !host_read_file(&arena, object_path(fd).text, LARGEST_INDEX, &index);
	uint32_t sum = read ? checksum_staged(index) : 0;
	arena_free(&arena);
	return sum;
}
