/* Chooses how each limit will hold, and has the launch start its program beneath a reaper. */
#include "runtime/limits/limits.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/host.h"
#include "base/posix/descriptors.h"
#include "runtime/limits/cgroup.h"
#include "runtime/limits/process.h"
#include "runtime/limits/report.h"

#define NO_CGROUP "with no delegated cgroup, "

/* The reaper and the supervisor's first threads, which RLIMIT_NPROC counts too. */
enum { OWN_THREADS = 4 };

struct limited {
	struct run_limits steps; /* first, so that they can find the rest */
	struct launch launch;
	struct bounds bounds;
	uint64_t data_ulimit, process_ulimit; /* or 0 */
	bool is_heir;                         /* of the reaper's descendants, should it be killed */
	pthread_t timer;
	int timer_stop; /* an eventfd while the timer runs, or -1 */
};

/* The hard limit too, so that the command cannot raise it again. */
static bool lower_ulimit(int resource, uint64_t value)
{
	struct rlimit limit;
	if (!value)
		return true;
	if (getrlimit(resource, &limit) < 0)
		return false;
	limit.rlim_cur = limit.rlim_cur < value ? limit.rlim_cur : value;
	limit.rlim_max = limit.rlim_max < value ? limit.rlim_max : value;
	return !setrlimit(resource, &limit);
}

static bool enter_limits(const struct run_limits *limits, struct failure *failure)
{
	const struct limited *run = (const struct limited *)limits;
	for (int waited = 0; !run->bounds.notice->left_job && waited < PATIENCE_MS; waited++)
		poll(NULL, 0, 1);
	return ((!run->bounds.cgroup || cgroup_enter(run->bounds.cgroup)) &&
		lower_ulimit(RLIMIT_DATA, run->data_ulimit) &&
		lower_ulimit(RLIMIT_NPROC, run->process_ulimit)) ||
	       fail_setup(failure, "limits", "cannot apply the limits: %s", strerror(errno));
}

static void add_gaps(struct arena *arena, const struct ir *ir, bool has_cgroup, struct gaps *gaps)
{
	if ((ir->timeout_ms || ir->kill_on_exit) && !tree_is_visible())
		gaps_add(arena, gaps, false,
			 "/proc does not list this process's children here, so limits.timeout and "
			 "limits.killOnExit cannot end them all");
	if (has_cgroup)
		return;
	if (ir->max_memory)
		gaps_tell(arena, gaps,
			  NO_CGROUP "limits.maxMemory holds for each process alone, and not for "
				    "shared memory");
	if (ir->max_processes && getuid() == 0)
		gaps_add(arena, gaps, false,
			 NO_CGROUP "limits.maxProcesses does not hold for root");
	else if (ir->max_processes)
		gaps_tell(arena, gaps,
			  NO_CGROUP
			  "limits.maxProcesses is approximate, and shared with the user's "
			  "other processes");
}

static bool wants_cgroup(const struct ir *ir)
{
	return ir->max_memory || ir->max_processes;
}

void limits_preview(struct arena *arena, const struct ir *given, struct gaps *gaps)
{
	add_gaps(arena, given, wants_cgroup(given) && cgroup_is_possible(arena, given), gaps);
}

static void use_ulimits(struct limited *run, const struct ir *ir)
{
	run->data_ulimit = ir->max_memory;
	if (ir->max_processes)
		run->process_ulimit = user_thread_count() + OWN_THREADS + ir->max_processes;
}

static bool choose_means(struct arena *arena, struct limited *run, struct failure *failure)
{
	const struct ir *ir = &run->launch.artifact->ir;
	struct gaps gaps = { 0 };
	if (wants_cgroup(ir))
		run->bounds.cgroup = cgroup_make(arena, ir);
	if (run->bounds.cgroup)
		cgroup_protect(arena, &run->launch.facts);
	else
		use_ulimits(run, ir);
	add_gaps(arena, ir, run->bounds.cgroup != NULL, &gaps);
	return gaps_check(&gaps, run->launch.options.enforcement, "limits", failure);
}

/* A launch that is cut short could leave its temp folder, so it gets a while to finish. */
static void *time_the_launch(void *context)
{
	const struct limited *run = context;
	struct pollfd stop = { run->timer_stop, POLLIN, 0 };
	for (int64_t left; (left = run->bounds.deadline + PATIENCE_MS - host_now_ms()) > 0;)
		if (poll(&stop, 1, left > INT_MAX ? INT_MAX : (int)left) > 0)
			return NULL;
	struct arena arena = { 0 };
	limit_report_early(&arena, &run->launch, LIMIT_TIME);
	limit_report_late(&arena, &run->launch, LIMIT_TIME);
	cgroup_remove(run->bounds.cgroup);
	_exit(STATUS_TIMED_OUT);
}

/* Binding can hang in a file system before the reaper starts, where no signal's handler would run. */
static bool start_timer(struct limited *run, struct failure *failure)
{
	if (!run->bounds.deadline)
		return true;
	run->timer_stop = eventfd(0, EFD_CLOEXEC);
	if (run->timer_stop >= 0 &&
	    !(errno = pthread_create(&run->timer, NULL, time_the_launch, run)))
		return true;
	fd_close(&run->timer_stop);
	return limits_cannot_start(failure);
}

static void stop_timer(struct limited *run)
{
	if (run->timer_stop >= 0 && !eventfd_write(run->timer_stop, 1))
		pthread_join(run->timer, NULL);
	fd_close(&run->timer_stop);
}

/* The front can stand in for the reaper only if it has no child that it would take for the run's. */
static pid_t start_reaper(struct run *run, int channel, struct failure *failure)
{
	struct limited *limited = (struct limited *)run->launch->limits;
	stop_timer(limited);
	limited->is_heir = tree_is_empty() && !prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	pid_t reaper = fork();
	if (reaper == 0)
		limits_reap(run, channel, limited->bounds);
	if (reaper < 0)
		limits_cannot_start(failure);
	return reaper;
}

static void end_without_reaper(struct run *run, struct failure *failure)
{
	const struct limited *limited = (struct limited *)run->launch->limits;
	bool ended = limited->is_heir && tree_end(limited->bounds.notice->parent);
	run->parent_spared = true;
	fail(failure, CODE_SUPERVISE_FAILED, "the process that keeps the limits was killed, so %s",
	     ended ? "the run was ended" : "what the program started may go on without them");
}

void limits_launch(struct arena *arena, const struct launch *launch, struct failure *failure)
{
	int64_t timeout = (int64_t)launch->artifact->ir.timeout_ms;
	struct limited run = {
		.steps = { start_reaper, enter_limits, end_without_reaper },
		.launch = *launch,
		.bounds = { .deadline = timeout ? host_now_ms() + timeout : 0,
			    .notice =
				    mmap(NULL, sizeof(struct reaper_notice), PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS, -1, 0) },
		.timer_stop = -1,
	};
	reserve_closed_streams();
	run.launch.limits = &run.steps;
	if (run.bounds.notice == MAP_FAILED)
		limits_cannot_start(failure);
	else if (choose_means(arena, &run, failure) && start_timer(&run, failure))
		system_launch(arena, &run.launch, failure);
	stop_timer(&run);
	cgroup_kill(run.bounds.cgroup);
	cgroup_remove(run.bounds.cgroup);
}
