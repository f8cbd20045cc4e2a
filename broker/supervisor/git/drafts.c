#include "broker/supervisor/git/drafts.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/location.h"
#include "broker/supervisor/core/reply.h"
#include "broker/supervisor/git/install.h"
#include "broker/supervisor/reports/traps.h"

enum { MOST_DRAFTS = 32 };

struct git_draft {
	struct git_draft *next;
	struct arena arena; /* holds the draft itself */
	int memory, file;
	int folder; /* if we made the file, which then goes with a refused draft */
	struct git_change change;
	/* For the trap. */
	struct notification notification;
	const struct call *call;
	int flags;
};

/* The command's descriptor carries a lock, which goes when its last copy is closed. */
static bool is_closed(const struct git_draft *draft)
{
	struct flock lock = { .l_type = F_WRLCK };
	return fcntl(draft->memory, F_OFD_GETLK, &lock) < 0 || lock.l_type == F_UNLCK;
}

static bool fill_file(const struct git_draft *draft, struct bytes content)
{
	struct stat status;
	if (draft->folder >= 0 && !fstat(draft->memory, &status))
		fchmod(draft->file, status.st_mode & GIT_PERMISSIONS);
	/* Emptied first, since new text over old would be a text that nobody has judged. */
	return !ftruncate(draft->file, 0) && !lseek(draft->file, 0, SEEK_SET) &&
	       !host_write(draft->file, content.data, content.size);
}

static void withdraw_file(const struct git_draft *draft)
{
	const char *leaf = strrchr(draft->change.path, '/') + 1;
	struct stat ours, there;
	if (draft->folder >= 0 && !fstat(draft->file, &ours) &&
	    !fstatat(draft->folder, leaf, &there, AT_SYMLINK_NOFOLLOW) &&
	    ours.st_dev == there.st_dev && ours.st_ino == there.st_ino)
		unlinkat(draft->folder, leaf, 0);
}

static void report(const struct supervisor *view, struct git_draft *draft,
		   const struct bound_rule *rule)
{
	const char *path = draft->change.path;
	struct call_request request = {
		.supervisor = view,
		.notification = &draft->notification,
		.call = draft->call,
		.arena = &draft->arena,
		.tid = (pid_t)draft->notification.tid,
		.flags = draft->flags,
		.denial = { .subject = { .operation = OP_WRITE, .name = path },
			    .verdict = { .rule = rule, .final = true },
			    .requested = path },
	};
	if (traps_wanted(&request))
		traps_report(&request);
	caller_release(&request);
}

/* Returns the denial, if any. A write that is cut short could leave other text, so it is undone. */
static const struct bound_rule *publish(const struct supervisor *view, struct arena *arena,
					const struct git_draft *draft)
{
	const struct bound_rule *rule = &view->policy->git->code_rule;
	struct git_change change = draft->change;
	if (git_read_descriptor(arena, draft->memory, &change.after))
		return git_cite(arena, rule, "one of git's own files that is too large to judge");
	struct git_judgement judgement = git_judge(arena, view->policy, &change);
	if (judgement.denial)
		return judgement.denial;
	git_rely_on(view, judgement.relies_on);
	if (fill_file(draft, judgement.content))
		return NULL;
	(void)!ftruncate(draft->file, 0);
	return git_cite(arena, rule, "one of git's own files that could not be written");
}

static void discard(struct git_draft *draft)
{
	struct arena arena = draft->arena;
	fd_close(&draft->memory);
	fd_close(&draft->file);
	fd_close(&draft->folder);
	arena_free(&arena);
}

/* A draft that is still open may be half written, so a fault in it counts only at the end. */
static bool settle(const struct supervisor *view, struct git_draft *draft)
{
	struct arena scratch = { 0 };
	struct stat status;
	bool closed = is_closed(draft);
	const struct bound_rule *denial = NULL;
	if (closed || (!fstat(draft->memory, &status) && status.st_size))
		denial = publish(view, &scratch, draft);
	if (closed && denial) {
		withdraw_file(draft);
		report(view, draft, denial);
	}
	arena_free(&scratch);
	return closed;
}

void git_settle_drafts(const struct supervisor *view)
{
	if (!view->policy->git_is_guarded)
		return;
	LOCKED struct locked_state *state = supervisor_lock(view);
	for (struct git_draft **link = &state->git_drafts, *draft; (draft = *link);) {
		if (settle(view, draft)) {
			*link = draft->next;
			discard(draft);
		} else {
			link = &draft->next;
		}
	}
}

static bool has_room(const struct supervisor *view)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	size_t count = 0;
	for (const struct git_draft *other = state->git_drafts; other; other = other->next)
		count++;
	return count < MOST_DRAFTS;
}

static void enlist(const struct supervisor *view, struct git_draft *draft)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	draft->next = state->git_drafts;
	state->git_drafts = draft;
}

static struct git_draft *new_draft(const struct call_request *request, const char *path,
				   struct git_role role)
{
	struct arena arena = { 0 };
	struct git_draft *draft = arena_new(&arena, struct git_draft);
	*draft = (struct git_draft){ .memory = -1,
				     .file = -1,
				     .folder = -1,
				     .change = { .path = arena_strdup(&arena, path), .role = role },
				     .notification = *request->notification,
				     .call = request->call,
				     .flags = request->flags };
	draft->arena = arena;
	return draft;
}

/* Returns the descriptor for the command. */
static int open_draft(struct call_request *request, struct git_draft *draft,
		      const struct found *found, int flags, mode_t mode)
{
	struct flock lock = { .l_type = flags & O_RDWR ? F_RDLCK : F_WRLCK };
	struct stat status;
	draft->memory = (int)result_of(memfd_create("git", MFD_CLOEXEC));
	AUTO_CLOSE int given = draft->memory < 0 ? draft->memory
						 : fd_reopen(request->supervisor, draft->memory,
							     flags & O_RDWR ? O_RDWR : O_WRONLY);
	if (given < 0 || fcntl(given, F_OFD_SETLK, &lock) < 0)
		return given < 0 ? given : -errno;
	draft->file =
		open_exact(found->parent, found->leaf,
			   O_WRONLY | O_NONBLOCK | (found->exists ? 0 : O_CREAT | O_EXCL), mode);
	if (draft->file < 0 || fstat(draft->file, &status) < 0)
		return draft->file < 0 ? draft->file : -errno;
	fchmod(draft->memory, status.st_mode & GIT_PERMISSIONS);
	if (!found->exists)
		draft->folder = fcntl(found->parent, F_DUPFD_CLOEXEC, 0);
	return fd_take(&given);
}

/* Our copy must be closed before the command runs on, or its draft would seem to be still open. */
long git_open_draft(struct change *change)
{
	struct call_request *request = change->request;
	int error = has_room(request->supervisor) ? caller_impersonate(request, true) : -ENFILE;
	if (error)
		return error;
	int flags = change->flags;
	struct git_draft *draft =
		new_draft(request, change->at->path,
			  git_role_of(request->supervisor->policy, change->at->path));
	int given = open_draft(request, draft, change->at, flags, change->mode);
	long number = given < 0 ? given
				: reply_descriptor(request->supervisor, request->notification->id,
						   given, O_WRONLY | (flags & O_CLOEXEC));
	/* A draft that the command never got would pass for an empty one that it had closed. */
	if (number >= 0) {
		enlist(request->supervisor, draft);
	} else {
		withdraw_file(draft);
		discard(draft);
	}
	return number;
}

/* A refusal comes too late for the call to fail, so only what git and cp need gets a draft. */
bool git_may_draft(struct call_request *request, struct found *found, struct git_role role,
		   int flags)
{
	const struct policy *policy = request->supervisor->policy;
	if (flags & O_APPEND)
		return false;
	/* A draft starts empty. uv opens the empty .git in its cache again at each start. */
	if (found->exists)
		return role.part > GIT_CONFIG && S_ISREG(found->status.st_mode) &&
		       !(flags & O_EXCL) &&
		       ((flags & O_TRUNC) || ((flags & ACCESS_BITS) && !found->status.st_size));
	if (role.part == GIT_CONFIG)
		return !git_was_found_at_launch(policy, found->path, role.repository);
	return role.part != GIT_HOOK ||
	       (git_rules_allow(request, found) &&
		git_has_template(request->arena, policy, found->path, role));
}
