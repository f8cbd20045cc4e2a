/* git's binary patches: a zlib stream, here without compression, in base 85. */
#include <string.h>

#include "broker/supervisor/git/index.h"
#include "project/undo/diff.h"

enum { LONGEST_BLOCK = 0xffff, ADLER_BASE = 65521, BYTES_A_LINE = 52, SHA1_BLOCK = 64 };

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

static uint32_t rotate(uint32_t word, int bits)
{
	return word << bits | word >> (32 - bits);
}

/* SHA-1, from FIPS 180-4. It only names content here, and guards nothing. */
static void sha1_block(uint32_t hash[5], const char *block)
{
	uint32_t w[80];
	uint32_t v[5];
	memcpy(v, hash, sizeof(v));
	for (size_t t = 0; t < COUNT_OF(w); t++) {
		w[t] = t < 16 ? big_endian(block + 4 * t, 4)
			      : rotate(w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16], 1);
		uint32_t mixed =
			t < 20   ? ((v[1] & v[2]) | (~v[1] & v[3])) + 0x5a827999
			: t < 40 ? (v[1] ^ v[2] ^ v[3]) + 0x6ed9eba1
			: t < 60 ? ((v[1] & v[2]) | (v[1] & v[3]) | (v[2] & v[3])) + 0x8f1bbcdc
				 : (v[1] ^ v[2] ^ v[3]) + 0xca62c1d6;
		uint32_t next[] = { rotate(v[0], 5) + mixed + v[4] + w[t], v[0], rotate(v[1], 30),
				    v[2], v[3] };
		memcpy(v, next, sizeof(v));
	}
	for (size_t i = 0; i < COUNT_OF(v); i++)
		hash[i] += v[i];
}

const char *diff_blob_name(struct arena *arena, struct bytes content)
{
	uint32_t hash[] = { 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0 };
	struct text blob = { .arena = arena };
	text_printf(&blob, "blob %zu", content.size);
	add_number(&blob, 0, 1);
	text_add_bytes(&blob, content.data, content.size);
	uint64_t bits = (uint64_t)blob.length * 8;
	add_number(&blob, 0x80, 1);
	while ((blob.length + sizeof(bits)) % SHA1_BLOCK)
		add_number(&blob, 0, 1);
	add_number(&blob, bits, sizeof(bits));
	for (size_t at = 0; at < blob.length; at += SHA1_BLOCK)
		sha1_block(hash, blob.data + at);
	return arena_printf(arena, "%08x%08x%08x%08x%08x", hash[0], hash[1], hash[2], hash[3],
			    hash[4]);
}
