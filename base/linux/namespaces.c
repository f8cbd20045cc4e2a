#include "base/linux/namespaces.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/linux/fd.h"

/* The same on every architecture. */
enum {
	NR_OPEN_TREE = 428,
	NR_MOVE_MOUNT = 429,
	NR_FSOPEN = 430,
	NR_FSCONFIG = 431,
	NR_FSMOUNT = 432,
	NR_MOUNT_SETATTR = 442,
};
enum { TREE_CLONE = 1, WHOLE_TREE = 0x8000, MOVE_BY_DESCRIPTORS = 0x44, PRIVATE_MOUNT = 1 << 18 };
enum { CONTEXT_CLOEXEC = 1, CONFIG_STRING = 1, CONFIG_CREATE = 6 };

struct mount_change {
	uint64_t set, clear, propagation, user_namespace;
};

static bool write_setting(const char *path, const char *text)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
	return fd >= 0 && write(fd, text, strlen(text)) > 0;
}

static bool map_to_itself(const char *path, unsigned id)
{
	char line[32];
	snprintf(line, sizeof(line), "%u %u 1", id, id);
	return write_setting(path, line);
}

static bool keep_ids(uid_t user, gid_t group)
{
	return map_to_itself("/proc/self/uid_map", user) &&
	       write_setting("/proc/self/setgroups", "deny") &&
	       map_to_itself("/proc/self/gid_map", group);
}

/* Our mounts must not spread outside, and one made outside later would arrive here writable. */
static bool stop_propagation(void)
{
	struct mount_change change = { .propagation = PRIVATE_MOUNT };
	return !syscall(NR_MOUNT_SETATTR, AT_FDCWD, "/", WHOLE_TREE, &change, sizeof(change));
}

static pid_t await_readiness(pid_t child, int report)
{
	int error = ECHILD;
	if (read(report, &error, sizeof(error)) == sizeof(error) && !error)
		return child;
	waitpid(child, NULL, 0);
	errno = error;
	return -1;
}

pid_t namespaces_fork(bool own_network, bool own_ipc)
{
	long flags = CLONE_NEWNS | CLONE_NEWPID | (own_network ? CLONE_NEWNET : 0) |
		     (own_ipc ? CLONE_NEWIPC : 0) | SIGCHLD;
	uid_t user = geteuid();
	gid_t group = getegid();
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	AUTO_CLOSE int reader = ends[0];
	AUTO_CLOSE int writer = ends[1];
	long child = user ? -1 : syscall(SYS_clone, flags, 0, 0, 0, 0);
	bool privileged = child >= 0;
	if (!privileged)
		child = syscall(SYS_clone, flags | CLONE_NEWUSER, 0, 0, 0, 0);
	if (child) {
		fd_close(&writer);
		return child < 0 ? -1 : await_readiness((pid_t)child, reader);
	}
	int error = (privileged || keep_ids(user, group)) && stop_propagation() ? 0 : errno;
	if (write(writer, &error, sizeof(error)) < 0 || error)
		_exit(1);
	return 0;
}

int mount_copy(int source)
{
	return (int)syscall(NR_OPEN_TREE, source, "",
			    TREE_CLONE | WHOLE_TREE | AT_EMPTY_PATH | O_CLOEXEC);
}

int mount_make(const char *type, const char *option, const char *value)
{
	AUTO_CLOSE int context = (int)syscall(NR_FSOPEN, type, CONTEXT_CLOEXEC);
	if (context < 0 ||
	    (option && syscall(NR_FSCONFIG, context, CONFIG_STRING, option, value, 0) < 0) ||
	    syscall(NR_FSCONFIG, context, CONFIG_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return (int)syscall(NR_FSMOUNT, context, CONTEXT_CLOEXEC, 0);
}

bool mount_restrict(int mount, unsigned restrictions, bool recursive)
{
	struct mount_change change = { .set = restrictions };
	return !syscall(NR_MOUNT_SETATTR, mount, "", AT_EMPTY_PATH | (recursive ? WHOLE_TREE : 0),
			&change, sizeof(change));
}

bool mount_attach(int mount, int target)
{
	return !syscall(NR_MOVE_MOUNT, mount, "", target, "", MOVE_BY_DESCRIPTORS);
}
