/* New namespaces, and the mount calls of Linux 5.12, which not every libc wraps. */
#ifndef LANDSTRIP_LINUX_NAMESPACES_H
#define LANDSTRIP_LINUX_NAMESPACES_H

#include <stdbool.h>
#include <sys/types.h>

enum { MOUNT_READ_ONLY = 1, MOUNT_NO_SETUID = 2, MOUNT_NO_DEVICES = 4 };

/*
 * Like fork, but the child is the first process of new mount and pid namespaces, and perhaps of
 * network and IPC ones. Without the privilege it gets a user namespace too, with the same ids.
 * Gives -1 unless the child can really mount, which some systems refuse only after the fork.
 */
pid_t namespaces_fork(bool own_network, bool own_ipc);

/* These give a descriptor for a mount that is not attached yet, or -1 and errno. */
int mount_copy(int source);
/* `option` may be NULL. */
int mount_make(const char *type, const char *option, const char *value);

bool mount_restrict(int mount, unsigned restrictions, bool recursive);
bool mount_attach(int mount, int target);

#endif
