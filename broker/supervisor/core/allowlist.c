#include "broker/supervisor/core/allowlist.h"

#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/arena.h"
#include "base/linux/fd.h"
#include "broker/supervisor/core/interrupt.h"
#include "targets/linux/calls.h"

enum { NR_FACCESSAT2 = 439 };
enum { FILTER_EVERY_THREAD = 1 };
/* Offsets in what a filter is given. An argument's low half comes first on both architectures. */
enum { AT_FIRST_ARGUMENT = DATA_ARGUMENTS, AT_SECOND_ARGUMENT = DATA_ARGUMENTS + 8 };

/* Not a kill, because a newer libc tries a newer call first, and falls back on this error. */
#define REFUSE (RET_ERRNO | ENOSYS)

/* clang-format off */
static const uint16_t allowed[] = {
	/* Examining a caller, and taking on its identity. */
	SYS_process_vm_readv, SYS_process_vm_writev, NR_PIDFD_OPEN, NR_PIDFD_GETFD, SYS_capget,
	SYS_capset, SYS_setgroups, SYS_setresuid, SYS_setresgid, SYS_setfsuid, SYS_setfsgid,
	SYS_umask, SYS_geteuid, SYS_getegid,
	/* Looking at files. */
	SYS_openat, NR_OPENAT2, SYS_close, SYS_read, SYS_pread64, SYS_lseek, SYS_fcntl, SYS_fstat,
	SYS_newfstatat, SYS_statx, SYS_fstatfs, SYS_readlinkat, SYS_faccessat, NR_FACCESSAT2,
	SYS_getdents64, SYS_name_to_handle_at, SYS_getxattr, SYS_fgetxattr, NR_GETXATTRAT,
	/* Changing them for a caller, and removing the private temp folder. */
	SYS_mkdirat, SYS_mknodat, SYS_symlinkat, SYS_linkat, SYS_unlinkat, SYS_renameat,
	SYS_renameat2, SYS_truncate, SYS_ftruncate, SYS_fchmod, SYS_fchmodat, NR_FCHMODAT2,
	SYS_fchown, SYS_fchownat, SYS_utimensat, SYS_setxattr, SYS_fsetxattr, SYS_removexattr,
	SYS_fremovexattr, NR_SETXATTRAT, NR_REMOVEXATTRAT, NR_FILE_SETATTR,
	/* Giving it a draft of one of git's files. */
	SYS_memfd_create,
	/* Unfolding a seed, one run at a time. */
	SYS_flock,
	/* Saving them first, under --record. */
	SYS_listxattr, SYS_sendfile, SYS_fallocate, SYS_fsync, SYS_syncfs,
	SYS_inotify_init1, SYS_inotify_add_watch, SYS_inotify_rm_watch,
	/* Using a caller's sockets. */
	SYS_getsockopt, SYS_getsockname, SYS_connect, SYS_bind, SYS_listen, SYS_shutdown,
	SYS_sendmsg, SYS_fchdir, NR_LANDLOCK_CREATE_RULESET, NR_LANDLOCK_ADD_RULE,
	NR_LANDLOCK_RESTRICT_SELF, SYS_setsockopt, SYS_getpeername,
	/* Acting on the sandbox's processes, and making the objects that they share. */
	SYS_rt_tgsigqueueinfo, SYS_setpriority, SYS_ioprio_set, SYS_sched_setparam,
	SYS_sched_setscheduler, SYS_sched_setaffinity, SYS_sched_setattr, SYS_shmget, SYS_shmctl,
	SYS_semget, SYS_semctl, SYS_msgget, SYS_msgctl, SYS_mq_open, SYS_mq_unlink,
	SYS_prlimit64,
	/* The host, the front and the children. */
	SYS_ppoll, SYS_write, SYS_writev, SYS_sendto, SYS_recvfrom, SYS_waitid, SYS_kill, SYS_tkill,
	SYS_tgkill, SYS_getpid, SYS_getppid, SYS_gettid, SYS_getpgid, SYS_getsid,
	NR_PIDFD_SEND_SIGNAL, SYS_clock_gettime,
	/* What libc and the sanitizers need for memory, threads and signals. */
	SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_getrandom,
	SYS_futex, SYS_set_robust_list, SYS_rseq, SYS_sched_yield, SYS_sched_getaffinity,
	SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack,
	SYS_restart_syscall, SYS_exit, SYS_exit_group,
#ifdef __x86_64__
	/* Older spellings, which libc prefers where they exist. */
	SYS_open, SYS_stat, SYS_lstat, SYS_readlink, SYS_chmod, SYS_rmdir, SYS_poll, SYS_pause,
#endif
};
/* clang-format on */

/* Besides inode_ioctls. The rest include those that type into the user's terminal. */
static const uint32_t own_ioctls[] = { NOTIF_ID_VALID, NOTIF_RECV,      NOTIF_SEND,
				       NOTIF_ADDFD,    NOTIF_SET_FLAGS, IOCTL_TIOCGPTPEER,
				       IOCTL_TCGETS,   IOCTL_GET_FLAGS, IOCTL_CLONE };

/* The kernel lets these reach the same processes as process_vm_writev, and no others. */
static const uint32_t trace_requests[] = { TRACE_SEIZE,         TRACE_STOP,
					   TRACE_GET_SIGNAL,    TRACE_GET_REGISTERS,
					   TRACE_SET_REGISTERS, TRACE_DETACH };

struct assembly {
	struct arena arena;
	struct bpf_instruction *code;
	size_t length;
};

static void emit(struct assembly *out, uint16_t code, uint32_t operand, uint8_t skip_if_false)
{
	*arena_push(&out->arena, out->code, out->length) =
		(struct bpf_instruction){ code, 0, skip_if_false, operand };
}

static void allow_if(struct assembly *out, uint16_t test, uint32_t operand)
{
	emit(out, test, operand, 1);
	emit(out, BPF_RETURN, RET_ALLOW, 0);
}

static void allow_with_argument(struct assembly *out, uint32_t call, uint32_t offset, uint16_t test,
				uint32_t operand)
{
	emit(out, BPF_IF_EQUAL, call, 4);
	emit(out, BPF_LOAD, offset, 0);
	allow_if(out, test, operand);
	emit(out, BPF_LOAD, DATA_NUMBER, 0);
}

static void assemble(struct assembly *out, bool makes_sockets, bool makes_pairs, bool interrupts)
{
	emit(out, BPF_LOAD, DATA_ARCHITECTURE, 0);
	emit(out, BPF_IF_EQUAL, AUDIT_NATIVE, 1);
	emit(out, BPF_JUMP, 1, 0);
	emit(out, BPF_RETURN, REFUSE, 0);
	emit(out, BPF_LOAD, DATA_NUMBER, 0);
	for (size_t i = 0; i < COUNT_OF(own_ioctls); i++)
		allow_with_argument(out, SYS_ioctl, AT_SECOND_ARGUMENT, BPF_IF_EQUAL,
				    own_ioctls[i]);
	for (size_t i = 0; i < COUNT_OF(allowed); i++)
		allow_if(out, BPF_IF_EQUAL, allowed[i]);
	for (size_t i = 0; i < inode_ioctl_count; i++)
		allow_with_argument(out, SYS_ioctl, AT_SECOND_ARGUMENT, BPF_IF_EQUAL,
				    inode_ioctls[i].command);
	for (size_t i = 0; interrupts && i < COUNT_OF(trace_requests); i++)
		allow_with_argument(out, SYS_ptrace, AT_FIRST_ARGUMENT, BPF_IF_EQUAL,
				    trace_requests[i]);
	if (makes_pairs)
		allow_if(out, BPF_IF_EQUAL, SYS_socketpair);
	if (makes_sockets)
		allow_if(out, BPF_IF_EQUAL, SYS_socket);
	allow_with_argument(out, SYS_socket, AT_FIRST_ARGUMENT, BPF_IF_EQUAL, AF_NETLINK);
	/* clone3 keeps its flags where a filter cannot see them, so libc has to fall back on this. */
	allow_with_argument(out, SYS_clone, AT_FIRST_ARGUMENT, BPF_IF_ANY_BIT, CLONE_THREAD);
	allow_with_argument(out, SYS_unshare, AT_FIRST_ARGUMENT, BPF_IF_EQUAL, CLONE_FS);
	emit(out, BPF_RETURN, REFUSE, 0);
}

bool allowlist_load(bool makes_sockets, bool makes_pairs, bool interrupts)
{
	struct assembly out = { 0 };
	assemble(&out, makes_sockets, makes_pairs, interrupts);
	struct bpf_program program = { (unsigned short)out.length, out.code };
	long result =
		result_of(syscall(SYS_seccomp, SECCOMP_LOAD_FILTER, FILTER_EVERY_THREAD, &program));
	arena_free(&out.arena);
	/* A positive result names a thread that could not take the filter. */
	errno = result > 0 ? ESRCH : (int)-result;
	return !result;
}
