/*
 * Reaches into the thread that made a call. A handle is checked once, when it is opened by number:
 * from then on it names that thread alone, and fails rather than follow the number to another.
 */
#ifndef LANDSTRIP_SUPERVISOR_CALLER_H
#define LANDSTRIP_SUPERVISOR_CALLER_H

#include <sys/stat.h>

#include "broker/supervisor/core/request.h"
#include "broker/trap.h"

/* Keeps handles on `most` callers, at most, between their calls. One call at a time borrows each. */
void callers_init(struct locked_state *state, size_t most);
void caller_release(struct call_request *request);

/* Each gives a negative errno on failure. */
int caller_read(struct call_request *request, uint64_t address, void *buffer, size_t size);
/* A struct of `given` bytes, which a later kernel may know more of than our `size`. */
int caller_read_struct(struct call_request *request, uint64_t address, uint64_t given, void *buffer,
		       size_t size);
int caller_write(struct call_request *request, uint64_t address, const void *buffer, size_t size);
/* ENAMETOOLONG if `limit` bytes hold no NUL. */
int caller_string(struct call_request *request, uint64_t address, size_t limit,
		  const char **string);
/* A copy of the caller's descriptor. */
int caller_descriptor(struct call_request *request, int fd);
/* The same, or an O_PATH descriptor where no copy can be had. Takes AT_FDCWD. */
int caller_file(struct call_request *request, int fd, bool *is_copy);
/* Whether no other thread or process could swap one of its descriptors from now on. */
bool caller_owns_descriptors(struct call_request *request);
/* Answers a clone that shares the descriptors with a process that is no thread. */
long callers_note_shared_table(void);
int caller_open(struct call_request *request, const char *name, int flags);
int caller_stat(struct call_request *request, const char *name, struct stat *status);
const char *caller_link(struct call_request *request, const char *name);
/* The soft limit that /proc lists under this label, or UINT64_MAX. */
uint64_t caller_limit(struct call_request *request, const char *label);
enum { CALLER_NAME_SIZE = 17 };
/*
 * Reads the name that it has chosen, and a newline. Gives a number that no other thread has had, and
 * that mostly stays the same between its calls.
 */
size_t caller_name(struct call_request *request, char name[CALLER_NAME_SIZE]);
struct trap_process caller_process(struct call_request *request);
/* Fills in request->status. */
int caller_status(struct call_request *request);
/* Takes on the caller's permissions; `wholly`, also its umask and the ids that it creates with. */
int caller_impersonate(struct call_request *request, bool wholly);

#endif
