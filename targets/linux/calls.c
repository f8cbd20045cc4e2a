#include "targets/linux/calls.h"

#include <fcntl.h>

#include "base/arena.h"

const char *const architecture_names[ARCH_COUNT] = { "x86_64", "aarch64" };

const struct group_label group_labels[GROUP_COUNT] = {
	[GROUP_READ_FILE] = { "read-file", "open for reading" },
	[GROUP_READ_FOLDER] = { "read-folder", "open with O_DIRECTORY" },
	[GROUP_READ_SHARED] = { "read-shared",
				"open for reading with the flags of shm_open or stty" },
	[GROUP_READ_XATTRS] = { "read-xattrs", "reading an extended attribute's value" },
	[GROUP_ACCESS] = { "access", "access with F_OK" },
	[GROUP_STATX] = { "statx", "statx with no flags" },
	[GROUP_WATCH] = { "watch", "inotify_add_watch with IN_DELETE_SELF, and fallocate" },
	[GROUP_WRITE_OPEN] = { "write-open", "open for writing or creating" },
	[GROUP_TRUNCATE] = { "truncate", "truncate, and O_RDONLY with O_TRUNC" },
	[GROUP_IOCTL_OPEN] = { "ioctl-open",
			       "opens with access mode 3, which Landlock never checks" },
	[GROUP_NAMES] = { "names", "mkdir, mknod, symlink, link, rename and removal" },
	[GROUP_METADATA] = { "metadata", "changes of mode, owner, times and inode flags" },
	[GROUP_XATTRS] = { "xattrs", "setting and removing extended attributes" },
	[GROUP_PTY_PEER] = { "pty-peer", "the TIOCGPTPEER ioctl" },
	[GROUP_CHROOT] = { "chroot", "chroot" },
	[GROUP_CONNECT] = { "connect", "connect" },
	[GROUP_BIND] = { "bind", "bind" },
	[GROUP_BIND_NETLINK] = { "bind-netlink", "bind with an address of netlink's size" },
	[GROUP_LISTEN] = { "listen", "listen" },
	[GROUP_SEND] = { "send", "sendto with an address, sendmsg and sendmmsg" },
	[GROUP_SHARED_TABLE] = { "shared-table",
				 "a clone that shares descriptors but makes no thread" },
	[GROUP_PEER_NAME] = { "peer-name",
			      "getpeername, and recvmsg or recvfrom with an address and no flags" },
	[GROUP_PEER_PROCESS] = { "peer-process", "getsockopt of SO_PEERCRED and SO_PEERPIDFD" },
	[GROUP_DETOUR] = { "detour", "MSG_FASTOPEN, source routes, multicast, chosen interfaces "
				     "and socket filters" },
	[GROUP_SOCKET_UNIX] = { "socket-unix", "Unix stream sockets" },
	[GROUP_SOCKET_UNIX_DATAGRAM] = { "socket-unix-datagram", "Unix datagram sockets" },
	[GROUP_DATAGRAM_PAIR] = { "datagram-pair", "datagram socket pairs" },
	[GROUP_SOCKET_TCP] = { "socket-tcp", "TCP sockets" },
	[GROUP_SOCKET_UDP] = { "socket-udp", "UDP sockets" },
	[GROUP_SOCKET_NETLINK] = { "socket-netlink", "netlink sockets other than NETLINK_ROUTE" },
	[GROUP_SOCKET_ROUTE] = { "socket-route", "NETLINK_ROUTE sockets" },
	[GROUP_SOCKET_OTHER] = { "socket-other", "sockets of any other family or protocol" },
	[GROUP_NESTED_LANDLOCK] = { "nested-landlock", "the Landlock calls" },
	[GROUP_NESTED_LISTENER] = { "nested-listener", "seccomp with a new listener" },
	[GROUP_USER_NAMESPACE] = { "user-namespace", "clone and unshare with CLONE_NEWUSER" },
	[GROUP_CHILD_HANDLER] = { "child-handler", "setting SIGCHLD's action or a signal stack" },
	[GROUP_SIGNAL] = { "signal", "kill, sigqueue and pidfd_send_signal" },
	[GROUP_SIGNAL_OTHER] = { "signal-other", "signals to a thread, but for SIGURG, and "
						 "choosing who gets SIGIO" },
	[GROUP_SCHEDULE] = { "schedule", "changes of priority or affinity that name a process" },
	[GROUP_IPC] = { "ipc", "System V IPC" },
	[GROUP_QUEUE] = { "queue", "opening or removing a POSIX message queue" },
	[GROUP_KEYRING] = { "keyring", "the kernel's keyrings" },
	[GROUP_LIMITS] = { "limits", "changes of resource limits that name a process" },
	[GROUP_KEY_UPCALL] = { "key-upcall", "request_key with text for a helper outside" },
	[GROUP_UNDUMPABLE] = { "undumpable", "PR_SET_DUMPABLE with 0" },
	[GROUP_OPENAT2] = { "openat2", "openat2, whose flags the filter cannot see" },
};

enum { CREAT_FLAGS = O_CREAT | O_WRONLY | O_TRUNC, NOFOLLOW = AT_SYMLINK_NOFOLLOW };

/* clang-format off */
const struct call mediated_calls[] = {
	/* name        x86-64 aarch64                                fd path fd2 path2 flags value */
	{ "openat",        { 257,  56 }, ACT_OPEN,         GROUP_WRITE_OPEN, 1, 2, 0, 0, 3, 4, 0 },
	{ "open",          {   2,  -1 }, ACT_OPEN,         GROUP_WRITE_OPEN, 0, 1, 0, 0, 2, 3, 0 },
	{ "creat",         {  85,  -1 }, ACT_OPEN,         GROUP_WRITE_OPEN, 0, 1, 0, 0, 0, 2, CREAT_FLAGS },
	{ "openat2",       { 437, 437 }, ACT_OPENAT2,      GROUP_OPENAT2,    1, 2, 0, 0, 0, 3, 0 },
	{ "fstat",         {   5,  80 }, ACT_FSTAT,        GROUP_READ_FILE,  1, 0, 0, 0, 0, 2, 0 },
	{ "newfstatat",    { 262,  79 }, ACT_FSTAT,        GROUP_READ_FILE,  1, 2, 0, 0, 4, 3, 0 },
	{ "getxattr",      { 191,   8 }, ACT_GETXATTR,     GROUP_READ_XATTRS, 0, 1, 0, 0, 0, 2, 0 },
	{ "lgetxattr",     { 192,   9 }, ACT_GETXATTR,     GROUP_READ_XATTRS, 0, 1, 0, 0, 0, 2, NOFOLLOW },
	{ "fgetxattr",     { 193,  10 }, ACT_GETXATTR,     GROUP_READ_XATTRS, 1, 0, 0, 0, 0, 2, 0 },
	{ "getxattrat",    { 464, 464 }, ACT_GETXATTR,     GROUP_READ_XATTRS, 1, 2, 0, 0, 3, 4, 0 },
	{ "access",        {  21,  -1 }, ACT_CHECK,        GROUP_ACCESS,     0, 1, 0, 0, 2, 0, 0 },
	{ "faccessat",     { 269,  48 }, ACT_CHECK,        GROUP_ACCESS,     1, 2, 0, 0, 3, 0, 0 },
	{ "statx",         { 332, 291 }, ACT_CHECK,        GROUP_STATX,      1, 2, 0, 0, 3, 5, 0 },
	{ "inotify_add_watch", { 254, 27 }, ACT_WATCH,     GROUP_WATCH,      0, 2, 0, 0, 0, 3, 0 },
	{ "fallocate",     { 285,  47 }, ACT_ALLOCATE,     GROUP_WATCH,      1, 0, 0, 0, 2, 4, 0 },
	{ "truncate",      {  76,  45 }, ACT_TRUNCATE,     GROUP_TRUNCATE,   0, 1, 0, 0, 0, 2, 0 },

	{ "unlinkat",      { 263,  35 }, ACT_UNLINK,       GROUP_NAMES,      1, 2, 0, 0, 3, 0, 0 },
	{ "unlink",        {  87,  -1 }, ACT_UNLINK,       GROUP_NAMES,      0, 1, 0, 0, 0, 0, 0 },
	{ "rmdir",         {  84,  -1 }, ACT_UNLINK,       GROUP_NAMES,      0, 1, 0, 0, 0, 0, AT_REMOVEDIR },
	{ "mkdirat",       { 258,  34 }, ACT_MKDIR,        GROUP_NAMES,      1, 2, 0, 0, 0, 3, 0 },
	{ "mkdir",         {  83,  -1 }, ACT_MKDIR,        GROUP_NAMES,      0, 1, 0, 0, 0, 2, 0 },
	{ "mknodat",       { 259,  33 }, ACT_MKNOD,        GROUP_NAMES,      1, 2, 0, 0, 0, 3, 0 },
	{ "mknod",         { 133,  -1 }, ACT_MKNOD,        GROUP_NAMES,      0, 1, 0, 0, 0, 2, 0 },
	{ "symlinkat",     { 266,  36 }, ACT_SYMLINK,      GROUP_NAMES,      2, 3, 0, 0, 0, 1, 0 },
	{ "symlink",       {  88,  -1 }, ACT_SYMLINK,      GROUP_NAMES,      0, 2, 0, 0, 0, 1, 0 },
	{ "linkat",        { 265,  37 }, ACT_LINK,         GROUP_NAMES,      1, 2, 3, 4, 5, 0, 0 },
	{ "link",          {  86,  -1 }, ACT_LINK,         GROUP_NAMES,      0, 1, 0, 2, 0, 0, 0 },
	{ "renameat2",     { 316, 276 }, ACT_RENAME,       GROUP_NAMES,      1, 2, 3, 4, 5, 0, 0 },
	{ "renameat",      { 264,  38 }, ACT_RENAME,       GROUP_NAMES,      1, 2, 3, 4, 0, 0, 0 },
	{ "rename",        {  82,  -1 }, ACT_RENAME,       GROUP_NAMES,      0, 1, 0, 2, 0, 0, 0 },

	{ "fchmod",        {  91,  52 }, ACT_CHMOD,        GROUP_METADATA,   1, 0, 0, 0, 0, 2, 0 },
	{ "fchmodat",      { 268,  53 }, ACT_CHMOD,        GROUP_METADATA,   1, 2, 0, 0, 0, 3, 0 },
	{ "fchmodat2",     { 452, 452 }, ACT_CHMOD,        GROUP_METADATA,   1, 2, 0, 0, 4, 3, 0 },
	{ "chmod",         {  90,  -1 }, ACT_CHMOD,        GROUP_METADATA,   0, 1, 0, 0, 0, 2, 0 },
	{ "fchown",        {  93,  55 }, ACT_CHOWN,        GROUP_METADATA,   1, 0, 0, 0, 0, 2, 0 },
	{ "fchownat",      { 260,  54 }, ACT_CHOWN,        GROUP_METADATA,   1, 2, 0, 0, 5, 3, 0 },
	{ "chown",         {  92,  -1 }, ACT_CHOWN,        GROUP_METADATA,   0, 1, 0, 0, 0, 2, 0 },
	{ "lchown",        {  94,  -1 }, ACT_CHOWN,        GROUP_METADATA,   0, 1, 0, 0, 0, 2, NOFOLLOW },
	{ "utimensat",     { 280,  88 }, ACT_UTIMENS,      GROUP_METADATA,   1, 2, 0, 0, 4, 3, 0 },
	{ "futimesat",     { 261,  -1 }, ACT_UTIMES,       GROUP_METADATA,   1, 2, 0, 0, 0, 3, 0 },
	{ "utimes",        { 235,  -1 }, ACT_UTIMES,       GROUP_METADATA,   0, 1, 0, 0, 0, 2, 0 },
	{ "utime",         { 132,  -1 }, ACT_UTIME,        GROUP_METADATA,   0, 1, 0, 0, 0, 2, 0 },
	{ "setxattr",      { 188,   5 }, ACT_SETXATTR,     GROUP_XATTRS,     0, 1, 0, 0, 0, 2, 0 },
	{ "lsetxattr",     { 189,   6 }, ACT_SETXATTR,     GROUP_XATTRS,     0, 1, 0, 0, 0, 2, NOFOLLOW },
	{ "fsetxattr",     { 190,   7 }, ACT_SETXATTR,     GROUP_XATTRS,     1, 0, 0, 0, 0, 2, 0 },
	{ "setxattrat",    { 463, 463 }, ACT_SETXATTRAT,   GROUP_XATTRS,     1, 2, 0, 0, 3, 4, 0 },
	{ "removexattr",   { 197,  14 }, ACT_REMOVEXATTR,  GROUP_XATTRS,     0, 1, 0, 0, 0, 2, 0 },
	{ "lremovexattr",  { 198,  15 }, ACT_REMOVEXATTR,  GROUP_XATTRS,     0, 1, 0, 0, 0, 2, NOFOLLOW },
	{ "fremovexattr",  { 199,  16 }, ACT_REMOVEXATTR,  GROUP_XATTRS,     1, 0, 0, 0, 0, 2, 0 },
	{ "removexattrat", { 466, 466 }, ACT_REMOVEXATTR,  GROUP_XATTRS,     1, 2, 0, 0, 3, 4, 0 },
	{ "file_setattr",  { 469, 469 }, ACT_FILE_SETATTR, GROUP_METADATA,   1, 2, 0, 0, 5, 3, 0 },
	{ "ioctl",         {  16,  29 }, ACT_IOCTL,        GROUP_METADATA,   1, 0, 0, 0, 0, 2, 0 },

	{ "chroot",        { 161,  51 }, ACT_CHROOT,       GROUP_CHROOT,     0, 1, 0, 0, 0, 0, 0 },

	{ "socket",        {  41, 198 }, ACT_SOCKET,       GROUP_SOCKET_OTHER, 0, 0, 0, 0, 0, 1, 0 },
	{ "socketpair",    {  53, 199 }, ACT_SOCKET,       GROUP_SOCKET_OTHER, 0, 0, 0, 0, 0, 1, 0 },
	{ "connect",       {  42, 203 }, ACT_CONNECT,      GROUP_CONNECT,    1, 0, 0, 0, 0, 2, 0 },
	{ "bind",          {  49, 200 }, ACT_BIND,         GROUP_BIND,       1, 0, 0, 0, 0, 2, 0 },
	{ "listen",        {  50, 201 }, ACT_LISTEN,       GROUP_LISTEN,     1, 0, 0, 0, 0, 2, 0 },
	{ "sendto",        {  44, 206 }, ACT_SENDTO,       GROUP_SEND,       1, 0, 0, 0, 4, 2, 0 },
	{ "sendmsg",       {  46, 211 }, ACT_SENDMSG,      GROUP_SEND,       1, 0, 0, 0, 3, 2, 0 },
	{ "sendmmsg",      { 307, 269 }, ACT_SENDMMSG,     GROUP_SEND,       1, 0, 0, 0, 4, 2, 0 },
	{ "getpeername",   {  52, 205 }, ACT_GETPEERNAME,  GROUP_PEER_NAME,  1, 0, 0, 0, 0, 2, 0 },
	{ "getsockopt",    {  55, 209 }, ACT_GETSOCKOPT,   GROUP_PEER_PROCESS, 1, 0, 0, 0, 3, 4, 0 },
	{ "recvfrom",      {  45, 207 }, ACT_RECVFROM,     GROUP_PEER_NAME,  1, 0, 0, 0, 4, 5, 0 },
	{ "recvmsg",       {  47, 212 }, ACT_RECVMSG,      GROUP_PEER_NAME,  1, 0, 0, 0, 3, 2, 0 },

	{ "rt_sigaction",  {  13, 134 }, ACT_SIGACTION,    GROUP_CHILD_HANDLER, 0, 0, 0, 0, 0, 2, 0 },
	{ "sigaltstack",   { 131, 132 }, ACT_SIGALTSTACK,  GROUP_CHILD_HANDLER, 0, 0, 0, 0, 0, 1, 0 },

	{ "kill",               {  62, 129 }, ACT_KILL,         GROUP_SIGNAL,       0, 0, 0, 0, 0, 2, 0 },
	{ "rt_sigqueueinfo",    { 129, 138 }, ACT_SIGQUEUE,     GROUP_SIGNAL,       0, 3, 0, 0, 0, 2, 0 },
	{ "pidfd_send_signal",  { 424, 424 }, ACT_SIGQUEUE,     GROUP_SIGNAL,       1, 3, 0, 0, 4, 2, 0 },
	{ "tkill",              { 200, 130 }, ACT_KILL_THREAD,  GROUP_SIGNAL_OTHER, 0, 0, 0, 0, 0, 2, 0 },
	{ "tgkill",             { 234, 131 }, ACT_KILL_THREAD,  GROUP_SIGNAL_OTHER, 0, 0, 0, 0, 0, 3, 0 },
	{ "rt_tgsigqueueinfo",  { 297, 240 }, ACT_KILL_THREAD,  GROUP_SIGNAL_OTHER, 0, 4, 0, 0, 0, 3, 0 },
	{ "fcntl",              {  72,  25 }, ACT_SIGNAL_OWNER, GROUP_SIGNAL_OTHER, 1, 0, 0, 0, 0, 2, 0 },

	{ "setpriority",        { 141, 140 }, ACT_PRIORITY,     GROUP_SCHEDULE,     0, 0, 0, 0, 0, 3, 0 },
	{ "ioprio_set",         { 251,  30 }, ACT_PRIORITY,     GROUP_SCHEDULE,     0, 0, 0, 0, 0, 3, 0 },
	{ "sched_setparam",     { 142, 118 }, ACT_SCHEDULE,     GROUP_SCHEDULE,     0, 2, 0, 0, 0, 1, 0 },
	{ "sched_setscheduler", { 144, 119 }, ACT_SCHEDULE,     GROUP_SCHEDULE,     0, 3, 0, 0, 0, 1, 0 },
	{ "sched_setaffinity",  { 203, 122 }, ACT_SCHEDULE,     GROUP_SCHEDULE,     0, 3, 0, 0, 0, 1, 0 },
	{ "sched_setattr",      { 314, 274 }, ACT_SCHEDULE,     GROUP_SCHEDULE,     0, 2, 0, 0, 3, 1, 0 },
	{ "prlimit64",          { 302, 261 }, ACT_LIMITS,       GROUP_LIMITS,       0, 3, 0, 4, 0, 2, 0 },

	{ "shmget",             {  29, 194 }, ACT_IPC_GET,      GROUP_IPC,          0, 0, 0, 0, 3, 1, IPC_MEMORY },
	{ "shmat",              {  30, 196 }, ACT_IPC_USE,      GROUP_IPC,          0, 0, 0, 0, 0, 3, IPC_MEMORY },
	{ "shmctl",             {  31, 195 }, ACT_IPC_USE,      GROUP_IPC,          0, 0, 0, 0, 2, 3, IPC_MEMORY },
	{ "semget",             {  64, 190 }, ACT_IPC_GET,      GROUP_IPC,          0, 0, 0, 0, 3, 1, IPC_SEMAPHORES },
	{ "semop",              {  65, 193 }, ACT_IPC_USE,      GROUP_IPC,          0, 0, 0, 0, 0, 3, IPC_SEMAPHORES },
	{ "semtimedop",         { 220, 192 }, ACT_IPC_USE,      GROUP_IPC,          0, 0, 0, 0, 0, 4, IPC_SEMAPHORES },
	{ "semctl",             {  66, 191 }, ACT_IPC_USE,      GROUP_IPC,          0, 0, 0, 0, 3, 3, IPC_SEMAPHORES },
	{ "msgget",             {  68, 186 }, ACT_IPC_GET,      GROUP_IPC,          0, 0, 0, 0, 2, 1, IPC_MESSAGES },
	{ "msgsnd",             {  69, 189 }, ACT_IPC_USE,      GROUP_IPC,          0, 0, 0, 0, 0, 4, IPC_MESSAGES },
	{ "msgrcv",             {  70, 188 }, ACT_IPC_USE,      GROUP_IPC,          0, 0, 0, 0, 0, 5, IPC_MESSAGES },
	{ "msgctl",             {  71, 187 }, ACT_IPC_USE,      GROUP_IPC,          0, 0, 0, 0, 2, 3, IPC_MESSAGES },
	{ "mq_open",            { 240, 180 }, ACT_QUEUE,        GROUP_QUEUE,        0, 1, 0, 0, 2, 4, IPC_QUEUE },
	{ "mq_unlink",          { 241, 181 }, ACT_QUEUE,        GROUP_QUEUE,        0, 1, 0, 0, 0, 1, IPC_QUEUE },

	{ "add_key",            { 248, 217 }, ACT_KEYRING,      GROUP_KEYRING,      0, 0, 0, 0, 0, 1, 0 },
	{ "request_key",        { 249, 218 }, ACT_KEYRING,      GROUP_KEYRING,      0, 0, 0, 0, 0, 1, 0 },
	{ "keyctl",             { 250, 219 }, ACT_KEYRING,      GROUP_KEYRING,      0, 0, 0, 0, 0, 1, 0 },
};
/* clang-format on */

const size_t mediated_call_count = COUNT_OF(mediated_calls);

const struct inode_ioctl inode_ioctls[] = {
	{ 0x40086602, 4 },  /* FS_IOC_SETFLAGS */
	{ 0x401c5820, 28 }, /* FS_IOC_FSSETXATTR */
	{ 0x40087602, 4 },  /* FS_IOC_SETVERSION */
	{ 0x40086604, 4 },  /* EXT4_IOC_SETVERSION */
	{ 0x40047211, 4 },  /* FAT_IOCTL_SET_ATTRIBUTES */
};

const size_t inode_ioctl_count = COUNT_OF(inode_ioctls);

const struct call *call_numbered(enum architecture architecture, int number)
{
	for (size_t i = 0; number >= 0 && i < mediated_call_count; i++)
		if (mediated_calls[i].number[architecture] == number)
			return &mediated_calls[i];
	return NULL;
}

int call_argument_count(const struct call *call)
{
	/* How many more follow the one that the table calls `value`. */
	static const unsigned char after_value[ACT_COUNT] = {
		[ACT_OPENAT2] = 1,    [ACT_MKNOD] = 1,      [ACT_CHOWN] = 1,
		[ACT_SETXATTR] = 3,   [ACT_SETXATTRAT] = 2, [ACT_FILE_SETATTR] = 1,
		[ACT_IOCTL] = 1,      [ACT_SOCKET] = 2,     [ACT_CONNECT] = 1,
		[ACT_BIND] = 1,       [ACT_SENDTO] = 4,     [ACT_GETPEERNAME] = 1,
		[ACT_RECVFROM] = 1,   [ACT_SIGACTION] = 2,  [ACT_SIGNAL_OWNER] = 1,
		[ACT_GETSOCKOPT] = 1, [ACT_GETXATTR] = 2,
	};
	int last = call->value + after_value[call->action];
	const int others[] = { call->path, call->path2, call->flags };
	for (size_t i = 0; i < COUNT_OF(others); i++)
		last = others[i] > last ? others[i] : last;
	return last;
}
