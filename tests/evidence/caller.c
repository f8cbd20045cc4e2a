/*
 * Makes the system calls that caller.py sends on standard input. A request's data lands at a fixed
 * low address, so the test lays out pointers itself, also for the 32-bit entry.
 */
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum { DATA_ADDRESS = 0x10000000, DATA_SIZE = 1 << 16 };
enum manner { DIRECTLY, IN_CHILD, AS_I386 };

struct request {
	int64_t manner, tag, number, args[6];
	uint64_t size;
};

struct reply {
	int64_t tag, result;
	uint64_t size;
};

static void receive(void *buffer, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = read(STDIN_FILENO, (char *)buffer + done, size - done);
		if (count == 0)
			exit(0);
		if (count < 0 && errno != EINTR)
			exit(1);
		if (count > 0)
			done += (size_t)count;
	}
}

static void answer(int64_t tag, int64_t result, void *data, size_t size)
{
	struct reply reply = { tag, result, size };
	struct iovec parts[] = { { &reply, sizeof reply }, { data, size } };
	while (writev(STDOUT_FILENO, parts, 2) < 0)
		if (errno != EINTR)
			exit(1);
}

static int64_t call(const struct request *request)
{
	const int64_t *args = request->args;
	long result =
		syscall(request->number, args[0], args[1], args[2], args[3], args[4], args[5]);
	return result == -1 ? -errno : result;
}

#ifdef __x86_64__
static int64_t call_as_i386(const struct request *request)
{
	int result = 0;
	__asm__ volatile("int $0x80"
			 : "=a"(result)
			 : "a"(request->number), "b"(request->args[0]), "c"(request->args[1]),
			   "d"(request->args[2])
			 : "memory", "r8", "r9", "r10", "r11");
	return result;
}
#else
static int64_t call_as_i386(const struct request *request)
{
	(void)request;
	return -ENOSYS;
}
#endif

/* Tag 0 answers with the child's pid at once; the request's tag answers when its call returns. */
static void call_in_child(const struct request *request)
{
	pid_t child = fork();
	if (child != 0) {
		answer(0, child < 0 ? -errno : child, NULL, 0);
		return;
	}
	answer(request->tag, call(request), NULL, 0);
	_exit(0);
}

static void on_signal(int number)
{
	(void)number;
}

static void set_signals(void)
{
	struct sigaction interrupt = { .sa_handler = on_signal };
	struct sigaction restart = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	struct sigaction ignore = { .sa_handler = SIG_IGN };
	sigaction(SIGUSR1, &interrupt, NULL);
	sigaction(SIGUSR2, &restart, NULL);
	sigaction(SIGPIPE, &ignore, NULL);
	sigaction(SIGCHLD, &ignore, NULL);
}

int main(void)
{
	void *address = (void *)DATA_ADDRESS; /* NOLINT(performance-no-int-to-ptr) */
	void *data = mmap(address, DATA_SIZE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	if (data == MAP_FAILED)
		return 1;
	set_signals();
	for (;;) {
		struct request request;
		receive(&request, sizeof request);
		if (request.size > DATA_SIZE)
			return 1;
		receive(data, request.size);
		if (request.manner == IN_CHILD)
			call_in_child(&request);
		else
			answer(0,
			       request.manner == AS_I386 ? call_as_i386(&request) : call(&request),
			       data, request.size);
	}
}
