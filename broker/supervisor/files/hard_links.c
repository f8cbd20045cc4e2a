#include "broker/supervisor/files/hard_links.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "base/linux/copy.h"
#include "base/linux/fd.h"
#include "base/path.h"
#include "broker/supervisor/core/claims.h"
#include "broker/supervisor/core/inherited.h"
#include "broker/supervisor/files/link_names.h"
#include "broker/supervisor/files/own_files.h"
#include "broker/supervisor/files/permit.h"
#include "policy/spelling.h"

enum { LARGEST_XATTR = 65536 };

/* The kernel opens files there without us, so no shared file may get in. */
static bool is_granted(const struct call_request *request, const char *path)
{
	const struct plan *plan = request->supervisor->plan;
	for (size_t i = 0; i < plan->grant_count; i++)
		if ((plan->grants[i].rights & FS_MAKE_REG) &&
		    path_within(path, plan->grants[i].path))
			return true;
	return false;
}

/* A file that a rule names is meant as it is, and an entry of /tmp is the command's by its inode. */
static bool keeps_its_inode(struct call_request *request, const struct found *file)
{
	struct verdict verdict = policy_decide(request->supervisor->policy, OP_ALTER, file->path);
	return verdict.allowed ? verdict.rule && !strcmp(verdict.rule->path, file->path)
			       : own_files_is_entry(request, file);
}

/* What a host approves, or the command inherits, is meant as it is too. */
static bool is_guarded(struct call_request *request, struct found *file)
{
	return !keeps_its_inode(request, file) &&
	       !inherited_is_for(request->supervisor, file, OP_WRITE) &&
	       (policy_decide(request->supervisor->policy, OP_ALTER, file->path).allowed ||
		own_files_is_own(request, file));
}

static bool has_other_names(const struct found *file)
{
	return S_ISREG(file->status.st_mode) && file->status.st_nlink > !file->removed;
}

static int start_again(struct call_request *request)
{
	request->raced = true;
	return -EEXIST;
}

/* Nothing less keeps every name of a file in place, and a descriptor's name is not known. */
static int claim_all_names(struct call_request *request, const struct found *file)
{
	if (request->claim.extent >= CLAIM_FILESYSTEM)
		return 0;
	int error = claim_filesystem(request, file->object);
	return error ? error : start_again(request);
}

/* Gives 1 and the command's names for it if the file is shared, 0 if not, or a negative errno. */
static int find_sharing(struct call_request *request, struct found *file, struct strings *names)
{
	/* Claims do not hold between runs, so the name may lead to another file by now. */
	struct stat seen = file->status;
	int object = found_object(request, file);
	if (object < 0 || fstat(object, &file->status) || !same_inode(&seen, &file->status))
		return object < 0 && object != -ENOENT ? object : start_again(request);
	/* Or to none, and then the file's last name may be the store's. */
	if (file->parent >= 0 && S_ISREG(seen.st_mode) &&
	    (seen.st_nlink != file->status.st_nlink ||
	     fstatat(file->parent, file->leaf, &seen, AT_SYMLINK_NOFOLLOW) ||
	     !same_inode(&seen, &file->status) || seen.st_nlink != file->status.st_nlink))
		return start_again(request);
	bool nameless = file->parent < 0 && S_ISREG(seen.st_mode);
	if (!(nameless || has_other_names(file)) || link_names_are_own(request, file))
		return 0;
	int error = claim_all_names(request, file);
	if (error || !has_other_names(file))
		return error;
	*names = link_names(request, file);
	if (names->count < file->status.st_nlink)
		return 1;
	/* A name that was moved meanwhile may have been counted twice. A write sets both times. */
	bool moved =
		fstat(object, &seen) || (seen.st_ctim.tv_nsec != file->status.st_ctim.tv_nsec &&
					 seen.st_ctim.tv_nsec != seen.st_mtim.tv_nsec);
	return moved ? start_again(request) : 0;
}

/* An attribute that the caller could not set, such as a security label, is left to the system. */
static void copy_xattrs(struct arena *arena, int from, int to)
{
	char *names = arena_alloc(arena, 2 * (size_t)LARGEST_XATTR, 1);
	char *value = names + LARGEST_XATTR;
	ssize_t length = listxattr(fd_link(from).text, names, LARGEST_XATTR);
	for (const char *name = names; name < names + length; name += strlen(name) + 1) {
		ssize_t size = getxattr(fd_link(from).text, name, value, LARGEST_XATTR);
		if (size >= 0)
			fsetxattr(to, name, value, (size_t)size, 0);
	}
}

/* Gives a descriptor that reads the copy. Whoever cannot give it the same owner gets none. */
static int make_copy(struct call_request *request, const struct found *file, int folder,
		     const char *name)
{
	const struct stat *status = &file->status;
	AUTO_CLOSE int from = fd_reopen(request->supervisor, file->object, O_RDONLY | O_NONBLOCK);
	AUTO_CLOSE int to =
		from < 0 ? from : open_exact(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (to < 0)
		return to;
	if (fchmod(to, 0600) ||
	    (fchown(to, status->st_uid, status->st_gid) && fchown(to, status->st_uid, (gid_t)-1)))
		return -EACCES;
	int error = file_copy(from, to, -1);
	if (error)
		return error;
	copy_xattrs(request->arena, from, to);
	if (fchmod(to, status->st_mode & 07777) ||
	    futimens(to, (struct timespec[]){ status->st_atim, status->st_mtim }))
		return -errno;
	return fd_reopen(request->supervisor, to, O_RDONLY);
}

struct replacement {
	const struct found *file;
	name_replacer *replace;
	int copy; /* held by the request; negative until the first name has it */
};

/*
 * Another run may have removed the name or saved a new file there, which a plain rename would undo.
 * A swap needs the name to exist, and shows what it held. That is left under `name`.
 */
static long swap_in(struct change *change, const char *name)
{
	const struct found *at = change->at;
	struct stat held;
	if (syscall(SYS_renameat2, at->parent, name, at->parent, at->leaf, RENAME_SWAP))
		return errno == EINVAL ? result_of(renameat(at->parent, name, at->parent, at->leaf))
		       : errno == ENOENT ? start_again(change->request)
					 : -errno;
	if (fstatat(at->parent, name, &held, AT_SYMLINK_NOFOLLOW) ||
	    same_inode(&held, &at->status)) {
		struct arena *arena = change->request->arena;
		link_names_former(change->request,
				  path_join(arena, path_folder(arena, at->path), name), at->path);
		return 0;
	}
	syscall(SYS_renameat2, at->parent, name, at->parent, at->leaf, RENAME_SWAP);
	return start_again(change->request);
}

static long put_copy(struct change *change)
{
	struct call_request *request = change->request;
	struct replacement *replacement = change->details;
	int folder = change->at->parent;
	const char *name = arena_printf(request->arena, ".landstrip-%d-%llx", (int)request->tid,
					(unsigned long long)request->notification->id);
	long result = 0;
	if (replacement->copy < 0)
		result = replacement->copy =
			request_hold(request, make_copy(request, replacement->file, folder, name));
	else
		result = result_of(linkat(request->supervisor->own_fds,
					  fd_number(replacement->copy).text, folder, name,
					  AT_SYMLINK_FOLLOW));
	if (result >= 0)
		result = swap_in(change, name);
	unlinkat(folder, name, 0);
	return result;
}

static int replace_name(struct call_request *request, struct replacement *replacement,
			const char *path)
{
	struct found at = {
		.requested = path, .path = path, .leaf = path_leaf(path), .object = -1
	};
	at.parent =
		open_exact(AT_FDCWD, path_folder(request->arena, path), O_PATH | O_DIRECTORY, 0);
	AUTO_CLOSE int parent = at.parent;
	int error = parent < 0 ? parent : found_look(&at);
	if (error || !at.exists || !same_inode(&at.status, &replacement->file->status))
		return error ? error : start_again(request);
	return replacement->replace((struct change){ request, CHANGE_REMOVE, &at, .act = put_copy,
						     .details = replacement });
}

/* A descriptor keeps the shared file, so a later change through it goes to the copy. */
static bool turn_to_copy(struct call_request *request, struct found *file)
{
	struct stat status;
	const char *path = link_names_former(request, file->path, NULL);
	int copy = request_hold(request, open_exact(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0));
	if (copy < 0 || fstat(copy, &status) || status.st_nlink > 1 ||
	    !link_names_copied(request, found_object(request, file), copy, false))
		return false;
	file->path = path;
	file->object = copy;
	file->status = status;
	file->removed = false;
	return true;
}

static int unshare_file(struct change *change, name_replacer *replace)
{
	struct call_request *request = change->request;
	struct found *file = change->at;
	struct strings names = { 0 };
	if (file->removed && file->parent < 0 && turn_to_copy(request, file))
		return 0;
	int result = find_sharing(request, file, &names);
	if (result <= 0)
		return result;
	if (file->removed)
		return deny_change(request, file, file->path,
				   "the file has been replaced or removed here, and is shared with "
				   "another place by a hard link");
	struct replacement replacement = { file, replace, -1 };
	result = replace_name(request, &replacement, file->path);
	for (size_t i = 0; !result && i < names.count; i++)
		if (strcmp(names.items[i], file->path) != 0)
			result = replace_name(request, &replacement, names.items[i]);
	if (result)
		return result;
	link_names_copied(request, file->object, replacement.copy, true);
	file->object = replacement.copy;
	return (int)result_of(fstat(file->object, &file->status));
}

/* What cannot be searched might hold one. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as a path has names */
static bool holds_linked_file(int parent, const char *name, int depth)
{
	enum { DEEPEST = 128 };
	struct stat status;
	if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW))
		return true;
	if (!S_ISDIR(status.st_mode))
		return S_ISREG(status.st_mode) && status.st_nlink > 1;
	AUTO_CLOSE_LIST DIR *list = depth < DEEPEST ? proc_list(parent, name) : NULL;
	for (const struct dirent *entry; list && (entry = readdir(list));)
		if (!name_is_dots(entry->d_name) &&
		    holds_linked_file(dirfd(list), entry->d_name, depth + 1))
			return true;
	return !list;
}

/* On EXDEV, mv and package managers copy. */
static int check_entry(struct call_request *request, struct found *from, const struct found *to)
{
	bool is_file = !S_ISDIR(from->status.st_mode);
	if (!from->path || is_granted(request, from->path) ||
	    (is_file && own_files_is_entry(request, from)) ||
	    !(is_granted(request, to->path) || (is_file && keeps_its_inode(request, to))))
		return 0;
	if (S_ISDIR(from->status.st_mode))
		return from->parent < 0 || !holds_linked_file(from->parent, from->leaf, 0) ? 0
											   : -EXDEV;
	int shared = find_sharing(request, from, &(struct strings){ 0 });
	return shared > 0 ? -EXDEV : shared;
}

static bool is_open_to_write(const struct found *file)
{
	return file->parent < 0 && (fcntl(file->object, F_GETFL) & ACCESS_BITS);
}

int hard_links_guard(struct change *change, name_replacer *replace)
{
	struct call_request *request = change->request;
	struct found *at = change->at;
	if (!request->supervisor->policy->ir->guard_hard_links || !at->path)
		return 0;
	if (change->kind == CHANGE_LINK_SOURCE) {
		int error =
			at->parent < 0 && at->status.st_nlink ? claim_all_names(request, at) : 0;
		if (!error)
			link_names_note(request, at);
		return error;
	}
	if (change->kind == CHANGE_LINK || change->kind == CHANGE_RENAME) {
		int error = check_entry(request, change->from, at);
		return error || !change_is_swap(change) ? error
							: check_entry(request, at, change->from);
	}
	bool opens = change->kind == CHANGE_OPEN;
	if (!(opens || change->kind == CHANGE_TRUNCATE || change->kind == CHANGE_ATTRIBUTES) ||
	    is_granted(request, at->path) || (opens && (change->flags & O_EXCL) && !at->exists))
		return 0;
	/* Another run could move a shared file to the vacant name. */
	if (opens && !at->exists) {
		change->flags |= O_EXCL;
		request->raced = true;
		return 0;
	}
	/* Through a descriptor that was opened to write, the command changes the file without us. */
	if (opens ? !(change->flags & (ACCESS_BITS | O_TRUNC)) : is_open_to_write(at))
		return 0;
	return is_guarded(request, at) ? unshare_file(change, replace) : 0;
}
