/* Size, mode, owner, times, xattrs and inode flags. Landlock covers none but the first. */
#include "broker/supervisor/files/handlers.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "base/linux/fd.h"
#include "base/text.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/found.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/jobs.h"
#include "broker/supervisor/core/lookup.h"
#include "broker/supervisor/files/permit.h"
#include "broker/supervisor/files/change.h"
#include "broker/supervisor/files/terminal.h"
#include "policy/masks.h"
#include "policy/matcher.h"
#include "policy/own_temp.h"

enum {
	XATTR_NAME_SIZE = 256,
	LARGEST_XATTR = 65536,
	LARGEST_STRUCT = 4096,
	MICROSECONDS = 1000000
};

/* What is altered, and those arguments of the call that lie in the caller's memory. */
struct alteration {
	struct found found;
	bool is_copy; /* the caller's own open file, on which the f* calls act as they would */
	struct timespec times[2];
	const char *name; /* of an xattr */
	struct {
		uint64_t address;
		uint32_t size, flags;
	} args;
	void *value;
};

static bool names_descriptor(struct call_request *request)
{
	const struct call *call = request->call;
	if (!call->path || request_folder(request, call->fd) == AT_FDCWD)
		return !call->path;
	uint64_t path = request_argument(request, call->path);
	if (call->number[ARCH_NATIVE] < NR_SETXATTRAT || !(request->flags & AT_EMPTY_PATH))
		return !path && (call->action == ACT_UTIMENS || call->action == ACT_UTIMES);
	/* To the newest calls an empty path means the open file, so O_PATH will not do. */
	char first = '/';
	return !path || (!caller_read(request, path, &first, 1) && !first);
}

static int find_object(struct call_request *request, struct alteration *object)
{
	if (request->flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
		return -EINVAL;
	if (!names_descriptor(request)) {
		int error = find_existing(request, !(request->flags & AT_SYMLINK_NOFOLLOW),
					  &object->found);
		return error ? error : found_object(request, &object->found);
	}
	int fd = (int)request_argument(request, request->call->fd);
	int copy =
		fd < 0 ? -EBADF : request_hold(request, caller_file(request, fd, &object->is_copy));
	int error = found_descriptor(request, copy, &object->found);
	if (!error)
		error = caller_impersonate(request, false);
	return error ? error : copy;
}

static long alter(struct call_request *request, struct alteration *object,
		  int (*permit)(struct change *), long (*act)(struct change *))
{
	int fd = find_object(request, object);
	if (fd < 0)
		return fd;
	return change_perform((struct change){ request, CHANGE_ATTRIBUTES, &object->found,
					       .permit = permit, .act = act, .details = object });
}

static bool is_copy(const struct change *change)
{
	return ((const struct alteration *)change->details)->is_copy;
}

static int permit_writing(struct change *change)
{
	return permit_path(change->request, OP_WRITE, change->at);
}

struct truncation {
	int object;
	off_t length;
};

static long truncate_slowly(const struct call_request *request, void *payload)
{
	const struct truncation *truncation = payload;
	(void)request;
	return result_of(truncate(fd_link(truncation->object).text, truncation->length));
}

static long refuse_growth(struct call_request *request)
{
	if (caller_status(request))
		return -EFBIG;
	identity_pause(request);
	syscall(SYS_tgkill, request->status->tgid, request->tid, SIGXFSZ);
	return -EFBIG;
}

/* truncate would wait for whoever holds a lease on the file; an open can be told not to. */
static long truncate_object(struct change *change)
{
	struct call_request *request = change->request;
	off_t length = (off_t)request_value(request, 0);
	int object = found_object(request, change->at);
	if (object < 0)
		return object;
	AUTO_CLOSE int fd =
		fd_reopen(request->supervisor, object, O_WRONLY | O_NONBLOCK | O_NOCTTY);
	if (fd < 0 && fd != -EWOULDBLOCK)
		return fd;
	if (length > change->at->status.st_size &&
	    (uint64_t)length > caller_limit(request, "Max file size"))
		return refuse_growth(request);
	if (fd >= 0)
		return result_of(ftruncate(fd, length));
	struct truncation *truncation = arena_new(request->arena, struct truncation);
	*truncation = (struct truncation){ object, length };
	return job_start(request, truncate_slowly, truncation);
}

long handle_truncate(struct call_request *request)
{
	struct found found;
	int error = (off_t)request_value(request, 0) < 0 ? -EINVAL
							 : find_existing(request, true, &found);
	if (error || !S_ISREG(found.status.st_mode))
		return error ? error : S_ISDIR(found.status.st_mode) ? -EISDIR : -EINVAL;
	return change_perform((struct change){ request, CHANGE_TRUNCATE, &found,
					       .permit = permit_writing, .act = truncate_object });
}

/* The sticky bit marks a private temp folder, which a later run removes whole if nobody uses it. */
static bool marks_for_removal(struct call_request *request, const struct found *found)
{
	const struct policy *policy = request->supervisor->policy;
	if (!(request_value(request, 0) & S_ISVTX) || !found->path ||
	    strcmp(found->path, private_temp_around(request->arena, found->path)) != 0)
		return false;
	struct cursor cursor = cursor_at(request->arena, policy->matcher, found->path);
	return !cursor_uniform(policy, &cursor, OP_ALTER) &&
	       !(policy->place.private_temp && !strcmp(found->path, policy->place.private_temp));
}

static int permit_mode(struct change *change)
{
	int error = permit_path(change->request, OP_ALTER, change->at);
	return !error && marks_for_removal(change->request, change->at) ? -EPERM : error;
}

static long set_mode(struct change *change)
{
	const struct found *at = change->at;
	mode_t mode = (mode_t)request_value(change->request, 0);
	if (is_copy(change))
		return result_of(syscall(SYS_fchmod, at->object, mode));
	if (at->looked && S_ISLNK(at->status.st_mode))
		return -EOPNOTSUPP;
	return result_of(fchmodat(change->request->supervisor->own_fds, fd_number(at->object).text,
				  mode, 0));
}

long handle_chmod(struct call_request *request)
{
	return alter(request, &(struct alteration){ 0 }, permit_mode, set_mode);
}

static long set_owner(struct change *change)
{
	int fd = change->at->object;
	uid_t user = (uid_t)request_value(change->request, 0);
	gid_t group = (gid_t)request_value(change->request, 1);
	return result_of(is_copy(change) ? syscall(SYS_fchown, fd, user, group)
					 : fchownat(fd, "", user, group, AT_EMPTY_PATH));
}

long handle_chown(struct call_request *request)
{
	return alter(request, &(struct alteration){ 0 }, NULL, set_owner);
}

static int read_times(struct call_request *request, struct timespec times[2])
{
	enum action action = request->call->action;
	uint64_t address = request_value(request, 0);
	int64_t words[4] = { 0, UTIME_NOW, 0, UTIME_NOW };
	int error =
		address ? caller_read(request, address, words, action == ACT_UTIME ? 16 : 32) : 0;
	for (size_t i = 0; !error && i < 2; i++) {
		times[i] = (struct timespec){ words[2 * i], words[2 * i + 1] };
		if (!address || action == ACT_UTIMENS)
			continue;
		if (action == ACT_UTIME)
			times[i] = (struct timespec){ words[i], 0 };
		else if (times[i].tv_nsec < 0 || times[i].tv_nsec >= MICROSECONDS)
			return -EINVAL;
		times[i].tv_nsec *= 1000;
	}
	return error;
}

static bool both_are(const struct timespec times[2], long special)
{
	return times[0].tv_nsec == special && times[1].tv_nsec == special;
}

static long set_times(struct change *change)
{
	const struct alteration *object = change->details;
	return result_of(syscall(SYS_utimensat, change->at->object, object->is_copy ? NULL : "",
				 object->times, object->is_copy ? 0 : AT_EMPTY_PATH));
}

long handle_times(struct call_request *request)
{
	struct alteration object = { 0 };
	int error = read_times(request, object.times);
	if (error || both_are(object.times, UTIME_OMIT))
		return error;
	if (names_descriptor(request) && request->flags)
		return -EINVAL;
	/* Whoever may write the content moves its time to now anyway, so `touch /dev/null` works. */
	return alter(request, &object, both_are(object.times, UTIME_NOW) ? permit_writing : NULL,
		     set_times);
}

static int read_xattr_args(struct call_request *request, struct alteration *xattr)
{
	uint64_t address = request_value(request, 1), size = request_value(request, 2);
	if (request->notification->number >= NR_SETXATTRAT)
		return caller_read_struct(request, address, size, &xattr->args,
					  sizeof(xattr->args));
	xattr->args.address = address;
	xattr->args.size = size > LARGEST_XATTR ? LARGEST_XATTR + 1 : (uint32_t)size;
	if (request->call->action == ACT_SETXATTR)
		xattr->args.flags = (uint32_t)request_value(request, 3);
	return 0;
}

static int read_xattr(struct call_request *request, struct alteration *xattr)
{
	int error =
		caller_string(request, request_value(request, 0), XATTR_NAME_SIZE, &xattr->name);
	if (error || !*xattr->name)
		return !error || error == -ENAMETOOLONG ? -ERANGE : error;
	if (request->call->action == ACT_REMOVEXATTR)
		return 0;
	error = read_xattr_args(request, xattr);
	if (error || request->call->action == ACT_GETXATTR)
		return error;
	if (xattr->args.size > LARGEST_XATTR)
		return -E2BIG;
	xattr->value = arena_alloc(request->arena, xattr->args.size + 1, 1);
	return caller_read(request, xattr->args.address, xattr->value, xattr->args.size);
}

static int refuse_attached_policy(struct change *change)
{
	return deny_change(change->request, change->at, POLICY_XATTR,
			   "a command cannot change the policy attached to a program");
}

static long set_xattr(struct change *change)
{
	const struct alteration *xattr = change->details;
	int fd = change->at->object;
	int flags = (int)xattr->args.flags;
	if (change->request->call->action == ACT_REMOVEXATTR)
		return result_of(xattr->is_copy ? fremovexattr(fd, xattr->name)
						: removexattr(fd_link(fd).text, xattr->name));
	if (xattr->is_copy)
		return result_of(fsetxattr(fd, xattr->name, xattr->value, xattr->args.size, flags));
	return result_of(
		setxattr(fd_link(fd).text, xattr->name, xattr->value, xattr->args.size, flags));
}

long handle_xattr(struct call_request *request)
{
	struct alteration xattr = { 0 };
	int error = read_xattr(request, &xattr);
	if (error)
		return error;
	return alter(request, &xattr,
		     strcmp(xattr.name, POLICY_XATTR) != 0 ? NULL : refuse_attached_policy,
		     set_xattr);
}

/*
 * An attribute can hold a secret, such as the signed address of a download. As for the kernel, all but
 * labels and ACLs are for those who may read the file, as one with stand-ins may be.
 */
static int permit_getting(struct call_request *request, struct alteration *xattr)
{
	bool is_metadata = !xattr->args.size || text_starts_with(xattr->name, "security.") ||
			   text_starts_with(xattr->name, "system.");
	bool is_open =
		xattr->is_copy && (fcntl(xattr->found.object, F_GETFL) & O_ACCMODE) != O_WRONLY;
	if (is_metadata || is_open)
		return 0;
	const struct mask *mask = mask_at(request->supervisor->policy, xattr->found.path);
	return mask && !mask->text ? 0 : permit_reading(request, &xattr->found);
}

long handle_getxattr(struct call_request *request)
{
	struct alteration xattr = { 0 };
	int error = read_xattr(request, &xattr);
	if (!error && xattr.args.flags)
		error = -EINVAL;
	int fd = error ? error : find_object(request, &xattr);
	error = fd < 0 ? fd : permit_getting(request, &xattr);
	/* ls and cp take this error in silence, as from a file system that has no attributes. */
	if (error)
		return request->blind ? -EOPNOTSUPP : error;
	size_t room = xattr.args.size < LARGEST_XATTR ? xattr.args.size : LARGEST_XATTR;
	void *value = arena_alloc(request->arena, room + 1, 1);
	long size = result_of(xattr.is_copy ? fgetxattr(fd, xattr.name, value, room)
					    : getxattr(fd_link(fd).text, xattr.name, value, room));
	if (size > 0 && room)
		error = caller_write(request, xattr.args.address, value, (size_t)size);
	return error ? error : size;
}

static long set_file_attributes(struct change *change)
{
	const struct alteration *object = change->details;
	int fd = change->at->object;
	uint64_t size = request_value(change->request, 1);
	if (object->is_copy)
		return result_of(
			syscall(NR_FILE_SETATTR, fd, "", object->value, size, AT_EMPTY_PATH));
	return result_of(syscall(NR_FILE_SETATTR, change->request->supervisor->own_fds,
				 fd_number(fd).text, object->value, size, 0));
}

long handle_file_setattr(struct call_request *request)
{
	uint64_t size = request_value(request, 1);
	if (size > LARGEST_STRUCT)
		return -E2BIG;
	struct alteration object = { .value = arena_alloc(request->arena, size + 1, 1) };
	int error = caller_read(request, request_value(request, 0), object.value, size);
	return error ? error : alter(request, &object, NULL, set_file_attributes);
}

static size_t argument_size(uint32_t command)
{
	for (size_t i = 0; i < inode_ioctl_count; i++)
		if (inode_ioctls[i].command == command)
			return inode_ioctls[i].size;
	return 0;
}

static long control_inode(struct change *change)
{
	struct call_request *request = change->request;
	uint32_t command = (uint32_t)request_value(request, 0);
	/* Space to spare, for a driver that gives the same number another meaning. */
	void *data = arena_alloc(request->arena, LARGEST_STRUCT, 1);
	int fd = change->at->object;
	if (!is_copy(change))
		fd = request_hold(request, fd_reopen(request->supervisor, fd,
						     O_RDONLY | O_NONBLOCK | O_NOCTTY));
	int error = fd < 0 ? fd
			   : caller_read(request, request_value(request, 1), data,
					 argument_size(command));
	return error ? error : fd_control(fd, command, data);
}

long handle_ioctl(struct call_request *request)
{
	if ((uint32_t)request_value(request, 0) == IOCTL_TIOCGPTPEER)
		return terminal_open_peer(request);
	return alter(request, &(struct alteration){ 0 }, NULL, control_inode);
}
