/* What the proxy needs from the system. The build picks the files that provide it. */
#ifndef LANDSTRIP_PROXY_SYSTEM_H
#define LANDSTRIP_PROXY_SYSTEM_H

#include "base/failure.h"
#include "base/host.h"
#include "base/sockets.h"

/* Readies sockets, and changes nothing that a launched program would inherit. */
bool sockets_start(struct failure *failure);
/* Readies the process that serves: a higher limit on descriptors, and no death by a closed peer. */
void server_process_prepare(void);
/* How many descriptors that process may have. */
int server_descriptor_limit(void);
/*
 * Gives up file access, but for what resolving a name needs and the socket from agent_hold. Call it
 * before any thread starts. A failure leaves errno at ENOSYS if the kernel has no means for that.
 */
bool server_process_confine(int agent, struct failure *failure);
/* Keeps other processes of this user out of our memory, and the memory out of core files. */
bool server_process_hide(void);

void socket_close(socket_fd socket);
bool socket_set_nonblocking(socket_fd socket);
/* Lets a listener have a port that was just in use, and lets nobody share it. */
void socket_claim_port(socket_fd socket);
/* Whether the last socket call failed only because it would have had to wait. */
bool socket_must_wait(void);
/* Whether it failed for want of a descriptor. */
bool socket_ran_out(void);

/* A blocking read of one of the C library's descriptors. host_write is its other half. */
long stream_read(int stream, void *bytes, size_t size);
/* A pipe or a socket, so that a program is at the other end. */
bool stream_has_peer(int stream);

/* As memmem. */
char *memory_find(char *bytes, size_t size, struct bytes sought);
bool random_fill(void *bytes, size_t size);
void sleep_milliseconds(int milliseconds);

/* The thread is detached. */
bool thread_start(void (*run)(void *argument), void *argument);

/* A lock with one condition. */
struct monitor *monitor_new(struct arena *arena);
void monitor_enter(struct monitor *monitor);
void monitor_leave(struct monitor *monitor);
/* Returns when woken, and after a second at the latest. */
void monitor_wait(struct monitor *monitor);
void monitor_wake_all(struct monitor *monitor);

#endif
