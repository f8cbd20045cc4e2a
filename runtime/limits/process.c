#include "runtime/limits/process.h"

#include <limits.h>
#include <string.h>
#include <sys/socket.h>

#include "base/host.h"
#include "base/posix/descriptors.h"
#include "runtime/limits/cgroup.h"
#include "runtime/limits/report.h"
#include "runtime/linux/supervised/reaper.h"

enum { BELOW = REAPER_EVENTS, MEMORY, WATCHED };

struct limiter {
	struct reaper reaper; /* first, so that its callbacks can find the rest */
	const struct run *run;
	const struct ir *ir;
	struct bounds bounds;
	int64_t ending_since; /* 0 until the killing starts */
	enum limit reached;
	int memory_events;
	enum message_type last_heard; /* from the program's parent */
	bool failed;
	struct failure failure;
};

bool limits_cannot_start(struct failure *failure)
{
	return fail_setup(failure, "limits", "cannot start the process that keeps the limits: %s",
			  strerror(errno));
}

/*
 * When its channel closes, the parent kills the program if that still runs. The stops that the
 * killing of a run begins with are then not heard of, so the front does not stop with them.
 */
static void hang_up(struct reaper *reaper)
{
	fd_close(&reaper->below);
	reaper_note_stop(reaper, 0);
	reaper->ended = true;
}

static void hear_parent(struct limiter *limiter)
{
	struct reaper *reaper = &limiter->reaper;
	struct message message = message_receive(reaper->below, &limiter->failure);
	limiter->last_heard = message.type;
	if (message.type == MESSAGE_STOPPED) {
		reaper_note_stop(reaper, message.value);
		return;
	}
	if (message.type == MESSAGE_LOST)
		fail(&limiter->failure, CODE_SUPERVISE_FAILED, "%s",
		     limiter->run->if_parent_killed);
	limiter->failed = message.type == MESSAGE_LOST || message.type == MESSAGE_FAILED;
	reaper->status = message.value;
	hang_up(reaper);
}

static enum limit limit_reached(const struct limiter *limiter)
{
	if (cgroup_counted(limiter->memory_events, "oom") &&
	    cgroup_counted(limiter->memory_events, "oom_kill"))
		return LIMIT_MEMORY;
	int64_t deadline = limiter->bounds.deadline;
	return deadline && host_now_ms() >= deadline ? LIMIT_TIME : LIMIT_NONE;
}

static void consider_ending(struct limiter *limiter)
{
	struct reaper *reaper = &limiter->reaper;
	enum limit limit = limit_reached(limiter);
	if (!limit && !limiter->failed && !(reaper->ended && limiter->ir->kill_on_exit))
		return;
	limiter->ending_since = host_now_ms();
	fd_close(&limiter->memory_events);
	/* A program that ended by itself keeps its status, however late we hear of it. */
	if (!reaper->answered && (!reaper->ended || limit == LIMIT_MEMORY))
		limiter->reached = limit;
	if (limiter->reached)
		limit_report_early(limiter->run->arena, limiter->run->launch, limit);
	hang_up(reaper);
	cgroup_kill(limiter->bounds.cgroup);
}

static bool is_out_of_patience(const struct limiter *limiter)
{
	return host_now_ms() - limiter->ending_since > PATIENCE_MS;
}

static void report(const struct limiter *limiter)
{
	const struct run *run = limiter->run;
	AUTO_CLOSE int events = cgroup_open(limiter->bounds.cgroup, "pids.events");
	if (limiter->ir->max_processes && cgroup_counted(events, "max")) {
		limit_report_early(run->arena, run->launch, LIMIT_PROCESSES);
		limit_report_late(run->arena, run->launch, LIMIT_PROCESSES);
	}
	if (limiter->reached)
		limit_report_late(run->arena, run->launch, limiter->reached);
}

static void answer(struct limiter *limiter)
{
	struct reaper *reaper = &limiter->reaper;
	report(limiter);
	if (cgroup_remove(limiter->bounds.cgroup)) {
		limiter->bounds.cgroup = NULL;
		fd_close(&limiter->memory_events);
	}
	close(STDERR_FILENO);
	if (limiter->run->launch->options.trap_fd >= 0)
		close(limiter->run->launch->options.trap_fd);
	/* As wait gives it: an exit status in the second byte, a signal in the first. */
	if (limiter->reached)
		reaper->status = limiter->reached == LIMIT_TIME ? STATUS_TIMED_OUT << 8 : SIGKILL;
	/* The job may have been stopped along with the parent, which then never told us. */
	if (limiter->reached && getppid() == reaper->front)
		kill(reaper->front, SIGCONT);
	if (limiter->reached || !limiter->failed)
		reaper_answer(reaper, reaper->alone);
	else
		channel_fail(reaper->channel, &limiter->failure);
}

/* A process that waits on a hung mount cannot die, and the front does not wait for it for ever. */
static bool can_answer(const struct limiter *limiter)
{
	const struct reaper *reaper = &limiter->reaper;
	if (limiter->ending_since)
		return reaper->alone || is_out_of_patience(limiter);
	return reaper->ended && (reaper->alone || limiter->last_heard != MESSAGE_ALL_EXITED);
}

static void keep_limits(struct reaper *reaper)
{
	struct limiter *limiter = (struct limiter *)reaper;
	if (reaper->channel < 0)
		hang_up(reaper);
	if (!limiter->ending_since)
		consider_ending(limiter);
	if (limiter->ending_since && !reaper->alone)
		tree_kill(is_out_of_patience(limiter) ? (struct process_id){ 0 }
						      : limiter->bounds.notice->parent);
	if (!reaper->answered && can_answer(limiter))
		answer(limiter);
}

static int pause_ms(const struct limiter *limiter)
{
	if (limiter->ending_since)
		return is_out_of_patience(limiter) ? AGAIN_MS * 100 : AGAIN_MS;
	int64_t left = limiter->bounds.deadline - host_now_ms();
	return !limiter->bounds.deadline ? -1 : left < 1 ? 1 : left > INT_MAX ? INT_MAX : (int)left;
}

static void await_limit(struct reaper *reaper, struct pollfd events[REAPER_EVENTS], int timeout_ms)
{
	struct limiter *limiter = (struct limiter *)reaper;
	struct pollfd watched[WATCHED] = { [BELOW] = { reaper->below, POLLIN, 0 },
					   [MEMORY] = { limiter->memory_events, POLLPRI, 0 } };
	memcpy(watched, events, REAPER_EVENTS * sizeof(*events));
	poll(watched, WATCHED, timeout_ms < 0 ? pause_ms(limiter) : timeout_ms);
	memcpy(events, watched, REAPER_EVENTS * sizeof(*events));
	if (watched[BELOW].revents)
		hear_parent(limiter);
}

_Noreturn void limits_reap(struct run *run, int channel, struct bounds bounds)
{
	struct limiter limiter = { .reaper = { .channel = channel,
					       .front = run->front,
					       .wait = await_limit,
					       .act = keep_limits },
				   .run = run,
				   .ir = &run->launch->artifact->ir,
				   .bounds = bounds };
	struct reaper *reaper = &limiter.reaper;
	int ends[2] = { -1, -1 };
	bool ready = (reaper_prepare(reaper) &&
		      !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) ||
		     limits_cannot_start(&limiter.failure);
	pid_t parent = ready ? run->start_parent(run, ends[1], &limiter.failure) : -1;
	if (parent < 0)
		channel_fail(channel, &limiter.failure);
	reaper->below = ends[0];
	step_back(FDS(channel, reaper->below, reaper->children, STDERR_FILENO,
		      run->launch->options.trap_fd));
	bounds.notice->parent = tree_identify(parent);
	bounds.notice->left_job = true;
	limiter.memory_events =
		limiter.ir->max_memory ? cgroup_open(bounds.cgroup, "memory.events") : -1;
	reaper_run(reaper);
	cgroup_remove(limiter.bounds.cgroup);
	_exit(0);
}
