#include "runtime/linux/supervised/job_control.h"

#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "broker/supervisor/core/events.h"
#include "broker/supervisor/core/recorder.h"
#include "runtime/linux/supervised/channel.h"

enum { FRONT, CHILDREN };
enum { STATUS_STOPPED = 0x7f, STATUS_DUMPED = 0x80, STATUS_CONTINUED = 0xffff };

static void end_program(struct job_control *control, int status, bool alone)
{
	events_program_ended(control->state, status);
	bool last_words = alone && events_can_exit_at_once(control->state);
	struct recorder *recorder = control->run->launch->recorder;
	if (recorder)
		recorder->program_ended(recorder, status, alone);
	message_send(control->program.channel, last_words ? MESSAGE_ALL_EXITED : MESSAGE_EXITED,
		     status);
}

/*
 * As waitpid, but for the moments in which the supervisor traces a process. Those are no stops of
 * the job, whichever signal they name, and only waitid tells them from those that are.
 */
static pid_t next_news(int *status)
{
	siginfo_t news;
	do {
		news.si_pid = 0;
		if (waitid(P_ALL, 0, &news, WNOHANG | WEXITED | WSTOPPED | WCONTINUED | __WALL) < 0)
			return -1;
	} while (news.si_pid && news.si_code == CLD_TRAPPED);
	*status = news.si_code == CLD_EXITED      ? news.si_status << 8
		  : news.si_code == CLD_STOPPED   ? news.si_status << 8 | STATUS_STOPPED
		  : news.si_code == CLD_CONTINUED ? STATUS_CONTINUED
		  : news.si_code == CLD_DUMPED    ? news.si_status | STATUS_DUMPED
						  : news.si_status;
	return news.si_pid;
}

static void reap(struct job_control *control)
{
	struct signalfd_siginfo signal;
	(void)!read(control->children, &signal, sizeof(signal));
	int ending = -1;
	int status = 0;
	pid_t pid = 0;
	while ((pid = next_news(&status)) > 0)
		if (pid == control->program.pid && job_note_status(&control->program, status))
			ending = status;
	control->alone = pid < 0;
	if (control->alone)
		leftovers_remove(&control->leftovers, control->supervisor);
	if (ending != -1)
		end_program(control, ending, control->alone);
}

static bool front_needs_waking(const struct job_control *control)
{
	return job_left_front_stopped(&control->program) && getppid() == control->run->front;
}

void job_control_run(struct job_control *control)
{
	struct recorder *recorder = control->run->launch->recorder;
	while (!control->alone || front_needs_waking(control)) {
		bool due = events_tick(control->state, front_needs_waking(control) || recorder);
		if (due && recorder)
			recorder->tick(recorder);
		if (due && front_needs_waking(control))
			kill(control->run->front, SIGCONT);
		struct pollfd watched[EVENTS_OTHERS] = {
			[FRONT] = { control->program.channel, POLLIN, 0 },
			[CHILDREN] = { control->children, POLLIN, 0 }
		};
		/* The kernel takes a while to clear the last process away, and we need not wait. */
		if (events_wait(control->state, watched))
			leftovers_remove(&control->leftovers, control->supervisor);
		if (watched[FRONT].revents || watched[CHILDREN].revents)
			reap(control);
		if (watched[FRONT].revents)
			job_hear_front(&control->program);
	}
	if (recorder)
		recorder->end(recorder);
}
