#include "broker/supervisor/core/restarts.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/interrupt.h"
#include "broker/supervisor/core/procfs.h"

enum { LOOK_MS = 50, MOST_PROCESSES = 4096 };
/* SA_EXPOSE_TAGBITS means nothing for SIGCHLD. By it we know our own work when it is handed back. */
enum { OUR_MARK = 0x800 };

/* How the kernel's struct sigaction begins. */
struct wire_action {
	uint64_t handler, flags;
};

/* What /proc says. The forks of one server have one image, and get each other's pids in time. */
struct snapshot {
	uint64_t image; /* where its stack starts, which fork keeps and exec draws anew; or 0 */
	uint64_t born;
	pid_t pid, parent;
	bool sleeps;
};

struct process {
	struct snapshot is;
	uint64_t other_stack; /* the top of its alternate stack for signals */
	uint64_t handler;
	bool added, gone;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct process list[MOST_PROCESSES];
static size_t count, reused;
static bool watching;
static _Atomic bool ever_watched;
static _Atomic pid_t newest_seen;

static pid_t newest_pid(void)
{
	struct proc_text load = proc_text_at(AT_FDCWD, "/proc/loadavg");
	const char *last = strrchr(load.text, ' ');
	return last ? (pid_t)number_at(last, 10, NULL) : 0;
}

/* A mere thread has no image. */
static struct snapshot snapshot_of(pid_t pid)
{
	struct proc_stat stat = proc_stat_of(pid);
	return (struct snapshot){ stat.is_thread ? 0 : stat.stack, stat.started, pid, stat.parent,
				  stat.state == 'S' };
}

static bool is_same(struct snapshot a, struct snapshot b)
{
	return a.pid == b.pid && a.image == b.image && a.born == b.born;
}

static struct process *find(pid_t pid)
{
	for (size_t i = 0; i < count; i++)
		if (list[i].is.pid == pid)
			return &list[i];
	return NULL;
}

static struct process *free_entry(void)
{
	if (count < MOST_PROCESSES)
		return &list[count++];
	for (size_t tries = 0; tries < count; tries++)
		if (kill(list[++reused % count].is.pid, 0) < 0 && errno == ESRCH)
			return &list[reused % count];
	return NULL;
}

/* One with this image, and with the flag if any has it. */
static struct process kin_of(uint64_t image)
{
	struct process kin = { 0 };
	for (size_t i = 0; i < count && !kin.added; i++)
		if (list[i].is.image == image)
			kin = list[i];
	return kin;
}

/* A forked child has its parent's handler and stacks. For an orphan's, we can only go by its kin. */
static struct process inherit(struct snapshot child)
{
	struct process heir = kin_of(child.image);
	struct snapshot parent = heir.is.image ? snapshot_of(child.parent) : (struct snapshot){ 0 };
	const struct process *entry = find(child.parent);
	if (parent.image == child.image && entry && is_same(entry->is, parent))
		heir = *entry;
	else if (parent.image == child.image)
		heir.added = false;
	heir.is = child;
	heir.gone = false;
	return heir;
}

/* NULL if the list is full. */
static struct process *entry_for(struct snapshot seen)
{
	struct process *entry = find(seen.pid);
	if (seen.image && (!entry || !is_same(entry->is, seen))) {
		struct process child = inherit(seen);
		if (entry || (entry = free_entry()))
			*entry = child;
	}
	return seen.image ? entry : NULL;
}

/* The numbers are the whole system's, and a process outside must never be traced. */
static void adopt_between(const struct supervisor *supervisor, pid_t first, pid_t last)
{
	for (pid_t pid = first; pid <= last; pid++) {
		struct snapshot seen = snapshot_of(pid);
		HOLDING(&lock);
		if (seen.image && kin_of(seen.image).added &&
		    proc_is_confined(supervisor, seen.parent))
			entry_for(seen);
	}
}

static void adopt_forks(const struct supervisor *supervisor)
{
	pid_t seen = newest_seen, newest = newest_pid();
	/* The numbers have run out since, and begun again. */
	if (newest < seen)
		adopt_between(supervisor, seen + 1, seen + MOST_PROCESSES);
	adopt_between(supervisor, newest < seen ? 1 : seen + 1, newest);
	newest_seen = newest;
}

/* One that has gone stays for another round, in which its last children are adopted. */
static void look_in_on(struct process *entry)
{
	struct process then = *entry;
	pthread_mutex_unlock(&lock);
	struct snapshot now = snapshot_of(then.is.pid);
	bool gone = !is_same(now, then.is);
	if (!gone && now.sleeps)
		interrupt_if_restarted(now.pid, then.other_stack);
	pthread_mutex_lock(&lock);
	if (gone && is_same(entry->is, then.is)) {
		entry->added &= !entry->gone;
		entry->gone = true;
	}
}

static void *watch(void *supervisor)
{
	for (bool goes_on = true; goes_on;) {
		poll(NULL, 0, LOOK_MS);
		adopt_forks(supervisor);
		HOLDING(&lock);
		for (size_t i = 0; i < count; i++)
			if (list[i].added)
				look_in_on(&list[i]);
		goes_on = false;
		for (size_t i = 0; i < count; i++)
			goes_on |= list[i].added;
		watching = goes_on;
	}
	return NULL;
}

/*
 * Returns whether the flag is to be ours, which it may only while the thread looks after it. Our
 * mark on another handler than the present one is that of a saved action being put back. On the
 * present one it is siginterrupt's doing, by which the program asks for the flag itself.
 */
static bool note_action(const struct supervisor *supervisor, pid_t pid, struct wire_action action)
{
	struct snapshot seen = snapshot_of(pid);
	HOLDING(&lock);
	struct process *entry = entry_for(seen);
	bool ours = entry && action.handler > (uintptr_t)SIG_IGN &&
		    (!(action.flags & SA_RESTART) ||
		     ((action.flags & OUR_MARK) && action.handler != entry->handler));
	/* Its forks so far have the action that is being replaced. */
	if (entry && watching && ours != entry->added) {
		pthread_mutex_unlock(&lock);
		adopt_forks(supervisor);
		pthread_mutex_lock(&lock);
		entry = entry_for(seen);
	}
	if (ours && !watching) {
		ever_watched = true;
		newest_seen = newest_pid();
		watching = worker_start(NULL, watch, (void *)supervisor->original);
	}
	ours = ours && entry && watching;
	if (entry)
		*entry = (struct process){ seen, entry->other_stack, action.handler, ours, false };
	return ours;
}

bool restart_was_added(pid_t pid)
{
	HOLDING(&lock);
	const struct process *entry = find(pid);
	return entry && entry->added;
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
	if ((!lacks_it && !ever_watched) || caller_status(request))
		return REPLY_CONTINUE;
	uint64_t flags = note_action(request->supervisor, request->status->tgid, action)
				 ? action.flags | SA_RESTART | SA_SIGINFO | OUR_MARK
				 : action.flags & ~(uint64_t)OUR_MARK;
	if (flags != action.flags &&
	    call_is_waiting(request->supervisor, request->notification->id))
		caller_write(request, address + offsetof(struct wire_action, flags), &flags,
			     sizeof(flags));
	return REPLY_CONTINUE;
}

/* Python's handlers run there once faulthandler is on, as it is under pytest. */
long handle_sigaltstack(struct call_request *request)
{
	stack_t stack;
	if (caller_read(request, request_value(request, 0), &stack, sizeof(stack)) ||
	    (stack.ss_flags & SS_DISABLE))
		return REPLY_CONTINUE;
	struct snapshot seen = snapshot_of(request->tid);
	HOLDING(&lock);
	struct process *entry = entry_for(seen);
	if (entry)
		entry->other_stack = (uintptr_t)stack.ss_sp + stack.ss_size;
	return REPLY_CONTINUE;
}
