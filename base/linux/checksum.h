/* Checksums, which find damage and guard against nobody. They are part of the journal's format. */
#ifndef LANDSTRIP_LINUX_CHECKSUM_H
#define LANDSTRIP_LINUX_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* Goes on from an earlier sum, or from 0. */
uint32_t checksum_add(uint32_t start, const void *data, size_t size);
uint32_t checksum_text(const char *text);
/* The same whether zeros are stored or are holes, which are not read. Or a negative errno. */
long checksum_file(int fd);

#endif
