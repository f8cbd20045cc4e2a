#include "broker/supervisor/git/drafts.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "base/console.h"
#include "base/host.h"
#include "base/linux/fd.h"
#include "base/path.h"
#include "base/sha256.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/git/install.h"
#include "broker/supervisor/git/relied.h"
#include "broker/supervisor/reports/traps.h"

enum { MOST_DRAFTS = 32, PATIENCE_SECONDS = 5 };
/* A draft's thread looks at it after 1 ms, and ever more seldom while it stays as it is. */
enum { FIRST_PAUSE_NS = 1000000, LONGEST_PAUSE_NS = 64000000, SECOND_NS = 1000000000 };

struct git_draft {
	struct arena arena;            /* holds the draft itself */
	const struct supervisor *view; /* for its thread */
	int memory, file, folder;      /* no file if the draft may only repeat what is there */
	bool is_new;                   /* we made the file, which then goes with a refused draft */
	bool has_lease;
	unsigned char digest[SHA256_SIZE]; /* of what the file was last filled with */
	struct git_change change;
	pid_t writer;
	/* For the trap. */
	struct notification notification;
	const struct call *call;
	int flags;

	/* Under `lock`. */
	struct git_draft *next;
	enum { DRAFT_STARTING, DRAFT_GIVEN, DRAFT_ABANDONED } stage;
	struct stat seen;       /* of the memory, before it was last judged */
	size_t asked, finished; /* the last call that waits for it, and the last that need not */
	time_t due;             /* when its thread will count as hanging; 0 if nobody waits */
	bool hangs;
	bool is_faulty, is_told; /* as it stands; and a call of its writer's has failed for that */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wanted = PTHREAD_COND_INITIALIZER, settled = PTHREAD_COND_INITIALIZER;
static struct git_draft *drafts;
static atomic_size_t draft_count;
static size_t asked; /* how often git_settle_drafts was called */

/* A ring of the writers whose next change is to fail. One that comes much later is other work. */
static struct refusal {
	pid_t writer;
	time_t until;
} refusals[MOST_DRAFTS];
static atomic_size_t refusal_count;

/* The command's descriptor carries a lock, which goes when its last copy is closed. */
static bool is_closed(const struct git_draft *draft)
{
	struct flock range = { .l_type = F_WRLCK };
	return fcntl(draft->memory, F_OFD_GETLK, &range) < 0 || range.l_type == F_UNLCK;
}

/* A reader that has broken the lease would find the file empty if it were filled again. */
static bool holds_already(struct git_draft *draft, struct bytes content)
{
	struct stat status;
	unsigned char before[SHA256_SIZE];
	memcpy(before, draft->digest, SHA256_SIZE);
	sha256(content.data, content.size, draft->digest);
	return !memcmp(before, draft->digest, SHA256_SIZE) && !fstat(draft->file, &status) &&
	       (size_t)status.st_size == content.size;
}

static bool fill_file(struct git_draft *draft, struct bytes content)
{
	struct stat status;
	if (fstat(draft->memory, &status) < 0)
		return false;
	if (draft->is_new)
		fchmod(draft->file, status.st_mode & GIT_PERMISSIONS);
	/* Emptied first, since new text over old would be a text that nobody has judged. */
	bool filled = holds_already(draft, content) ||
		      (!ftruncate(draft->file, 0) && !lseek(draft->file, 0, SEEK_SET) &&
		       !host_write(draft->file, content.data, content.size));
	futimens(draft->file, (struct timespec[]){ status.st_atim, status.st_mtim });
	return filled;
}

static void withdraw_file(const struct git_draft *draft)
{
	const char *leaf = path_leaf(draft->change.path);
	struct stat ours, there;
	if (draft->is_new && !fstat(draft->file, &ours) &&
	    !fstatat(draft->folder, leaf, &there, AT_SYMLINK_NOFOLLOW) &&
	    ours.st_dev == there.st_dev && ours.st_ino == there.st_ino)
		unlinkat(draft->folder, leaf, 0);
}

static void refuse(struct git_draft *draft, struct git_judgement *judgement, struct bytes content)
{
	const char *path = draft->change.path;
	struct found file = { .path = path, .parent = draft->folder, .leaf = path_leaf(path) };
	struct call_request request = { .supervisor = draft->view,
					.notification = &draft->notification,
					.call = draft->call,
					.arena = &draft->arena,
					.tid = (pid_t)draft->notification.tid,
					.flags = draft->flags };
	withdraw_file(draft);
	const char *kept = content.size && draft->folder >= 0
				   ? git_keep_refused(&request, &file, content)
				   : NULL;
	for (size_t i = 0; kept && i < judgement->denial_count; i++) {
		struct rule *source = arena_new(request.arena, struct rule);
		*source = *judgement->denials[i].source;
		source->git_advice =
			arena_printf(request.arena, "%s; what was written is kept as %s",
				     source->git_advice, kept);
		judgement->denials[i].source = source;
	}
	git_deny_all(&request, &file, judgement, false);
	if (traps_wanted(&request))
		traps_report(&request);
	caller_release(&request);
}

static struct git_judgement compare(struct arena *arena, const struct policy *policy,
				    const struct git_change *change)
{
	const struct bound_rule *rule = policy_decide(policy, OP_WRITE, change->path).rule;
	struct git_judgement judgement = { 0 };
	if (!rule || !rule->source->git_advice)
		rule = git_rule(policy, GIT_RULE_CODE, change->path);
	if (change->before.size != change->after.size ||
	    memcmp(change->before.data, change->after.data, change->after.size) != 0)
		git_refuse(arena, &judgement, rule, rule->source->text);
	return judgement;
}

/* A write that is cut short could leave other text, so it is undone. */
static struct git_judgement publish(struct arena *arena, struct git_draft *draft,
				    struct git_change *change)
{
	const struct policy *policy = draft->view->policy;
	const struct bound_rule *rule = git_rule(policy, GIT_RULE_CODE, change->path);
	struct git_judgement judgement = { 0 };
	if (git_read_descriptor(arena, draft->memory, change->role.part, &change->after))
		git_refuse(arena, &judgement, rule,
			   "one of git's own files that is too large to judge");
	else
		judgement = (draft->file < 0 ? compare : git_judge)(arena, policy, change);
	if (judgement.denial_count || draft->file < 0)
		return judgement;
	bool is_diverted = false;
	for (size_t i = 0; i < judgement.relies_on.count; i++) {
		const char *path = judgement.relies_on.items[i];
		git_rely_on(arena, draft->view, path);
		/* No claim keeps a symlink from being made between the judgement and that note. */
		is_diverted |= place_follow(arena, &policy->place, "/", path).crossing_count > 0;
	}
	if (!is_diverted && !git_note_remotes(arena, policy, draft->folder, change) &&
	    fill_file(draft, judgement.content))
		return judgement;
	(void)!ftruncate(draft->file, 0);
	git_refuse(arena, &judgement, rule, "one of git's own files that could not be written");
	return judgement;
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

/*
 * We do not see every open for reading. Under a lease, one waits until we have looked at the draft
 * again. The kernel also sends a signal, so it is given one that does nothing.
 */
static bool hold_readers(const struct git_draft *draft)
{
	return !fcntl(draft->file, F_SETSIG, SIGURG) && !fcntl(draft->file, F_SETLEASE, F_WRLCK);
}

/* This uses only memory, so any call can afford it. */
static bool has_changed(const struct git_draft *draft)
{
	struct stat now;
	return is_closed(draft) || fstat(draft->memory, &now) < 0 ||
	       now.st_size != draft->seen.st_size || now.st_mode != draft->seen.st_mode ||
	       now.st_mtim.tv_nsec != draft->seen.st_mtim.tv_nsec;
}

/* A draft that is still open may be half written, so a fault in it counts only at the end. */
static bool settle(struct git_draft *draft, bool closed)
{
	struct arena scratch = { 0 };
	struct git_change change = draft->change;
	struct git_judgement judgement = publish(&scratch, draft, &change);
	if (closed && judgement.denial_count)
		refuse(draft, &judgement, change.after);
	arena_free(&scratch);
	return judgement.denial_count;
}

static void pause_for(long nanoseconds)
{
	struct timespec end;
	clock_gettime(CLOCK_REALTIME, &end);
	end.tv_sec += (end.tv_nsec + nanoseconds) / SECOND_NS;
	end.tv_nsec = (end.tv_nsec + nanoseconds) % SECOND_NS;
	pthread_cond_timedwait(&wanted, &lock, &end);
}

/* One round of the draft's thread, which has the lock. Returns whether the draft was closed. */
static bool look_at(struct git_draft *draft, long *pause)
{
	size_t question = draft->asked;
	bool closed = is_closed(draft), changed = has_changed(draft), faulty = draft->is_faulty;
	struct stat status = { 0 };
	fstat(draft->memory, &status);
	pthread_mutex_unlock(&lock);
	bool has_reader = draft->has_lease && fcntl(draft->file, F_GETLEASE) != F_WRLCK;
	if (closed || changed || has_reader) {
		struct stat now;
		if (closed || (!fstat(draft->memory, &now) && now.st_size))
			faulty = settle(draft, closed);
		*pause = FIRST_PAUSE_NS;
	}
	if (closed)
		fd_close(&draft->file);
	else if (has_reader)
		draft->has_lease = fcntl(draft->file, F_SETLEASE, F_UNLCK) < 0;
	else if (!draft->has_lease)
		draft->has_lease = hold_readers(draft);
	pthread_mutex_lock(&lock);
	draft->seen = status;
	draft->is_faulty = faulty;
	draft->finished = question;
	draft->due = 0;
	draft->hangs = false;
	pthread_cond_broadcast(&settled);
	return closed;
}

static void count_untold(const struct supervisor *view, int more)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	state->untold_refusals += (size_t)more;
}

/* The call that waits for a draft may have no use for its file system, and must not hang in it. */
static void *tend(void *payload)
{
	struct git_draft *draft = payload, **link = &drafts;
	long pause = FIRST_PAUSE_NS;
	/* The thread that started us goes on to take other callers' umasks. */
	unshare(CLONE_FS);
	pthread_mutex_lock(&lock);
	while (draft->stage == DRAFT_STARTING)
		pthread_cond_wait(&wanted, &lock);
	for (; draft->stage == DRAFT_GIVEN && !look_at(draft, &pause);
	     pause *= pause < LONGEST_PAUSE_NS ? 2 : 1)
		if (draft->asked == draft->finished)
			pause_for(pause);
	if (draft->is_faulty && !draft->is_told) {
		refusals[refusal_count++ % MOST_DRAFTS] =
			(struct refusal){ draft->writer, time(NULL) + PATIENCE_SECONDS };
		count_untold(draft->view, 1);
	}
	if (draft->stage == DRAFT_GIVEN) {
		while (*link != draft)
			link = &(*link)->next;
		*link = draft->next;
		draft_count--;
	}
	pthread_mutex_unlock(&lock);
	close_files(draft);
	discard(draft);
	return NULL;
}

static void give_up_on(struct git_draft *draft)
{
	struct arena arena = { 0 };
	draft->hangs = true;
	console_warn(arena_printf(&arena, "%s is not written yet: its file system does not answer",
				  draft->change.path));
	arena_free(&arena);
}

/* A round that began before the question may have missed a write that came before it too. */
static struct git_draft *first_unsettled(size_t question)
{
	struct git_draft *draft = drafts;
	while (draft && (draft->hangs || draft->finished >= question || !has_changed(draft)))
		draft = draft->next;
	return draft;
}

bool git_settle_drafts(void)
{
	if (!draft_count)
		return true;
	HOLDING(&lock);
	size_t question = ++asked;
	for (struct git_draft *draft; (draft = first_unsettled(question));) {
		draft->asked = asked;
		if (!draft->due)
			draft->due = time(NULL) + PATIENCE_SECONDS;
		pthread_cond_broadcast(&wanted);
		if (time(NULL) < draft->due)
			pthread_cond_timedwait(&settled, &lock,
					       &(struct timespec){ .tv_sec = draft->due });
		else
			give_up_on(draft);
	}
	for (const struct git_draft *draft = drafts; draft; draft = draft->next)
		if (draft->hangs)
			return false;
	return true;
}

/* Whether a refusal of the last seconds may wait for this writer, or for any if that is 0. */
static struct refusal *refusal_for(pid_t writer)
{
	for (size_t i = 0; i < MOST_DRAFTS; i++)
		if (refusals[i].until >= time(NULL) && (!writer || refusals[i].writer == writer))
			return &refusals[i];
	return NULL;
}

/*
 * tar and cp set a file's times before they close it. A removal goes on failing, since it may be
 * that of the original, and programs pass over such a failure.
 */
bool git_writer_must_fail(const struct change *change)
{
	struct call_request *request = change->request;
	bool ends_a_copy = draft_count && change->kind == CHANGE_ATTRIBUTES;
	if ((!ends_a_copy && !refusal_count) || caller_status(request))
		return false;
	HOLDING(&lock);
	for (struct git_draft *draft = drafts; ends_a_copy && draft; draft = draft->next)
		if (draft->is_faulty && draft->writer == request->status->tgid &&
		    same_inode(&draft->seen, &change->at->status))
			return draft->is_told = true;
	struct refusal *refusal = refusal_for(request->status->tgid);
	if (refusal && change->kind != CHANGE_REMOVE) {
		refusal->until = 0;
		count_untold(request->supervisor, -1);
	}
	if (!refusal_for(0))
		refusal_count = 0;
	return refusal;
}

/* A descriptor can name a file whose logins the caller sees masked, so no value is shown. */
static int judge_as_source(struct call_request *request, int fd, const struct found *found,
			   struct git_role role)
{
	const struct policy *policy = request->supervisor->policy;
	const char *name = path_join(request->arena, "fd", fd_number(fd).text), *path;
	AUTO_CLOSE int object = caller_open(request, name, O_PATH);
	struct git_change change = { .path = found->path, .role = role };
	struct stat status;
	bool removed;
	if (object < 0 || location_of(request, object, &path, &removed) || !path ||
	    strcmp(path_leaf(path), found->leaf) != 0 || !strcmp(path, found->path) ||
	    fstat(object, &status) < 0 || !S_ISREG(status.st_mode) ||
	    !policy_decide(policy, OP_READ, path).allowed ||
	    git_read_object(request, object, found, role.part, &change.after))
		return 0;
	struct git_judgement judgement = git_judge(request->arena, policy, &change);
	for (size_t i = 0; i < judgement.denial_count; i++) {
		struct rule *source = arena_new(request->arena, struct rule);
		*source = *judgement.denials[i].source;
		if (source->git_setting)
			source->git_setting = arena_strndup(request->arena, source->git_setting,
							    strcspn(source->git_setting, "\n"));
		judgement.denials[i].source = source;
	}
	return git_deny_all(request, found, &judgement, false);
}

/* This only brings a refusal forward. Whatever the caller then writes is judged all the same. */
int git_judge_source(struct call_request *request, const struct found *found, struct git_role role)
{
	AUTO_CLOSE int process = caller_open(request, ".", O_PATH | O_DIRECTORY);
	AUTO_CLOSE_LIST DIR *list = process < 0 ? NULL : proc_list(process, "fd");
	int error = 0;
	for (int fd; !error && (fd = proc_next(list)) >= 0;)
		error = judge_as_source(request, fd, found, role);
	return error;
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
				     .writer = request->status->tgid,
				     .notification = *request->notification,
				     .call = request->call,
				     .flags = request->flags };
	draft->arena = arena;
	draft->view = supervisor_view(&draft->arena, request->supervisor);
	return draft;
}

/* Git reads this file back at once, and only one text is allowed in it, so it needs no lease. */
static void foresee_commondir(struct git_draft *draft)
{
	struct git_change change = draft->change;
	change.after = bytes_of("../..\n");
	if (draft->is_new && change.role.part == GIT_COMMONDIR &&
	    !git_judge(&draft->arena, draft->view->policy, &change).denial_count)
		fill_file(draft, change.after);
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
	bool repeats = found->exists && draft->change.role.part <= GIT_HOOK;
	if (repeats || (found->exists && draft->change.role.part == GIT_POINTER))
		git_read_file(&draft->arena, found->path, &draft->change.before);
	if (repeats)
		return fd_take(&given);
	draft->file = open_exact(found->parent, found->leaf,
				 O_WRONLY | (found->exists ? 0 : O_CREAT | O_EXCL), mode);
	if (draft->file < 0 || fstat(draft->file, &status) < 0)
		return draft->file < 0 ? draft->file : -errno;
	fchmod(draft->memory, status.st_mode & GIT_PERMISSIONS);
	draft->is_new = !found->exists;
	draft->folder = fcntl(found->parent, F_DUPFD_CLOEXEC, 0);
	foresee_commondir(draft);
	draft->has_lease = hold_readers(draft);
	return fd_take(&given);
}

/* Our copy must be closed before the command runs on, or its draft would seem to be still open. */
long git_open_draft(struct change *change)
{
	struct call_request *request = change->request;
	int error = draft_count < MOST_DRAFTS ? caller_impersonate(request, true) : -ENFILE;
	if (error || (error = caller_status(request)))
		return error;
	struct git_draft *draft = new_draft(request, change->at->path);
	int given = open_draft(request, draft, change->at, change->flags, change->mode);
	bool paused = identity_pause(request);
	bool started = given >= 0 && worker_start(NULL, tend, draft);
	identity_resume(request, paused);
	if (!started) {
		withdraw_file(draft);
		close_files(draft);
		discard(draft);
		return given < 0 ? given : (close(given), -EAGAIN);
	}
	long number = reply_descriptor(request->supervisor, request->notification->id, given,
				       O_WRONLY | (change->flags & O_CLOEXEC));
	/* A draft that the command never got would pass for an empty one that it had closed. */
	if (number < 0)
		withdraw_file(draft);
	HOLDING(&lock);
	draft->stage = number < 0 ? DRAFT_ABANDONED : DRAFT_GIVEN;
	if (number >= 0) {
		draft->next = drafts;
		drafts = draft;
		draft_count++;
	}
	pthread_cond_broadcast(&wanted);
	return number;
}

/* A refusal may come too late for the call to fail, so only what git and cp need gets a draft. */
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
