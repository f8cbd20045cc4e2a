#include "runtime/linux/supervised/parent.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/events.h"
#include "broker/supervisor/core/session_file.h"
#include "broker/supervisor/core/recorder.h"
#include "policy/git/guard.h"
#include "policy/ignored.h"
#include "runtime/linux/confine.h"
#include "runtime/linux/supervised/channel.h"
#include "runtime/linux/supervised/job_control.h"
#include "runtime/linux/supervised/spawn.h"

static bool keep_only_ours(const struct job_control *control)
{
	const struct launch *launch = control->run->launch;
	const int *journal =
		launch->recorder ? launch->recorder->descriptors : (int[]){ -1, -1, -1 };
	const int ours[] = { journal[0],
			     journal[1],
			     journal[2],
			     control->program.channel,
			     control->run->ruleset,
			     launch->options.trap_fd,
			     launch->options.session.store,
			     launch->proxy_socket };
	size_t count = launch->options.inherit_count;
	int *keep = arena_array(control->run->arena, int, count + COUNT_OF(ours));
	for (size_t i = 0; i < count; i++)
		keep[i] = launch->options.inherit[i];
	memcpy(keep + count, ours, sizeof(ours));
	return close_all_but(keep, count + COUNT_OF(ours), false);
}

/* Under a /proc of another pid namespace, we would examine the wrong processes. */
static bool proc_is_ours(pid_t pid)
{
	char name[16] = "";
	return readlink("/proc/self", name, sizeof(name) - 1) > 0 &&
	       (pid_t)number_at(name, 10, NULL) == pid;
}

static bool cannot_start(struct failure *failure)
{
	const char *advice = errno == EMFILE   ? "; raise the limit with ulimit -n"
			     : errno == EAGAIN ? "; raise the limit with ulimit -u"
					       : "";
	return fail_setup(failure, "seccomp", "cannot start the supervisor: %s%s", strerror(errno),
			  advice);
}

static bool prepare(struct job_control *control, struct sigaction *child_action,
		    struct failure *failure)
{
	struct supervisor *supervisor = control->supervisor;
	struct sigaction by_default = { .sa_handler = SIG_DFL };
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	if (!proc_is_ours(supervisor->pid))
		return fail_setup(failure, "seccomp",
				  "the supervisor needs /proc, mounted for this pid namespace");
	if (!keep_only_ours(control) || prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0 ||
	    sigaction(SIGCHLD, &by_default, child_action) < 0 ||
	    (control->children = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
		return cannot_start(failure);
	const struct session_options *shared = &supervisor->options->session;
	if (!session_file_enlist(shared->store))
		return cannot_start(failure);
	control->leftovers =
		leftovers_begin(shared->temp ? NULL : supervisor->policy->place.private_temp);
	return confine_supervisor(supervisor->policy, supervisor->plan, failure) &&
	       (events_prepare(supervisor, control->run->arena) || cannot_start(failure));
}

/* Holds on to nothing of the user's but stderr and the trap descriptor. */
static void step_back(struct job_control *control)
{
	struct supervisor *supervisor = control->supervisor;
	const struct run_options *options = supervisor->options;
	control->state = events_begin(supervisor);
	close(control->run->ruleset);
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	for (size_t i = 0; i < options->inherit_count; i++)
		if (options->inherit[i] > STDERR_FILENO)
			close(options->inherit[i]);
	(void)!chdir("/");
	/* Out of the group, a SIGKILL or SIGSTOP meant for the job leaves us to clean up. */
	setsid();
	if (!supervisor->plan->kernel.landlock_abi)
		prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
}

/* The failure's pointers lead to memory from before the fork, which the front has too. */
static void tell_front(void *context, const struct failure *failure)
{
	const struct job_control *control = context;
	message_send(control->program.channel, MESSAGE_FAILED, 0);
	send(control->program.channel, failure, sizeof(*failure), MSG_NOSIGNAL);
}

_Noreturn void parent_run(struct run *run, int channel)
{
	struct job_control control = { .run = run, .program = { .pid = -1, .channel = channel } };
	struct policy policy = policy_with_git_guard(run->arena, &run->policy);
	struct supervisor supervisor = { .policy = &policy,
					 .plan = &run->plan,
					 .options = &run->launch->options,
					 .command =
						 violation_command(run->arena, run->launch->argv),
					 .recorder = run->launch->recorder,
					 .pid = getpid(),
					 .proxy = run->launch->proxy_socket,
					 .report_failure = tell_front,
					 .context = &control };
	control.supervisor = &supervisor;
	struct sigaction child_action;
	struct failure failure;
	struct ulimits ulimits;
	ulimits_lift(&ulimits);
	if (prepare(&control, &child_action, &failure))
		control.program.pid =
			spawn_program(run, &child_action, &ulimits, &supervisor.listener, &failure);
	if (control.program.pid < 0) {
		tell_front(&control, &failure);
		_exit(1);
	}
	step_back(&control);
	job_control_run(&control);
	_exit(0);
}
