/* git's binary patches: a zlib stream, here without compression, in base 85. */
#include <string.h>

#include "broker/supervisor/git/index.h"
#include "project/undo/diff.h"

enum { LONGEST_BLOCK = 0xffff, ADLER_BASE = 65521, BYTES_A_LINE = 52 };

static void add_number(struct text *out, uint64_t number, int bytes)
{
	while (bytes--)
		text_add_bytes(out, &(unsigned char){ (unsigned char)(number >> 8 * bytes) }, 1);
}

static struct text zlib_stream(struct arena *arena, struct bytes content)
{
	struct text out = { .arena = arena };
	text_add(&out, "\x78\x01");
	size_t at = 0;
	do {
		size_t size = content.size - at < LONGEST_BLOCK ? content.size - at : LONGEST_BLOCK;
		uint16_t sizes[] = { (uint16_t)size, (uint16_t)~size };
		add_number(&out, at + size == content.size, 1);
		text_add_bytes(&out, sizes, sizeof(sizes));
		text_add_bytes(&out, content.data + at, size);
		at += size;
	} while (at < content.size);
	uint32_t low = 1;
	uint32_t high = 0;
	for (size_t i = 0; i < content.size; i++) {
		low = (low + content.data[i]) % ADLER_BASE;
		high = (high + low) % ADLER_BASE;
	}
	add_number(&out, high << 16 | low, 4);
	return out;
}

static void add_base85(struct text *out, uint32_t word)
{
	static const char digits[] =
		"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
		"!#$%&()*+-;<=>?@^_`{|}~";
	char group[5];
	for (size_t i = sizeof(group); i--; word /= 85)
		group[i] = digits[word % 85];
	text_add_bytes(out, group, sizeof(group));
}

void diff_add_binary(struct text *out, struct bytes content)
{
	struct text stream = zlib_stream(out->arena, content);
	size_t length = stream.length;
	add_number(&stream, 0, 4);
	text_printf(out, "literal %zu\n", content.size);
	for (size_t at = 0; at < length; at += BYTES_A_LINE) {
		int size = length - at < BYTES_A_LINE ? (int)(length - at) : BYTES_A_LINE;
		text_printf(out, "%c", size <= 26 ? 'A' + size - 1 : 'a' + size - 27);
		for (int i = 0; i < size; i += 4)
			add_base85(out, big_endian(stream.data + at + i, 4));
		text_add(out, "\n");
	}
	text_add(out, "\n");
}
