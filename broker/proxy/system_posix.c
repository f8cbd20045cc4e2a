#include "broker/proxy/system.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Resolvers keep large buffers on the stack; pages that stay untouched cost nothing. */
enum { STACK_SIZE = 1024 * 1024, DESCRIPTORS_WANTED = 10240 };

struct monitor {
	pthread_mutex_t mutex;
	pthread_cond_t condition;
};

struct start {
	void (*run)(void *argument);
	void *argument;
};

bool sockets_start(struct failure *failure)
{
	(void)failure;
	return true;
}

void server_process_prepare(void)
{
	struct rlimit limit;
	signal(SIGPIPE, SIG_IGN);
	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= DESCRIPTORS_WANTED)
		return;
	limit.rlim_cur = limit.rlim_max < DESCRIPTORS_WANTED ? limit.rlim_max : DESCRIPTORS_WANTED;
	setrlimit(RLIMIT_NOFILE, &limit);
}

int server_descriptor_limit(void)
{
	struct rlimit limit = { DESCRIPTORS_WANTED, DESCRIPTORS_WANTED };
	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_max < DESCRIPTORS_WANTED ? (int)limit.rlim_max : DESCRIPTORS_WANTED;
}

char *memory_find(char *bytes, size_t size, struct bytes sought)
{
	return memmem(bytes, size, sought.data, sought.size);
}

void socket_close(socket_fd socket)
{
	close(socket);
}

bool socket_set_nonblocking(socket_fd socket)
{
	return fcntl(socket, F_SETFL, O_NONBLOCK) == 0;
}

void socket_claim_port(socket_fd socket)
{
	int on = 1;
	setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
}

bool socket_must_wait(void)
{
	return errno == EAGAIN || errno == EINPROGRESS || errno == EINTR;
}

bool socket_ran_out(void)
{
	return errno == EMFILE || errno == ENFILE;
}

/* The host may have made its end non-blocking, and that flag is shared with it. */
long stream_read(int stream, void *bytes, size_t size)
{
	struct pollfd wanted = { .fd = stream, .events = POLLIN };
	for (;;) {
		ssize_t count = read(stream, bytes, size);
		if (count >= 0 ||
		    !((errno == EAGAIN && poll(&wanted, 1, -1) >= 0) || errno == EINTR))
			return count;
	}
}

bool stream_has_peer(int stream)
{
	struct stat status;
	return fstat(stream, &status) == 0 &&
	       (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

void sleep_milliseconds(int milliseconds)
{
	poll(NULL, 0, milliseconds);
}

static void *thread_main(void *argument)
{
	struct start start = *(struct start *)argument;
	free(argument);
	start.run(start.argument);
	return NULL;
}

bool thread_start(void (*run)(void *argument), void *argument)
{
	struct start *start = malloc(sizeof(*start));
	if (!start)
		return false;
	*start = (struct start){ run, argument };

	pthread_t thread;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	bool started = pthread_create(&thread, &attributes, thread_main, start) == 0;
	pthread_attr_destroy(&attributes);
	if (!started)
		free(start);
	return started;
}

struct monitor *monitor_new(struct arena *arena)
{
	struct monitor *monitor = arena_new(arena, struct monitor);
	*monitor = (struct monitor){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER };
	return monitor;
}

void monitor_enter(struct monitor *monitor)
{
	pthread_mutex_lock(&monitor->mutex);
}

void monitor_leave(struct monitor *monitor)
{
	pthread_mutex_unlock(&monitor->mutex);
}

void monitor_wait(struct monitor *monitor)
{
	struct timespec until;
	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_sec++;
	pthread_cond_timedwait(&monitor->condition, &monitor->mutex, &until);
}

void monitor_wake_all(struct monitor *monitor)
{
	pthread_cond_broadcast(&monitor->condition);
}
