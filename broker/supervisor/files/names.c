#include "broker/supervisor/files/names.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
#include "base/path.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/found.h"
#include "broker/supervisor/git/changes.h"
#include "broker/supervisor/core/grants.h"
#include "broker/supervisor/core/lookup.h"
#include "broker/supervisor/files/own_files.h"
#include "broker/supervisor/core/permit.h"
#include "broker/supervisor/files/recording.h"
#include "broker/supervisor/files/temp_links.h"
#include "policy/matcher.h"

/* These calls follow no last link, slash or not, so the kernel can judge the slash itself. */
static const char *spelled_leaf(struct call_request *request, const struct found *found)
{
	if (!*found->leaf)
		return "/";
	return found->slash ? path_join(request->arena, found->leaf, "") : found->leaf;
}

static int find_name(struct call_request *request, struct found *found)
{
	int error =
		find_argument(request, request->call->fd, request->call->path, FIND_PARENT, found);
	return error ? error : git_claim(request, found);
}

bool name_is_writable(const struct call_request *request, const struct found *found)
{
	return policy_decide(request->supervisor->policy, OP_ALTER, found->path).allowed;
}

int name_check_vacant(struct found *found, bool for_folder)
{
	int error = found_is_dots(found) ? -EEXIST : found_look(found);
	if (error)
		return error;
	if (found->exists)
		return -EEXIST;
	return found->removed || (found->slash && !for_folder) ? -ENOENT : 0;
}

/* A missing write root could not be created if the folders above it could not. */
static bool leads_to_write_root(const struct policy *policy, const char *path)
{
	if (policy_decide(policy, OP_ALTER, path).rule)
		return false;
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->kind == RULE_ALLOW_WRITE && rule_covers_its_path(rule) &&
		    path_within(rule->path, path) &&
		    policy_decide(policy, OP_ALTER, rule->path).allowed)
			return true;
	}
	return false;
}

static int find_new_name(struct call_request *request, bool for_folder, struct found *found)
{
	int error = find_name(request, found);
	if (!error && (found_is_dots(found) || !name_is_writable(request, found))) {
		error = name_check_vacant(found, for_folder);
		if (!error && own_files_is_free(request, found, S_IFDIR))
			error = own_files_stage(request, found);
		else if (!error && !(for_folder &&
				     leads_to_write_root(request->supervisor->policy, found->path)))
			error = permit_path(request, OP_ALTER, found);
	}
	if (!error && !found_is_dots(found))
		error = recording_before(request, CHANGE_CREATE, found, NULL);
	return error ? error : caller_impersonate(request, true);
}

int name_check_no_denial_beneath(struct call_request *request, const struct found *found)
{
	const struct policy *policy = request->supervisor->policy;
	struct cursor cursor = cursor_at(request->arena, policy->matcher, found->path);
	const struct bound_rule *rule = cursor_denial_below(policy->matcher, &cursor);
	if (!rule)
		return 0;
	return deny_path(request, OP_ALTER, found,
			 (struct verdict){ .rule = rule, .final = rule_is_final(rule->kind) });
}

long handle_mkdir(struct call_request *request)
{
	struct found at;
	int error = find_new_name(request, true, &at);
	if (!error)
		error = git_check_new(request, &at, S_IFDIR, NULL);
	return error ? error
		     : own_files_publish(request, &at,
					 result_of(mkdirat(at.parent, at.leaf,
							   (mode_t)request_value(request, 0))));
}

long handle_mknod(struct call_request *request)
{
	struct found at;
	int error = find_new_name(request, false, &at);
	if (!error)
		error = git_check_new(request, &at, S_IFREG, NULL);
	return error ? error
		     : own_files_publish(
			       request, &at,
			       result_of(syscall(SYS_mknodat, at.parent, spelled_leaf(request, &at),
						 request_value(request, 0),
						 request_value(request, 1))));
}

long handle_symlink(struct call_request *request)
{
	const char *target = NULL;
	struct found at;
	int error = caller_string(request, request_value(request, 0), PATH_MAX, &target);
	if (error || !*target)
		return error ? error : -ENOENT;
	error = find_new_name(request, false, &at);
	if (!error)
		error = name_check_vacant(&at, false);
	if (!error)
		error = name_check_no_denial_beneath(request, &at);
	if (!error)
		error = git_check_new(request, &at, S_IFLNK, target);
	if (!error)
		error = temp_links_check(request, &at, target, NULL);
	if (!error)
		error = (int)own_files_publish(request, &at,
					       result_of(symlinkat(target, at.parent, at.leaf)));
	if (!error)
		temp_links_verify(request, &at);
	return error;
}

static int check_removable(struct call_request *request, struct found *found)
{
	int guarded = git_check_removal(request, found);
	if (guarded)
		return guarded == GIT_SETTLED ? 0 : guarded;
	if (found_is_dots(found) || name_is_writable(request, found))
		return 0;
	int error = found_look(found);
	if (error || !found->exists)
		return error ? error : -ENOENT;
	if (found->slash && !(request->flags & AT_REMOVEDIR))
		return S_ISDIR(found->status.st_mode) ? -EISDIR : -ENOTDIR;
	return permit_path(request, OP_ALTER, found);
}

long handle_unlink(struct call_request *request)
{
	struct found at;
	int error = request->flags & ~AT_REMOVEDIR ? -EINVAL : find_name(request, &at);
	if (!error)
		error = check_removable(request, &at);
	if (!error)
		error = recording_before(request, CHANGE_REMOVE, &at, NULL);
	if (!error)
		error = (int)result_of(
			unlinkat(at.parent, spelled_leaf(request, &at), request->flags));
	if (error)
		return error;
	own_files_note_removal(request, &at);
	if (request->flags & AT_REMOVEDIR)
		grants_note_removal(request->supervisor, at.path);
	return 0;
}
