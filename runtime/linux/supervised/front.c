#include "runtime/linux/supervised/front.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/linux/fd.h"
#include "base/posix/helpers.h"

enum { CHANNEL, SIGNALS, TRAPS, COLLECTOR, OWN_EVENTS };

bool front_open(struct front *front, struct collector *collector, struct failure *failure)
{
	int ends[2];
	sigset_t all;
	sigfillset(&all);
	*front = (struct front){ .traps.fd = -1,
				 .collector = collector,
				 .signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK),
				 .failure = failure };
	if (front->signals < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	front->channel = ends[0];
	front->far_end = ends[1];
	return true;
}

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

static void pass_signal_on(struct front *front)
{
	struct signalfd_siginfo signal;
	if (read(front->signals, &signal, sizeof(signal)) != sizeof(signal) ||
	    (pid_t)signal.ssi_pid == front->child ||
	    (signal.ssi_signo == SIGCHLD && signal.ssi_code > 0))
		return;
	if (front->is_host && signal.ssi_signo == SIGWINCH)
		front->resized = true;
	else
		message_send(front->channel,
			     from_terminal(&signal) ? MESSAGE_TERMINAL_SIGNAL : MESSAGE_SIGNAL,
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

_Noreturn void front_end(const struct front *front)
{
	int status = front->ending.value;
	if (front->collector)
		status = front->collector->end(front->collector, status,
					       front->ending.type == MESSAGE_EXITED, NULL);
	if (front->ending.type == MESSAGE_ALL_EXITED)
		helpers_wait();
	if (WIFSIGNALED(status)) {
		/* The program has left its own core, if any. */
		prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
		take_signal(WTERMSIG(status));
		_exit(128 + WTERMSIG(status));
	}
	_exit(WEXITSTATUS(status));
}

static void follow_stop(struct front *front, int signal)
{
	front->stopped = signal;
	if (signal && !front->is_host)
		take_signal(signal);
	if (signal)
		message_send(front->channel, MESSAGE_RESUMED, 0);
}

static bool take_message(struct front *front)
{
	struct message message = message_receive(front->channel, front->failure);
	if (message.type == MESSAGE_STOPPED) {
		follow_stop(front, message.value);
		return true;
	}
	/* So that the program's time counts as ours, and no zombie is left. */
	if (message.type != MESSAGE_EXITED)
		waitpid(front->child, message.type == MESSAGE_LOST ? &message.value : NULL, 0);
	front->ending = message;
	return false;
}

bool front_step(struct front *front, struct pollfd *events, size_t count, int timeout_ms)
{
	struct pollfd all[OWN_EVENTS + FRONT_MOST_EVENTS] = {
		[CHANNEL] = { front->channel, POLLIN, 0 },
		[SIGNALS] = { front->signals, POLLIN, 0 },
		[TRAPS] = front->traps,
		[COLLECTOR] = { front->collector ? front->collector->socket : -1, POLLIN, 0 }
	};
	for (size_t i = 0; i < count; i++)
		all[OWN_EVENTS + i] = (struct pollfd){ events[i].fd, events[i].events, 0 };
	poll(all, OWN_EVENTS + count, timeout_ms);
	for (size_t i = 0; i < count; i++)
		events[i] = all[OWN_EVENTS + i];
	front->traps = all[TRAPS];
	bool running = !all[CHANNEL].revents || take_message(front);
	if (front->collector && (all[COLLECTOR].revents || !running))
		front->collector->take(front->collector);
	if (running && (all[SIGNALS].revents & POLLIN))
		pass_signal_on(front);
	return running;
}
