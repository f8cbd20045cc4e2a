/* The few things that both programs need from the system besides a sandbox. Text is UTF-8. */
#ifndef LANDSTRIP_HOST_H
#define LANDSTRIP_HOST_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

enum { HOST_STDIN, HOST_STDOUT, HOST_STDERR };

/* Readies the standard streams, and returns main's arguments. */
char **host_start(struct arena *arena, char **argv);
char **host_environment(struct arena *arena);
/* The program of this name in the folder that holds the running one, or NULL. */
const char *host_sibling_program(struct arena *arena, const char *name);

/* A NULL path is standard input. Returns 0 or errno, EFBIG past the limit. A NUL ends the content. */
int host_read_file(struct arena *arena, const char *path, size_t limit, struct bytes *content);
/* Of a regular file, or else -1. */
int host_first_byte(const char *path);
/* Returns 0 or an errno value. */
int host_write(int fd, const void *data, size_t size);
/* Not on Windows. A descriptor, above 2 and closed on exec, that gives these bytes once; or -1. */
int host_copy_for_child(struct bytes content);
/* For a process about to exit, which must do so with its own status whoever stopped listening. */
void host_ignore_broken_pipes(void);

/* Milliseconds on a clock that never goes back. */
int64_t host_now_ms(void);

bool host_is_terminal(int fd);
bool host_is_open(int fd);
bool host_is_writable(int fd);

#endif
