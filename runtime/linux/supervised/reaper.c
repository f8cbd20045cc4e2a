#include "runtime/linux/supervised/reaper.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/linux/fd.h"

enum { FRONT, CHILDREN };
enum { WAKE_AGAIN_MS = 10, MOST_REAPED = 1024, MOST_STOPS = 8, STATUS_DUMPED = 0x80 };

bool reaper_prepare(struct reaper *reaper)
{
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	reaper->children = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
	return reaper->children >= 0 && !prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
}

/* A stopped front reads nothing, so a program that stops in a loop must not fill the channel. */
void reaper_note_stop(struct reaper *reaper, int signal)
{
	bool stops = signal && reaper->front_stops < MOST_STOPS;
	if (stops || reaper->stopped)
		message_send(reaper->channel, MESSAGE_STOPPED, stops ? signal : 0);
	reaper->stopped = stops;
	reaper->front_stops += stops;
}

void reaper_answer(struct reaper *reaper, bool exiting)
{
	message_send(reaper->channel, exiting ? MESSAGE_ALL_EXITED : MESSAGE_EXITED,
		     reaper->status);
	reaper->answered = true;
}

static void note_program(struct reaper *reaper, int code, int value)
{
	reaper_note_stop(reaper, code == CLD_STOPPED ? value : 0);
	if (code == CLD_STOPPED || code == CLD_CONTINUED)
		return;
	reaper->status = code == CLD_EXITED   ? value << 8
			 : code == CLD_DUMPED ? value | STATUS_DUMPED
					      : value;
	reaper->ended = true;
	reaper->program = 0;
}

/*
 * The moments in which the supervisor traces a process are no stops of the job, whichever signal
 * they name, and only waitid tells them from those that are. The bound keeps orphans that never
 * cease to exit from holding off a deadline.
 */
static void reap(struct reaper *reaper)
{
	struct signalfd_siginfo signal;
	(void)!read(reaper->children, &signal, sizeof(signal));
	for (int i = 0; i < MOST_REAPED; i++) {
		siginfo_t news = { 0 };
		reaper->alone = waitid(P_ALL, 0, &news,
				       WNOHANG | WEXITED | WSTOPPED | WCONTINUED | __WALL) < 0;
		if (!news.si_pid)
			return;
		if (news.si_pid == reaper->program && news.si_code != CLD_TRAPPED)
			note_program(reaper, news.si_code, news.si_status);
	}
	raise(SIGCHLD);
}

/* A SIGCONT that the whole group got must not, arriving again, undo a stop that came after it. */
static bool is_outdated(struct reaper *reaper, struct message message)
{
	if (message.value != SIGCONT)
		return false;
	bool had_it = reaper->front_resumed && !reaper->stopped;
	reaper->front_resumed = false;
	return had_it || reaper->front_stops > 0;
}

static void pass_signal(struct reaper *reaper, struct message message)
{
	if (is_outdated(reaper, message) || !reaper->program)
		return;
	if (message.type == MESSAGE_SIGNAL)
		kill(reaper->program, message.value);
	/* The terminal has reached the job already, unless that has made a group of its own. */
	else if (getpgid(reaper->program) == reaper->program)
		kill(-reaper->program, message.value);
}

static void hear_front(struct reaper *reaper)
{
	struct message message = message_receive(reaper->channel, NULL);
	if (message.type == MESSAGE_LOST) {
		/* SIGKILL is the one signal that the front cannot pass on. */
		message = (struct message){ MESSAGE_SIGNAL, SIGKILL };
		fd_close(&reaper->channel);
	}
	/* A supervisor that hangs must not make the process that keeps the limits hang too. */
	if (reaper->below > 0)
		send(reaper->below, &message, sizeof(message), MSG_DONTWAIT);
	if (message.type == MESSAGE_RESUMED) {
		reaper->front_stops--;
		reaper->front_resumed = true;
	} else {
		pass_signal(reaper, message);
	}
}

/* The front's number is sure to be its own only while the front is our parent. */
static bool must_wake_front(const struct reaper *reaper)
{
	return reaper->front_stops && !reaper->stopped && reaper->channel >= 0 &&
	       (reaper->alarm || getppid() == reaper->front);
}

/* This is repeated until the front answers, since it may not have stopped itself yet. */
static void wake_front(const struct reaper *reaper)
{
	if (reaper->alarm)
		(void)!write(reaper->alarm, "", 1);
	else
		kill(reaper->front, SIGCONT);
}

void reaper_run(struct reaper *reaper)
{
	for (bool wake; (wake = must_wake_front(reaper)) || !reaper->alone || !reaper->answered;) {
		struct pollfd watched[] = { [FRONT] = { reaper->channel, POLLIN, 0 },
					    [CHILDREN] = { reaper->children, POLLIN, 0 } };
		if (reaper->wait)
			reaper->wait(reaper, watched, wake ? WAKE_AGAIN_MS : -1);
		else
			poll(watched, REAPER_EVENTS, wake ? WAKE_AGAIN_MS : -1);
		if (watched[FRONT].revents || watched[CHILDREN].revents)
			reap(reaper);
		else if (wake && must_wake_front(reaper))
			wake_front(reaper);
		if (watched[FRONT].revents)
			hear_front(reaper);
		if (reaper->act)
			reaper->act(reaper);
		else if (reaper->ended && !reaper->answered)
			reaper_answer(reaper, reaper->alone);
	}
}
