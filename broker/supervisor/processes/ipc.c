/*
 * System V objects and POSIX message queues, which have no path for Landlock to judge. The
 * supervisor makes each one, and the command may use those that its run or its session made.
 */
#include "broker/supervisor/processes/handlers.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/keyset.h"
#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/session_file.h"
#include "broker/supervisor/reports/traps.h"

/*
 * The kernel gives an id out again after some four million objects. A command that could make so
 * many would come to own every id.
 */
enum { MOST_OBJECTS = 1 << 18 };

static const struct {
	short control;
	/* The commands that change nothing, and tell only what /proc/sysvipc does. */
	uint32_t inquiries;
} kinds[] = {
	[IPC_MEMORY] = { SYS_shmctl, 1 << IPC_STAT | 1 << IPC_INFO | 7 << 13 },
	[IPC_SEMAPHORES] = { SYS_semctl, 1 << IPC_STAT | 1 << IPC_INFO | 7 << 18 },
	[IPC_MESSAGES] = { SYS_msgctl, 1 << IPC_STAT | 1 << IPC_INFO | 7 << 11 },
};

/* Held from the making of an object until it is known, and so never found without its owner. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena memory;
static struct keyset made = { .arena = &memory };
static size_t stamps_read;

/* In the session's file, a device that no socket has tells these from the stamps of sockets. */
static struct stamp stamp_for(const struct call_request *request, uint64_t id)
{
	return (struct stamp){ .device = UINT64_MAX,
			       .inode = id,
			       .handle = (uint64_t)request->call->implied_flags };
}

static bool is_own(const struct call_request *request, uint64_t id)
{
	struct stamp stamp;
	while (session_file_next(request->supervisor->options->session.file, &stamps_read, &stamp))
		if (stamp.device == UINT64_MAX)
			keyset_add(&made, &stamp, sizeof(stamp));
	stamp = stamp_for(request, id);
	return keyset_has(&made, &stamp, sizeof(stamp));
}

static void note_own(const struct call_request *request, uint64_t id)
{
	struct stamp stamp = stamp_for(request, id);
	keyset_add(&made, &stamp, sizeof(stamp));
	session_file_add(request->supervisor->options->session.file, &stamp);
}

static int refuse(struct call_request *request, const char *operation, const char *target)
{
	identity_pause(request);
	traps_report_outside(request, operation, target,
			     "the sandbox did not make it; to allow it, set allowHostIpc, or use "
			     "--allow-host-ipc");
	return -EACCES;
}

static int refuse_id(struct call_request *request, long id)
{
	return refuse(request, "ipc", arena_printf(request->arena, "%d", (int)id));
}

static long call_with(const struct call_request *request, const uint64_t *arguments)
{
	return result_of(syscall(request->notification->number, arguments[0], arguments[1],
				 arguments[2], arguments[3]));
}

/*
 * Only an exclusive creation says that the object is new. System V and open(2) have different bits
 * for that, `create` and twice it. An object may be removed between the two tries.
 */
static long make_or_find(struct call_request *request, uint64_t *arguments, uint64_t create,
			 bool *is_new)
{
	uint64_t *flags = &arguments[request->call->flags - 1];
	uint64_t given = *flags;
	bool creates =
		(given & create) || (create == IPC_CREAT && (key_t)*arguments == IPC_PRIVATE);
	long result = caller_impersonate(request, true);
	for (bool again = !result; again; again = creates && result == -ENOENT && !*is_new) {
		*flags = given | create << 1;
		result = !creates                     ? -EEXIST
			 : made.count >= MOST_OBJECTS ? -ENOSPC
						      : call_with(request, arguments);
		*is_new = creates && (result != -EEXIST || (given & create << 1));
		*flags = given & ~(create | create << 1);
		if (!*is_new)
			result = call_with(request, arguments);
	}
	return result;
}

long handle_ipc_get(struct call_request *request)
{
	const uint64_t *given = request->notification->args;
	bool is_new = false;
	HOLDING(&lock);
	long id = make_or_find(request, (uint64_t[]){ given[0], given[1], given[2], 0 }, IPC_CREAT,
			       &is_new);
	if (id >= 0 && is_new)
		note_own(request, (uint64_t)id);
	return id < 0 || is_own(request, (uint64_t)id) ? id : refuse_id(request, id);
}

long handle_ipc_use(struct call_request *request)
{
	int kind = request->call->implied_flags;
	int id = (int)request_argument(request, 1);
	unsigned command = (unsigned)request_argument(request, request->call->flags);
	HOLDING(&lock);
	if (id < 0 || (command < 32 && kinds[kind].inquiries >> command & 1) ||
	    is_own(request, (uint64_t)id))
		return REPLY_CONTINUE;

	struct shmid_ds status[2] = { 0 }; /* room for any of the three kinds */
	long found = result_of(kind == IPC_SEMAPHORES
				       ? syscall(SYS_semctl, id, 0, IPC_STAT, status)
				       : syscall(kinds[kind].control, id, IPC_STAT, status));
	if (found == -EINVAL || found == -EIDRM)
		return found;
	refuse_id(request, id);
	/*
	 * PostgreSQL takes EACCES to mean that a segment is no earlier server's, and would start beside
	 * what is left of one. Any other error stops it.
	 */
	return kind == IPC_MEMORY && status->shm_nattch ? -EPERM : -EACCES;
}

/* mq_open and mq_unlink. */
long handle_queue(struct call_request *request)
{
	bool opens = request->call->flags, is_new = false;
	uint64_t attributes[8];
	uint64_t address = opens ? request_argument(request, 4) : 0;
	const char *name;
	int error = caller_string(request, request_argument(request, 1), PATH_MAX, &name);
	if (!error && address)
		error = caller_read(request, address, attributes, sizeof(attributes));
	if (error || (error = caller_impersonate(request, true)))
		return error;
	uint64_t arguments[] = { (uintptr_t)name, request_argument(request, request->call->flags),
				 request_argument(request, 3),
				 address ? (uintptr_t)attributes : 0 };
	HOLDING(&lock);
	AUTO_CLOSE int fd = (int)(opens ? make_or_find(request, arguments, O_CREAT, &is_new)
					: result_of(syscall(SYS_mq_open, name, O_RDONLY, 0, 0)));
	if (fd == -EACCES && !opens)
		fd = (int)result_of(syscall(SYS_mq_open, name, O_WRONLY, 0, 0));
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return fd < 0 ? fd : -errno;
	if (is_new)
		note_own(request, status.st_ino);
	if (!is_own(request, status.st_ino) && !request->supervisor->policy->ir->allow_host_ipc)
		return refuse(request, "ipc", arena_printf(request->arena, "/%s", name));
	return opens ? reply_descriptor(request->supervisor, request->notification->id,
					fd_take(&fd), O_CLOEXEC)
		     : call_with(request, arguments);
}

/* The same error as under a container's filter, which programs therefore expect. */
long handle_keyring(struct call_request *request)
{
	refuse(request, "keyring", "keys");
	return -EPERM;
}
