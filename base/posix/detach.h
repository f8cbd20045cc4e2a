/* Helpers that outlive a launch without being the program's children. */
#ifndef LANDSTRIP_POSIX_DETACH_H
#define LANDSTRIP_POSIX_DETACH_H

#include <sys/types.h>

/* 0 in a new process that has a session of its own and is nobody's child; 1 in the caller; or -1. */
int fork_detached(void);
/* Calls back with every open descriptor above 2, and perhaps with closed ones. */
void each_descriptor(void (*visit)(int fd, const void *context), const void *context);

/* A descriptor that becomes readable when that process has ended, or -1. */
int process_watch(pid_t pid);
void await_readable(int fd);

#endif
