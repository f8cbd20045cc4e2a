/* How git names content. */
#ifndef LANDSTRIP_BASE_BLOB_H
#define LANDSTRIP_BASE_BLOB_H

#include "base/arena.h"

/* In hexadecimal, as a repository that uses SHA-1 has it. */
const char *blob_name(struct arena *arena, struct bytes content);

#endif
