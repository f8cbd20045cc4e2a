#include "broker/supervisor/core/lookup.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/linux/fd.h"
#include "base/linux/stamp.h"
#include "base/path.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/claims.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/procfs.h"
#include "broker/supervisor/core/unfold.h"
#include "policy/own_temp.h"

enum { MOST_LINKS = 40, DONE = 1 };

struct bounds_step {
	struct bounds_step *above;
	struct stat status;
};

/* Each function on these gives 0, or the errno of the kernel's own lookup. */
struct bounds {
	struct call_request *request;
	unsigned flags;
	int start;       /* held by the request; set only under BOUND_STEPWISE */
	bool knows_root; /* the kernel finds its root at a leading slash or the first ".." */
	struct bounds_step *here; /* the present folder, linked to those above it up to the start */
};

static int check_mount(const struct bounds *bounds, int fd)
{
	if (!(bounds->flags & BOUND_ONE_MOUNT))
		return 0;
	long mount = mount_of(fd);
	if (mount < 0)
		return (int)mount;
	return mount == mount_of(bounds->start) ? 0 : -EXDEV;
}

/* If a folder was moved out meanwhile, its ".." lies outside too. The kernel answers so as well. */
static int note_folder(struct bounds *bounds, int fd, bool upward)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return -errno;
	if (upward) {
		bounds->here = bounds->here->above;
		return same_inode(&bounds->here->status, &status) ? 0 : -EAGAIN;
	}
	struct bounds_step *step = arena_new(bounds->request->arena, struct bounds_step);
	*step = (struct bounds_step){ bounds->here, status };
	bounds->here = step;
	return 0;
}

static int bounds_begin(struct bounds *bounds, int start)
{
	if (!(bounds->flags & BOUND_STEPWISE))
		return 0;
	bounds->start =
		request_hold(bounds->request, (int)result_of(fcntl(start, F_DUPFD_CLOEXEC, 0)));
	return bounds->start < 0 ? bounds->start : note_folder(bounds, start, false);
}

/* The lookup is about to move to `fd`, which it found under `name`. */
static int bounds_step(struct bounds *bounds, int fd, const char *name)
{
	int error = check_mount(bounds, fd);
	if (error || !(bounds->flags & BOUND_SCOPED) || !strcmp(name, "."))
		return error;
	return note_folder(bounds, fd, !strcmp(name, ".."));
}

/* The last name exists, and is not followed. */
static int bounds_arrive(const struct bounds *bounds, int folder, const char *name)
{
	if (!(bounds->flags & BOUND_ONE_MOUNT))
		return 0;
	AUTO_CLOSE int fd = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	return fd < 0 ? 0 : check_mount(bounds, fd);
}

/* A symlink's text starts with a slash. Under BOUND_IN_ROOT, that leads to `start`. */
static int bounds_jump_to_root(struct bounds *bounds)
{
	if (bounds->flags & BOUND_BENEATH)
		return -EXDEV;
	if (!(bounds->flags & BOUND_IN_ROOT))
		return (bounds->flags & BOUND_ONE_MOUNT) && !bounds->knows_root ? -EXDEV : 0;
	while (bounds->here->above)
		bounds->here = bounds->here->above;
	return 0;
}

struct walk {
	struct call_request *request;
	struct found *found;
	unsigned how;
	const char *rest;
	int folder;
	int owned;        /* `folder` if it is ours to close, or -1 */
	const char *path; /* of the folder, if known without asking */
	int links;
	struct bounds bounds;
	bool paused; /* inside the caller's own /proc entries, which it may always search */
};

static int move_to(struct walk *walk, int fd)
{
	if (fd < 0)
		return fd;
	fd_close(&walk->owned);
	walk->folder = walk->owned = fd;
	walk->path = NULL;
	return 0;
}

static void leave_own_proc(struct walk *walk)
{
	identity_resume(walk->request, walk->paused);
	walk->paused = false;
}

static int move_to_root(struct walk *walk)
{
	if (walk->request->supervisor->chrooted)
		return move_to(walk, caller_open(walk->request, "root", O_PATH));
	fd_close(&walk->owned);
	walk->folder = walk->request->supervisor->root;
	walk->path = "/";
	return 0;
}

static const char *last_name(const char *path)
{
	const char *at = path + strlen(path);
	while (at > path && at[-1] == '/')
		at--;
	while (at > path && at[-1] != '/')
		at--;
	return at;
}

/* Most paths have no symlink before their last name, and one call crosses all of that. */
static int leap(struct walk *walk)
{
	const char *start = walk->rest + strspn(walk->rest, "/");
	const char *last = last_name(start);
	if (last == start || (walk->bounds.flags & BOUND_STEPWISE))
		return 0;
	const char *folders =
		arena_strndup(walk->request->arena, start, (size_t)(last - start - 1));
	if (walk->request->supervisor->chrooted && strstr(folders, ".."))
		return 0;
	int fd = open_exact(walk->folder, folders, O_PATH | O_DIRECTORY, 0);
	if (fd < 0)
		return fd == -ENOENT || fd == -ENOTDIR ? fd : 0;

	const char *spelled =
		walk->path ? path_join(walk->request->arena, walk->path, folders) : "";
	move_to(walk, fd);
	if (*spelled && !strstr(spelled, "/.") && !strstr(spelled, "//") && last[-2] != '/')
		walk->path = spelled;
	walk->rest = last;
	return 0;
}

static int keep_folder(struct walk *walk)
{
	return walk->owned < 0 ? walk->folder : request_hold(walk->request, fd_take(&walk->owned));
}

static int finish_in_folder(struct walk *walk, const char *name)
{
	struct found *found = walk->found;
	if (claims_saw_rename(walk->request))
		walk->path = NULL;
	int error =
		walk->path ? 0
			   : location_of(walk->request, walk->folder, &walk->path, &found->removed);
	if (error)
		return error;
	if (!walk->path)
		return -ENOTDIR;
	/* No handler looks up dots, yet their folder has to be one, and open to search. */
	struct stat status;
	if (*name && (name_is_dots(name) || (walk->how & FIND_SEARCH)) &&
	    fstatat(walk->folder, ".", &status, 0) < 0)
		return -errno;
	found->leaf = name;
	found->path = path_join(walk->request->arena, walk->path, name);
	found->parent = keep_folder(walk);
	return found->parent < 0 ? found->parent : DONE;
}

static int finish_at_object(struct walk *walk)
{
	int error = found_descriptor(walk->request, keep_folder(walk), walk->found);
	return error ? error : DONE;
}

static int jump_to_root(struct walk *walk)
{
	int error = bounds_jump_to_root(&walk->bounds);
	if (error)
		return error;
	if (walk->bounds.flags & BOUND_IN_ROOT)
		return move_to(walk, (int)result_of(fcntl(walk->bounds.start, F_DUPFD_CLOEXEC, 0)));
	error = move_to_root(walk);
	return error ? error : bounds_step(&walk->bounds, walk->folder, ".");
}

static int insert_target(struct walk *walk, const char *target)
{
	walk->rest = arena_printf(walk->request->arena, "%s%s", target, walk->rest);
	return target[0] == '/' ? jump_to_root(walk) : 0;
}

static int follow_self(struct walk *walk, const char *name)
{
	struct call_request *request = walk->request;
	int error = caller_status(request);
	if (error)
		return error;
	walk->paused |= identity_pause(request);
	int tgid = request->status->tgid;
	if (!strcmp(name, "self"))
		return insert_target(walk, arena_printf(request->arena, "%d", tgid));
	return insert_target(walk, arena_printf(request->arena, "%d/task/%d", tgid, request->tid));
}

/* fs.protected_symlinks forbids following some links in shared folders, so ask the kernel. */
static int check_may_follow(const struct walk *walk, const char *name)
{
	struct stat folder;
	struct stat target;
	if (fstat(walk->folder, &folder) < 0)
		return -errno;
	bool shared = (folder.st_mode & S_ISVTX) && (folder.st_mode & S_IWOTH);
	return shared && fstatat(walk->folder, name, &target, 0) < 0 && errno == EACCES ? -EACCES
											: 0;
}

static bool is_folder(int folder, const char *name)
{
	struct stat status;
	return !fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) && S_ISDIR(status.st_mode);
}

static int follow_text(struct walk *walk, const char *name)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(walk->folder, name, target, sizeof(target) - 1);
	/* What was a link a moment ago may be a folder now, as when a seed was unfolded. */
	if (length < 0 && errno == EINVAL && is_folder(walk->folder, name))
		return insert_target(walk, name);
	if (length < 0)
		return errno == EINVAL ? -ENOTDIR : -errno;
	target[length] = '\0';
	leave_own_proc(walk);
	if (unfold_on_the_way(walk->request, walk->how & FIND_PARENT, walk->folder, name, target))
		return insert_target(walk, name);
	int error = check_may_follow(walk, name);
	return error ? error : insert_target(walk, target);
}

/* A link such as fd/3 or cwd leads to an object, whatever its text says. */
static int follow_magic(struct walk *walk, const char *name, enum proc_owner owner)
{
	if (owner == PROC_OUTSIDE || owner == PROC_SESSION)
		return -EACCES;
	if (owner == PROC_CALLER)
		walk->paused |= identity_pause(walk->request);
	int fd = (int)result_of(openat(walk->folder, name, O_PATH | O_CLOEXEC));
	leave_own_proc(walk);
	int error = move_to(walk, fd);
	if (error || (walk->bounds.flags & BOUND_NO_MAGIC_LINKS))
		return error ? error : -ELOOP;
	return walk->bounds.flags & BOUND_SCOPED ? -EXDEV : check_mount(&walk->bounds, fd);
}

static int follow(struct walk *walk, const char *name)
{
	if (++walk->links > MOST_LINKS)
		return -ELOOP;
	if (walk->bounds.flags & BOUND_NO_LINKS)
		return readlinkat(walk->folder, name, &(char){ 0 }, 1) < 0 && errno == EINVAL
			       ? -ENOTDIR
			       : -ELOOP;
	claim_drop(walk->request);
	if (!fd_is_procfs(walk->folder))
		return follow_text(walk, name);
	walk->found->via_proc = true;
	enum proc_owner owner = proc_owner(walk->request, walk->folder);
	if (owner != PROC_NOBODY)
		return follow_magic(walk, name, owner);
	if (!strcmp(name, "self") || !strcmp(name, "thread-self"))
		return follow_self(walk, name);
	return follow_text(walk, name);
}

static bool at_callers_root(const struct walk *walk)
{
	struct stat root;
	struct stat here;
	return walk->request->supervisor->chrooted && !caller_stat(walk->request, "root", &root) &&
	       !fstat(walk->folder, &here) && same_inode(&root, &here);
}

static int enter(struct walk *walk, const char *name)
{
	bool at_top = false;
	if (!strcmp(name, "..")) {
		leave_own_proc(walk);
		walk->bounds.knows_root = true;
		at_top = (walk->bounds.flags & BOUND_SCOPED) && !walk->bounds.here->above;
		if (at_top || (!(walk->bounds.flags & BOUND_SCOPED) && at_callers_root(walk)))
			name = ".";
	}
	int fd = openat(walk->folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 && errno == ENOTDIR && !name_is_dots(name))
		return follow(walk, name);
	int error = move_to(walk, (int)result_of(fd));
	if (!error && at_top && (walk->bounds.flags & BOUND_BENEATH))
		return -EXDEV;
	return error ? error : bounds_step(&walk->bounds, fd, name);
}

static int arrive(struct walk *walk, const char *name)
{
	struct found *found = walk->found;
	if (found->slash && (walk->how & FIND_CREATE))
		return fstatat(walk->folder, ".", &found->status, 0) < 0 ? -errno : -EISDIR;
	bool exists = !fstatat(walk->folder, name, &found->status, AT_SYMLINK_NOFOLLOW);
	if (!exists && errno != ENOENT)
		return -errno;
	if (exists && S_ISLNK(found->status.st_mode) && (found->slash || (walk->how & FIND_FOLLOW)))
		return follow(walk, name);
	found->looked = true;
	found->exists = exists;
	return finish_in_folder(walk, name);
}

/* The kernel goes to the last name before it says that a file is there already. */
static int check_last_name(struct walk *walk, const char *name)
{
	if (!name_is_dots(name))
		return walk->found->slash && (walk->how & (FIND_CREATE | FIND_PARENT))
			       ? 0
			       : bounds_arrive(&walk->bounds, walk->folder, name);
	return walk->bounds.flags && (walk->how & FIND_PARENT) ? enter(walk, name) : 0;
}

static int step(struct walk *walk)
{
	const char *start = walk->rest + strspn(walk->rest, "/");
	size_t length = strcspn(start, "/");
	const char *name = arena_strndup(walk->request->arena, start, length);
	walk->found->slash = length ? start[length] == '/' : start != walk->rest;
	walk->rest = start + length;

	bool last = !walk->rest[strspn(walk->rest, "/")];
	bool named = last && ((walk->how & FIND_PARENT) || !name_is_dots(name));
	int error = named ? claim_name(walk->request, walk->folder, name) : 0;
	if (!error && named && length)
		error = check_last_name(walk, name);
	if (error)
		return error;
	if (named && (walk->how & FIND_PARENT))
		return finish_in_folder(walk, name);
	if (!length)
		return finish_at_object(walk);
	return named ? arrive(walk, name) : enter(walk, name);
}

static int move_to_start(struct walk *walk, int folder)
{
	bool is_copy = false;
	walk->bounds.knows_root = walk->rest[0] == '/';
	if (walk->rest[0] == '/' && !(walk->bounds.flags & BOUND_IN_ROOT))
		return walk->bounds.flags & BOUND_BENEATH ? -EXDEV : move_to_root(walk);
	if (!(walk->how & FIND_OUR_FOLDER))
		return move_to(walk, caller_file(walk->request, folder, &is_copy));
	walk->folder = folder;
	return 0;
}

int find_path(struct call_request *request, int folder, const char *path, unsigned how,
	      struct found *found)
{
	*found = (struct found){ .requested = path, .parent = -1, .object = -1 };
	path = own_temp_private_lock(request->arena, request->supervisor->policy, path);
	struct walk walk = { .request = request,
			     .found = found,
			     .how = how,
			     .rest = path,
			     .owned = -1,
			     .bounds = { .request = request, .flags = request->bounds } };
	if (!*path && !(how & FIND_EMPTY))
		return -ENOENT;
	claim_drop(request);
	int result = move_to_start(&walk, folder);
	if (!result)
		result = bounds_begin(&walk.bounds, walk.folder);
	if (!result)
		result = leap(&walk);
	while (!result)
		result = step(&walk);
	leave_own_proc(&walk);
	fd_close(&walk.owned);
	if (result == DONE && (how & FIND_PARENT))
		unfold_last_name(request, found);

	if (result == DONE && found->slash && found->exists && !S_ISDIR(found->status.st_mode))
		return -ENOTDIR;
	return result == DONE ? 0 : result;
}

int find_argument(struct call_request *request, int fd_position, int path_position, unsigned how,
		  struct found *found)
{
	const char *path = NULL;
	claim_drop(request);
	int error =
		caller_string(request, request_argument(request, path_position), PATH_MAX, &path);
	if (!error)
		error = caller_impersonate(request, false);
	return error ? error
		     : find_path(request, request_folder(request, fd_position), path, how, found);
}

int find_existing(struct call_request *request, bool follow_last, struct found *found)
{
	unsigned how =
		(follow_last ? FIND_FOLLOW : 0) | (request->flags & AT_EMPTY_PATH ? FIND_EMPTY : 0);
	int error = find_argument(request, request->call->fd, request->call->path, how, found);
	return !error && !found->exists ? -ENOENT : error;
}
