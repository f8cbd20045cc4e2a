#include "runtime/linux/supervised/job_control.h"

#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/linux/fd.h"
#include "broker/supervisor/events.h"
#include "runtime/linux/supervised/channel.h"
#include "runtime/linux/supervised/record.h"

enum { FRONT, CHILDREN };

static void end_program(struct job_control *control, int status, bool alone)
{
	events_program_ended(control->supervisor, status);
	bool last_words = alone && events_can_exit_at_once(control->supervisor);
	record_status(control->session, status);
	if (alone)
		record_end(control->session);
	message_send(control->channel, last_words ? MESSAGE_ALL_EXITED : MESSAGE_EXITED, status);
	control->program = 0;
	control->program_stopped = false;
}

static void note_stop(struct job_control *control, int status)
{
	control->program_stopped = WIFSTOPPED(status);
	if (!control->program_stopped)
		return;
	control->front_stops++;
	message_send(control->channel, MESSAGE_STOPPED, WSTOPSIG(status));
}

static void reap(struct job_control *control)
{
	struct signalfd_siginfo signal;
	(void)!read(control->children, &signal, sizeof(signal));
	int ending = -1;
	int status = 0;
	pid_t pid = 0;
	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WALL)) > 0) {
		if (pid == control->program && (WIFEXITED(status) || WIFSIGNALED(status)))
			ending = status;
		else if (pid == control->program)
			note_stop(control, status);
	}
	control->alone = pid < 0;
	if (control->alone)
		leftovers_remove(&control->leftovers, control->supervisor);
	if (ending != -1)
		end_program(control, ending, control->alone);
}

static void pass_signal(const struct job_control *control, struct message message)
{
	pid_t group = message.type == MESSAGE_TERMINAL_SIGNAL ? getpgid(control->program) : 0;
	if (message.type == MESSAGE_SIGNAL)
		kill(control->program, message.value);
	/* Started alone it would have led the foreground group, so a group of its own counts as that. */
	else if (group == control->program && group != control->session->front_group)
		kill(-group, message.value);
}

/* A SIGCONT that the whole group got must not, arriving again, undo a stop that came after it. */
static bool is_outdated(struct job_control *control, struct message message)
{
	if (message.value != SIGCONT)
		return false;
	reap(control);
	bool had_it = control->front_resumed && !control->program_stopped;
	control->front_resumed = false;
	return had_it || control->front_stops > 0;
}

static void hear_front(struct job_control *control)
{
	struct message message;
	if (recv(control->channel, &message, sizeof(message), 0) != sizeof(message)) {
		/* SIGKILL is the one signal that the front cannot pass on. */
		if (control->program)
			kill(control->program, SIGKILL);
		fd_close(&control->channel);
		control->front_stops = 0;
	} else if (message.type == MESSAGE_RESUMED) {
		control->front_stops--;
		control->front_resumed = true;
	} else if (!is_outdated(control, message) && control->program) {
		pass_signal(control, message);
	}
}

static bool front_needs_waking(const struct job_control *control)
{
	return control->front_stops && !control->program_stopped &&
	       getppid() == control->session->front;
}

void job_control_run(struct job_control *control)
{
	while (!control->alone || front_needs_waking(control)) {
		/* Repeated until it answers, since it may not have stopped itself yet. */
		bool due = events_tick(control->supervisor,
				       front_needs_waking(control) || control->session->journal);
		if (due)
			record_alive(control->session);
		if (due && front_needs_waking(control))
			kill(control->session->front, SIGCONT);
		struct pollfd watched[EVENTS_OTHERS] = { [FRONT] = { control->channel, POLLIN, 0 },
							 [CHILDREN] = { control->children, POLLIN,
									0 } };
		/* The kernel takes a while to clear the last process away, and we need not wait. */
		if (events_wait(control->supervisor, watched))
			leftovers_remove(&control->leftovers, control->supervisor);
		if (watched[FRONT].revents)
			hear_front(control);
		if (watched[CHILDREN].revents)
			reap(control);
	}
	record_end(control->session);
}
