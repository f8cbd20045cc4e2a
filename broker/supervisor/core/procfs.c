#include "broker/supervisor/core/procfs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "base/linux/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/session_file.h"

enum { MOST_ANCESTORS = 65536, DEEPEST_PROC = 16 };

bool fd_is_procfs(int fd)
{
	struct statfs filesystem;
	return !fstatfs(fd, &filesystem) && filesystem.f_type == PROC_MAGIC;
}

/* We are the subreaper of every confined process, so its ancestors lead to us. */
bool proc_is_confined(const struct supervisor *supervisor, pid_t parent)
{
	for (int i = 0; i < MOST_ANCESTORS && parent > 0 && parent != supervisor->pid; i++)
		parent = proc_stat_of(parent).parent;
	return parent == supervisor->pid;
}

static bool is_proc_root(int fd)
{
	struct stat status;
	return !fstat(fd, &status) && status.st_ino == PROC_ROOT_INODE;
}

/* The folder directly under procfs's root that holds this one. Names would not find every mount. */
static int open_top_folder(int folder)
{
	AUTO_CLOSE int top = fcntl(folder, F_DUPFD_CLOEXEC, 0);
	for (int i = 0; top >= 0 && i < DEEPEST_PROC; i++) {
		AUTO_CLOSE int parent = openat(top, "..", O_PATH | O_CLOEXEC);
		if (parent < 0 || !fd_is_procfs(parent))
			break;
		if (is_proc_root(parent))
			return fd_take(&top);
		fd_close(&top);
		top = fd_take(&parent);
	}
	return -1;
}

static enum proc_owner find_owner(struct call_request *request, int folder)
{
	AUTO_CLOSE int top = open_top_folder(folder);
	if (top < 0 || caller_status(request))
		return PROC_OUTSIDE;
	struct status status;
	int error = proc_status_at(request->arena, top, "status", &status);
	if (error)
		return error == -ENOENT ? PROC_NOBODY : PROC_OUTSIDE;
	if (status.tgid == request->status->tgid)
		return PROC_CALLER;
	if (!proc_is_confined(request->supervisor, status.parent)) {
		int session = request->supervisor->options->session.file;
		return session && session_file_has_member(session, top, false) ? PROC_SESSION
									       : PROC_OUTSIDE;
	}
	return status.tracer == request->tid ? PROC_TRACEE : PROC_CONFINED;
}

enum proc_owner proc_owner(struct call_request *request, int folder)
{
	if (is_proc_root(folder))
		return PROC_NOBODY;
	bool paused = identity_pause(request);
	enum proc_owner owner = find_owner(request, folder);
	identity_resume(request, paused);
	return owner;
}

/* What ps and its like read, none of which needs the right to trace. */
static bool is_public(const char *path)
{
	static const char names[] =
		"stat status statm cmdline comm cgroup limits loginuid sessionid oom_score "
		"oom_score_adj oom_adj wchan mounts mountinfo schedstat children cpuset uid_map "
		"gid_map sched";
	return words_match(names, path_leaf(path), text_equals);
}

static bool in_procfs(const struct found *found)
{
	return found->exists && found->path && !major(found->status.st_dev) &&
	       !found->status.st_blocks &&
	       fd_is_procfs(found->parent < 0 ? found->object : found->parent);
}

/* A file reached through a descriptor must be found again by name, to learn whose it is. */
static enum proc_owner owner_of_file(struct call_request *request, const struct found *found)
{
	if (found->parent >= 0)
		return proc_owner(request, found->parent);
	const char *leaf = path_leaf(found->path);
	const char *folder =
		arena_strndup(request->arena, found->path, (size_t)(leaf - found->path - 1));
	AUTO_CLOSE int parent = open_exact(AT_FDCWD, folder, O_PATH | O_DIRECTORY, 0);
	struct stat named;
	if (parent < 0 || fstatat(parent, leaf, &named, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !same_inode(&named, &found->status))
		return PROC_OUTSIDE;
	return proc_owner(request, parent);
}

/* Passwords and tokens are often among a program's arguments. Landlock cannot tell whose they are. */
static bool hides_arguments(const struct call_request *request, const struct found *found)
{
	const struct supervisor *supervisor = request->supervisor;
	if (supervisor->plan->reads != READS_SUPERVISED ||
	    strcmp(path_leaf(found->path), "cmdline") != 0)
		return false;
	const struct bound_rule *allow =
		policy_decide(supervisor->policy, OP_READ, found->path).rule;
	return !allow || !path_within(allow->path, "/proc") ||
	       (!strcmp(allow->path, "/proc") && rule_covers_its_path(allow));
}

int proc_check_open(struct call_request *request, const struct found *found, bool writes)
{
	if (!in_procfs(found))
		return 0;
	/* Much of procfs goes by user id, where files go by capability. */
	int error = caller_impersonate(request, true);
	bool is_for_session = !writes && is_public(found->path);
	if (error || S_ISDIR(found->status.st_mode) ||
	    (is_for_session && !hides_arguments(request, found)))
		return error;
	enum proc_owner owner = owner_of_file(request, found);
	return owner == PROC_OUTSIDE || (owner == PROC_SESSION && !is_for_session) ? -EACCES : 0;
}

/* A thread is named through comm, and a debugger sets its breakpoints through mem. */
bool proc_is_own_to_write(struct call_request *request, const struct found *found)
{
	const char *name = path_leaf(found->path);
	bool memory = !strcmp(name, "mem");
	if ((!memory && strcmp(name, "comm") != 0) || !in_procfs(found))
		return false;
	enum proc_owner owner = owner_of_file(request, found);
	return owner == PROC_CALLER || (memory && owner == PROC_TRACEE);
}
