/* Looking at and copying the objects that a journal is about. Errors are negative errno values. */
#ifndef LANDSTRIP_JOURNAL_OBJECTS_H
#define LANDSTRIP_JOURNAL_OBJECTS_H

#include <sys/types.h>

#include "base/keyset.h"
#include "base/linux/copy.h"
#include "base/linux/fd.h"
#include "base/linux/kernel.h"
#include "base/text.h"
#include "project/journal/format.h"

/* The inode flags that chattr sets. The others tell how the file system stores a file. */
#define USER_FLAGS 0x6283c0ffU

struct short_name object_file(uint32_t number, const char *suffix);

int64_t journal_now(void);
/* The earliest time that a file can get from now on. That clock lags by up to a tick. */
int64_t stamps_now(void);
void stamps_wait_past(int64_t time);

/* Follows no link. An empty name means the descriptor's object. A missing one is no error. */
int object_look(int folder, const char *name, struct object_state *state);
/* With its inode's number, this tells one object from another, if possible also after a boot. */
uint64_t object_origin(const struct object_state *state);
/* As keyset_value, for an object that goes by its inode, its type and `origin`. */
void *object_value(struct keyset *set, const struct object_state *state, uint64_t origin,
		   size_t size);
bool object_same_content(const struct object_state *a, const struct object_state *b);
/* `left` is as JOURNAL_LEFT has it. To gain or lose a name is no change. */
bool object_is_as_left(const struct object_state *state, const struct object_state *left);

/* Adds the xattrs as JOURNAL_ATTRIBUTES has them, and gives the inode flags. */
long object_attributes(int object, uint32_t mode, struct text *out);
/* These give them back to the object at this path, in place of those that it has. */
int object_set_xattrs(struct arena *arena, const char *path, struct bytes rest);
int object_set_flags(const char *path, uint32_t wanted);

/* How many bytes a copy would hold. */
uint64_t object_weight(int fd);

#endif
