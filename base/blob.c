#include "base/blob.h"

#include <string.h>

#include "base/text.h"

enum { SHA1_BLOCK = 64 };

static uint32_t word_at(const unsigned char *at)
{
	return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

static uint32_t rotate(uint32_t word, int bits)
{
	return word << bits | word >> (32 - bits);
}

/* SHA-1, from FIPS 180-4. Nothing here relies on its having no collisions. */
static void sha1_block(uint32_t hash[5], const char *block)
{
	uint32_t w[80];
	uint32_t v[5];
	memcpy(v, hash, sizeof(v));
	for (size_t t = 0; t < COUNT_OF(w); t++) {
		w[t] = t < 16 ? word_at((const unsigned char *)block + 4 * t)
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

const char *blob_name(struct arena *arena, struct bytes content)
{
	uint32_t hash[] = { 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0 };
	struct text blob = { .arena = arena };
	text_printf(&blob, "blob %zu", content.size);
	text_add_bytes(&blob, "", 1);
	text_add_bytes(&blob, content.data, content.size);
	uint64_t bits = (uint64_t)blob.length * 8;
	text_add(&blob, "\x80");
	while ((blob.length + sizeof(bits)) % SHA1_BLOCK)
		text_add_bytes(&blob, "", 1);
	for (int shift = 56; shift >= 0; shift -= 8)
		text_add_bytes(&blob, &(unsigned char){ (unsigned char)(bits >> shift) }, 1);
	for (size_t at = 0; at < blob.length; at += SHA1_BLOCK)
		sha1_block(hash, blob.data + at);
	return arena_printf(arena, "%08x%08x%08x%08x%08x", hash[0], hash[1], hash[2], hash[3],
			    hash[4]);
}
