#include "runtime/limits/reaper.h"

#include <limits.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "runtime/limits/cgroup.h"
#include "runtime/limits/report.h"
#include "runtime/linux/supervised/channel.h"

enum { STATUS_TIMED_OUT = 124 };

struct warden {
	struct charge charge;
	const struct launch *launch;
	const struct ir *ir;
	int64_t deadline;     /* or 0 */
	int64_t ending_since; /* 0 until the killing starts */
	enum limit reached;
	int memory_events;
	int status; /* the launcher's */
	bool alone, answered;
};

static void note_status(struct warden *warden, int status)
{
	/* A run that is being ended is stopped first, and the front must not stop with it. */
	if (!(warden->ending_since && WIFSTOPPED(status)) &&
	    job_note_status(&warden->charge.launcher, status))
		warden->status = status;
}

/* It stops after a while, so that orphans that never cease to exit cannot hold off the deadline. */
static void reap(struct warden *warden)
{
	struct signalfd_siginfo signal;
	(void)!read(warden->charge.children, &signal, sizeof(signal));
	int status = 0;
	pid_t pid = 0;
	int64_t until = host_now_ms() + AGAIN_MS;
	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WALL)) > 0) {
		if (pid == warden->charge.launcher.pid)
			note_status(warden, status);
		if (host_now_ms() > until && !raise(SIGCHLD))
			break;
	}
	warden->alone = pid < 0;
}

/* A launch that is cut short could leave its temp folder, so it gets a while to finish. */
static bool is_overdue(const struct warden *warden)
{
	bool launching = warden->charge.launcher.pid && !warden->charge.notice->given;
	return warden->deadline &&
	       host_now_ms() >= warden->deadline + (launching ? PATIENCE_MS : 0);
}

static enum limit limit_reached(const struct warden *warden)
{
	if (cgroup_counted(warden->memory_events, "oom") &&
	    cgroup_counted(warden->memory_events, "oom_kill"))
		return LIMIT_MEMORY;
	return is_overdue(warden) ? LIMIT_TIME : LIMIT_NONE;
}

static void consider_ending(struct warden *warden)
{
	pid_t launcher = warden->charge.launcher.pid;
	enum limit limit = limit_reached(warden);
	if (!limit && (launcher || !warden->ir->kill_on_exit))
		return;
	warden->ending_since = host_now_ms();
	fd_close(&warden->memory_events);
	/* A program that ended by itself keeps its status, however late we hear of it. */
	if (!warden->answered && (launcher || limit == LIMIT_MEMORY))
		warden->reached = limit;
	if (warden->reached)
		limit_report_early(warden->charge.session->arena, warden->launch, limit);
	if (launcher)
		kill(launcher, SIGKILL);
	cgroup_kill(warden->charge.cgroup);
}

static bool is_out_of_patience(const struct warden *warden)
{
	return host_now_ms() - warden->ending_since > PATIENCE_MS;
}

static void report(const struct warden *warden)
{
	struct arena *arena = warden->charge.session->arena;
	AUTO_CLOSE int events = cgroup_open(warden->charge.cgroup, "pids.events");
	if (warden->ir->max_processes && cgroup_counted(events, "max")) {
		limit_report_early(arena, warden->launch, LIMIT_PROCESSES);
		limit_report_late(arena, warden->launch, LIMIT_PROCESSES);
	}
	if (warden->reached)
		limit_report_late(arena, warden->launch, warden->reached);
}

static void answer(struct warden *warden)
{
	report(warden);
	if (cgroup_remove(warden->charge.cgroup)) {
		warden->charge.cgroup = NULL;
		fd_close(&warden->memory_events);
	}
	close(STDERR_FILENO);
	if (warden->launch->options.trap_fd >= 0)
		close(warden->launch->options.trap_fd);
	/* As wait gives it: an exit status in the second byte, a signal in the first. */
	int status = warden->reached == LIMIT_TIME     ? STATUS_TIMED_OUT << 8
		     : warden->reached == LIMIT_MEMORY ? SIGKILL
						       : warden->status;
	message_send(warden->charge.launcher.channel,
		     warden->alone ? MESSAGE_ALL_EXITED : MESSAGE_EXITED, status);
	warden->answered = true;
}

/* A process that waits on a hung mount cannot die, and the front does not wait for it for ever. */
static bool can_answer(const struct warden *warden)
{
	return warden->ending_since ? warden->alone || is_out_of_patience(warden)
				    : !warden->charge.launcher.pid;
}

static bool front_is_left_stopped(const struct warden *warden)
{
	return job_left_front_stopped(&warden->charge.launcher) &&
	       getppid() == warden->charge.session->front;
}

static int pause_ms(const struct warden *warden)
{
	if (warden->ending_since && is_out_of_patience(warden))
		return AGAIN_MS * 100;
	if (warden->ending_since || front_is_left_stopped(warden))
		return AGAIN_MS;
	int64_t left = warden->deadline - host_now_ms();
	return !warden->deadline ? -1 : left < 1 ? 1 : left > INT_MAX ? INT_MAX : (int)left;
}

/* Returns whether the front has spoken. */
static bool await_event(const struct warden *warden)
{
	struct pollfd watched[] = { { warden->charge.launcher.channel, POLLIN, 0 },
				    { warden->charge.children, POLLIN, 0 },
				    { warden->memory_events, POLLPRI, 0 } };
	if (!poll(watched, COUNT_OF(watched), pause_ms(warden)) && front_is_left_stopped(warden))
		kill(warden->charge.session->front, SIGCONT);
	return watched[0].revents;
}

static void step(struct warden *warden, bool heard)
{
	reap(warden);
	if (heard)
		job_hear_front(&warden->charge.launcher);
	if (!warden->ending_since)
		consider_ending(warden);
	if (warden->ending_since && !warden->alone)
		tree_kill(is_out_of_patience(warden) ? (struct process_id){ 0 }
						     : warden->charge.notice->supervisor);
	if (!warden->answered && can_answer(warden))
		answer(warden);
}

void warden_run(const struct charge *charge)
{
	const struct launch *launch = charge->session->launch;
	const struct ir *ir = &launch->artifact->ir;
	struct warden warden = {
		.charge = *charge,
		.launch = launch,
		.ir = ir,
		.deadline = ir->timeout_ms ? host_now_ms() + (int64_t)ir->timeout_ms : 0,
		.memory_events = ir->max_memory ? cgroup_open(charge->cgroup, "memory.events") : -1,
	};
	step(&warden, false);
	while (!warden.alone || front_is_left_stopped(&warden))
		step(&warden, await_event(&warden));
	cgroup_remove(warden.charge.cgroup);
}
