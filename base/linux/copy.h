/* Copying a file that may have holes. */
#ifndef LANDSTRIP_LINUX_COPY_H
#define LANDSTRIP_LINUX_COPY_H

#include <stdint.h>
#include <sys/types.h>

#define FILE_NO_MORE_DATA INT64_MAX
/* Where the first byte from `at` on lies that is in no hole, or FILE_NO_MORE_DATA. */
off_t file_next_data(int fd, off_t at);
/*
 * Into an empty file. Shares blocks where it can, and keeps holes. Touches `alive`, unless that is
 * -1, as it goes. Gives 0 or a negative errno.
 */
int file_copy(int from, int to, int alive);

#endif
