/*
 * What one git command has replaced. Git hardly ever rewrites a file in place, so an open descriptor
 * keeps the old content: little is copied, and nothing has a name that a command could reach or a
 * crash could leave behind.
 */
#ifndef LANDSTRIP_GIT_ORIGINALS_H
#define LANDSTRIP_GIT_ORIGINALS_H

#include "base/keyset.h"
#include "broker/supervisor/files/change.h"

/* Enough to see that somebody has written a file. All zero if the name is vacant. */
struct version {
	mode_t mode;
	uid_t user;
	gid_t group;
	ino_t inode;
	off_t size;
	struct timespec modified;
};

/* One name that the command has changed. */
struct original {
	const char *path;
	const char *moved_from; /* if a folder was renamed to it */
	struct version before, left;
	int content; /* what `before` held, from `offset` on; or -1 */
	off_t offset;
	const char *target; /* of a symlink */
	int left_index;     /* git's index as the command left it; or -1 */
	bool guarded;       /* a rule or a person had to be passed, and `content` is a copy */
	bool made;          /* `writer` made it, and writes it in one go */
	bool shared;        /* another process wrote it between two of the command's changes */
	pid_t writer;       /* has it open, so that `left` is not known yet; or 0 */
	size_t moves;
	struct original *earlier, *next_open;
};

struct originals {
	pthread_mutex_t lock;
	struct arena arena;
	struct keyset by_path;
	struct original *latest, *open;
	size_t moves; /* of folders, after each of which a path may mean another file */
	int copies;   /* a file in memory, or -1 */
	off_t copied;
	long most_fd;
};

void originals_init(struct originals *all);
void originals_free(struct originals *all);
/* Runs the change's `act`, and keeps what that replaces. Any thread may call it. */
long originals_act(struct originals *all, struct change *change);
/*
 * Notes how this thread left its last file, which git has closed by its next call. With 0, it does so
 * for each new file that has been closed, since that call may be long in coming.
 */
void originals_settle(struct originals *all, pid_t caller);
/* The latest for this path, or NULL. */
struct original *originals_find(struct originals *all, const char *path);

struct version version_at(int folder, const char *name);
bool version_equal(const struct version *a, const struct version *b);
/* Appends `size` bytes from `offset` on. Gives 0 or a negative errno. */
int content_copy(int from, off_t offset, off_t size, int to);

#endif
