/* open, openat, creat and openat2. */
#include "broker/supervisor/files/handlers.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
#include "base/path.h"
#include "broker/event.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/found.h"
#include "broker/supervisor/core/grants.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/jobs.h"
#include "broker/supervisor/core/lookup.h"
#include "broker/supervisor/core/procfs.h"
#include "broker/supervisor/core/replay.h"
#include "broker/supervisor/core/unfold.h"
#include "broker/supervisor/files/own_files.h"
#include "broker/supervisor/files/change.h"
#include "broker/supervisor/files/masked.h"
#include "broker/supervisor/files/permit.h"
#include "broker/supervisor/files/spares.h"
#include "broker/supervisor/files/terminal.h"
#include "broker/supervisor/reports/traps.h"
#include "policy/matcher.h"
#include "policy/own_temp.h"

/* O_LARGEFILE is spelled out by musl and left to the kernel by glibc. */
enum {
	KNOWN_FLAGS = O_ACCMODE | O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_APPEND | O_NONBLOCK |
		      O_SYNC | O_ASYNC | O_DIRECT | O_NOFOLLOW | O_NOATIME | O_CLOEXEC |
		      O_TMPFILE /* which includes O_DIRECTORY */,
};

struct slow_open {
	int object, flags;
};

/*
 * The kernel reads the path again when a call continues, and another thread may have changed it.
 * That is safe only if Landlock, for these flags, allows no path that the policy denies.
 */
static bool safe_to_continue(const struct plan *plan, int flags)
{
	int access = flags & ACCESS_BITS;
	if (!plan->kernel.landlock_abi || access == ACCESS_BITS)
		return false;
	bool only_lists = (flags & O_DIRECTORY) && plan->lists_carved;
	return access != O_RDONLY ||
	       (!(flags & O_TRUNC) && (plan->reads != READS_SUPERVISED || only_lists));
}

static bool may_change(int flags)
{
	return flags & (ACCESS_BITS | O_CREAT | O_TRUNC);
}

static bool reads(const struct change *opening)
{
	return (opening->flags & ACCESS_BITS) != O_WRONLY;
}

static bool writes(const struct change *opening)
{
	return (opening->flags & (ACCESS_BITS | O_TRUNC)) || !opening->at->exists;
}

static bool kernel_can_do_it(const struct change *opening)
{
	const struct supervisor *supervisor = opening->request->supervisor;
	const char *path = opening->at->path;
	/* A write root has a rule only if all of it is readable too. */
	return opening->request->call->action == ACT_OPEN && !opening->at->becomes_own &&
	       !own_temp_is_for_locks(supervisor->policy, opening->at->requested) &&
	       safe_to_continue(supervisor->plan, opening->flags) &&
	       grants_cover(supervisor, writes(opening) ? OP_WRITE : OP_READ, path);
}

static bool is_exclusive(int flags)
{
	return (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
}

static bool is_temporary(int flags)
{
	return (flags & O_TMPFILE) == O_TMPFILE;
}

static bool flags_conflict(int flags)
{
	if ((flags & O_TMPFILE & ~O_DIRECTORY) && !(is_temporary(flags) && (flags & ACCESS_BITS)))
		return true;
	return (flags & O_CREAT) && (flags & O_DIRECTORY);
}

/* What the kernel would say before it asked about permission. */
static int natural_error(const struct change *opening)
{
	const struct found *found = opening->at;
	int flags = opening->flags;
	if (!found->exists)
		return (flags & O_CREAT) && !found->removed ? 0 : -ENOENT;
	if (is_exclusive(flags))
		return -EEXIST;
	if ((flags & O_DIRECTORY) && !S_ISDIR(found->status.st_mode))
		return -ENOTDIR;
	if (S_ISLNK(found->status.st_mode))
		return -ELOOP;
	if (S_ISDIR(found->status.st_mode) && !is_temporary(flags) &&
	    (writes(opening) || (flags & O_CREAT)))
		return -EISDIR;
	return 0;
}

/* With O_EXCL the kernel does the looking, so an allowed path needs none from us. */
static bool allowed_unseen(const struct change *opening)
{
	const struct policy *policy = opening->request->supervisor->policy;
	if (opening->at->looked)
		return false;
	struct cursor cursor = cursor_at(NULL, policy->matcher, opening->at->path);
	return cursor_decide(policy, &cursor, OP_ALTER).allowed &&
	       (!reads(opening) || cursor_decide(policy, &cursor, OP_READ).allowed);
}

static int permit_open(struct change *opening)
{
	struct call_request *request = opening->request;
	struct found *found = opening->at;
	if (allowed_unseen(opening))
		return 0;
	int error = found_look(found);
	if (!error)
		error = natural_error(opening);
	if (error)
		return error;
	bool nameless = is_temporary(opening->flags);
	found->becomes_own = nameless ? own_files_takes_nameless(request, found)
				      : own_files_is_free(request, found, S_IFREG);
	if (found->becomes_own)
		return 0;
	/* Such a file holds only what the caller puts there. */
	if (nameless)
		return permit_path(request, OP_ALTER, found);
	if (writes(opening))
		error = permit_path(request, found->exists ? OP_WRITE : OP_ALTER, found);
	return error || !reads(opening) ? error : permit_reading(request, found);
}

static long open_slowly(const struct call_request *request, void *payload)
{
	const struct slow_open *slow = payload;
	AUTO_CLOSE int fd = fd_reopen(request->supervisor, slow->object, slow->flags | O_NOCTTY);
	if (fd < 0)
		return fd;
	/* A call that is being answered looks gone, and an interruption would withdraw the answer. */
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	/* The other end of a FIFO may have written and gone, so a second open would not do. */
	for (uint64_t id = request->notification->id;;) {
		int given = (int)result_of(fcntl(fd, F_DUPFD_CLOEXEC, 0));
		long number =
			given < 0 ? given
				  : reply_descriptor(request->supervisor, id, given, slow->flags);
		if ((number != -ENOENT && number != -ESRCH) || !(id = replay_await_return(request)))
			return number;
	}
}

/* A FIFO waits for its other end, a terminal for its line, and a leased file for its holder. */
static long open_in_job(struct change *opening)
{
	struct slow_open *slow = arena_new(opening->request->arena, struct slow_open);
	slow->object = found_object(opening->request, opening->at);
	slow->flags = opening->flags;
	return slow->object < 0 ? slow->object : job_start(opening->request, open_slowly, slow);
}

static int open_found(const struct change *opening, int flags)
{
	const struct found *found = opening->at;
	if (found->parent >= 0 && found->object < 0)
		return open_exact(found->parent, found->leaf, flags | O_NOCTTY, opening->mode);
	if (is_temporary(flags))
		return open_exact(found->object, ".", flags, opening->mode);
	return fd_reopen(opening->request->supervisor, found->object, flags | O_NOCTTY);
}

static long create(struct change *opening)
{
	int error = caller_impersonate(opening->request, true);
	bool staged = opening->at->becomes_own && !is_temporary(opening->flags);
	opening->made = error ? error : spares_take_memory(opening);
	if (!error && opening->made < 0)
		opening->made = open_found(opening, opening->flags | (staged ? O_EXCL : 0));
	return opening->made < 0 ? opening->made : 0;
}

/*
 * Chromium makes a file in /dev/shm, opens it again for reading, and removes it. It gets a memfd,
 * which Landlock does not judge, and the name leads to its own descriptor of that.
 */
static long create_behind_link(struct change *opening)
{
	struct call_request *request = opening->request;
	int error = caller_impersonate(request, true);
	int fd = error ? error : (int)result_of(syscall(SYS_memfd_create, "shared", 0));
	long number = fd < 0 ? fd
			     : reply_descriptor(request->supervisor, request->notification->id, fd,
						opening->flags);
	if (number >= 0)
		own_files_link_descriptor(request, opening->at, (int)number);
	return number;
}

static const char *entry_in_proc(struct call_request *request, int fd)
{
	return fd < 0 ? "cwd" : path_join(request->arena, "fd", fd_number(fd).text);
}

/* The kernel finds a number before it opens, so a call that gets EMFILE has emptied no file. */
static bool has_free_number(struct call_request *request)
{
	uint64_t limit = caller_limit(request, "Max open files");
	for (int fd = limit < INT_MAX ? (int)limit : INT_MAX; fd--;)
		if (!caller_link(request, entry_in_proc(request, fd)))
			return true;
	return false;
}

static long open_existing(struct change *opening)
{
	const struct supervisor *supervisor = opening->request->supervisor;
	struct found *found = opening->at;
	int error = terminal_is_controlling_alias(found)
			    ? terminal_find_controlling(opening->request, found)
			    : proc_check_open(opening->request, found, writes(opening));
	/* O_CREAT needs the caller's umask, which is slow to read. It guards only others' files. */
	bool would_create = opening->flags & O_CREAT;
	if (!writes(opening) ||
	    (S_ISREG(found->status.st_mode) && !identity_is_privileged(supervisor) &&
	     found->status.st_uid == identity_own(supervisor)->fsuid))
		opening->flags &= ~O_CREAT;
	/* A removal that we do not see would have this call make the file anew. */
	if (!error && (opening->flags & O_CREAT))
		error = caller_impersonate(opening->request, true);
	if (error)
		return error;
	if (!S_ISREG(found->status.st_mode) && !S_ISDIR(found->status.st_mode))
		return open_in_job(opening);
	if ((opening->flags & O_TRUNC) && found->status.st_size &&
	    !has_free_number(opening->request))
		return -EMFILE;

	int fd = open_found(opening, opening->flags | O_NONBLOCK);
	if (fd == -EWOULDBLOCK && !(opening->flags & O_NONBLOCK))
		return open_in_job(opening);
	if (fd == -ENOENT && would_create) {
		opening->request->raced = true;
		return -EACCES;
	}
	if (fd < 0)
		return fd;
	if (!(opening->flags & O_NONBLOCK))
		fcntl(fd, F_SETFL, opening->flags);
	return reply_descriptor(supervisor, opening->request->notification->id, fd, opening->flags);
}

static bool has_listable_name(const struct plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->listable.count; i++)
		if (!strcmp(path_leaf(plan->listable.items[i]), name))
			return true;
	return name_is_dots(name);
}

/* Only a guess is needed, since the kernel's own answer for any other path is the right one. */
static bool may_need_our_help(struct call_request *request, const char *path)
{
	const struct supervisor *supervisor = request->supervisor;
	if (!(request->flags & O_DIRECTORY))
		return path_within(path, "/dev/shm") || path_within(path, "/dev/pts");
	if ((request->flags & O_NOFOLLOW) && !has_listable_name(supervisor->plan, path_leaf(path)))
		return false;
	if (supervisor->chrooted || path_within(path, "/proc") || path_within(path, "/dev"))
		return true;

	struct stat status;
	if (path[0] == '/')
		return !stat(path, &status) && grants_is_listable(supervisor, &status);
	const char *base = entry_in_proc(request, request_folder(request, request->call->fd));
	return !caller_stat(request, path_join(request->arena, base, path), &status) &&
	       grants_is_listable(supervisor, &status);
}

/*
 * Under --traps all a read comes here only so that a denial can be reported, and Landlock's grant
 * shows that there is none. A guess that a race makes wrong costs that report, and no more.
 */
static bool is_plainly_granted(struct call_request *request, const char *path)
{
	const struct supervisor *supervisor = request->supervisor;
	if (may_change(request->flags) || !safe_to_continue(supervisor->plan, request->flags) ||
	    supervisor->plan->masks || supervisor->chrooted)
		return false;
	const char *rest = text_starts_with(path, "./") ? path + 2 : path;
	if (name_is_dots(path_leaf(rest)) || strstr(path, "//") || strstr(rest, "./"))
		return false;
	int folder = request_folder(request, request->call->fd);
	const char *start =
		*path == '/' ? "" : caller_link(request, entry_in_proc(request, folder));
	if (!start || (*start && *start != '/'))
		return false;
	const char *whole = *start ? path_join(request->arena, start, rest) : path;
	if (!grants_cover(supervisor, OP_READ, whole) ||
	    own_temp_is_for_locks(supervisor->policy, whole))
		return false;
	if ((request->flags & O_NOFOLLOW) && !strchr(rest, '/'))
		return true;
	AUTO_CLOSE int without_links = open_exact(AT_FDCWD, whole, O_PATH, 0);
	return without_links >= 0;
}

static bool trapped_only_to_help(const struct call_request *request)
{
	return !may_change(request->flags) &&
	       request->supervisor->plan->routes[GROUP_READ_FILE].action == RET_ALLOW;
}

static int find_target(struct change *opening, const char *path)
{
	struct call_request *request = opening->request;
	int folder = request_folder(request, request->call->fd);
	int flags = opening->flags;
	int error = caller_impersonate(request, false);
	if (error)
		return error;
	if (flags_conflict(flags))
		return -EINVAL;
	if (!is_exclusive(flags))
		return find_path(request, folder, path,
				 (flags & O_NOFOLLOW ? 0 : FIND_FOLLOW) |
					 (flags & O_CREAT ? FIND_CREATE : 0),
				 opening->at);

	bool slash = *path && path[strlen(path) - 1] == '/';
	error = find_path(request, folder, path, FIND_PARENT | (slash ? FIND_SEARCH : 0),
			  opening->at);
	if (!error && name_is_dots(opening->at->leaf))
		return -EEXIST;
	return !error && opening->at->slash ? -EISDIR : error;
}

/* tmpfile(3) ignores TMPDIR. Its file can never get a name, so the private folder does as well. */
static bool belongs_in_private_temp(const struct call_request *request, const char *path)
{
	const struct policy *policy = request->supervisor->policy;
	return is_temporary(request->flags) && (request->flags & O_EXCL) && !request->bounds &&
	       !strcmp(path, "/tmp") && policy->place.private_temp &&
	       policy_wants_temp(policy, path);
}

static long open_permitted(struct change *opening)
{
	const struct call_request *request = opening->request;
	int terminal = spares_take_terminal(opening);
	if (terminal >= 0)
		return reply_descriptor(request->supervisor, request->notification->id, terminal,
					opening->flags);
	if (spares_cannot_serve(opening))
		return create_behind_link(opening);
	if (opening->watched)
		return create(opening);
	if (kernel_can_do_it(opening))
		return REPLY_CONTINUE;
	return opening->at->exists && !is_temporary(opening->flags) ? open_existing(opening)
								    : create(opening);
}

static long open_path(struct call_request *request, const char *path, mode_t mode)
{
	if (request->supervisor->options->events && !may_change(request->flags) &&
	    text_starts_with(path, NOTES_FOLDER))
		return traps_open_notes(request, path_leaf(path));
	struct found found;
	int flags = request->flags & KNOWN_FLAGS;
	bool moved = belongs_in_private_temp(request, path);
	struct change opening = { request,
				  is_temporary(flags) ? CHANGE_NAMELESS : CHANGE_OPEN,
				  &found,
				  .flags = flags,
				  .mode = mode,
				  .permit = permit_open,
				  .act = moved ? create : open_permitted };
	int error = find_target(&opening,
				moved ? request->supervisor->policy->place.private_temp : path);
	long masked;
	if (!error && masked_open(&opening, &masked))
		return masked;
	if (!error && may_change(flags))
		return change_perform(opening);
	if (!error)
		error = permit_open(&opening);
	return error ? error : open_permitted(&opening);
}

long handle_open(struct call_request *request)
{
	const char *path = NULL;
	long result = caller_string(request, request_argument(request, request->call->path),
				    PATH_MAX, &path);
	if (!result && (request->flags & O_DIRECTORY))
		unfold_for_listing(request, path);
	if (!result && (trapped_only_to_help(request) ? !may_need_our_help(request, path)
						      : is_plainly_granted(request, path)))
		return REPLY_CONTINUE;
	if (!result)
		result = open_path(request, path, (mode_t)request_value(request, 0));
	/* What we cannot see, Landlock may still be able to judge. */
	if (result == -EACCES && request->blind &&
	    safe_to_continue(request->supervisor->plan, request->flags)) {
		if (!trapped_only_to_help(request))
			traps_report_blind(request);
		return REPLY_CONTINUE;
	}
	return result;
}

/*
 * The kernel lets us send no O_PATH descriptor, so the caller gets one that is open for reading. Where
 * there can be none, ENOSYS sends the caller to openat, whose O_PATH needs nothing from us.
 */
static long open_as_place(struct call_request *request, const char *path)
{
	struct change opening = { request, .at = &(struct found){ 0 },
				  .flags = request->flags & KNOWN_FLAGS & ~O_PATH };
	const struct found *found = opening.at;
	int error = find_target(&opening, path);
	if (error)
		return error;
	mode_t type = found->status.st_mode;
	if (!found->exists || ((opening.flags & O_DIRECTORY) && !S_ISDIR(type)))
		return found->exists ? -ENOTDIR : -ENOENT;
	if (!S_ISDIR(type) && !S_ISREG(type))
		return -ENOSYS;
	long result;
	if (masked_open(&opening, &result))
		return result == -EACCES ? -ENOSYS : result;
	result = permit_open(&opening);
	if (!result)
		result = open_existing(&opening);
	return result == -EACCES ? -ENOSYS : result;
}

/* Gives the errno that the kernel would give before it read the path. */
static int read_how(struct call_request *request, struct open_request *how)
{
	/* O_TMPFILE's own bit is the highest that we know the meaning of. */
	enum { FLAG_BITS = 037777777, BOUND_BITS = 2 * BOUND_CACHED - 1 };
	int error = caller_read_struct(request, request_value(request, 0),
				       request_value(request, 1), how, sizeof(*how));
	if (error)
		return error;
	if ((how->flags & ~(uint64_t)FLAG_BITS) || (how->resolve & ~(uint64_t)BOUND_BITS))
		return -EINVAL;
	/* The kernel judges the combination before it finds that an empty path names nothing. */
	error = (int)result_of(syscall(NR_OPENAT2, -1, "", how, sizeof(*how)));
	return error == -ENOENT ? 0 : error;
}

/*
 * This never continues. The kernel would read the flags again too, and there are flags, such as
 * access mode 3, under which Landlock checks nothing.
 */
long handle_openat2(struct call_request *request)
{
	struct open_request how;
	const char *path = NULL;
	int error = read_how(request, &how);
	if (!error)
		error = caller_string(request, request_argument(request, request->call->path),
				      PATH_MAX, &path);
	if (error)
		return request->blind ? -ENOSYS : error;
	request->flags = (int)how.flags;
	request->bounds = (unsigned)how.resolve;
	return how.flags & O_PATH ? open_as_place(request, path)
				  : open_path(request, path, (mode_t)how.mode);
}
