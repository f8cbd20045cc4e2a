/* Checksums, which find damage to the store and guard against nobody. They are part of its format. */
#ifndef LANDSTRIP_JOURNAL_CHECKSUM_H
#define LANDSTRIP_JOURNAL_CHECKSUM_H

#include "base/arena.h"
#include "project/journal/format.h"

/* Goes on from an earlier sum, or from 0. */
uint32_t checksum_add(uint32_t start, const void *data, size_t size);
uint32_t checksum_text(const char *text);
uint32_t checksum_entry(struct journal_entry entry, const void *data);
/* The same whether zeros are stored or are holes, which are not read. Or a negative errno. */
long checksum_file(int fd);

#endif
