/*
 * Where only bwrap may make namespaces, it applies the steps and runs landstrip-exec as their init.
 * The orders cross over in a file that has no name.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "runtime/linux/mounts/inside.h"

#define RESUME_WORD "--inside-bwrap"

static bool write_settings(struct arena *arena, int file, const struct init_settings *settings)
{
	struct bytes encoded = init_settings_encode(arena, settings);
	return !host_write(file, encoded.data, encoded.size);
}

static bool read_settings(struct arena *arena, int file, struct init_settings *settings)
{
	struct stat status;
	if (fstat(file, &status) < 0)
		return false;
	size_t size = (size_t)status.st_size;
	unsigned char *data = arena_alloc(arena, size, 1);
	return pread(file, data, size, 0) == status.st_size &&
	       init_settings_decode(arena, (struct bytes){ data, size }, settings);
}

static void set_on_exec(const struct init_settings *settings, int flags)
{
	fcntl(settings->plain.channel, F_SETFD, flags);
	fcntl(settings->plain.alarm, F_SETFD, flags);
	fcntl(settings->plain.forwarder, F_SETFD, flags);
	fcntl(settings->plain.shared_memory, F_SETFD, flags);
}

/* bwrap keeps its own streams open for as long as anything runs, so it does not get the user's. */
static bool set_streams_aside(struct init_settings *settings, int log)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		bool open = fcntl(fd, F_GETFD) == 0;
		settings->plain.streams[fd] = open ? fcntl(fd, F_DUPFD, STDERR_FILENO + 1) : -1;
		if ((open && settings->plain.streams[fd] < 0) || dup2(log, fd) < 0)
			return false;
	}
	return true;
}

_Noreturn void hand_over_to_bwrap(struct arena *arena, const char *bwrap,
				  const struct emission *emission, struct init_settings settings,
				  int log)
{
	const char *loader = host_sibling_program(arena, "landstrip-exec");
	int file = memfd_create("landstrip orders", 0);
	struct strings words = { 0 };
	strings_add(arena, &words, bwrap);
	bwrap_options(arena, emission->plan, emission->binding.policy->place.cwd, loader, &words);
	const char *last[] = { RESUME_WORD, arena_printf(arena, "%d", file), NULL };
	for (size_t i = 0; i < COUNT_OF(last); i++)
		strings_add(arena, &words, last[i]);
	set_on_exec(&settings, 0);
	if (loader && file >= 0 && set_streams_aside(&settings, log) &&
	    write_settings(arena, file, &settings))
		execve(bwrap, (char **)words.items, (char *[]){ NULL });
	struct failure failure;
	fail_setup(&failure, "mounts", "cannot hand over to %s: %s", bwrap,
		   loader ? strerror(errno) : "install landstrip-exec beside landstrip");
	init_fail(&settings, &failure);
}

void system_resume(struct arena *arena, char **words)
{
	struct init_settings settings;
	if (!words[0] || strcmp(words[0], RESUME_WORD) != 0 || !words[1] || getpid() != 1)
		return;
	if (!read_settings(arena, (int)strtol(words[1], NULL, 10), &settings))
		return;
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (settings.plain.streams[fd] < 0 || dup2(settings.plain.streams[fd], fd) < 0)
			fcntl(fd, F_SETFD, FD_CLOEXEC);
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	init_run(arena, &settings);
}
