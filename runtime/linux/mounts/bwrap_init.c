/*
 * Where only bwrap may make namespaces, it applies the steps and runs landstrip as their init.
 * Init's settings cross over in a file that has no name.
 */
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "runtime/linux/mounts/inside.h"

#define RESUME_WORD "--inside-bwrap"
/* Init and its libraries get names in our own /dev, since the rules may hide any other folder. */
#define INIT_PATH "/dev/init"
#define INIT_LIBRARIES "/dev/init.d"

struct init_files {
	struct arena *arena;
	struct strings binds; /* options of bwrap */
	const char *linker;   /* its name inside, or NULL for a static program */
};

static void bind_file(struct init_files *files, const char *outside, const char *inside)
{
	strings_add(files->arena, &files->binds, "--ro-bind");
	strings_add(files->arena, &files->binds, outside);
	strings_add(files->arena, &files->binds, inside);
}

static int bind_library(struct dl_phdr_info *object, size_t size, void *context)
{
	(void)size;
	struct init_files *files = context;
	/* The program and the kernel's vDSO are listed too, without a path. */
	if (!strchr(object->dlpi_name, '/') || object->dlpi_phdr == (void *)getauxval(AT_PHDR))
		return 0;
	const char *inside = path_join(files->arena, INIT_LIBRARIES, path_leaf(object->dlpi_name));
	bind_file(files, object->dlpi_name, inside);
	if (object->dlpi_addr == getauxval(AT_BASE))
		files->linker = inside;
	return 0;
}

static char **bwrap_command(struct arena *arena, const char *bwrap, const char *landstrip,
			    const struct emission *emission, int settings_file)
{
	struct init_files files = { .arena = arena };
	bind_file(&files, landstrip, INIT_PATH);
	dl_iterate_phdr(bind_library, &files);
	struct strings words = { 0 };
	strings_add(arena, &words, bwrap);
	strings_add_all(arena, &words, bwrap_options(arena, emission, files.binds));
	strings_add(arena, &words, "--as-pid-1");
	const char *linker[] = { files.linker, "--library-path", INIT_LIBRARIES };
	if (files.linker)
		strings_add_all(arena, &words, STRINGS_OF(linker));
	const char *init[] = { INIT_PATH, RESUME_WORD, arena_printf(arena, "%d", settings_file),
			       NULL };
	strings_add_all(arena, &words, STRINGS_OF(init));
	return (char **)words.items;
}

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

_Noreturn void become_bwrap(struct arena *arena, const char *bwrap, const struct emission *emission,
			    struct init_settings settings, int log)
{
	char landstrip[PATH_MAX];
	int file = memfd_create("landstrip init settings", 0);
	set_on_exec(&settings, 0);
	if (file >= 0 && realpath("/proc/self/exe", landstrip) &&
	    set_streams_aside(&settings, log) && write_settings(arena, file, &settings))
		execve(bwrap, bwrap_command(arena, bwrap, landstrip, emission, file),
		       (char *[]){ NULL });
	struct failure failure;
	fail_setup(&failure, "mounts", "cannot run %s: %s", bwrap, strerror(errno));
	channel_fail(settings.plain.channel, &failure);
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
