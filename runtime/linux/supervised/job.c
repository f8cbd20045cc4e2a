#include "runtime/linux/supervised/job.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/linux/fd.h"
#include "runtime/linux/supervised/channel.h"

bool job_note_status(struct front_job *job, int status)
{
	job->stopped = WIFSTOPPED(status);
	if (job->stopped) {
		job->front_stops++;
		message_send(job->channel, MESSAGE_STOPPED, WSTOPSIG(status));
	} else if (!WIFCONTINUED(status)) {
		job->pid = 0;
	}
	return !job->pid;
}

/* A SIGCONT that the whole group got must not, arriving again, undo a stop that came after it. */
static bool is_outdated(struct front_job *job, struct message message)
{
	if (message.value != SIGCONT)
		return false;
	bool had_it = job->front_resumed && !job->stopped;
	job->front_resumed = false;
	return had_it || job->front_stops > 0;
}

static void pass_signal(struct front_job *job, struct message message)
{
	if (is_outdated(job, message) || !job->pid)
		return;
	if (message.type == MESSAGE_SIGNAL)
		kill(job->pid, message.value);
	/* The terminal has reached the job already, unless that has made a group of its own. */
	else if (getpgid(job->pid) == job->pid)
		kill(-job->pid, message.value);
}

void job_hear_front(struct front_job *job)
{
	struct message message;
	if (recv(job->channel, &message, sizeof(message), 0) != sizeof(message)) {
		/* SIGKILL is the one signal that the front cannot pass on. */
		pass_signal(job, (struct message){ MESSAGE_SIGNAL, SIGKILL });
		fd_close(&job->channel);
	} else if (message.type == MESSAGE_RESUMED) {
		job->front_stops--;
		job->front_resumed = true;
	} else {
		pass_signal(job, message);
	}
}

bool job_left_front_stopped(const struct front_job *job)
{
	return job->front_stops && !job->stopped && job->channel >= 0;
}
