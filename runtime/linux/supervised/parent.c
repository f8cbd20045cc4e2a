/* The program's parent on the landlock back end: a reaper, and the supervisor if the plan has one. */
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/posix/descriptors.h"
#include "broker/supervisor/core/events.h"
#include "broker/supervisor/core/recorder.h"
#include "broker/supervisor/core/session_file.h"
#include "broker/supervisor/files/holds.h"
#include "broker/supervisor/files/made_folders.h"
#include "broker/supervisor/files/spares.h"
#include "policy/git/guard.h"
#include "policy/ignored.h"
#include "runtime/linux/confine.h"
#include "runtime/linux/supervised/leftovers.h"
#include "runtime/linux/supervised/reaper.h"
#include "runtime/linux/supervised/run.h"

_Static_assert((int)REAPER_EVENTS == (int)EVENTS_OTHERS, "the supervisor polls for the reaper");

/* The user's ulimits are meant for each process of the job, but the supervisor works for them all. */
static const int lifted[] = { RLIMIT_CPU,   RLIMIT_FSIZE, RLIMIT_NOFILE,
			      RLIMIT_NPROC, RLIMIT_AS,    RLIMIT_DATA };

struct parent {
	struct reaper reaper; /* first, so that its callbacks can find the rest */
	const struct run *run;
	struct policy policy;                    /* the supervisor's */
	struct rlimit ulimits[COUNT_OF(lifted)]; /* as the user had them */
	struct supervisor supervisor;
	struct locked_state *state;
	struct leftovers leftovers;
};

static void lift_ulimits(struct rlimit *given)
{
	static const struct rlimit none = { RLIM_INFINITY, RLIM_INFINITY };
	for (size_t i = 0; i < COUNT_OF(lifted); i++) {
		getrlimit(lifted[i], &given[i]);
		struct rlimit hard = { given[i].rlim_max, given[i].rlim_max };
		/* A hard limit gives way only to root. */
		if (given[i].rlim_cur != RLIM_INFINITY && prlimit(0, lifted[i], &none, NULL) < 0)
			prlimit(0, lifted[i], &hard, NULL);
	}
}

static bool restore_ulimits(const struct rlimit *given)
{
	for (size_t i = 0; i < COUNT_OF(lifted); i++)
		if (given[i].rlim_cur != RLIM_INFINITY &&
		    prlimit(0, lifted[i], &given[i], NULL) < 0)
			return false;
	return true;
}

static bool keep_only_ours(const struct parent *parent)
{
	const struct launch *launch = parent->run->launch;
	const struct run_options *options = &launch->options;
	const int *journal =
		launch->recorder ? launch->recorder->descriptors : (int[]){ -1, -1, -1 };
	return close_all_but(FDS(journal[0], journal[1], journal[2], parent->reaper.channel,
				 parent->run->ruleset, options->trap_fd, options->session.file,
				 launch->proxy_socket, options->events),
			     (struct fds){ options->inherit, options->inherit_count }, false);
}

/* Ctrl-Z stops a job only if it has a group of its own, and a parent in the terminal's session. */
static bool take_terminal(void)
{
	AUTO_CLOSE int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
	return !setpgid(0, 0) && !tcsetpgrp(terminal, getpid());
}

/* The child shares our descriptors, and so leaves us the listener. */
static bool confine_program(void *context, struct failure *failure)
{
	struct parent *parent = context;
	const struct run *run = parent->run;
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	if ((run->launch->own_terminal && !take_terminal()) || !restore_ulimits(parent->ulimits))
		return fail_launch(failure, run->program.argv[0], errno);
	return launch_enter_limits(run->launch, failure) &&
	       (parent->supervisor.listener =
			confine_thread(&run->policy, &run->plan, run->ruleset, failure)) >= 0;
}

static bool start_program(struct parent *parent, struct failure *failure)
{
	parent->reaper.program = program_spawn(parent->run->program, &parent->run->signals,
					       CLONE_FILES, confine_program, parent, failure);
	if (!parent->run->plan.kernel.landlock_abi)
		prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
	return parent->reaper.program > 0;
}

/* Under a /proc of another pid namespace, we would examine the wrong processes. */
static bool proc_is_ours(pid_t pid)
{
	char name[16] = "";
	return readlink("/proc/self", name, sizeof(name) - 1) > 0 &&
	       (pid_t)number_at(name, 10, NULL) == pid;
}

static bool prepare_supervisor(struct parent *parent, struct failure *failure)
{
	struct supervisor *supervisor = &parent->supervisor;
	const struct session_options *shared = &supervisor->options->session;
	if (!proc_is_ours(supervisor->pid))
		return fail_setup(failure, "seccomp",
				  "the supervisor needs /proc, mounted for this pid namespace");
	if (!session_file_enlist(shared->file))
		return run_cannot_start(failure);
	parent->leftovers =
		leftovers_begin(shared->temp ? NULL : supervisor->policy->place.private_temp);
	return confine_supervisor(supervisor->policy, supervisor->plan, failure) &&
	       (events_prepare(supervisor, parent->run->arena) || run_cannot_start(failure));
}

static void serve_calls(struct reaper *reaper, struct pollfd watched[REAPER_EVENTS], int timeout_ms)
{
	struct parent *parent = (struct parent *)reaper;
	struct recorder *recorder = parent->supervisor.recorder;
	if (events_tick(parent->state, timeout_ms >= 0 || recorder) && recorder)
		recorder->tick(recorder);
	/* The kernel takes a while to clear the last process away, and we need not wait. */
	if (events_wait(parent->state, watched))
		leftovers_remove(&parent->leftovers, &parent->supervisor);
}

static void finish_supervising(struct reaper *reaper)
{
	struct parent *parent = (struct parent *)reaper;
	struct recorder *recorder = parent->supervisor.recorder;
	if (reaper->alone)
		leftovers_remove(&parent->leftovers, &parent->supervisor);
	if (!reaper->ended || reaper->answered)
		return;
	reaper->status = events_program_ended(parent->state, reaper->status);
	bool exiting = reaper->alone && events_can_exit_at_once(parent->state);
	if (recorder)
		recorder->program_ended(recorder, reaper->status, reaper->alone);
	reaper_answer(reaper, exiting);
}

static void tell_front(void *reaper, const struct failure *failure)
{
	channel_fail(((struct reaper *)reaper)->channel, failure);
}

/* While the program runs, the supervisor holds nothing of the user's but stderr and the traps. */
static bool supervise(struct parent *parent, struct failure *failure)
{
	const struct run *run = parent->run;
	const struct launch *launch = run->launch;
	made_folders_watch(&parent->policy);
	holds_watch(&parent->policy);
	parent->supervisor =
		(struct supervisor){ .policy = &parent->policy,
				     .plan = &run->plan,
				     .options = &launch->options,
				     .command = violation_command(run->arena, launch->argv),
				     .recorder = launch->recorder,
				     .pid = getpid(),
				     .proxy = launch->proxy_socket,
				     .report_failure = tell_front,
				     .context = &parent->reaper };
	if (!prepare_supervisor(parent, failure))
		return false;
	spares_make(&parent->supervisor, run->ruleset);
	if (!start_program(parent, failure))
		return false;
	parent->supervisor.program = parent->reaper.program;
	if (launch->recorder)
		launch->recorder->program = parent->reaper.program;
	parent->state = events_begin(&parent->supervisor);
	run_let_go(run);
	(void)!chdir("/");
	/* Out of the group, a SIGKILL or SIGSTOP meant for the job leaves us to clean up. */
	if (!launch->own_terminal)
		setsid();
	parent->reaper.wait = serve_calls;
	parent->reaper.act = finish_supervising;
	reaper_run(&parent->reaper);
	/* The last process may have written a draft and made no call since. */
	events_settle_drafts(parent->state);
	if (launch->recorder)
		launch->recorder->end(launch->recorder);
	return true;
}

static bool only_reap(struct parent *parent, struct failure *failure)
{
	struct reaper *reaper = &parent->reaper;
	int proxy = parent->run->launch->proxy_socket;
	if (!start_program(parent, failure))
		return false;
	step_back(FDS(reaper->channel, reaper->children, proxy ? proxy : -1));
	reaper_run(reaper);
	return true;
}

pid_t parent_start(struct run *run, int channel, struct failure *failure)
{
	struct parent parent = { .reaper = { .channel = channel, .front = run->front },
				 .run = run };
	/* After the fork, each page that this writes would be copied first. */
	if (run->plan.supervised)
		parent.policy = policy_with_git_guard(run->arena, &run->policy);
	pid_t child = fork();
	if (child < 0)
		run_cannot_start(failure);
	if (child)
		return child;
	lift_ulimits(parent.ulimits);
	if (!keep_only_ours(&parent) || !reaper_prepare(&parent.reaper))
		run_cannot_start(failure);
	else if ((run->plan.supervised ? supervise : only_reap)(&parent, failure))
		_exit(0);
	channel_fail(channel, failure);
}
