/* SHA-256 (FIPS 180-4). It is here because the loader links no library. */
#ifndef LANDSTRIP_SHA256_H
#define LANDSTRIP_SHA256_H

#include <stddef.h>

enum { SHA256_SIZE = 32 };

void sha256(const void *data, size_t size, unsigned char digest[SHA256_SIZE]);

#endif
