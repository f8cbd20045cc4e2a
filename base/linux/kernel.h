/* Kernel constants, kept here so that old build headers and musl's lack of them do not matter. */
#ifndef LANDSTRIP_LINUX_KERNEL_H
#define LANDSTRIP_LINUX_KERNEL_H

#include <stdint.h>

/* The same on every architecture. */
enum {
	NR_PIDFD_SEND_SIGNAL = 424,
	NR_PIDFD_OPEN = 434,
	NR_CLOSE_RANGE = 436,
	NR_OPENAT2 = 437,
	NR_PIDFD_GETFD = 438,
	NR_LANDLOCK_CREATE_RULESET = 444,
	NR_LANDLOCK_ADD_RULE = 445,
	NR_LANDLOCK_RESTRICT_SELF = 446,
	NR_FCHMODAT2 = 452,
	NR_SETXATTRAT = 463,
	NR_GETXATTRAT = 464,
	NR_REMOVEXATTRAT = 466,
	NR_OPEN_TREE_ATTR = 467,
	NR_FILE_SETATTR = 469,
	/* Any later call could be a new way to write, so it answers ENOSYS until it is reviewed. */
	NR_LAST_REVIEWED = 469,
};

enum {
	FS_EXECUTE = 1 << 0,
	FS_WRITE_FILE = 1 << 1,
	FS_READ_FILE = 1 << 2,
	FS_READ_DIR = 1 << 3,
	FS_REMOVE_DIR = 1 << 4,
	FS_REMOVE_FILE = 1 << 5,
	FS_MAKE_CHAR = 1 << 6,
	FS_MAKE_DIR = 1 << 7,
	FS_MAKE_REG = 1 << 8,
	FS_MAKE_SOCK = 1 << 9,
	FS_MAKE_FIFO = 1 << 10,
	FS_MAKE_BLOCK = 1 << 11,
	FS_MAKE_SYM = 1 << 12,
	FS_REFER = 1 << 13,        /* ABI 2 */
	FS_TRUNCATE = 1 << 14,     /* ABI 3 */
	FS_IOCTL_DEV = 1 << 15,    /* ABI 5 */
	FS_RESOLVE_UNIX = 1 << 16, /* ABI 9 */

	FS_READS = FS_READ_FILE | FS_READ_DIR,
	FS_ABI_1 = (1 << 13) - 1,
	/* The rights that a rule on something other than a folder may carry. */
	FS_ON_FILES = FS_EXECUTE | FS_WRITE_FILE | FS_READ_FILE | FS_TRUNCATE | FS_IOCTL_DEV |
		      FS_RESOLVE_UNIX,
};

enum {
	NET_BIND_TCP = 1 << 0, /* ABI 4 */
	NET_CONNECT_TCP = 1 << 1,
	NET_BIND_UDP = 1 << 2, /* ABI 10 */
	NET_CONNECT_SEND_UDP = 1 << 3,
};

enum { SCOPE_ABSTRACT_UNIX_SOCKET = 1 << 0, SCOPE_SIGNAL = 1 << 1 }; /* ABI 6 */

enum {
	ABI_REFER = 2,
	ABI_TRUNCATE = 3,
	ABI_TCP = 4,
	ABI_IOCTL = 5,
	ABI_SCOPES = 6,
	ABI_UNIX = 9,
	ABI_UDP = 10
};

enum { LANDLOCK_ASK_VERSION = 1, LANDLOCK_PATH_RULE = 1, LANDLOCK_PORT_RULE = 2 };

struct ruleset_attr {
	uint64_t handled_fs, handled_net, scoped;
};

struct path_rule_attr {
	uint64_t allowed;
	int32_t fd;
} __attribute__((packed));

struct port_rule_attr {
	uint64_t allowed, port;
};

struct bpf_instruction {
	uint16_t code;
	uint8_t if_true, if_false;
	uint32_t k;
};

/* Offsets in struct seccomp_data. */
enum { DATA_NUMBER = 0, DATA_ARCHITECTURE = 4, DATA_ARGUMENTS = 16, DATA_SIZE = 64 };

struct bpf_program {
	unsigned short length;
	const void *instructions;
};

enum {
	BPF_LOAD = 0x20,
	BPF_JUMP = 0x05,
	BPF_IF_EQUAL = 0x15,
	BPF_IF_GREATER = 0x25,
	BPF_IF_AT_LEAST = 0x35,
	BPF_IF_ANY_BIT = 0x45,
	BPF_AND = 0x54,
	BPF_RETURN = 0x06,
	BPF_MOST = 4096
};

#define RET_KILL_PROCESS 0x80000000U
#define RET_ERRNO 0x00050000U
#define RET_USER_NOTIF 0x7fc00000U
#define RET_TRACE 0x7ff00000U
#define RET_ALLOW 0x7fff0000U
#define RET_ACTION_MASK 0xffff0000U

enum {
	SECCOMP_LOAD_FILTER = 1,
	FILTER_NEW_LISTENER = 1 << 3,
	FILTER_WAIT_KILLABLE_RECV = 1 << 5,  /* Linux 5.19 */
	FILTER_RESTART_BEFORE_RECV = 1 << 6, /* Linux 7.4 */
	NOTIF_FLAG_CONTINUE = 1,
	NOTIF_ADDFD_SETFD = 1,
	NOTIF_SYNC_WAKE_UP = 1,
};

#define NOTIF_RECV 0xc0502100U
#define NOTIF_SEND 0xc0182101U
#define NOTIF_ID_VALID 0x40082102U
#define NOTIF_ADDFD 0x40182103U
#define NOTIF_SET_FLAGS 0x40082104U

struct notification {
	uint64_t id;
	uint32_t tid, flags;
	int32_t number;
	uint32_t architecture;
	uint64_t instruction_pointer, args[6];
};

struct notification_reply {
	uint64_t id;
	int64_t value;
	int32_t error;
	uint32_t flags;
};

struct notification_addfd {
	uint64_t id;
	uint32_t flags, source, wanted, fd_flags;
};

struct open_request {
	uint64_t flags, mode, resolve;
};

enum { OPEN_NO_SYMLINKS = 0x04, CLOSE_RANGE_ON_EXEC = 1 << 2, PIDFD_OF_THREAD = 0200 };
enum { RENAME_KEEP = 1 << 0, RENAME_SWAP = 1 << 1 };
enum { PROC_MAGIC = 0x9fa0, PROC_ROOT_INODE = 1 };
/* The kernel turns this into a restart or EINTR, as the signal's handler asks. */
enum { RESTART_CALL = 512 };

enum capability {
	CAPABILITY_CHOWN = 0,
	CAPABILITY_DAC_OVERRIDE = 1,
	CAPABILITY_DAC_READ_SEARCH = 2,
	CAPABILITY_FOWNER = 3,
	CAPABILITY_FSETID = 4,
	CAPABILITY_KILL = 5,
	CAPABILITY_SETGID = 6,
	CAPABILITY_SETUID = 7,
	CAPABILITY_SETPCAP = 8,
	CAPABILITY_LINUX_IMMUTABLE = 9,
	CAPABILITY_NET_BIND_SERVICE = 10,
	CAPABILITY_NET_RAW = 13,
	CAPABILITY_IPC_LOCK = 14,
	CAPABILITY_SYS_CHROOT = 18,
	CAPABILITY_SYS_PTRACE = 19,
	CAPABILITY_SYS_RESOURCE = 24,
	CAPABILITY_LEASE = 28,
	CAPABILITY_SETFCAP = 31,
};

#define CAPABILITY_BIT(name) ((uint64_t)1 << CAPABILITY_##name)

#define IOCTL_TCGETS 0x5401U
#define IOCTL_TIOCGPTPEER 0x5441U
#define IOCTL_ASYNC 0x5452U
#define IOCTL_SET_OWNER 0x8901U
#define IOCTL_SET_GROUP 0x8902U
#define IOCTL_GET_FLAGS 0x80086601U
#define IOCTL_SET_FLAGS 0x40086602U
#define IOCTL_CLONE 0x40049409U

#endif
