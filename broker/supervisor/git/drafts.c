#include "broker/supervisor/git/drafts.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "base/console.h"
#include "base/host.h"
#include "base/linux/fd.h"
#include "base/path.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/git/install.h"
#include "broker/supervisor/reports/traps.h"

enum { MOST_DRAFTS = 32, PATIENCE_SECONDS = 5 };

struct git_draft {
	struct arena arena;            /* holds the draft itself */
	const struct supervisor *view; /* for the thread that settles it */
	int memory, file;
	int folder; /* if we made the file, which then goes with a refused draft */
	struct git_change change;
	/* For the trap. */
	struct notification notification;
	const struct call *call;
	int flags;

	/* Under `lock`. */
	struct git_draft *next;
	/* What `asked` was when its latest, and its latest whole, settling began. */
	size_t begun, finished;
	time_t due; /* when its thread will count as hanging; 0 if it has none */
	bool hangs;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t settled = PTHREAD_COND_INITIALIZER;
static struct git_draft *drafts;
static atomic_size_t draft_count;
static size_t asked; /* how often git_settle_drafts was called */

/* The command's descriptor carries a lock, which goes when its last copy is closed. */
static bool is_closed(const struct git_draft *draft)
{
	struct flock range = { .l_type = F_WRLCK };
	return fcntl(draft->memory, F_OFD_GETLK, &range) < 0 || range.l_type == F_UNLCK;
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
	const char *leaf = path_leaf(draft->change.path);
	struct stat ours, there;
	if (draft->folder >= 0 && !fstat(draft->file, &ours) &&
	    !fstatat(draft->folder, leaf, &there, AT_SYMLINK_NOFOLLOW) &&
	    ours.st_dev == there.st_dev && ours.st_ino == there.st_ino)
		unlinkat(draft->folder, leaf, 0);
}

static void report(struct git_draft *draft, const struct bound_rule *rule)
{
	const char *path = draft->change.path;
	struct call_request request = {
		.supervisor = draft->view,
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
static const struct bound_rule *publish(struct arena *arena, const struct git_draft *draft)
{
	const struct supervisor *view = draft->view;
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

static void close_files(struct git_draft *draft)
{
	fd_close(&draft->memory);
	fd_close(&draft->file);
	fd_close(&draft->folder);
}

static void discard(struct git_draft *draft)
{
	struct arena arena = draft->arena;
	arena_free(&arena);
}

/* A draft that is still open may be half written, so a fault in it counts only at the end. */
static bool settle(struct git_draft *draft)
{
	struct arena scratch = { 0 };
	struct stat status;
	bool closed = is_closed(draft);
	const struct bound_rule *denial = NULL;
	if (closed || (!fstat(draft->memory, &status) && status.st_size))
		denial = publish(&scratch, draft);
	if (closed && denial) {
		withdraw_file(draft);
		report(draft, denial);
	}
	if (closed)
		close_files(draft);
	arena_free(&scratch);
	return closed;
}

static void *settle_and_answer(void *payload)
{
	struct git_draft *draft = payload, **link = &drafts;
	bool closed = settle(draft);
	HOLDING(&lock);
	draft->finished = draft->begun;
	draft->due = 0;
	draft->hangs = false;
	if (closed) {
		while (*link != draft)
			link = &(*link)->next;
		*link = draft->next;
		draft_count--;
		discard(draft);
	}
	pthread_cond_broadcast(&settled);
	return NULL;
}

/* The call that asks may have no use for the draft's file system, and must not hang in it. */
static void start_settling(struct git_draft *draft)
{
	draft->begun = asked;
	draft->due = time(NULL) + PATIENCE_SECONDS;
	pthread_mutex_unlock(&lock);
	if (!worker_start(NULL, settle_and_answer, draft))
		settle_and_answer(draft);
	pthread_mutex_lock(&lock);
}

static void give_up_on(struct git_draft *draft)
{
	struct arena arena = { 0 };
	draft->hangs = true;
	console_warn(arena_printf(&arena, "%s is not written yet: its file system does not answer",
				  draft->change.path));
	arena_free(&arena);
}

/* A settling that began before the question may have missed a write that came before it too. */
static struct git_draft *first_unsettled(size_t question)
{
	struct git_draft *draft = drafts;
	while (draft && (draft->hangs || draft->finished >= question))
		draft = draft->next;
	return draft;
}

bool git_settle_drafts(void)
{
	if (!draft_count)
		return true;
	HOLDING(&lock);
	size_t question = ++asked;
	for (struct git_draft *draft; (draft = first_unsettled(question));)
		if (!draft->due)
			start_settling(draft);
		else if (time(NULL) < draft->due)
			pthread_cond_timedwait(&settled, &lock,
					       &(struct timespec){ .tv_sec = draft->due });
		else
			give_up_on(draft);
	for (const struct git_draft *draft = drafts; draft; draft = draft->next)
		if (draft->hangs)
			return false;
	return true;
}

static struct git_draft *new_draft(const struct call_request *request, const char *path)
{
	struct git_role role = git_role_of(request->supervisor->policy, path);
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
	draft->view = supervisor_view(&draft->arena, request->supervisor);
	return draft;
}

/* Returns the descriptor for the command. */
static int open_draft(struct call_request *request, struct git_draft *draft,
		      const struct found *found, int flags, mode_t mode)
{
	struct flock range = { .l_type = flags & O_RDWR ? F_RDLCK : F_WRLCK };
	struct stat status;
	draft->memory = (int)result_of(memfd_create("git", MFD_CLOEXEC));
	AUTO_CLOSE int given = draft->memory < 0 ? draft->memory
						 : fd_reopen(request->supervisor, draft->memory,
							     flags & O_RDWR ? O_RDWR : O_WRONLY);
	if (given < 0 || fcntl(given, F_OFD_SETLK, &range) < 0)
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
	int error = draft_count < MOST_DRAFTS ? caller_impersonate(request, true) : -ENFILE;
	if (error)
		return error;
	struct git_draft *draft = new_draft(request, change->at->path);
	int given = open_draft(request, draft, change->at, change->flags, change->mode);
	long number = given < 0 ? given
				: reply_descriptor(request->supervisor, request->notification->id,
						   given, O_WRONLY | (change->flags & O_CLOEXEC));
	/* A draft that the command never got would pass for an empty one that it had closed. */
	if (number >= 0) {
		HOLDING(&lock);
		draft->next = drafts;
		drafts = draft;
		draft_count++;
	} else {
		withdraw_file(draft);
		close_files(draft);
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
