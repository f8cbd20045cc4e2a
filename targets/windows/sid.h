/* Security identifiers, derived as Windows derives them, so that any host can name them. */
#ifndef LANDSTRIP_WINDOWS_SID_H
#define LANDSTRIP_WINDOWS_SID_H

#include <stdint.h>

#include "base/arena.h"

/* What `windows install` grants NUL and the drives' roots to. Each of our AppContainers has it. */
#define HOST_CAPABILITY "landstripHost"

#define SID_EVERYONE "S-1-1-0"
#define SID_ALL_PACKAGES "S-1-15-2-1"
#define SID_ALL_RESTRICTED_PACKAGES "S-1-15-2-2"

/* Names are ASCII. */
const char *sid_of_package(struct arena *arena, const char *name);
const char *sid_of_capability(struct arena *arena, const char *name);
/* A SID that belongs to no account, for a token's restricting list. */
const char *sid_of_run(struct arena *arena, const char *name);

/* The form that ACEs hold. Its data is NULL unless the text is a SID. */
struct bytes sid_binary(struct arena *arena, const char *text);

/* Windows writes these little-endian. */
uint32_t word_load(const unsigned char *bytes, size_t size);
void word_put(unsigned char *bytes, size_t size, uint32_t value);

#endif
