/* The process that the user started, standing in for the program. */
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/linux/fd.h"
#include "runtime/linux/supervised/channel.h"
#include "runtime/linux/supervised/parent.h"
#include "runtime/linux/supervised/run.h"

static bool from_terminal(const struct signalfd_siginfo *signal)
{
	int number = (int)signal->ssi_signo;
	if (signal->ssi_code != SI_KERNEL)
		return false;
	/* A hang-up goes to the session's leader alone. */
	if (number == SIGHUP || number == SIGCONT)
		return getsid(0) != getpid();
	return number == SIGINT || number == SIGQUIT || number == SIGTSTP || number == SIGTTIN ||
	       number == SIGTTOU || number == SIGWINCH;
}

static void pass_signal_on(int signals, int channel, pid_t supervisor)
{
	struct signalfd_siginfo signal;
	if (read(signals, &signal, sizeof(signal)) != sizeof(signal) ||
	    (pid_t)signal.ssi_pid == supervisor ||
	    (signal.ssi_signo == SIGCHLD && signal.ssi_code > 0))
		return;
	message_send(channel, from_terminal(&signal) ? MESSAGE_TERMINAL_SIGNAL : MESSAGE_SIGNAL,
		     (int)signal.ssi_signo);
}

static void take_signal(int number)
{
	struct sigaction action = { .sa_handler = SIG_DFL };
	sigset_t set;
	sigaction(number, &action, NULL);
	sigemptyset(&set);
	sigaddset(&set, number);
	kill(getpid(), number);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

static _Noreturn void end_as(int status)
{
	if (WIFSIGNALED(status)) {
		/* The program has left its own core, if any. */
		prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
		take_signal(WTERMSIG(status));
		_exit(128 + WTERMSIG(status));
	}
	_exit(WEXITSTATUS(status));
}

/* A supervisor that left a message of ours unread resets the channel, ahead of its last words. */
static bool receive(int channel, void *buffer, size_t size)
{
	ssize_t got = recv(channel, buffer, size, 0);
	if (got < 0 && errno == ECONNRESET)
		got = recv(channel, buffer, size, 0);
	return got == (ssize_t)size;
}

/* Returns false when the supervisor has no more to say. */
static bool take_message(int channel, pid_t supervisor, struct failure *failure)
{
	struct message message;
	if (!receive(channel, &message, sizeof(message)))
		return fail(
			failure, CODE_SUPERVISE_FAILED,
			"the supervisor was killed, so the program was too; whatever it started "
			"is still confined, and can no longer write or connect");
	switch (message.type) {
	case MESSAGE_STOPPED:
		take_signal(message.value);
		message_send(channel, MESSAGE_RESUMED, 0);
		return true;
	case MESSAGE_ALL_EXITED:
		/* So that the program's time counts as ours, and no zombie is left. */
		waitpid(supervisor, NULL, 0);
		end_as(message.value);
	case MESSAGE_EXITED:
		end_as(message.value);
	default:
		if (!receive(channel, failure, sizeof(*failure)))
			fail(failure, CODE_SUPERVISE_FAILED,
			     "the supervisor failed, and could not say why");
		return false;
	}
}

/* A reader must see the end of a pipe when the program closes it, as it would without us. */
static void let_go(const struct run *run)
{
	const struct launch *launch = run->launch;
	close(run->ruleset);
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	for (size_t i = 0; i < launch->options.inherit_count; i++)
		if (launch->options.inherit[i] > STDERR_FILENO)
			close(launch->options.inherit[i]);
}

static void relay(int channel, int signals, pid_t supervisor, struct failure *failure)
{
	struct pollfd watched[] = { { .fd = channel, .events = POLLIN },
				    { .fd = signals, .events = POLLIN } };
	for (;;) {
		if (poll(watched, COUNT_OF(watched), -1) <= 0)
			continue;
		if (watched[0].revents && !take_message(channel, supervisor, failure))
			return;
		if (watched[1].revents & POLLIN)
			pass_signal_on(signals, channel, supervisor);
	}
}

static void fail_to_start(struct failure *failure)
{
	fail_setup(failure, "seccomp",
		   "cannot start the supervisor: %s; raise the limit with ulimit %s",
		   strerror(errno), errno == EMFILE ? "-n" : "-u");
}

static pid_t start_supervisor(struct run *run, int channel, struct failure *failure)
{
	pid_t supervisor = fork();
	if (supervisor == 0)
		parent_run(run, channel);
	if (supervisor < 0)
		fail_to_start(failure);
	return supervisor;
}

void front_run(struct run *run, struct failure *failure)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &run->signal_mask);
	run->front = getpid();

	int channel[2] = { -1, -1 };
	AUTO_CLOSE int signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
	bool ready =
		signals >= 0 && !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel);
	if (!ready) {
		fail_to_start(failure);
		return;
	}
	pid_t supervisor = run->start_parent ? run->start_parent(run, channel[1], failure)
					     : start_supervisor(run, channel[1], failure);
	if (supervisor < 0)
		return;
	close(channel[1]);
	let_go(run);
	relay(channel[0], signals, supervisor, failure);
	close(channel[0]);
	waitpid(supervisor, NULL, 0);
}
