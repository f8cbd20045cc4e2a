#include "base/linux/checksum.h"

#include <string.h>

#include "base/linux/copy.h"
#include "base/linux/fd.h"

enum { BLOCK = 4096 };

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

long checksum_file(int fd)
{
	static const char zeros[BLOCK];
	char blocks[16 * BLOCK];
	uint32_t sum = 0;
	for (off_t at = 0; (at = file_next_data(fd, at)) != FILE_NO_MORE_DATA;) {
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
