#include "broker/supervisor/restarts.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

#include "base/linux/fd.h"
#include "broker/supervisor/caller.h"
#include "broker/supervisor/interrupt.h"
#include "broker/supervisor/procfs.h"
#include "broker/supervisor/reply.h"
#include "broker/supervisor/worker.h"

enum { LOOK_MS = 50, MOST_PROCESSES = 4096 };
/* In /proc/PID/stat they count from the program's name, and in /proc/loadavg from the slash. */
enum { STACK_FIELD = 26, EXIT_SIGNAL_FIELD = 36, NEWEST_PID_FIELD = 1 };

/* How the kernel's struct sigaction begins. */
struct wire_action {
	uint64_t handler, flags;
};

struct process {
	uint64_t image;       /* where its stack starts, which fork keeps and exec draws anew */
	uint64_t other_stack; /* the top of its alternate stack for signals */
	pid_t pid;
	bool added, gone;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct process list[MOST_PROCESSES];
static size_t count, reused;
static bool watching;
static pid_t newest_seen;

static pid_t newest_pid(void)
{
	struct proc_text load = proc_text_read(open("/proc/loadavg", O_RDONLY | O_CLOEXEC));
	return (pid_t)proc_text_field(&load, '/', NEWEST_PID_FIELD);
}

/* 0 for a mere thread. */
static uint64_t image_of(pid_t pid, bool *sleeps)
{
	struct proc_text stat = proc_text_of(pid, "stat");
	const char *state = strrchr(stat.text, ')');
	if (sleeps)
		*sleeps = state && !strncmp(state, ") S", 3);
	bool is_thread = (int)proc_text_field(&stat, ')', EXIT_SIGNAL_FIELD) < 0;
	return is_thread ? 0 : proc_text_field(&stat, ')', STACK_FIELD);
}

static struct process *find(pid_t pid)
{
	for (size_t i = 0; i < count; i++)
		if (list[i].pid == pid)
			return &list[i];
	return NULL;
}

static struct process *find_room(void)
{
	if (count < MOST_PROCESSES)
		return &list[count++];
	for (size_t tries = 0; tries < count; tries++)
		if (kill(list[++reused % count].pid, 0) < 0 && errno == ESRCH)
			return &list[reused % count];
	return NULL;
}

/* A forked child has its parent's handler and stacks without having set them. */
static struct process inherit(pid_t pid, uint64_t image)
{
	struct process kin = { 0 };
	for (size_t i = 0; i < count && !kin.added; i++)
		if (list[i].image == image)
			kin = list[i];
	return (struct process){ image, kin.other_stack, pid, kin.added, false };
}

/* NULL if there is no room. */
static struct process *entry_for(pid_t pid, uint64_t image)
{
	struct process *entry = find(pid);
	if (image && (!entry || entry->image != image)) {
		struct process child = inherit(pid, image);
		if (entry || (entry = find_room()))
			*entry = child;
	}
	return image ? entry : NULL;
}

/* The numbers are the whole system's, and a process outside must never be traced. */
static void adopt_forks(const struct supervisor *supervisor)
{
	struct arena arena = { 0 };
	struct status status;
	pid_t newest = newest_pid();
	for (pid_t pid = newest < newest_seen ? 1 : newest_seen + 1; pid <= newest; pid++) {
		uint64_t image = image_of(pid, NULL);
		pthread_mutex_lock(&lock);
		if (image && inherit(pid, image).added && !status_of(&arena, pid, &status) &&
		    proc_is_confined(supervisor, &status))
			entry_for(pid, image);
		pthread_mutex_unlock(&lock);
	}
	newest_seen = newest;
	arena_free(&arena);
}

/* One that has gone stays for another round, in which its last children are adopted. */
static void look_in_on(struct process *entry)
{
	struct process then = *entry;
	bool sleeps = false;
	pthread_mutex_unlock(&lock);
	bool gone = image_of(then.pid, &sleeps) != then.image;
	if (!gone && sleeps)
		interrupt_if_restarted(then.pid, then.other_stack);
	pthread_mutex_lock(&lock);
	if (gone && entry->image == then.image) {
		entry->added &= !entry->gone;
		entry->gone = true;
	}
}

static void *watch(void *supervisor)
{
	for (bool goes_on = true; goes_on;) {
		poll(NULL, 0, LOOK_MS);
		adopt_forks(supervisor);
		pthread_mutex_lock(&lock);
		for (size_t i = 0; i < count; i++)
			if (list[i].added)
				look_in_on(&list[i]);
		goes_on = false;
		for (size_t i = 0; i < count; i++)
			goes_on |= list[i].added;
		watching = goes_on;
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

/* Returns whether the flag may be added, which it may only while the thread looks after it. */
static bool note_action(const struct supervisor *supervisor, pid_t pid, bool lacks_it)
{
	pthread_t thread;
	pthread_mutex_lock(&lock);
	if (lacks_it && !watching) {
		newest_seen = newest_pid();
		watching = worker_start(&thread, watch, supervisor->whole, true);
	}
	struct process *entry = watching ? entry_for(pid, image_of(pid, NULL)) : NULL;
	if (entry)
		*entry = (struct process){ entry->image, entry->other_stack, pid, lacks_it, false };
	pthread_mutex_unlock(&lock);
	return entry && lacks_it;
}

bool restart_was_added(pid_t pid)
{
	pthread_mutex_lock(&lock);
	const struct process *entry = find(pid);
	bool added = entry && entry->added;
	pthread_mutex_unlock(&lock);
	return added;
}

/*
 * Only the caller can set its own action, so the flag goes into its structure, which is a copy that
 * libc has made for this call. One that we cannot read or write goes to the kernel as it is.
 * SA_SIGINFO only makes the kernel name the signal in the handler's frame.
 */
long handle_sigaction(struct call_request *request)
{
	uint64_t address = request_value(request, 0);
	struct wire_action action;
	if (caller_read(request, address, &action, sizeof(action)))
		return REPLY_CONTINUE;
	bool lacks_it = action.handler > (uintptr_t)SIG_IGN && !(action.flags & SA_RESTART);
	pid_t pid = lacks_it && !caller_status(request) ? request->status->tgid : request->tid;
	action.flags |= SA_RESTART | SA_SIGINFO;
	if (note_action(request->supervisor, pid, lacks_it) &&
	    call_is_waiting(request->supervisor, request->notification->id))
		caller_write(request, address + offsetof(struct wire_action, flags), &action.flags,
			     sizeof(action.flags));
	return REPLY_CONTINUE;
}

/* Python's handlers run there once faulthandler is on, as it is under pytest. */
long handle_sigaltstack(struct call_request *request)
{
	stack_t stack;
	if (caller_read(request, request_value(request, 0), &stack, sizeof(stack)) ||
	    (stack.ss_flags & SS_DISABLE))
		return REPLY_CONTINUE;
	uint64_t image = image_of(request->tid, NULL);
	pthread_mutex_lock(&lock);
	struct process *entry = entry_for(request->tid, image);
	if (entry)
		entry->other_stack = (uintptr_t)stack.ss_sp + stack.ss_size;
	pthread_mutex_unlock(&lock);
	return REPLY_CONTINUE;
}
