/* A confined child, through landstrip-exec: the caller may have threads, so it must not fork. */
#include "lib/library.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "base/host.h"

enum { STREAMS = 3, CHANNEL = STREAMS, CHILD_CHANNEL, HELD };

struct spawning {
	const char *loader;
	const char *const *options, *const *argv, *const *envp;
	const int *stdio;
	/* Our own copies, all above 2, so that no step in the child undoes another. */
	int held[HELD];
	pid_t child;
};

static void add_words(struct arena *arena, struct strings *words, const char *const *more)
{
	for (; more && *more; more++)
		strings_add(arena, words, *more);
}

static int hold_descriptors(struct spawning *spawning, struct bytes artifact)
{
	int *held = spawning->held;
	for (int i = 0; spawning->stdio && i < STREAMS; i++)
		if ((held[i] = fcntl(spawning->stdio[i], F_DUPFD_CLOEXEC, STREAMS)) < 0)
			return errno;
	if ((held[CHANNEL] = host_copy_for_child(artifact)) < 0)
		return errno;
	/* Only its number matters: it cannot be one that the options name. */
	held[CHILD_CHANNEL] = fcntl(held[CHANNEL], F_DUPFD_CLOEXEC, STREAMS);
	return held[CHILD_CHANNEL] < 0 ? errno : 0;
}

static int start(struct spawning *spawning, char *const *argv, char *const *envp)
{
	const int *held = spawning->held;
	posix_spawn_file_actions_t actions;
	int error = posix_spawn_file_actions_init(&actions);
	if (error)
		return error;
	error = posix_spawn_file_actions_adddup2(&actions, held[CHANNEL], held[CHILD_CHANNEL]);
	for (int i = 0; !error && spawning->stdio && i < STREAMS; i++)
		error = posix_spawn_file_actions_adddup2(&actions, held[i], i);
	if (!error)
		error = posix_spawn(&spawning->child, argv[0], &actions, NULL, argv, envp);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

static bool spawn(struct landstrip_policy *policy, void *call)
{
	struct spawning *spawning = call;
	struct arena *arena = &policy->scratch;
	if (!spawning->argv || !spawning->argv[0])
		return library_misuse(policy, "argv names no program");
	struct bytes file;
	if (!library_encode_for_child(policy, &file))
		return false;
	int error = hold_descriptors(spawning, file);
	if (error)
		return fail_launch(&policy->failure, spawning->argv[0], error);

	struct strings words = { 0 };
	strings_add(arena, &words,
		    spawning->loader ? spawning->loader : LANDSTRIP_BINDIR "/landstrip-exec");
	strings_add(arena, &words,
		    arena_printf(arena, "/dev/fd/%d", spawning->held[CHILD_CHANNEL]));
	add_words(arena, &words, spawning->options);
	strings_add(arena, &words, "--");
	add_words(arena, &words, spawning->argv);
	strings_add(arena, &words, NULL);
	char *const *envp =
		spawning->envp ? (char *const *)spawning->envp : host_environment(arena);
	error = start(spawning, (char *const *)words.items, envp);
	return !error || fail_launch(&policy->failure, words.items[0], error);
}

pid_t landstrip_spawn(struct landstrip_policy *policy, const char *loader,
		      const char *const *options, const char *const *argv, const char *const *envp,
		      const int *stdio)
{
	struct spawning spawning = {
		loader, options, argv, envp, stdio, { -1, -1, -1, -1, -1 }, -1
	};
	bool started = library_call(policy, spawn, &spawning);
	for (int i = 0; i < HELD; i++)
		if (spawning.held[i] >= 0)
			close(spawning.held[i]);
	return started ? spawning.child : -1;
}
