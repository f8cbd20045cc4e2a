/* Linking and renaming. No new name may give an object more access. */
#include "broker/supervisor/files/handlers.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
#include "base/path.h"
#include "broker/seeds.h"
#include "broker/supervisor/core/claims.h"
#include "broker/supervisor/core/found.h"
#include "broker/supervisor/core/grants.h"
#include "broker/supervisor/core/lookup.h"
#include "broker/supervisor/files/permit.h"
#include "broker/supervisor/files/own_files.h"
#include "broker/supervisor/files/change.h"
#include "broker/supervisor/files/temp_links.h"
#include "policy/guarded.h"
#include "policy/matcher.h"
#include "policy/own_temp.h"

/* A denial that a query could lift is more access than one that none can. */
static int check_no_gain(struct call_request *request, enum operation operation, struct found *from,
			 struct found *to)
{
	struct verdict before = policy_decide(request->supervisor->policy, operation, from->path);
	if (before.allowed ||
	    (operation == OP_READ && !before.final && own_files_is_own(request, from)))
		return 0;
	struct verdict after = policy_decide(request->supervisor->policy, operation, to->path);
	if (after.allowed || (before.final && !after.final) ||
	    (operation == OP_READ && !after.final && own_files_is_own_or_free(request, to)))
		return deny_path(request, operation, from, before);
	return 0;
}

static int check_new_name(struct call_request *request, struct found *from, struct found *to)
{
	mode_t type = from->status.st_mode;
	int error = check_no_gain(request, OP_READ, from, to);
	if (!error && S_ISSOCK(type))
		error = check_no_gain(request, OP_CONNECT, from, to);
	if (!error && S_ISLNK(type))
		error = name_check_no_denial_beneath(request, to);
	if (!error && S_ISDIR(type))
		error = name_check_no_denial_beneath(request, from);
	return error ? error : temp_links_check(request, to, NULL, from);
}

static int check_destination(struct call_request *request, struct found *from, struct found *to)
{
	if (own_files_is_free(request, to, from->status.st_mode))
		return 0;
	return permit_path(request, OP_ALTER, to);
}

/* pnpm would link a seed's symlinks into node_modules, where Node follows them out of the package. */
static bool may_be_seeded(const struct policy *policy, const struct found *from)
{
	for (size_t i = 0; S_ISLNK(from->status.st_mode) && i < policy->seed_count; i++)
		if (path_within(from->path, policy->seeds[i].to))
			return true;
	return false;
}

/* EXDEV makes cp, git and package managers copy instead, which is what the policy allows. */
static int check_link_source(struct call_request *request, struct found *from, struct found *to)
{
	struct verdict verdict = policy_decide(request->supervisor->policy, OP_ALTER, from->path);
	if (verdict.allowed || (!verdict.rule && own_files_is_own(request, from)))
		return may_be_seeded(request->supervisor->policy, from) ? -EPERM : 0;
	/* A host that was asked about the new name is asked about the file too. */
	bool asked = !name_is_writable(request, to) && !own_files_is_own_or_free(request, to);
	return verdict.rule || asked ? deny_path(request, OP_ALTER, from, verdict) : -EXDEV;
}

static int permit_link(struct change *change)
{
	struct call_request *request = change->request;
	struct found *from = change->from, *to = change->at;
	int error = name_check_vacant(to, false);
	if (error || !from->path)
		return error ? error : -EXDEV;
	error = check_destination(request, from, to);
	/* The kernel links no folder, and knows best which error to give. */
	if (error || S_ISDIR(from->status.st_mode))
		return error;
	error = check_new_name(request, from, to);
	return error ? error : check_link_source(request, from, to);
}

static long link_object(struct change *change)
{
	return result_of(linkat(change->request->supervisor->own_fds,
				fd_number(change->from->object).text, change->at->parent,
				change->at->leaf, AT_SYMLINK_FOLLOW));
}

long handle_link(struct call_request *request)
{
	const struct call *call = request->call;
	struct found from;
	struct found to;
	if (request->flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH))
		return -EINVAL;
	int error = find_existing(request, request->flags & AT_SYMLINK_FOLLOW, &from);
	/* What is checked must be what is linked, though the name may have changed hands. */
	int object = error ? error : found_object(request, &from);
	if (object < 0 || fstat(object, &from.status) < 0)
		return object < 0 ? object : -errno;
	/* The journal must meet the source while its name is claimed, which the next lookup ends. */
	error = (int)change_perform((struct change){ request, CHANGE_LINK_SOURCE, .at = &from });
	if (!error)
		error = find_argument(request, call->fd2, call->path2, FIND_PARENT, &to);
	if (error)
		return error;
	return change_perform((struct change){ request, CHANGE_LINK, &to, &from,
					       .permit = permit_link, .act = link_object });
}

static int check_rename_flags(int flags)
{
	enum { WHITEOUT = 1 << 2 };
	bool mixed = (flags & RENAME_SWAP) && flags != RENAME_SWAP;
	return mixed || (flags & ~(RENAME_KEEP | RENAME_SWAP | WHITEOUT)) ? -EINVAL : 0;
}

static bool on_two_devices(const struct found *from, const struct found *to)
{
	struct stat a;
	struct stat b;
	return !fstat(from->parent, &a) && !fstat(to->parent, &b) && a.st_dev != b.st_dev;
}

/* What may be moved depends on what each name holds, and a name can have several spellings. */
static int claim_both(struct call_request *request, struct found *from, struct found *to)
{
	int error = on_two_devices(from, to) ? -EXDEV : claim_filesystem(request, from->parent);
	if (!error)
		error = found_refresh(request, from);
	return error ? error : found_refresh(request, to);
}

static bool lies_beneath(const struct found *inner, const struct found *outer)
{
	return path_within(inner->path, outer->path) && strcmp(inner->path, outer->path) != 0;
}

/* What the kernel would say before it asked about permission. */
static int natural_rename_error(int flags, struct found *from, struct found *to)
{
	if (name_is_dots(from->leaf))
		return -EBUSY;
	if (name_is_dots(to->leaf))
		return flags & RENAME_KEEP ? -EEXIST : -EBUSY;
	int error = found_look(from);
	if (error || !from->exists)
		return error ? error : -ENOENT;
	error = found_look(to);
	if (error)
		return error;
	if (to->exists && (flags & RENAME_KEEP))
		return -EEXIST;
	if (!to->exists && ((flags & RENAME_SWAP) || to->removed))
		return -ENOENT;
	if (lies_beneath(to, from) || lies_beneath(from, to))
		return lies_beneath(to, from) || (flags & RENAME_SWAP) ? -EINVAL : -ENOTEMPTY;
	mode_t arriving = flags & RENAME_SWAP ? to->status.st_mode : from->status.st_mode;
	if ((from->slash && !S_ISDIR(from->status.st_mode)) || (to->slash && !S_ISDIR(arriving)))
		return -ENOTDIR;
	return 0;
}

static bool crosses_private_temp(struct arena *arena, const struct found *from,
				 const struct found *to)
{
	return strcmp(private_temp_around(arena, from->path),
		      private_temp_around(arena, to->path)) != 0;
}

int permit_rename(struct change *change)
{
	struct call_request *request = change->request;
	struct found *from = change->from, *to = change->at;
	bool swap = request->flags & RENAME_SWAP;
	int error = permit_path(request, OP_ALTER, from);
	if (!error)
		error = check_destination(request, from, to);
	if (!error)
		error = check_new_name(request, from, to);
	if (!error && swap)
		error = check_new_name(request, to, from);
	if (error || !(S_ISDIR(from->status.st_mode) || (swap && S_ISDIR(to->status.st_mode))))
		return error;

	/* On EXDEV, mv copies file by file, and each file gets its own verdict. */
	const struct policy *policy = request->supervisor->policy;
	struct cursor before = cursor_at(request->arena, policy->matcher, from->path);
	struct cursor after = cursor_at(request->arena, policy->matcher, to->path);
	if (!cursor_equivalent(policy, &before, &after) || guarded_beneath(policy, to->path) ||
	    own_files_is_own(request, from) !=
		    (own_files_is_own(request, to) || own_files_is_free(request, to, S_IFDIR)) ||
	    (crosses_private_temp(request->arena, from, to) &&
	     !cursor_uniform(policy, &before, OP_ALTER)))
		return -EXDEV;
	grants_note_removal(request->supervisor, from->path);
	grants_note_removal(request->supervisor, to->path);
	return 0;
}

/* A name that was free may be somebody else's by now, and must then not be replaced. */
static long move(struct change *change)
{
	const struct found *from = change->from, *to = change->at;
	int flags = change->request->flags | (to->becomes_own && !to->exists ? RENAME_KEEP : 0);
	if (to->becomes_own && flags == RENAME_KEEP)
		return rename_to_vacant(from->parent, from->leaf, to->parent, to->leaf,
					S_ISDIR(from->status.st_mode));
	return result_of(
		syscall(SYS_renameat2, from->parent, from->leaf, to->parent, to->leaf, flags));
}

long handle_rename(struct call_request *request)
{
	const struct call *call = request->call;
	struct found from;
	struct found to;
	unsigned how = FIND_PARENT | FIND_SEARCH;
	int error = check_rename_flags(request->flags);
	if (!error)
		error = find_argument(request, call->fd, call->path, how, &from);
	if (!error)
		error = find_argument(request, call->fd2, call->path2, how, &to);
	if (!error)
		error = claim_both(request, &from, &to);
	if (!error)
		error = natural_rename_error(request->flags, &from, &to);
	if (error)
		return error;
	return change_perform((struct change){ request, CHANGE_RENAME, &to, &from,
					       .permit = permit_rename, .act = move });
}
