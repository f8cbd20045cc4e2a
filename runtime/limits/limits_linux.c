/* Chooses how each limit will hold, and starts the launch beneath a warden. */
#include "runtime/limits/limits.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/console.h"
#include "base/linux/fd.h"
#include "runtime/limits/cgroup.h"
#include "runtime/limits/reaper.h"
#include "runtime/linux/supervised/channel.h"
#include "runtime/posix/posix.h"

#define NO_CGROUP "with no delegated cgroup, "

/* The warden, the launcher and the supervisor's first threads, which RLIMIT_NPROC counts too. */
enum { OWN_THREADS = 5 };

struct limited {
	struct run session; /* first, so that start_warden can find the rest */
	struct launch launch;
	struct start_notice *notice;
	const char *cgroup;
	uint64_t data_ulimit, process_ulimit; /* or 0 */
	pid_t warden, launcher;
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

static bool enter_limits(const void *context, struct failure *failure)
{
	const struct limited *run = context;
	pid_t parent = getppid();
	if (parent != run->warden && parent != run->launcher)
		run->notice->supervisor = tree_identify(parent);
	run->notice->given = true;
	return ((!run->cgroup || cgroup_enter(run->cgroup)) &&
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
		run->cgroup = cgroup_make(arena, ir);
	if (run->cgroup)
		cgroup_protect(arena, &run->launch.facts);
	else
		use_ulimits(run, ir);
	add_gaps(arena, ir, run->cgroup != NULL, &gaps);
	return gaps_check(&gaps, run->launch.options.enforcement, "limits", failure);
}

static bool fail_to_keep(struct failure *failure)
{
	return fail_setup(failure, "limits", "cannot start the process that keeps the limits: %s",
			  strerror(errno));
}

static _Noreturn void become_launcher(struct limited *run, const struct sigaction *child_action)
{
	struct failure failure;
	run->launcher = getpid();
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	sigaction(SIGCHLD, child_action, NULL);
	sigprocmask(SIG_SETMASK, &run->session.signal_mask, NULL);
	system_launch(run->session.arena, &run->launch, &failure);
	_exit(console_report(run->session.arena, &run->launch.options, &failure));
}

/* Above all the front's end of the channel, whose closing says that the front was killed. */
static bool close_the_fronts(const struct limited *run, int channel)
{
	const struct run_options *options = &run->launch.options;
	const int needed[] = { channel, options->trap_fd, options->session.store,
			       run->launch.proxy_socket };
	int *keep = arena_array(run->session.arena, int, COUNT_OF(needed) + options->inherit_count);
	memcpy(keep, needed, sizeof(needed));
	for (size_t i = 0; i < options->inherit_count; i++)
		keep[COUNT_OF(needed) + i] = options->inherit[i];
	return close_all_but(keep, COUNT_OF(needed) + options->inherit_count, false);
}

/* Out of the job's group, a SIGKILL or SIGSTOP meant for the job leaves the limits in force. */
static void leave_the_job(const struct charge *charge)
{
	int keep[] = { charge->launcher.channel, charge->children,
		       charge->session->launch->options.trap_fd };
	close_all_but(keep, COUNT_OF(keep), false);
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	(void)!chdir("/");
	setsid();
}

static _Noreturn void become_warden(struct limited *run, int channel)
{
	struct charge charge = {
		&run->session, run->notice, run->cgroup, { .channel = channel }, -1
	};
	struct sigaction child_action;
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	run->warden = getpid();
	if (!close_the_fronts(run, channel) || prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0 ||
	    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &child_action) < 0 ||
	    (charge.children = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK)) < 0 ||
	    (charge.launcher.pid = fork()) < 0) {
		struct failure failure;
		fail_to_keep(&failure);
		message_send(channel, MESSAGE_FAILED, 0);
		_exit(write(channel, &failure, sizeof(failure)) < 0);
	}
	if (!charge.launcher.pid) {
		close(channel);
		become_launcher(run, &child_action);
	}
	leave_the_job(&charge);
	warden_run(&charge);
	_exit(0);
}

/* A new process, since this one may have children already, and they are not the run's. */
static pid_t start_warden(struct run *session, int channel, struct failure *failure)
{
	pid_t warden = fork();
	if (warden == 0)
		become_warden((struct limited *)session, channel);
	if (warden < 0)
		fail_to_keep(failure);
	return warden;
}

static bool has_children(void)
{
	siginfo_t child;
	return !waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL);
}

/* If the warden is killed, its charges become ours, unless we could not tell them from others. */
static void run_under_warden(struct limited *run, struct failure *failure)
{
	bool is_heir = !has_children() && !prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	front_run(&run->session, failure);
	/* It returns only if the warden could not start, or has died. */
	if (failure->code != CODE_SUPERVISE_FAILED)
		return;
	bool ended = is_heir && tree_end(run->notice->supervisor);
	fail(failure, CODE_SUPERVISE_FAILED, "the process that keeps the limits was killed, so %s",
	     ended ? "the run was ended" : "what the program started may go on without them");
}

void limits_launch(struct arena *arena, const struct launch *launch, struct failure *failure)
{
	struct limited run = {
		.session = { .arena = arena,
			     .launch = &run.launch,
			     .ruleset = -1,
			     .start_parent = start_warden },
		.launch = *launch,
		.notice = mmap(NULL, sizeof(struct start_notice), PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0),
	};
	run.launch.enter_limits = enter_limits;
	run.launch.limits = &run;
	if (run.notice == MAP_FAILED)
		fail_to_keep(failure);
	else if (system_prepare_descriptors(arena, &launch->options, failure) &&
		 choose_means(arena, &run, failure))
		run_under_warden(&run, failure);
	cgroup_kill(run.cgroup);
	cgroup_remove(run.cgroup);
}
