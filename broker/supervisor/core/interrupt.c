#include "broker/supervisor/core/interrupt.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "base/arena.h"
#include "base/linux/fd.h"
#include "base/linux/kernel.h"
#include "base/linux/proc.h"
#include "base/text.h"

/* A signal's frame takes less than this, even with the widest vector registers. */
enum { FRAME_REACH = 16384, FRAME_MARGIN = 70, SMALLEST_PAGE = 4096, WORD = sizeof(uint64_t) };
enum { GENERAL_REGISTERS = 1, EVENT_STOP = 128 };
/* The fields of /proc/PID/syscall. */
enum { NUMBER, STACK = 7, NEXT_INSTRUCTION, FIELDS };

/*
 * In both kinds of signal frame, the program counter follows the stack pointer. The registers that
 * hold a call's number and arguments, and the signal's own number, are so many words away from it.
 */
#if defined(__x86_64__)
enum { CALL_SIZE = 2, TO_SIGNAL = 18 };
static const int to_call[STACK] = { -2, -7, -6, -3, -13, -15, -14 };

static bool make_call_fail(struct user_regs_struct *registers, const uint64_t *call)
{
	bool waits = registers->rip == call[NEXT_INSTRUCTION] && registers->rsp == call[STACK] &&
		     registers->orig_rax == call[NUMBER] && (long)registers->rax == -RESTART_CALL;
	registers->rax = (uint64_t)-EINTR;
	return waits;
}
#else
enum { CALL_SIZE = 4, TO_SIGNAL = -70 };
static const int to_call[STACK] = { -23, -31, -30, -29, -28, -27, -26 };

/* This kernel has stepped back to the call already when it stops the thread. */
static bool make_call_fail(struct user_regs_struct *registers, const uint64_t *call)
{
	registers->pc += CALL_SIZE;
	registers->regs[0] = (uint64_t)-EINTR;
	return registers->pc == call[NEXT_INSTRUCTION] && registers->sp == call[STACK] &&
	       registers->regs[8] == call[NUMBER];
}
#endif

/*
 * A call that waits for us must not fail, and jobs.h sees to those that we keep waiting. An open,
 * a connect or a send is therefore known by where the kernel has it wait for its other end.
 */
static bool waits_in_kernel(pid_t tid, uint64_t call[FIELDS])
{
	static const uint16_t waits[] = {
		SYS_read,         SYS_readv,          SYS_write,    SYS_writev,   SYS_accept,
		SYS_accept4,      SYS_wait4,          SYS_waitid,   SYS_recvmsg,  SYS_recvfrom,
		SYS_flock,        SYS_fcntl,          SYS_futex,    SYS_recvmmsg, SYS_splice,
		SYS_tee,          SYS_vmsplice,       SYS_sendfile, SYS_preadv2,  SYS_pwritev2,
		SYS_mq_timedsend, SYS_mq_timedreceive
	};
	static const char places[] =
		"wait_for_partner fifo_open sock_alloc_send sk_stream_wait_memory "
		"unix_wait_for_peer inet_stream_connect inet_wait_for_connect";
	struct proc_text text = proc_text_of(tid, "syscall"), place = proc_text_of(tid, "wchan");
	const char *at = text.text;
	for (int i = 0; i < FIELDS; i++)
		call[i] = text_starts_with(at, " 0x") ? number_at(at + strlen(" 0x"), 16, &at)
						      : number_at(at, 10, &at);
	bool waits_there = words_match(places, place.text, text_holds);
	for (size_t i = 0; i < COUNT_OF(waits); i++)
		waits_there |= call[NUMBER] == waits[i];
	return waits_there && call[NEXT_INSTRUCTION] && !strstr(place.text, "seccomp");
}

static bool transfer(long call, pid_t tid, uint64_t address, void *buffer, size_t size)
{
	uint64_t remote[] = { address, size };
	return syscall(call, tid, &(struct iovec){ buffer, size }, 1, remote, 1, 0) == (long)size;
}

/* An interpreter makes all its reads at one place, so only the arguments tell them apart. */
static bool is_frame_of(const uint64_t *saved_stack, const uint64_t *call)
{
	bool same = saved_stack[0] == call[STACK] && saved_stack[TO_SIGNAL] == SIGCHLD &&
		    saved_stack[1] == call[NEXT_INSTRUCTION] - CALL_SIZE;
	for (int i = NUMBER; same && i < STACK; i++)
		same = saved_stack[to_call[i]] == call[i];
	return same;
}

/*
 * A handler leaves its frame behind, beneath `top`. If SIGCHLD's returned to this call, the frame
 * points at the call's own instruction. Gives the address of the signal's number there, or 0.
 */
static uint64_t find_frame_under(pid_t tid, const uint64_t *call, uint64_t top)
{
	uint64_t words[FRAME_REACH / WORD];
	long size = top ? sizeof(words) : 0;
	top -= top % WORD;
	while (size && !transfer(SYS_process_vm_readv, tid, top - size, words, size))
		size -= SMALLEST_PAGE / 4;
	for (long i = FRAME_MARGIN; i < size / WORD - FRAME_MARGIN; i++)
		if (is_frame_of(&words[i], call))
			return top - size + (i + TO_SIGNAL) * WORD;
	return 0;
}

static uint64_t find_frame(pid_t tid, const uint64_t *call, uint64_t other_stack)
{
	uint64_t frame = find_frame_under(tid, call, call[STACK]);
	return frame ? frame : find_frame_under(tid, call, other_stack);
}

static bool trace(long request, pid_t tid, long address, const void *data)
{
	return !syscall(SYS_ptrace, request, tid, address, data);
}

/* The event loop may take the news of the stop, so we ask until the thread can be read, or is gone. */
static bool stop(pid_t tid, siginfo_t *cause)
{
	while (!trace(TRACE_GET_SIGNAL, tid, 0, cause)) {
		if (!trace(TRACE_STOP, tid, 0, NULL))
			return false;
		poll(NULL, 0, 1);
	}
	return true;
}

/* The thread is traced for a moment only, so that a debugger can have it at any other time. */
void interrupt_if_restarted(pid_t tid, uint64_t other_stack)
{
	uint64_t call[FIELDS];
	siginfo_t cause;
	if (!waits_in_kernel(tid, call) || !find_frame(tid, call, other_stack) ||
	    !trace(TRACE_SEIZE, tid, 0, NULL) || !stop(tid, &cause))
		return;
	struct user_regs_struct registers;
	struct iovec all = { &registers, sizeof(registers) };
	uint64_t frame = find_frame(tid, call, other_stack);
	/* The frame is spoilt, or it would fail the next call that is made from the same place. */
	if (frame && trace(TRACE_GET_REGISTERS, tid, GENERAL_REGISTERS, &all) &&
	    make_call_fail(&registers, call) &&
	    transfer(SYS_process_vm_writev, tid, frame, &(uint64_t){ 0 }, WORD))
		trace(TRACE_SET_REGISTERS, tid, GENERAL_REGISTERS, &all);
	/* A signal that got there first has stopped the thread in our place, and must be given back. */
	syscall(SYS_ptrace, TRACE_DETACH, tid, 0L,
		cause.si_code >> 8 == EVENT_STOP ? 0L : (long)cause.si_signo);
	/* If the job has been stopped meanwhile, the kernel does not tell the event loop again. */
	kill(getpid(), SIGCHLD);
}
