/* Reads git's index, of gitformat-index(5), and the index of a pack. Nothing in them is trusted. */
#ifndef LANDSTRIP_GIT_INDEX_H
#define LANDSTRIP_GIT_INDEX_H

#include <stdbool.h>
#include <stdint.h>

#include "policy/git/staged.h"

/* A checksum that leaves out the times which git refreshes. 0 if it is no index. */
uint32_t checksum_staged(struct bytes index);
/* The same of the file at this name, which is not followed. */
uint32_t checksum_staged_at(int folder, const char *name);

typedef void staged_visitor(void *context, struct bytes id);
/* Visits the id of each staged file's content, but none that git may well be without. */
void each_staged(struct bytes index, staged_visitor *visit, void *context);

/* Looks an object up in the index of a pack, version 2 of gitformat-pack(5). */
bool pack_index_has(struct bytes index, struct bytes id);
uint32_t big_endian(const void *bytes, size_t size);

#endif
