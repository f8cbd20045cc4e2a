/* SHA-256 (FIPS 180-4). It is here because the loader links no library. */
#ifndef LANDSTRIP_SHA256_H
#define LANDSTRIP_SHA256_H

#include "base/text.h"

enum { SHA256_SIZE = 32 };

void sha256(const void *data, size_t size, unsigned char digest[SHA256_SIZE]);

/* So many of the digest's first bytes, in hexadecimal. */
static inline const char *sha256_hex(struct arena *arena, const void *data, size_t size,
				     size_t bytes)
{
	unsigned char digest[SHA256_SIZE];
	sha256(data, size, digest);
	return hex_of(arena, digest, bytes);
}

#endif
