#include "broker/supervisor/core/caller.h"

#include <stdatomic.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/format.h"
#include "base/linux/capabilities.h"
#include "base/linux/fd.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/temp_acl.h"

enum { SMALLEST_PAGE = 4096, USUAL_PATH = 256, MOST_KEPT = 32 };

#define OVERRIDES                                                                                  \
	(CAPABILITY_BIT(CHOWN) | CAPABILITY_BIT(DAC_OVERRIDE) | CAPABILITY_BIT(FOWNER) |           \
	 CAPABILITY_BIT(FSETID))

/* Handles on one thread, kept between its calls. Each fails once that thread is gone. */
struct caller {
	pid_t tid;
	int proc, status, name, pidfd;
	bool kept; /* or else it lasts for one call */
	atomic_bool borrowed;
	size_t serial;
};

struct callers {
	size_t count;
	struct caller kept[MOST_KEPT];
};

static const char unreadable[] =
	"it is not dumpable, or kernel.yama.ptrace_scope is above 1; run it outside the sandbox";
static const char uncopyable[] =
	"its descriptors cannot be copied: it is not dumpable, or pidfd_getfd is blocked (in a "
	"container, add the SYS_PTRACE capability)";

void callers_init(struct locked_state *state, size_t most)
{
	struct callers *callers = arena_new(state->lasting, struct callers);
	callers->count = most < MOST_KEPT ? most : MOST_KEPT;
	for (size_t i = 0; i < callers->count; i++)
		callers->kept[i] = (struct caller){ 0, -1, -1, -1, -1, true, false, 0 };
	state->supervisor->callers = callers;
}

static void forget(struct caller *caller)
{
	fd_close(&caller->proc);
	fd_close(&caller->status);
	fd_close(&caller->name);
	fd_close(&caller->pidfd);
}

static struct caller *caller_of(struct call_request *request)
{
	if (request->caller)
		return request->caller;
	struct callers *callers = request->supervisor->callers;
	struct caller *caller = &callers->kept[(size_t)request->tid % callers->count];
	if (atomic_exchange(&caller->borrowed, true)) {
		caller = arena_new(request->arena, struct caller);
		caller->proc = caller->status = caller->name = caller->pidfd = -1;
	}
	if (caller->tid != request->tid)
		forget(caller);
	caller->tid = request->tid;
	return request->caller = caller;
}

void caller_release(struct call_request *request)
{
	if (request->caller && request->caller->kept)
		request->caller->borrowed = false;
	else if (request->caller)
		forget(request->caller);
	request->caller = NULL;
}

static int blinded(struct call_request *request, const char *why)
{
	request->blind = why;
	return -EACCES;
}

static int copy_memory(struct call_request *request, long call, uint64_t address, void *buffer,
		       size_t size)
{
	struct iovec local = { buffer, size };
	struct {
		uint64_t address, size;
	} remote = { address, size };
	bool paused = identity_pause(request);
	long copied = result_of(syscall(call, request->tid, &local, 1, &remote, 1, 0));
	identity_resume(request, paused);

	if (copied == -EPERM || copied == -ENOSYS)
		return blinded(request, unreadable);
	/* What was written stands, though a signal may have taken the call back since. */
	if (call == SYS_process_vm_readv &&
	    !call_is_waiting(request->supervisor, request->notification->id))
		return -ESRCH;
	return copied == (long)size ? 0 : -EFAULT;
}

static void note_reading(struct readings *readings, uint64_t address, const void *bytes,
			 size_t size)
{
	if (!readings)
		return;
	const void *copy = memcpy(arena_alloc(&readings->arena, size, 1), bytes, size);
	*arena_push(&readings->arena, readings->items, readings->count) =
		(struct reading){ address, copy, size };
}

int caller_read(struct call_request *request, uint64_t address, void *buffer, size_t size)
{
	int error = size ? copy_memory(request, SYS_process_vm_readv, address, buffer, size) : 0;
	if (size && !error)
		note_reading(request->readings, address, buffer, size);
	return error;
}

/* As in the kernel, the fields that we do not know must be zero, and are checked first. */
int caller_read_struct(struct call_request *request, uint64_t address, uint64_t given, void *buffer,
		       size_t size)
{
	if (given < size || given > (uint64_t)getpagesize())
		return given < size ? -EINVAL : -E2BIG;
	unsigned char *tail = arena_alloc(request->arena, given, 1);
	int error = given > size ? caller_read(request, address + size, tail, given - size) : 0;
	for (size_t i = 0; !error && i < given - size; i++)
		error = tail[i] ? -E2BIG : 0;
	return error ? error : caller_read(request, address, buffer, size);
}

int caller_write(struct call_request *request, uint64_t address, const void *buffer, size_t size)
{
	return copy_memory(request, SYS_process_vm_writev, address, (void *)buffer, size);
}

/* No read crosses a page, since the string may end just before an unmapped one. */
int caller_string(struct call_request *request, uint64_t address, size_t limit, const char **string)
{
	char buffer[PATH_MAX];
	for (size_t have = 0; have < limit;) {
		size_t size = SMALLEST_PAGE - (address + have) % SMALLEST_PAGE;
		size_t most = have || limit < USUAL_PATH ? limit - have : USUAL_PATH;
		size = size < most ? size : most;
		int error = copy_memory(request, SYS_process_vm_readv, address + have,
					buffer + have, size);
		if (error)
			return error;
		if (memchr(buffer + have, '\0', size)) {
			*string = arena_strdup(request->arena, buffer);
			note_reading(request->readings, address, buffer, strlen(buffer) + 1);
			return 0;
		}
		have += size;
	}
	return -ENAMETOOLONG;
}

static int checked(struct call_request *request, long fd)
{
	if (fd < 0 || call_is_waiting(request->supervisor, request->notification->id))
		return (int)fd;
	close((int)fd);
	return -ESRCH;
}

static int open_proc(struct call_request *request, const char *name, int flags)
{
	char path[48];
	format_into(path, sizeof(path), "/proc/%d%s", (int)request->tid, name);
	return checked(request, result_of(open(path, flags | O_CLOEXEC)));
}

/* True if the handle was an old one that has stopped working, and so is worth renewing. */
static bool renew_proc(struct call_request *request)
{
	struct caller *caller = caller_of(request);
	if (caller->proc >= 0 && !faccessat(caller->proc, "status", F_OK, 0))
		return false;
	fd_close(&caller->proc);
	caller->proc = open_proc(request, "", O_PATH | O_DIRECTORY);
	return caller->proc >= 0;
}

static long in_proc(struct call_request *request, long call, const char *name, long first,
		    long second)
{
	bool paused = identity_pause(request);
	long result = -ESRCH;
	if (caller_of(request)->proc >= 0)
		result = result_of(syscall(call, caller_of(request)->proc, name, first, second));
	if (result < 0 && renew_proc(request))
		result = result_of(syscall(call, caller_of(request)->proc, name, first, second));
	identity_resume(request, paused);
	return result;
}

int caller_open(struct call_request *request, const char *name, int flags)
{
	int fd = (int)in_proc(request, SYS_openat, name, flags | O_CLOEXEC, 0);
	return fd == -EACCES ? blinded(request, unreadable) : fd;
}

int caller_stat(struct call_request *request, const char *name, struct stat *status)
{
	return (int)in_proc(request, SYS_newfstatat, name, (long)status, 0);
}

const char *caller_link(struct call_request *request, const char *name)
{
	char target[PATH_MAX];
	long length = in_proc(request, SYS_readlinkat, name, (long)target, sizeof(target));
	return length < 0 ? NULL : arena_strndup(request->arena, target, (size_t)length);
}

int caller_status(struct call_request *request)
{
	if (request->status)
		return 0;
	struct caller *caller = caller_of(request);
	struct status *status = arena_new(request->arena, struct status);
	int error = caller->status < 0 ? -ESRCH
				       : proc_status_read(request->arena, caller->status, status);
	if (error) {
		bool paused = identity_pause(request);
		fd_close(&caller->status);
		caller->status = open_proc(request, "/status", O_RDONLY);
		identity_resume(request, paused);
		error = caller->status < 0
				? caller->status
				: proc_status_read(request->arena, caller->status, status);
	}
	if (!error)
		request->status = status;
	return error;
}

/* From /proc, since prlimit cannot see a caller that has become another user. */
uint64_t caller_limit(struct call_request *request, const char *label)
{
	char text[1024] = "";
	AUTO_CLOSE int fd = caller_open(request, "limits", O_RDONLY);
	const char *line =
		fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, label) : NULL;
	const char *limit = line ? line + strlen(label) + strspn(line + strlen(label), " ") : "";
	return *limit >= '0' && *limit <= '9' ? number_at(limit, 10, NULL) : UINT64_MAX;
}

size_t caller_name(struct call_request *request, char name[CALLER_NAME_SIZE])
{
	static atomic_size_t opened;
	struct caller *caller = caller_of(request);
	memset(name, 0, CALLER_NAME_SIZE);
	if (caller->name < 0 || pread(caller->name, name, CALLER_NAME_SIZE - 1, 0) <= 0) {
		fd_close(&caller->name);
		caller->name = open_proc(request, "/comm", O_RDONLY);
		caller->serial = ++opened;
		(void)!pread(caller->name, name, CALLER_NAME_SIZE - 1, 0);
	}
	return caller->serial;
}

struct trap_process caller_process(struct call_request *request)
{
	int pid = caller_status(request) ? request->tid : request->status->tgid;
	return (struct trap_process){ pid, caller_link(request, "exe"),
				      caller_link(request, "cwd") };
}

static int open_pidfd(struct call_request *request, pid_t pid, unsigned flags)
{
	return checked(request, result_of(syscall(NR_PIDFD_OPEN, pid, flags)));
}

static int get_fd(int pidfd, int fd)
{
	return pidfd < 0 ? pidfd : (int)result_of(syscall(NR_PIDFD_GETFD, pidfd, fd, 0));
}

static int copy_through_new_pidfd(struct call_request *request, int fd)
{
	struct caller *caller = caller_of(request);
	fd_close(&caller->pidfd);
	caller->pidfd = open_pidfd(request, caller->tid, PIDFD_OF_THREAD);
	if (caller->pidfd == -EINVAL)
		caller->pidfd = open_pidfd(request, caller->tid, 0);
	if (caller->pidfd != -EINVAL && caller->pidfd != -ENOENT)
		return get_fd(caller->pidfd, fd);

	/* Before Linux 6.9 only a leader has one, and it would outlive this thread's number. */
	int error = caller_status(request);
	AUTO_CLOSE int leader = error ? error : open_pidfd(request, request->status->tgid, 0);
	return get_fd(leader, fd);
}

int caller_descriptor(struct call_request *request, int fd)
{
	bool paused = identity_pause(request);
	int copy = get_fd(caller_of(request)->pidfd, fd);
	if (copy < 0)
		copy = copy_through_new_pidfd(request, fd);
	identity_resume(request, paused);
	return copy == -EPERM || copy == -ENOSYS ? blinded(request, uncopyable) : copy;
}

int caller_file(struct call_request *request, int fd, bool *is_copy)
{
	*is_copy = false;
	if (fd == AT_FDCWD)
		return caller_open(request, "cwd", O_PATH);
	int copy = caller_descriptor(request, fd);
	*is_copy = copy >= 0;
	if (copy != -EACCES && copy != -ESRCH)
		return copy;

	request->blind = NULL;
	copy = caller_open(request, arena_printf(request->arena, "fd/%d", fd), O_PATH);
	return copy == -ENOENT ? -EBADF : copy;
}

/* Set, for good, once two processes may have one table of descriptors. */
static atomic_bool tables_are_shared;

long callers_note_shared_table(void)
{
	tables_are_shared = true;
	return REPLY_CONTINUE;
}

bool caller_owns_descriptors(struct call_request *request)
{
	return !caller_status(request) && request->status->threads == 1 && !tables_are_shared;
}

/* A caller that still overrides every file permission gets our answers, whatever its ids. */
static bool has_our_powers(const struct call_request *request)
{
	uint64_t own = identity_own(request->supervisor)->capabilities;
	struct capabilities sets;
	return (own & OVERRIDES) == OVERRIDES && capabilities_get(request->tid, &sets) &&
	       sets.effective == own &&
	       call_is_waiting(request->supervisor, request->notification->id);
}

int caller_impersonate(struct call_request *request, bool wholly)
{
	if (!wholly && (!identity_is_privileged(request->supervisor) || has_our_powers(request)))
		return 0;
	int error = caller_status(request);
	if (error)
		return error;
	if (!request->switched &&
	    request->status->fsuid != identity_own(request->supervisor)->fsuid)
		temp_acl_admit(request->supervisor, request->status->fsuid);
	identity_take(request);
	return 0;
}
