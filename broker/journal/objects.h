/* Looking at and copying the objects that a journal is about. Errors are negative errno values. */
#ifndef LANDSTRIP_JOURNAL_OBJECTS_H
#define LANDSTRIP_JOURNAL_OBJECTS_H

#include "base/text.h"
#include "broker/journal/format.h"

#define IOCTL_GET_FLAGS 0x80086601U
#define IOCTL_SET_FLAGS 0x40086602U
#define IOCTL_CLONE 0x40049409U
/* The inode flags that chattr sets. The others tell how the file system stores a file. */
#define USER_FLAGS 0x6283c0ffU

struct short_name {
	char text[32];
};
/* A path that leads to the very object of a descriptor, even a symlink. */
struct short_name object_path(int fd);
struct short_name object_file(uint32_t number, const char *suffix);

int64_t journal_now(void);
/* Follows no link. An empty name means the descriptor's object. A missing one is no error. */
int object_look(int folder, const char *name, struct object_state *state);
/* Adds the xattrs as JOURNAL_ATTRIBUTES has them, and gives the inode flags. */
long object_attributes(int object, uint32_t mode, struct text *out);
/* Into an empty file. Shares blocks where it can, and keeps holes. Touches `alive` as it goes. */
int object_copy(int from, int to, int alive);

#endif
