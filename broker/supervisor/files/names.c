/* Making and removing names. */
#include "broker/supervisor/files/handlers.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
#include "base/path.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/found.h"
#include "broker/supervisor/core/grants.h"
#include "broker/supervisor/core/lookup.h"
#include "broker/supervisor/files/permit.h"
#include "broker/supervisor/files/own_files.h"
#include "broker/supervisor/files/change.h"
#include "broker/supervisor/files/temp_links.h"
#include "policy/guarded.h"
#include "policy/matcher.h"

/* These calls follow no last link, slash or not, so the kernel can judge the slash itself. */
static const char *spelled_leaf(struct call_request *request, const struct found *found)
{
	if (!*found->leaf)
		return "/";
	return found->slash ? path_join(request->arena, found->leaf, "") : found->leaf;
}

static long change_name(struct change change)
{
	const struct call *call = change.request->call;
	struct found at;
	int error = find_argument(change.request, call->fd, call->path, FIND_PARENT, &at);
	change.at = &at;
	return error ? error : change_perform(change);
}

bool name_is_writable(const struct call_request *request, const struct found *found)
{
	return policy_decide(request->supervisor->policy, OP_ALTER, found->path).allowed;
}

int name_check_vacant(struct found *found, bool for_folder)
{
	int error = name_is_dots(found->leaf) ? -EEXIST : found_look(found);
	if (error)
		return error;
	if (found->exists)
		return -EEXIST;
	return found->removed || (found->slash && !for_folder) ? -ENOENT : 0;
}

/* A missing write root could not be created if the folders above it could not. */
static bool leads_to_write_root(const struct policy *policy, const char *path)
{
	struct verdict verdict = policy_decide(policy, OP_ALTER, path);
	if (verdict.rule)
		return guarded_leads_to_free(policy, verdict.rule, path);
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->kind == RULE_ALLOW_WRITE && rule_covers_its_path(rule) &&
		    path_within(rule->path, path) &&
		    policy_decide(policy, OP_ALTER, rule->path).allowed)
			return true;
	}
	return false;
}

int name_check_no_denial_beneath(struct call_request *request, const struct found *found)
{
	const struct policy *policy = request->supervisor->policy;
	struct cursor cursor = cursor_at(request->arena, policy->matcher, found->path);
	const struct bound_rule *rule = cursor_denial_below(policy->matcher, &cursor);
	if (!rule)
		rule = guarded_beneath(policy, found->path);
	if (!rule)
		return 0;
	return deny_path(request, OP_ALTER, found,
			 (struct verdict){ .rule = rule, .final = rule_is_final(rule->kind) });
}

static int permit_new_name(struct change *change)
{
	struct call_request *request = change->request;
	struct found *at = change->at;
	if (!name_is_dots(at->leaf) && name_is_writable(request, at))
		return 0;
	int error = name_check_vacant(at, S_ISDIR(change->mode));
	if (error)
		return error;
	at->becomes_own = own_files_is_free(request, at, S_ISDIR(change->mode) ? S_IFDIR : S_IFLNK);
	if (at->becomes_own ||
	    (S_ISDIR(change->mode) && leads_to_write_root(request->supervisor->policy, at->path)))
		return 0;
	return permit_path(request, OP_ALTER, at);
}

static int permit_symlink(struct change *change)
{
	int error = permit_new_name(change);
	if (!error)
		error = name_check_vacant(change->at, false);
	if (!error)
		error = name_check_no_denial_beneath(change->request, change->at);
	return error ? error : temp_links_check(change->request, change->at, change->target, NULL);
}

static long make(struct change *change)
{
	struct call_request *request = change->request;
	const struct found *at = change->at;
	int error = caller_impersonate(request, true);
	if (error)
		return error;
	if (change->target)
		return result_of(symlinkat(change->target, at->parent, at->leaf));
	if (S_ISDIR(change->mode))
		return result_of(mkdirat(at->parent, at->leaf, (mode_t)request_value(request, 0)));
	return result_of(syscall(SYS_mknodat, at->parent, spelled_leaf(request, at),
				 request_value(request, 0), request_value(request, 1)));
}

long handle_mkdir_or_mknod(struct call_request *request)
{
	mode_t type = request->call->action == ACT_MKDIR ? S_IFDIR : S_IFREG;
	return change_name((struct change){ request, CHANGE_CREATE, .mode = type,
					    .permit = permit_new_name, .act = make });
}

long handle_symlink(struct call_request *request)
{
	const char *target = NULL;
	int error = caller_string(request, request_value(request, 0), PATH_MAX, &target);
	if (error || !*target)
		return error ? error : -ENOENT;
	return change_name((struct change){ request, CHANGE_CREATE, .mode = S_IFLNK,
					    .target = target, .permit = permit_symlink,
					    .act = make });
}

static int permit_removal(struct change *change)
{
	struct call_request *request = change->request;
	struct found *at = change->at;
	if (name_is_dots(at->leaf))
		return 0;
	const struct policy *policy = request->supervisor->policy;
	struct verdict verdict = policy_decide(policy, OP_ALTER, at->path);
	if (verdict.allowed || (verdict.rule && verdict.rule->source->removable) ||
	    (verdict.rule && (request->flags & AT_REMOVEDIR) &&
	     guarded_leads_to_free(policy, verdict.rule, at->path)))
		return 0;
	int error = found_look(at);
	if (error || !at->exists)
		return error ? error : -ENOENT;
	if (at->slash && !(request->flags & AT_REMOVEDIR))
		return S_ISDIR(at->status.st_mode) ? -EISDIR : -ENOTDIR;
	return permit_path(request, OP_ALTER, at);
}

static long remove_name(struct change *change)
{
	struct call_request *request = change->request;
	if (unlinkat(change->at->parent, spelled_leaf(request, change->at), request->flags) < 0)
		return -errno;
	if (request->flags & AT_REMOVEDIR)
		grants_note_removal(request->supervisor, change->at->path);
	return 0;
}

long handle_unlink(struct call_request *request)
{
	if (request->flags & ~AT_REMOVEDIR)
		return -EINVAL;
	return change_name((struct change){ request, CHANGE_REMOVE, .permit = permit_removal,
					    .act = remove_name });
}
