/*
 * Where only bwrap may make namespaces, it applies the steps and runs landstrip-exec as their init.
 * The orders cross over in a file that has no name: the plain part, then each list after its size.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "runtime/linux/mounts/inside.h"

#define RESUME_WORD "--inside-bwrap"

/* One description of the file serves for writing it and for reading it. */
struct crossing_file {
	struct arena *arena;
	int fd;
	bool reading, failed;
};

static void cross(struct crossing_file *file, void *data, size_t size)
{
	if (size && !file->failed)
		file->failed = (file->reading ? read(file->fd, data, size)
					      : write(file->fd, data, size)) != (ssize_t)size;
}

static void cross_bytes(struct crossing_file *file, struct bytes *bytes)
{
	cross(file, &bytes->size, sizeof(bytes->size));
	if (file->reading)
		bytes->data = arena_alloc(file->arena, bytes->size / 8 + 1, 8);
	cross(file, (void *)bytes->data, bytes->size);
}

static void cross_strings(struct crossing_file *file, struct strings *list)
{
	cross(file, &list->count, sizeof(list->count));
	if (file->reading)
		list->items = arena_array(file->arena, const char *, list->count);
	for (size_t i = 0; i < list->count; i++) {
		struct bytes text = { (const void *)list->items[i],
				      file->reading ? 0 : strlen(list->items[i]) };
		cross_bytes(file, &text);
		list->items[i] = (const char *)text.data;
	}
}

static bool cross_orders(struct crossing_file file, struct orders *orders)
{
	cross(&file, &orders->plain, sizeof(orders->plain));
	cross_bytes(&file, &orders->filter);
	cross_bytes(&file, &orders->ports);
	cross_bytes(&file, &orders->inherit);
	cross_strings(&file, &orders->writable);
	cross_strings(&file, &orders->sockets);
	cross_strings(&file, &orders->command);
	cross_strings(&file, &orders->environment);
	return !file.failed;
}

static void set_on_exec(const struct orders *orders, int flags)
{
	fcntl(orders->plain.channel, F_SETFD, flags);
	fcntl(orders->plain.alarm, F_SETFD, flags);
	fcntl(orders->plain.forwarder, F_SETFD, flags);
}

/* bwrap keeps its own streams open for as long as anything runs, so it does not get the user's. */
static bool set_streams_aside(struct orders *orders, int log)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		bool open = fcntl(fd, F_GETFD) == 0;
		orders->plain.streams[fd] = open ? fcntl(fd, F_DUPFD, STDERR_FILENO + 1) : -1;
		if ((open && orders->plain.streams[fd] < 0) || dup2(log, fd) < 0)
			return false;
	}
	return true;
}

_Noreturn void hand_over_to_bwrap(struct arena *arena, const char *bwrap,
				  const struct emission *emission, struct orders orders, int log)
{
	/* The loader goes by descriptor, since the mounts may hide it. */
	const char *sibling = host_sibling_program(arena, "landstrip-exec");
	int loader = sibling ? open(sibling, O_PATH) : -1;
	int file = memfd_create("landstrip orders", 0);
	struct strings words = { 0 };
	strings_add(arena, &words, bwrap);
	bwrap_options(arena, emission->plan, emission->binding.policy->place.cwd, &words);
	const char *last[] = { "--as-pid-1", arena_printf(arena, "/proc/self/fd/%d", loader),
			       RESUME_WORD, arena_printf(arena, "%d", file), NULL };
	for (size_t i = 0; i < COUNT_OF(last); i++)
		strings_add(arena, &words, last[i]);
	set_on_exec(&orders, 0);
	if (loader >= 0 && file >= 0 && set_streams_aside(&orders, log) &&
	    cross_orders((struct crossing_file){ .fd = file }, &orders) &&
	    !lseek(file, 0, SEEK_SET))
		execve(bwrap, (char **)words.items, (char *[]){ NULL });
	struct failure failure;
	fail_setup(&failure, "mounts", "cannot hand over to %s: %s", bwrap,
		   sibling ? strerror(errno) : "install landstrip-exec beside landstrip");
	init_fail(&orders, &failure);
}

void system_resume(struct arena *arena, char **words)
{
	struct orders orders = { 0 };
	if (!words[0] || strcmp(words[0], RESUME_WORD) != 0 || !words[1] || getpid() != 1)
		return;
	int file = (int)strtol(words[1], NULL, 10);
	if (!cross_orders((struct crossing_file){ arena, file, true, false }, &orders) ||
	    orders.command.count < 2)
		return;
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (orders.plain.streams[fd] < 0 || dup2(orders.plain.streams[fd], fd) < 0)
			fcntl(fd, F_SETFD, FD_CLOEXEC);
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	if (close_all_but((int *)orders.inherit.data, orders.inherit.size / sizeof(int), true))
		init_run(arena, &orders);
}
