#include "broker/supervisor/files/terminal.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/linux/fd.h"
#include "base/path.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/location.h"
#include "broker/supervisor/core/lookup.h"
#include "broker/supervisor/core/procfs.h"
#include "broker/supervisor/core/reply.h"

enum { TTY_MAJOR = 5, TTY_MINOR = 0, PTMX_MINOR = 2, PTS_MAJOR = 136, TTY_FIELD = 5 };

static bool is_device(const struct stat *status, unsigned device_major, unsigned device_minor)
{
	return S_ISCHR(status->st_mode) && status->st_rdev == makedev(device_major, device_minor);
}

static bool is_master_of(struct arena *arena, int process, const char *fd, unsigned index)
{
	struct stat status;
	if (fstatat(process, arena_printf(arena, "fd/%s", fd), &status, 0) < 0 ||
	    !is_device(&status, TTY_MAJOR, PTMX_MINOR))
		return false;
	struct proc_text info = proc_text_read(
		openat(process, arena_printf(arena, "fdinfo/%s", fd), O_RDONLY | O_CLOEXEC));
	return strstr(info.text, arena_printf(arena, "\ntty-index:\t%u\n", index));
}

static bool holds_master(struct call_request *request, const char *pid, unsigned index)
{
	struct arena arena = { 0 };
	struct status status;
	const char *folder = arena_printf(&arena, "/proc/%s", pid);
	AUTO_CLOSE int process = open(folder, O_PATH | O_CLOEXEC);
	bool confined = process >= 0 && !status_at(&arena, process, "status", &status) &&
			proc_is_confined(request->supervisor, &status);
	DIR *list = confined ? opendir(path_join(&arena, folder, "fd")) : NULL;
	bool held = false;
	for (const struct dirent *entry; list && !held && (entry = readdir(list));)
		held = is_master_of(&arena, process, entry->d_name, index);
	if (list)
		closedir(list);
	arena_free(&arena);
	return held;
}

/* Asked afresh each time, since a closed pty's number goes to whoever opens one next. */
static bool master_is_confined(struct call_request *request, unsigned index)
{
	if (holds_master(request, fd_number(request->tid).text, index))
		return true;
	DIR *list = opendir("/proc");
	bool held = false;
	for (const struct dirent *entry; list && !held && (entry = readdir(list));)
		held = entry->d_name[0] >= '1' && entry->d_name[0] <= '9' &&
		       holds_master(request, entry->d_name, index);
	if (list)
		closedir(list);
	return held;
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

static dev_t controlling_device(struct call_request *request)
{
	struct proc_text stat = proc_text_read(caller_open(request, "stat", O_RDONLY));
	return (dev_t)proc_text_field(&stat, ')', TTY_FIELD);
}

/* Opened by us, /dev/tty would be our terminal and not the caller's. */
int terminal_find_controlling(struct call_request *request, struct found *found)
{
	dev_t device = controlling_device(request);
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
