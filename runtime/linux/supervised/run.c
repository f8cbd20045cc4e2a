#include "runtime/linux/supervised/run.h"

#include <poll.h>
#include <string.h>
#include <sys/wait.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "base/posix/helpers.h"
#include "runtime/linux/supervised/front.h"

bool run_cannot_start(struct failure *failure)
{
	const char *advice = errno == EMFILE   ? "; raise the limit with ulimit -n"
			     : errno == EAGAIN ? "; raise the limit with ulimit -u"
					       : "";
	return fail_setup(failure, "seccomp", "cannot start the supervisor: %s%s", strerror(errno),
			  advice);
}

void run_let_go(const struct run *run)
{
	const struct run_options *options = &run->launch->options;
	close(run->ruleset);
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	for (size_t i = 0; i < options->inherit_count; i++)
		if (options->inherit[i] > STDERR_FILENO)
			close(options->inherit[i]);
}

static pid_t start_child(struct run *run, int channel, struct failure *failure)
{
	const struct run_limits *limits = run->launch->limits;
	pid_t child = (limits ? limits->start_reaper : run->start_parent)(run, channel, failure);
	if (child > 0)
		run_let_go(run);
	return child;
}

static void note_loss(struct run *run, struct failure *failure)
{
	if (run->launch->limits)
		run->launch->limits->lost(run, failure);
	else
		fail(failure, CODE_SUPERVISE_FAILED, "%s", run->if_parent_killed);
}

enum { SAVE_EVERY_MS = 1000 };

static bool finish(struct run *run)
{
	struct arena arena = { 0 };
	bool again = run->launch->finish && run->launch->finish(&arena, &run->policy);
	arena_free(&arena);
	return again;
}

static void be_front(struct run *run, struct failure *failure)
{
	struct front front;
	run->front = getpid();
	if (!(front_open(&front, run->launch->collector, failure) || run_cannot_start(failure)) ||
	    (front.child = start_child(run, front.far_end, failure)) < 0)
		return;
	close(front.far_end);
	int64_t last = (int64_t)host_now_ms();
	for (bool again = true; front_step(&front, NULL, 0, again ? SAVE_EVERY_MS : -1);)
		if (again && (int64_t)host_now_ms() - last >= SAVE_EVERY_MS) {
			again = finish(run);
			last = (int64_t)host_now_ms();
		}
	finish(run);
	if (front.ending.type == MESSAGE_LOST)
		note_loss(run, failure);
	else if (front.ending.type != MESSAGE_FAILED)
		front_end(&front);
}

/*
 * The host of the queries is the front, and talks to our child itself. This process stays to reap,
 * and to clean up after a failure. The host heeds only the first failure that it is sent.
 */
static void stand_by(struct run *run, struct failure *failure)
{
	int status = 0;
	pid_t child = start_child(run, run->launch->host_channel, failure);
	if (child < 0)
		return;
	close(STDERR_FILENO);
	(void)!chdir("/");
	setsid();
	struct pollfd end = { process_watch(child), POLLIN, 0 };
	while (end.fd >= 0 && poll(&end, 1, SAVE_EVERY_MS) <= 0 && finish(run))
		continue;
	waitpid(child, &status, 0);
	finish(run);
	if (!status) {
		helpers_wait();
		_exit(0);
	}
	if (WIFSIGNALED(status))
		note_loss(run, failure);
	else
		fail(failure, CODE_SUPERVISE_FAILED,
		     "the supervisor failed, and could not say why");
}

void run_start(struct run *run, struct failure *failure)
{
	signals_hold(&run->signals);
	if (run->launch->host_channel)
		stand_by(run, failure);
	else
		be_front(run, failure);
}
