#include "broker/supervisor/files/temp_links.h"

#include <fcntl.h>
#include <string.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/files/own_files.h"
#include "broker/supervisor/files/permit.h"
#include "broker/supervisor/files/temp_owners.h"
#include "policy/decide.h"
#include "policy/spelling.h"

/* The disk as it will be when `path` is a symlink to `target`, or else holds what `source` does. */
struct supposition {
	const struct place *place;
	const char *path, *target, *source;
	bool met;         /* the walk came by `path` */
	bool in_proc;     /* or by links that lead each process elsewhere */
	const char *shut; /* the first folder on it that cannot be searched, and may hold a link */
};

static _Thread_local struct supposition supposed;

static struct entry look_ahead(struct arena *arena, const char *path)
{
	if (path_within(path, supposed.path)) {
		supposed.met = true;
		if (supposed.target)
			return (struct entry){ .type = ENTRY_LINK, .target = supposed.target };
		path = arena_printf(arena, "%s%s", supposed.source, path + strlen(supposed.path));
	}
	struct entry entry = supposed.place->look(arena, path);
	if (!supposed.shut && entry.type == ENTRY_MISSING && errno != ENOENT && errno != ENOTDIR)
		supposed.shut = path_folder(arena, path);
	supposed.in_proc |= path_within(path, "/proc");
	return entry;
}

/* Such a path would lead elsewhere once a folder took the symlink's place. */
static bool climbs_after(const struct crossing *crossing)
{
	return strstr(crossing->unfollowed + strlen(crossing->link), "/..");
}

static bool may_write(struct call_request *request, const char *path)
{
	struct verdict verdict = policy_decide(request->supervisor->policy, OP_WRITE, path);
	return verdict.allowed || (!verdict.rule && own_files_could_hold(request, path));
}

void link_suppose(const char *path, const char *target, const char *source)
{
	supposed = (struct supposition){ .path = path, .target = target, .source = source };
}

bool link_is_diverted(struct call_request *request, const char *link, link_test *may_lead_to)
{
	const struct policy *policy = request->supervisor->policy;
	struct place ahead = policy->place;
	ahead.look = look_ahead;
	supposed.place = &policy->place;
	supposed.met = supposed.in_proc = false;
	supposed.shut = NULL;
	bool paused = identity_pause(request);
	struct resolution where = place_follow(request->arena, &ahead, "/", link);
	identity_resume(request, paused);
	if (!supposed.met || supposed.in_proc || supposed.shut || !where.path)
		return supposed.met;
	for (size_t i = 0; i < where.crossing_count; i++)
		if (climbs_after(&where.crossings[i]))
			return true;
	return !may_lead_to(request, where.path);
}

/* A virtual environment is a folder with a link to its interpreter, wherever that is. */
static bool leads_out_of_folder(struct call_request *request, const struct found *at,
				const char *target)
{
	struct stat status;
	const struct policy *policy = request->supervisor->policy;
	if (!own_files_could_hold(request, at->path) ||
	    policy_decide(policy, OP_ALTER, at->path).rule)
		return false;
	const char *base = *target == '/' ? "/" : path_folder(request->arena, at->path);
	bool paused = identity_pause(request);
	const char *end = place_follow(request->arena, &policy->place, base, target).path;
	bool is_program =
		end && !stat(end, &status) && S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR);
	identity_resume(request, paused);
	return end && !is_program && !may_write(request, end);
}

static int refuse(struct call_request *request, const struct found *at, const char *link)
{
	return deny_change(request, at, link,
			   "a symlink there may lead only where the command may write");
}

static bool can_divert(mode_t type)
{
	return S_ISLNK(type) || S_ISDIR(type);
}

static struct strings watched_links(struct call_request *request)
{
	bool paused = identity_pause(request);
	struct strings links = temp_owners_links(request->arena, request->supervisor->policy);
	identity_resume(request, paused);
	return links;
}

int temp_links_check(struct call_request *request, struct found *at, const char *target,
		     struct found *from)
{
	if (!can_divert(from ? from->status.st_mode : S_IFLNK))
		return 0;
	if (from && S_ISLNK(from->status.st_mode) &&
	    !*(target = link_text(request->arena, found_object(request, from), "")))
		return -errno;
	struct strings links = watched_links(request);
	if (target && own_files_is_entry(request, at))
		strings_add(request->arena, &links, at->path);
	else if (target && leads_out_of_folder(request, at, target))
		return refuse(request, at, at->path);
	link_suppose(at->path, target, from ? from->path : NULL);
	for (size_t i = 0; i < links.count; i++)
		if (link_is_diverted(request, links.items[i], may_write))
			return refuse(request, at, links.items[i]);
	return 0;
}

/* Another run may have put a symlink in the place of the file that was checked and announced. */
static bool slipped_in(struct call_request *request, const struct found *at,
		       const struct stat *link)
{
	struct stat now;
	return !request->approval_count && own_files_is_entry(request, at) &&
	       !own_files_could_hold(request, at->path) &&
	       !fstatat(at->parent, at->leaf, &now, AT_SYMLINK_NOFOLLOW) &&
	       now.st_ino == link->st_ino &&
	       !memcmp(&now.st_ctim, &link->st_ctim, sizeof(now.st_ctim));
}

void temp_links_after(struct call_request *request, const struct found *at)
{
	struct stat status;
	if (fstatat(at->parent, at->leaf, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !can_divert(status.st_mode))
		return;
	if (S_ISLNK(status.st_mode) && slipped_in(request, at, &status))
		unlinkat(at->parent, at->leaf, 0);
	struct strings links = watched_links(request);
	link_suppose(at->path, NULL, at->path);
	/* The command could shut a folder on the way to hide what it does, and open it again. */
	for (size_t i = 0; i < links.count; i++)
		if (link_is_diverted(request, links.items[i], may_write) ||
		    (supposed.shut && may_write(request, supposed.shut)))
			unlinkat(AT_FDCWD, links.items[i], 0);
}
