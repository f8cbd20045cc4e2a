#include "broker/supervisor/files/terminal.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/linux/fd.h"
#include "base/path.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/lookup.h"
#include "broker/supervisor/core/procfs.h"

enum { TTY_MAJOR = 5, TTY_MINOR = 0, PTMX_MINOR = 2, PTS_MAJOR = 136 };

static bool is_device(const struct stat *status, unsigned device_major, unsigned device_minor)
{
	return S_ISCHR(status->st_mode) && status->st_rdev == makedev(device_major, device_minor);
}

static bool is_master_of(struct arena *arena, int process, int fd, unsigned index)
{
	struct stat status;
	if (fstatat(process, arena_printf(arena, "fd/%d", fd), &status, 0) < 0 ||
	    !is_device(&status, TTY_MAJOR, PTMX_MINOR))
		return false;
	struct proc_text info = proc_text_at(process, arena_printf(arena, "fdinfo/%d", fd));
	return strstr(info.text, arena_printf(arena, "\ntty-index:\t%u\n", index));
}

static bool holds_master(struct call_request *request, pid_t pid, unsigned index)
{
	AUTO_CLOSE int process = proc_open(pid);
	if (!proc_is_confined(request->supervisor,
			      proc_stat_parse(proc_text_at(process, "stat")).parent))
		return false;
	struct arena arena = { 0 };
	AUTO_CLOSE_LIST DIR *fds = proc_list(process, "fd");
	bool held = false;
	for (int fd; !held && (fd = proc_next(fds)) >= 0;)
		held = is_master_of(&arena, process, fd, index);
	arena_free(&arena);
	return held;
}

/* Asked afresh each time, since a closed pty's number goes to whoever opens one next. */
static bool master_is_confined(struct call_request *request, unsigned index)
{
	if (holds_master(request, request->tid, index))
		return true;
	AUTO_CLOSE_LIST DIR *all = proc_list_all();
	for (pid_t pid; (pid = proc_next(all)) >= 0;)
		if (holds_master(request, pid, index))
			return true;
	return false;
}

bool terminal_is_own_pty(struct call_request *request, const struct found *found)
{
	const struct stat *status = &found->status;
	if (!found->exists || !S_ISCHR(status->st_mode) || major(status->st_rdev) != PTS_MAJOR ||
	    !path_within(found->path, "/dev/pts"))
		return false;
	bool paused = identity_pause(request);
	bool own = master_is_confined(request, minor(status->st_rdev));
	identity_resume(request, paused);
	return own;
}

bool terminal_is_controlling_alias(const struct found *found)
{
	return found->exists && is_device(&found->status, TTY_MAJOR, TTY_MINOR);
}

/* Opened by us, /dev/tty would be our terminal and not the caller's. */
int terminal_find_controlling(struct call_request *request, struct found *found)
{
	dev_t device =
		proc_stat_parse(proc_text_read(caller_open(request, "stat", O_RDONLY))).terminal;
	const char *pts = arena_printf(request->arena, "/dev/pts/%u", minor(device));
	const char *paths[] = { pts, "/proc/self/fd/0", "/proc/self/fd/1", "/proc/self/fd/2" };
	for (size_t i = 0; device && i < COUNT_OF(paths); i++)
		if (!find_path(request, AT_FDCWD, paths[i], FIND_FOLLOW, found) && found->exists &&
		    is_device(&found->status, major(device), minor(device)))
			return 0;
	return -ENXIO;
}

long terminal_open_peer(struct call_request *request)
{
	/* As on a kernel that lacks this ioctl, libc then opens the peer by its name. */
	if (request->supervisor->plan->kernel.getfd_blocked)
		return -ENOTTY;
	int flags = (int)request_value(request, 1);
	int master = request_hold(request,
				  caller_descriptor(request, (int)request_argument(request, 1)));
	int error = master < 0 ? master : caller_impersonate(request, false);
	if (error)
		return error;
	long peer = result_of(
		syscall(SYS_ioctl, master, IOCTL_TIOCGPTPEER, flags | O_NOCTTY | O_CLOEXEC));
	if (peer < 0)
		return peer;
	return reply_descriptor(request->supervisor, request->notification->id, (int)peer, flags);
}
