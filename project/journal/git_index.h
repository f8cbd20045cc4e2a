/* What an index of git has staged, as gitformat-index(5) has it. Nothing in it is trusted. */
#ifndef LANDSTRIP_JOURNAL_GIT_INDEX_H
#define LANDSTRIP_JOURNAL_GIT_INDEX_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

enum { LARGEST_INDEX = 1 << 29 };

/* A checksum that leaves out the times which git refreshes. 0 if it is no index. */
uint32_t checksum_staged(struct bytes index);
/* The same of the file at this name, which is not followed. */
uint32_t checksum_staged_at(int folder, const char *name);

typedef void staged_visitor(void *context, struct bytes id);
/* Visits the id of each staged file's content, but none that git may well be without. */
void each_staged(struct bytes index, staged_visitor *visit, void *context);

#endif
