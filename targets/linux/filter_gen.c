/*
 * Runs during the build, and has libseccomp compile the filter for one architecture. Doing that on
 * each launch would cost more than all the rest of it.
 *
 * Usage: filter-gen x86_64|aarch64 c|raw|check
 *
 * `check` proves a raw filter on standard input equivalent to libseccomp's, and prints nothing.
 */
#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/arena.h"
#include "targets/linux/calls.h"
#include "targets/linux/filter_pack.h"

#define GROUP(group) SCMP_ACT_TRACE(group)
/* The kernel reads only the low half of an int argument, so the high half must not count. */
#define BITS(position, mask, value) SCMP_CMP((position)-1, SCMP_CMP_MASKED_EQ, (mask), (value))
#define IS(position, value) BITS(position, 0xffffffffU, value)
#define DIFFERS(position, value) SCMP_CMP((position)-1, SCMP_CMP_NE, (value))
#define RULE(filter, action, name, ...)                                                            \
	add_rule(filter, action, name, (struct scmp_arg_cmp[]){ __VA_ARGS__ },                     \
		 COUNT_OF(((struct scmp_arg_cmp[]){ __VA_ARGS__ })))

/* The target's values, which need not be the build machine's. */
enum { OPEN_ACCESS = 3, OPEN_CREAT = 0100, OPEN_TRUNC = 01000, OPEN_PATH = 010000000 };
enum { OPEN_NO_TERMINAL = 0400, OPEN_NONBLOCK = 04000, OPEN_CLOEXEC = 02000000 };
static const unsigned open_directory[ARCH_COUNT] = { 0200000, 040000 };
static const unsigned open_no_follow[ARCH_COUNT] = { 0400000, 0100000 };
static const uint32_t tokens[ARCH_COUNT] = { SCMP_ARCH_X86_64, SCMP_ARCH_AARCH64 };

enum { UNIX = 1, INET = 2, INET6 = 10, NETLINK = 16, STREAM = 1, DATAGRAM = 2, SEQPACKET = 5 };
enum { TYPE_MASK = 0xf, TCP = 6, UDP = 17, FASTOPEN = 0x20000000, NETLINK_ADDRESS_SIZE = 12 };
enum { CHILD_SIGNAL = 17, URGENT_SIGNAL = 23, SET_DUMPABLE = 4 };
enum { SET_FLAGS = 4, SET_OWNER = 8, SET_OWNER_EX = 15, OPEN_ASYNC = 020000 };
enum { WATCH_REMOVAL = 0x400, WATCH_FOLDER_ONLY = 0x1000000 };
/* libseccomp 2.5 knows no call from this one on, so the prologue takes those. */
enum { FIRST_UNNAMED = 451 };

struct seccomp_draft {
	scmp_filter_ctx context;
	enum architecture architecture;
};

void build_require(bool condition, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "filter-gen: failed: %s\n", what);
	exit(1);
}

static struct seccomp_draft filter_new(enum architecture architecture, uint32_t otherwise)
{
	struct seccomp_draft filter = { seccomp_init(otherwise), architecture };
	build_require(filter.context, "seccomp_init");
	if (tokens[architecture] != seccomp_arch_native())
		build_require(!seccomp_arch_add(filter.context, tokens[architecture]) &&
				      !seccomp_arch_remove(filter.context, SCMP_ARCH_NATIVE),
			      "choosing the architecture");
	build_require(
		!seccomp_attr_set(filter.context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)),
		"seccomp_attr_set");
	return filter;
}

static int number_of(enum architecture architecture, const char *name)
{
	return seccomp_syscall_resolve_name_arch(tokens[architecture], name);
}

static void add_rule(struct seccomp_draft filter, uint32_t action, const char *name,
		     const struct scmp_arg_cmp *tests, size_t count)
{
	build_require(!seccomp_rule_add_array(filter.context, action,
					      seccomp_syscall_resolve_name(name), (unsigned)count,
					      tests),
		      name);
}

/* The masks are disjoint, since libseccomp does not promise which of two matches wins. */
static void add_open(struct seccomp_draft filter, const struct call *call)
{
	unsigned access = OPEN_PATH | OPEN_ACCESS;
	unsigned writes = access | OPEN_CREAT | OPEN_TRUNC;
	unsigned folder = open_directory[filter.architecture];
	unsigned at = call->flags;
	unsigned reads = writes | folder;
	/* shm_open has the first two of these, and not the third, which tar and grep have. */
	unsigned no_follow = open_no_follow[filter.architecture];
	unsigned shared = no_follow | OPEN_CLOEXEC;
	/* stty opens a terminal with O_NONBLOCK alone. Ruby, which loads files so, adds O_CLOEXEC. */
	RULE(filter, GROUP(GROUP_READ_FILE), call->name,
	     BITS(at, reads | shared | OPEN_NONBLOCK, 0));
	RULE(filter, GROUP(GROUP_READ_SHARED), call->name,
	     BITS(at, reads | shared | OPEN_NONBLOCK, OPEN_NONBLOCK));
	RULE(filter, GROUP(GROUP_READ_FILE), call->name, BITS(at, reads | shared, OPEN_CLOEXEC));
	RULE(filter, GROUP(GROUP_READ_FILE), call->name, BITS(at, reads | shared, no_follow));
	RULE(filter, GROUP(GROUP_READ_FILE), call->name,
	     BITS(at, reads | shared | OPEN_NO_TERMINAL, shared | OPEN_NO_TERMINAL));
	RULE(filter, GROUP(GROUP_READ_SHARED), call->name,
	     BITS(at, reads | shared | OPEN_NO_TERMINAL, shared));
	RULE(filter, GROUP(GROUP_READ_FOLDER), call->name, BITS(at, writes | folder, folder));
	RULE(filter, GROUP(GROUP_WRITE_OPEN), call->name, BITS(at, access, 1));
	RULE(filter, GROUP(GROUP_WRITE_OPEN), call->name, BITS(at, access, 2));
	RULE(filter, GROUP(GROUP_WRITE_OPEN), call->name, BITS(at, writes, OPEN_CREAT));
	RULE(filter, GROUP(GROUP_IOCTL_OPEN), call->name, BITS(at, access, 3));
	RULE(filter, GROUP(GROUP_TRUNCATE), call->name, BITS(at, access | OPEN_TRUNC, OPEN_TRUNC));
}

static void add_ioctls(struct seccomp_draft filter)
{
	static const uint32_t refused[] = {
		0x5412,     /* TIOCSTI types into the user's shell */
		0x541c,     /* TIOCLINUX pastes into it */
		0x40806685, /* FS_IOC_ENABLE_VERITY freezes a file for good */
		0x800c6613, /* FS_IOC_SET_ENCRYPTION_POLICY */
		/* Btrfs makes, removes and flags subvolumes without Landlock's hooks. */
		0x50009401, 0x5000940e, 0x5000940f, 0x50009417, 0x50009418, 0x5000943f, 0x4008941a,
		0xc0c89425, 0xc0c09425,
		/* These change an inode through a descriptor that is open for reading. */
		0x6609,     /* EXT4_IOC_MIGRATE */
		0x4004f50d, /* F2FS_IOC_SET_PIN_FILE */
		0x8008f512, /* F2FS_IOC_RELEASE_COMPRESS_BLOCKS */
		0x8008f513, /* F2FS_IOC_RESERVE_COMPRESS_BLOCKS */
	};
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		RULE(filter, SCMP_ACT_ERRNO(EPERM), "ioctl", IS(2, refused[i]));
	for (size_t i = 0; i < inode_ioctl_count; i++)
		RULE(filter, GROUP(GROUP_METADATA), "ioctl", IS(2, inode_ioctls[i].command));
	RULE(filter, GROUP(GROUP_PTY_PEER), "ioctl", IS(2, IOCTL_TIOCGPTPEER));
	RULE(filter, GROUP(GROUP_SIGNAL_OTHER), "ioctl", IS(2, IOCTL_ASYNC));
	RULE(filter, GROUP(GROUP_SIGNAL_OTHER), "ioctl", IS(2, IOCTL_SET_OWNER));
	RULE(filter, GROUP(GROUP_SIGNAL_OTHER), "ioctl", IS(2, IOCTL_SET_GROUP));
}

static void add_send(struct seccomp_draft filter, const struct call *call)
{
	RULE(filter, GROUP(GROUP_DETOUR), call->name, BITS(call->flags, FASTOPEN, FASTOPEN));
	if (call->action == ACT_SENDTO)
		RULE(filter, GROUP(GROUP_SEND), call->name, BITS(call->flags, FASTOPEN, 0),
		     DIFFERS(5, 0));
	else
		RULE(filter, GROUP(GROUP_SEND), call->name, BITS(call->flags, FASTOPEN, 0));
}

/* A call that can reach only the caller, or harm nobody, stays in the kernel. */
static void add_process_call(struct seccomp_draft filter, const struct call *call)
{
	uint32_t group = GROUP(call->group);
	if (call->action == ACT_KILL_THREAD) {
		/* Go preempts its threads with SIGURG, because any program may get one unasked. */
		RULE(filter, group, call->name, DIFFERS(call->value, URGENT_SIGNAL));
	} else if (call->action == ACT_SIGNAL_OWNER) {
		RULE(filter, group, call->name, IS(2, SET_OWNER));
		RULE(filter, group, call->name, IS(2, SET_OWNER_EX));
		RULE(filter, group, call->name, IS(2, SET_FLAGS), BITS(3, OPEN_ASYNC, OPEN_ASYNC));
	} else if (call->action == ACT_PRIORITY) {
		unsigned of_process = !strcmp(call->name, "ioprio_set");
		RULE(filter, group, call->name, DIFFERS(1, of_process));
		RULE(filter, group, call->name, DIFFERS(2, 0));
	} else {
		RULE(filter, group, call->name, DIFFERS(1, 0));
	}
}

static void add_mediated(struct seccomp_draft filter, const struct call *call)
{
	build_require(number_of(filter.architecture, call->name) ==
			      call->number[filter.architecture],
		      call->name);
	if (call->action == ACT_OPEN && call->flags) {
		add_open(filter, call);
	} else if (call->action == ACT_FSTAT) {
		RULE(filter, GROUP(call->group), call->name, IS(call->fd, COPIERS_DESCRIPTOR));
	} else if (call->action == ACT_WATCH) {
		RULE(filter, GROUP(call->group), call->name,
		     BITS(call->value, WATCH_REMOVAL | WATCH_FOLDER_ONLY, WATCH_REMOVAL));
	} else if (call->action == ACT_GETXATTR) { /* with no room, it gives only a length */
		RULE(filter, GROUP(call->group), call->name, DIFFERS(call->value + 2, 0));
	} else if (call->action == ACT_IOCTL) {
		add_ioctls(filter);
	} else if (call->group == GROUP_SEND) {
		add_send(filter, call);
	} else if (call->action == ACT_RECVFROM) { /* only as resolvers make these two */
		RULE(filter, GROUP(call->group), call->name, IS(call->flags, 0),
		     DIFFERS(call->value, 0));
	} else if (call->action == ACT_RECVMSG || call->action == ACT_CHECK) {
		RULE(filter, GROUP(call->group), call->name, IS(call->flags, 0));
	} else if (call->action == ACT_GETSOCKOPT) {
		RULE(filter, GROUP(call->group), call->name, IS(2, 1), IS(3, OPTION_PEER_IDS));
		RULE(filter, GROUP(call->group), call->name, IS(2, 1), IS(3, OPTION_PEER_PIDFD));
	} else if (call->action == ACT_SIGACTION) {
		RULE(filter, GROUP(call->group), call->name, IS(1, CHILD_SIGNAL),
		     DIFFERS(call->value, 0));
	} else if (call->action == ACT_LIMITS) {
		RULE(filter, GROUP(call->group), call->name, DIFFERS(1, 0), DIFFERS(call->path, 0));
	} else if (call->action == ACT_SIGALTSTACK) {
		RULE(filter, GROUP(call->group), call->name, DIFFERS(call->value, 0));
	} else if (call->group == GROUP_SIGNAL_OTHER || call->group == GROUP_SCHEDULE) {
		add_process_call(filter, call);
	} else if (!strcmp(call->name, "request_key")) {
		/* The kernel would start a helper, which can look up a name of the caller's choice. */
		RULE(filter, GROUP(GROUP_KEY_UPCALL), call->name, DIFFERS(3, 0));
		RULE(filter, GROUP(call->group), call->name, SCMP_CMP(2, SCMP_CMP_EQ, 0));
	} else if (call->action == ACT_BIND) {
		RULE(filter, GROUP(GROUP_BIND), "bind", DIFFERS(3, NETLINK_ADDRESS_SIZE));
		RULE(filter, GROUP(GROUP_BIND_NETLINK), "bind",
		     SCMP_CMP(2, SCMP_CMP_EQ, NETLINK_ADDRESS_SIZE));
	} else if (call->action != ACT_SOCKET) { /* which socket_filter takes */
		add_rule(filter, GROUP(call->group), call->name, NULL, 0);
	}
}

static void add_each(struct seccomp_draft filter, uint32_t action, const char *const *names)
{
	for (; *names; names++) {
		build_require(seccomp_syscall_resolve_name(*names) != __NR_SCMP_ERROR, *names);
		if (number_of(filter.architecture, *names) >= 0)
			add_rule(filter, action, *names, NULL, 0);
	}
}

static void add_refusals(struct seccomp_draft filter)
{
	/* Their arguments are in memory, out of the filter's sight. Callers fall back. */
	static const char *const opaque[] = { "clone3", "io_uring_setup", "io_uring_enter",
					      "io_uring_register", NULL };
	/* Each would give a file a name, or a way in, that the rules do not know. */
	static const char *const views[] = {
		"open_by_handle_at", "uselib",    "setns",         "mount",  "umount2",
		"pivot_root",        "open_tree", "move_mount",    "fsopen", "fsconfig",
		"fsmount",           "fspick",    "mount_setattr", NULL
	};
	add_each(filter, SCMP_ACT_ERRNO(ENOSYS), opaque);
	add_each(filter, SCMP_ACT_ERRNO(EPERM), views);
	RULE(filter, GROUP(GROUP_USER_NAMESPACE), "clone", BITS(1, CLONE_NEWUSER, CLONE_NEWUSER));
	RULE(filter, GROUP(GROUP_USER_NAMESPACE), "unshare", BITS(1, CLONE_NEWUSER, CLONE_NEWUSER));
}

static void add_nesting(struct seccomp_draft filter)
{
	static const char *const landlock[] = { "landlock_create_ruleset", "landlock_add_rule",
						"landlock_restrict_self", NULL };
	add_each(filter, GROUP(GROUP_NESTED_LANDLOCK), landlock);
	RULE(filter, GROUP(GROUP_NESTED_LISTENER), "seccomp", IS(1, SECCOMP_LOAD_FILTER),
	     BITS(2, FILTER_NEW_LISTENER, FILTER_NEW_LISTENER));
}

/* With these, a packet addressed to loopback could still leave the machine. */
static void add_detours(struct seccomp_draft filter)
{
	static const struct {
		unsigned level, option;
	} options[] = {
		{ 1, 25 },  /* SO_BINDTODEVICE */
		{ 1, 62 },  /* SO_BINDTOIFINDEX */
		{ 0, 4 },   /* IP_OPTIONS */
		{ 0, 50 },  /* IP_UNICAST_IF */
		{ 41, 1 },  /* IPV6_ADDRFORM changes what a judged address means */
		{ 41, 6 },  /* IPV6_2292PKTOPTIONS */
		{ 41, 32 }, /* IPV6_FLOWLABEL_MGR, since a label can carry a route */
		{ 41, 50 }, /* IPV6_PKTINFO */
		{ 41, 57 }, /* IPV6_RTHDR */
		{ 41, 76 }, /* IPV6_UNICAST_IF */
		/* A socket filter of the supervisor's keeps an unbound UDP socket from receiving. */
		{ 1, 26 }, /* SO_ATTACH_FILTER */
		{ 1, 27 }, /* SO_DETACH_FILTER */
		{ 1, 50 }, /* SO_ATTACH_BPF */
		/* Joining a multicast group announces it on the link. */
		{ 0, 35 },  /* IP_ADD_MEMBERSHIP */
		{ 0, 39 },  /* IP_ADD_SOURCE_MEMBERSHIP */
		{ 0, 42 },  /* MCAST_JOIN_GROUP */
		{ 0, 46 },  /* MCAST_JOIN_SOURCE_GROUP */
		{ 41, 20 }, /* IPV6_JOIN_GROUP */
		{ 41, 42 }, /* MCAST_JOIN_GROUP */
		{ 41, 46 }, /* MCAST_JOIN_SOURCE_GROUP */
	};
	for (size_t i = 0; i < COUNT_OF(options); i++)
		RULE(filter, GROUP(GROUP_DETOUR), "setsockopt", IS(2, options[i].level),
		     IS(3, options[i].option));
}

static struct seccomp_draft main_filter(enum architecture architecture)
{
	struct seccomp_draft filter = filter_new(architecture, SCMP_ACT_ALLOW);
	for (size_t i = 0; i < mediated_call_count; i++)
		if (mediated_calls[i].number[architecture] >= 0 &&
		    mediated_calls[i].number[architecture] < FIRST_UNNAMED)
			add_mediated(filter, &mediated_calls[i]);
	add_refusals(filter);
	/* Whoever checks a descriptor must know who else could swap it. */
	RULE(filter, GROUP(GROUP_SHARED_TABLE), "clone",
	     BITS(1, CLONE_NEWUSER | CLONE_THREAD | CLONE_FILES, CLONE_FILES));
	RULE(filter, GROUP(GROUP_UNDUMPABLE), "prctl", IS(1, SET_DUMPABLE),
	     SCMP_CMP(1, SCMP_CMP_EQ, 0));
	add_nesting(filter);
	add_detours(filter);
	return filter;
}

static void add_inet(struct seccomp_draft filter, unsigned family, unsigned type, unsigned protocol,
		     enum group group)
{
	RULE(filter, GROUP(group), "socket", IS(1, family), BITS(2, TYPE_MASK, type), IS(3, 0));
	RULE(filter, GROUP(group), "socket", IS(1, family), BITS(2, TYPE_MASK, type),
	     IS(3, protocol));
}

static void add_unix(struct seccomp_draft filter, const char *name, uint32_t streams,
		     uint32_t datagrams)
{
	RULE(filter, streams, name, IS(1, UNIX), BITS(2, TYPE_MASK, STREAM));
	RULE(filter, streams, name, IS(1, UNIX), BITS(2, TYPE_MASK, SEQPACKET));
	RULE(filter, datagrams, name, IS(1, UNIX), BITS(2, TYPE_MASK, DATAGRAM));
}

/* An allow-list: Landlock's port rules skip MPTCP, SCTP, SMC and whatever comes next. */
static struct seccomp_draft socket_filter(enum architecture architecture)
{
	struct seccomp_draft filter = filter_new(architecture, GROUP(GROUP_SOCKET_OTHER));
	add_unix(filter, "socket", GROUP(GROUP_SOCKET_UNIX), GROUP(GROUP_SOCKET_UNIX_DATAGRAM));
	add_unix(filter, "socketpair", SCMP_ACT_ALLOW, GROUP(GROUP_DATAGRAM_PAIR));
	add_inet(filter, INET, STREAM, TCP, GROUP_SOCKET_TCP);
	add_inet(filter, INET6, STREAM, TCP, GROUP_SOCKET_TCP);
	add_inet(filter, INET, DATAGRAM, UDP, GROUP_SOCKET_UDP);
	add_inet(filter, INET6, DATAGRAM, UDP, GROUP_SOCKET_UDP);
	RULE(filter, GROUP(GROUP_SOCKET_ROUTE), "socket", IS(1, NETLINK),
	     SCMP_CMP(2, SCMP_CMP_EQ, 0));
	RULE(filter, GROUP(GROUP_SOCKET_NETLINK), "socket", IS(1, NETLINK), DIFFERS(3, 0));
	return filter;
}

static void emit(struct program *program, uint16_t code, uint8_t if_true, uint8_t if_false,
		 uint32_t k)
{
	program->code[program->length++] = (struct bpf_instruction){ code, if_true, if_false, k };
}

static void emit_return_if(struct program *program, uint16_t test, uint32_t number, uint32_t action)
{
	emit(program, test, 0, 1, number);
	emit(program, BPF_RETURN, 0, 0, action);
}

static void emit_filter(struct program *program, struct seccomp_draft filter)
{
	/* tmpfile() ignores TMPDIR, and a sandboxed build cannot write to /tmp. */
	FILE *file = fdopen(memfd_create("filter", 0), "r");
	build_require(file && !seccomp_export_bpf(filter.context, fileno(file)),
		      "seccomp_export_bpf");
	rewind(file);
	program->length += fread(program->code + program->length, sizeof(program->code[0]),
				 BPF_MOST - program->length, file);
	build_require(program->length < BPF_MOST, "the filter is too long");
	fclose(file);
	seccomp_release(filter.context);
}

static void assemble(struct program *program, enum architecture architecture)
{
	emit(program, BPF_LOAD, 0, 0, DATA_ARCHITECTURE);
	emit(program, BPF_IF_EQUAL, 1, 0, tokens[architecture]);
	emit(program, BPF_RETURN, 0, 0, RET_ERRNO | ENOSYS);
	emit(program, BPF_LOAD, 0, 0, DATA_NUMBER);
	/* This takes in x32, whose numbers have a high bit set. */
	emit_return_if(program, BPF_IF_GREATER, NR_LAST_REVIEWED, RET_ERRNO | ENOSYS);
	emit_return_if(program, BPF_IF_EQUAL, NR_OPEN_TREE_ATTR, RET_ERRNO | EPERM);
	for (size_t i = 0; i < mediated_call_count; i++)
		if (mediated_calls[i].number[architecture] >= FIRST_UNNAMED)
			emit_return_if(program, BPF_IF_EQUAL,
				       (uint32_t)mediated_calls[i].number[architecture],
				       GROUP(mediated_calls[i].group));

	emit(program, BPF_IF_EQUAL, 1, 0, (uint32_t)number_of(architecture, "socket"));
	emit(program, BPF_IF_EQUAL, 0, 1, (uint32_t)number_of(architecture, "socketpair"));
	size_t jump = program->length;
	emit(program, BPF_JUMP, 0, 0, 0);
	emit_filter(program, main_filter(architecture));
	program->code[jump].k = (uint32_t)(program->length - jump - 1);
	emit_filter(program, socket_filter(architecture));
}

static void print_c(const struct program *program)
{
	puts("#include \"targets/linux/bpf.h\"\n");
	puts("static const struct bpf_instruction code[] = {");
	for (const struct bpf_instruction *at = program->code; at < program->code + program->length;
	     at++)
		printf("\t{ 0x%02x, %u, %u, 0x%08x },\n", at->code, at->if_true, at->if_false,
		       at->k);
	puts("};\n\nconst struct bytes linux_filter = { (const void *)code, sizeof(code) };");
}

int main(int argc, char **argv)
{
	static struct program plain, program;
	build_require(argc == 3, "usage: filter-gen x86_64|aarch64 c|raw|check");
	int architecture = 0;
	while (architecture < ARCH_COUNT && strcmp(argv[1], architecture_names[architecture]) != 0)
		architecture++;
	build_require(architecture < ARCH_COUNT, "the architecture must be x86_64 or aarch64");

	assemble(&plain, (enum architecture)architecture);
	program = plain;
	if (!strcmp(argv[2], "check"))
		program.length = fread(program.code, sizeof(program.code[0]), BPF_MOST, stdin);
	else
		filter_pack(&program, tokens[architecture]);
	filter_prove_equivalent(&plain, &program);
	if (!strcmp(argv[2], "c"))
		print_c(&program);
	else if (!strcmp(argv[2], "raw"))
		fwrite(program.code, sizeof(program.code[0]), program.length, stdout);
	build_require(!fflush(stdout) && !ferror(stdout), "writing the filter");
	return 0;
}
