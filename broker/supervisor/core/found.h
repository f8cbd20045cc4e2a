/* What a path or a descriptor led to: the object that a call is judged by, and acts on. */
#ifndef LANDSTRIP_SUPERVISOR_FOUND_H
#define LANDSTRIP_SUPERVISOR_FOUND_H

#include <sys/stat.h>

#include "broker/supervisor/core/request.h"

struct found {
	const char *requested;
	const char *path; /* real; NULL for what has none, such as a pipe */
	int parent;       /* holds leaf; -1 if the object was reached without a name */
	const char *leaf;
	int object; /* -1 until found_object */
	bool slash; /* the path ended in one */
	bool via_proc;
	bool becomes_own; /* what a change puts there will be the command's: see own_files.h */
	bool removed; /* the object or, if there is a leaf, its parent; `path` is where it was */
	bool looked, exists;
	struct stat status;
};

/* Claims its location. */
int found_descriptor(struct call_request *request, int fd, struct found *found);
/* Asks again where its parent is, if a rename may have moved that since it was found. */
int found_refresh(struct call_request *request, struct found *found);
int found_look(struct found *found);
int found_object(struct call_request *request, struct found *found);

/* Where a descriptor's object really is, as the kernel tells it; NULL for what is in no folder. */
int location_of(struct call_request *request, int fd, const char **path, bool *removed);
int fd_reopen(const struct supervisor *supervisor, int fd, int flags);
bool same_inode(const struct stat *a, const struct stat *b);

#endif
