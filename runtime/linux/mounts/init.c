/* The first process of the pid namespace: it starts the program, and stands between it and the front. */
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/posix/descriptors.h"
#include "runtime/linux/confine.h"
#include "runtime/linux/mounts/inside.h"
#include "runtime/linux/supervised/reaper.h"
#include "runtime/posix/posix.h"

struct init {
	struct reaper reaper; /* first, so that its callback can find the rest */
	const struct init_settings *settings;
	int ruleset, shared_memory;
};

static void grant_each(struct arena *arena, struct plan *plan, struct strings paths,
		       uint64_t rights)
{
	for (size_t i = 0; (rights & plan->handled_fs) && i < paths.count; i++) {
		struct stat status;
		bool file = !stat(paths.items[i], &status) && !S_ISDIR(status.st_mode);
		*arena_push(arena, plan->grants, plan->grant_count) =
			(struct grant){ .path = paths.items[i],
					.rights = rights & plan->handled_fs &
						  (file ? FS_ON_FILES : rights) };
	}
}

/* It is made in here, since some of the folders that it names exist nowhere else. */
static int make_ruleset(struct arena *arena, const struct init_settings *settings,
			struct failure *failure)
{
	struct plan plan = { .handled_fs = settings->plain.handled_fs,
			     .scoped = settings->plain.scoped };
	struct run_options options = { .inherit = (int *)settings->inherit.data,
				       .inherit_count = settings->inherit.size / sizeof(int) };
	grant_each(arena, &plan, (struct strings){ (const char *[]){ "/" }, 1 }, FS_REFER);
	grant_each(arena, &plan, settings->writable, ~(uint64_t)FS_RESOLVE_UNIX);
	if (settings->plain.nameless_in_tmp)
		grant_each(arena, &plan, (struct strings){ (const char *[]){ "/tmp" }, 1 },
			   FS_WRITE_FILE | FS_TRUNCATE);
	grant_each(arena, &plan, settings->sockets, FS_RESOLVE_UNIX);
	return landlock_ruleset(&plan, &options, failure);
}

static char **terminated(struct arena *arena, struct strings list)
{
	struct strings words = { 0 };
	strings_add_all(arena, &words, list);
	strings_add(arena, &words, NULL);
	return (char **)words.items;
}

/*
 * Closing on exec is too late. The kernel first opens the program and its interpreter, and a name
 * in /proc/self/fd would let it find them on the mounts outside.
 */
static bool close_unnamed(const struct init_settings *settings, struct failure *failure)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) == FD_CLOEXEC)
			close(fd);
	struct fds inherited = { (const void *)settings->inherit.data,
				 settings->inherit.size / sizeof(int) };
	return close_all_but(NO_FDS, inherited, false) ||
	       fail_setup(failure, "mounts", "cannot close the other descriptors: %s",
			  strerror(errno));
}

static bool confine_program(void *context, struct failure *failure)
{
	const struct init *init = context;
	struct ir ir = { .network.allow_all = init->settings->plain.whole_network };
	struct plan plan = { .filter = init->settings->filter };
	return confine_thread(&(struct policy){ .ir = &ir }, &plan, init->ruleset, failure) == 0 &&
	       close_unnamed(init->settings, failure);
}

static bool start_program(struct arena *arena, struct init *init, struct failure *failure)
{
	const struct init_settings *settings = init->settings;
	char **command = terminated(arena, settings->command);
	struct program program =
		program_new(arena, *command, command + 1, terminated(arena, settings->environment));
	if (settings->plain.handled_fs &&
	    (init->ruleset = make_ruleset(arena, settings, failure)) < 0)
		return false;
	init->reaper.program =
		program_spawn(program, &settings->plain.signals, 0, confine_program, init, failure);
	return init->reaper.program > 0;
}

static void finish(struct reaper *reaper)
{
	struct init *init = (struct init *)reaper;
	struct failure failure;
	if (reaper->alone && init->shared_memory >= 0) {
		if (!shared_memory_keep(init->shared_memory, &failure))
			channel_fail(reaper->channel, &failure);
		fd_close(&init->shared_memory);
	}
	if (reaper->ended && !reaper->answered)
		reaper_answer(reaper, reaper->alone);
}

/* This process has no filter, so the command must not be able to trace it. */
static bool prepare(struct reaper *reaper, struct failure *failure)
{
	return (reaper_prepare(reaper) && !prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)) ||
	       fail_setup(failure, "mounts", "cannot prepare the sandbox's init: %s",
			  strerror(errno));
}

_Noreturn void init_run(struct arena *arena, const struct init_settings *settings)
{
	struct init init = { .reaper = { .channel = settings->plain.channel,
					 .alarm = settings->plain.alarm,
					 .act = finish },
			     .settings = settings,
			     .ruleset = -1,
			     .shared_memory = settings->plain.shared_memory };
	struct reaper *reaper = &init.reaper;
	struct failure failure;
	if (!prepare(reaper, &failure) || !forwarder_supply(settings, &failure) ||
	    !start_program(arena, &init, &failure))
		channel_fail(reaper->channel, &failure);
	step_back(FDS(reaper->channel, reaper->alarm, reaper->children, settings->plain.forwarder,
		      init.shared_memory));
	reaper_run(reaper);
	_exit(0);
}
