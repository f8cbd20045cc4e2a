/* The steps in the words of bubblewrap, and whether landstrip or bubblewrap can apply them. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/linux/namespaces.h"
#include "targets/linux/mounts/plan.h"

static const char *const step_options[] = {
	[STEP_READ_ONLY] = "--ro-bind", [STEP_WRITABLE] = "--bind", [STEP_DEVICE] = "--dev-bind",
	[STEP_MASK] = "--ro-bind",      [STEP_PIN_LINK] = NULL,     [STEP_EMPTY] = "--tmpfs",
	[STEP_PROC] = "--proc",         [STEP_DEV] = "--dev",       [STEP_FOLDER] = "--dir",
	[STEP_LINK] = "--symlink",      [STEP_MODE] = "--chmod",    [STEP_SEAL] = "--remount-ro",
};

struct strings bwrap_options(struct arena *arena, const struct emission *emission,
			     struct strings in_dev)
{
	const struct mounts_plan *plan = emission->plan;
	struct strings words = { 0 };
	strings_add(arena, &words, "--unshare-pid");
	if (plan->own_ipc)
		strings_add(arena, &words, "--unshare-ipc");
	if (plan->own_network)
		strings_add(arena, &words, "--unshare-net");
	for (size_t i = 0; i < plan->steps.count; i++) {
		const struct mount_step *step = &plan->steps.items[i];
		if (!step_options[step->kind])
			continue;
		strings_add(arena, &words, step_options[step->kind]);
		if (step->kind == STEP_MODE)
			strings_add(arena, &words, arena_printf(arena, "%04o", step->mode));
		if (step->source)
			strings_add(arena, &words, step->source);
		strings_add(arena, &words, step->path);
		if (step->kind == STEP_DEV)
			strings_add_all(arena, &words, in_dev);
	}
	strings_add(arena, &words, "--chdir");
	strings_add(arena, &words, emission->binding.policy->place.cwd);
	return words;
}

/* This is never true for root, whose commands could have written anywhere. */
static bool is_beyond_reach(const char *path)
{
	struct stat status;
	return !stat(path, &status) && status.st_uid != geteuid() &&
	       !(status.st_mode & (S_IWGRP | S_IWOTH)) && access(path, W_OK) < 0;
}

/* PATH is not searched, since it may hold a folder that an earlier command could write. */
const char *bwrap_find(void)
{
	static const char *const places[][2] = {
		{ "/usr/bin", "/usr/bin/bwrap" },
		{ "/run/current-system/sw/bin", "/run/current-system/sw/bin/bwrap" },
	};
	for (size_t i = 0; geteuid() && i < COUNT_OF(places); i++)
		if (is_beyond_reach(places[i][0]) && is_beyond_reach(places[i][1]))
			return places[i][1];
	return NULL;
}

static bool succeeds(pid_t child)
{
	int status = -1;
	return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/* Inside a container whose /proc is partly covered, the kernel refuses a new one. */
static bool works_directly(void)
{
	pid_t child = namespaces_fork(true, false);
	if (child == 0)
		_exit(mount_make("proc", NULL, NULL) < 0);
	return succeeds(child);
}

static bool works_through(const char *bwrap)
{
	const char *argv[] = { bwrap,    "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/",
			       "--proc", "/proc",         bwrap,           "--version", NULL };
	pid_t child = fork();
	if (child == 0) {
		int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
		if (null >= 0 && dup2(null, STDOUT_FILENO) >= 0 && dup2(null, STDERR_FILENO) >= 0)
			execve(bwrap, (char **)argv, (char *[]){ NULL });
		_exit(1);
	}
	return succeeds(child);
}

struct offer mounts_probe(struct arena *arena, enum probe_depth depth)
{
	struct mounts_offer *offer = arena_new(arena, struct mounts_offer);
	offer->landlock_abi = kernel_probe().landlock_abi;
	bool direct = true; /* a quick probe assumes so */
	if (depth == PROBE_THOROUGH) {
		/* If the user ignores SIGCHLD, a child would leave no status. */
		struct sigaction users;
		sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &users);
		direct = works_directly();
		const char *bwrap = direct ? NULL : bwrap_find();
		offer->bwrap = bwrap && works_through(bwrap) ? bwrap : NULL;
		sigaction(SIGCHLD, &users, NULL);
	}
	const char *lacking = direct || offer->bwrap ? NULL : "namespaces cannot be made";
	/* The private temp folder is in memory, and goes with the namespace. */
	return (struct offer){ .lacking = lacking, .no_temp = true, .features = offer };
}
