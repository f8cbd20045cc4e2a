/* Passes one descriptor, with one byte, over a Unix socket. */
#ifndef LANDSTRIP_POSIX_PASSING_H
#define LANDSTRIP_POSIX_PASSING_H

#include <stdbool.h>
#include <stdint.h>

/* `flags` are those of send and recv. Sets errno when it fails. */
bool descriptor_send(int channel, uint8_t byte, int fd, int flags);
/* False at the channel's end. `*fd` is -1 if no number was left for the descriptor. */
bool descriptor_receive(int channel, uint8_t *byte, int *fd, int flags);

#endif
