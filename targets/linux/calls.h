/* The one table of mediated calls, read by the filter, the dispatcher and the tests. */
#ifndef LANDSTRIP_LINUX_CALLS_H
#define LANDSTRIP_LINUX_CALLS_H

#include <stddef.h>

#include "base/linux/kernel.h"

/*
 * Calls that share a fate. The compiled filter answers RET_TRACE | group for each, and binding
 * puts the plan's action in its place. Changing this list changes ARTIFACT_REVISION.
 * This and `enum action` are packed, to keep the table of calls small in the loader.
 */
enum __attribute__((packed)) group {
	GROUP_READ_FILE,
	GROUP_READ_FOLDER,
	GROUP_WRITE_OPEN,
	GROUP_TRUNCATE,
	GROUP_IOCTL_OPEN,
	GROUP_NAMES,
	GROUP_METADATA,
	GROUP_PTY_PEER,
	GROUP_CHROOT,
	GROUP_CONNECT,
	GROUP_BIND,
	GROUP_BIND_NETLINK,
	GROUP_LISTEN,
	GROUP_SEND,
	GROUP_DETOUR,
	GROUP_SOCKET_UNIX,
	GROUP_SOCKET_UNIX_DATAGRAM,
	GROUP_DATAGRAM_PAIR,
	GROUP_SOCKET_TCP,
	GROUP_SOCKET_UDP,
	GROUP_SOCKET_NETLINK,
	GROUP_SOCKET_OTHER,
	GROUP_NESTED_LANDLOCK,
	GROUP_NESTED_LISTENER,
	GROUP_OPENAT2,
	GROUP_SOCKET_ROUTE,
	GROUP_PEER_NAME,
	GROUP_USER_NAMESPACE,
	GROUP_CHILD_HANDLER,
	GROUP_XATTRS,
	GROUP_SIGNAL,
	GROUP_SIGNAL_OTHER,
	GROUP_SCHEDULE,
	GROUP_IPC,
	GROUP_QUEUE,
	GROUP_KEYRING,
	GROUP_KEY_UPCALL,
	GROUP_UNDUMPABLE,
	GROUP_READ_SHARED,
	GROUP_SHARED_TABLE,
	GROUP_ACCESS,
	GROUP_STATX,
	GROUP_PEER_PROCESS,
	GROUP_WATCH,
	GROUP_LIMITS,
	GROUP_READ_XATTRS,
	GROUP_COUNT
};

struct group_label {
	const char *name;  /* a short key: "read-file" */
	const char *calls; /* which calls, in plain words */
};

extern const struct group_label group_labels[GROUP_COUNT];

enum architecture { ARCH_X86_64, ARCH_AARCH64, ARCH_COUNT };

#if defined(__x86_64__)
#define ARCH_NATIVE ARCH_X86_64
#define AUDIT_NATIVE 0xc000003e /* how seccomp names it */
#elif defined(__aarch64__)
#define ARCH_NATIVE ARCH_AARCH64
#define AUDIT_NATIVE 0xc00000b7
#else
#error "landstrip runs on x86-64 and aarch64"
#endif

extern const char *const architecture_names[ARCH_COUNT];

enum __attribute__((packed)) action {
	ACT_OPEN,
	ACT_OPENAT2,
	ACT_TRUNCATE,
	ACT_MKDIR,
	ACT_MKNOD,
	ACT_SYMLINK,
	ACT_LINK,
	ACT_UNLINK,
	ACT_RENAME,
	ACT_CHMOD,
	ACT_CHOWN,
	ACT_UTIME,
	ACT_UTIMES,
	ACT_UTIMENS,
	ACT_SETXATTR,
	ACT_SETXATTRAT,
	ACT_REMOVEXATTR,
	ACT_GETXATTR,
	ACT_FILE_SETATTR,
	ACT_IOCTL,
	ACT_CHROOT,
	ACT_SOCKET,
	ACT_CONNECT,
	ACT_BIND,
	ACT_LISTEN,
	ACT_SENDTO,
	ACT_SENDMSG,
	ACT_SENDMMSG,
	ACT_GETPEERNAME,
	ACT_GETSOCKOPT,
	ACT_RECVFROM,
	ACT_RECVMSG,
	ACT_SIGACTION,
	ACT_SIGALTSTACK,
	ACT_KILL,
	ACT_SIGQUEUE,
	ACT_KILL_THREAD,
	ACT_SIGNAL_OWNER,
	ACT_PRIORITY,
	ACT_SCHEDULE,
	ACT_LIMITS,
	ACT_IPC_GET,
	ACT_IPC_USE,
	ACT_QUEUE,
	ACT_KEYRING,
	ACT_FSTAT,
	ACT_CHECK,
	ACT_WATCH,
	ACT_ALLOCATE,
	ACT_COUNT
};

/* The one descriptor whose fstat is mediated: see broker/supervisor/files/masked.c. */
enum { COPIERS_DESCRIPTOR = 1021 };

/* The options at SOL_SOCKET whose getsockopt is mediated. */
enum { OPTION_PEER_IDS = 17, OPTION_PEER_PIDFD = 77 };

/* What the calls of GROUP_IPC and GROUP_QUEUE have as their implied flags. */
enum { IPC_MEMORY, IPC_SEMAPHORES, IPC_MESSAGES, IPC_QUEUE };

struct call {
	char name[20];
	short number[ARCH_COUNT]; /* -1 where the call does not exist */
	enum action action;
	enum group group; /* some calls are split further by their arguments */
	/* Argument positions, from 1; 0 if absent. `fd` without `path` is the object itself. */
	unsigned char fd, path, fd2, path2, flags, value;
	short implied_flags;
};

extern const struct call mediated_calls[];
extern const size_t mediated_call_count;

/* NULL if the call is not mediated. */
const struct call *call_numbered(enum architecture architecture, int number);

int call_argument_count(const struct call *call);

/* ioctls that change a file through a descriptor opened only for reading. */
struct inode_ioctl {
	uint32_t command;
	size_t size; /* of what its argument points to */
};

extern const struct inode_ioctl inode_ioctls[];
extern const size_t inode_ioctl_count;

#endif
