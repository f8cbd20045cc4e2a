#include "project/journal/recorder.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>

#include "base/linux/fd.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/inherited.h"
#include "broker/supervisor/files/permit.h"
#include "broker/supervisor/files/change.h"
#include "broker/supervisor/core/recorder.h"
#include "broker/trap.h"
#include "policy/masks.h"
#include "policy/git/guard.h"
#include "policy/state_folder.h"
#include "project/journal/outcomes.h"
#include "project/journal/writer.h"

enum { LOSES_NAME = CHANGES_NAME | CHANGES_EXISTENCE, MOST_DENIALS = 1000 };

struct recording {
	struct recorder table;
	struct arena *arena;
	struct journal journal;
	bool begun;
};

static struct journal *journal_of(struct recorder *self)
{
	return &((struct recording *)self)->journal;
}

static bool is_above_write_root(const struct policy *policy, const char *path)
{
	for (size_t i = 0; i < policy->rule_count; i++)
		if (policy->rules[i].kind == RULE_ALLOW_WRITE &&
		    path_within(policy->rules[i].path, path))
			return true;
	return false;
}

static bool is_scratch(const struct place *place, const char *path)
{
	return !path || (place->private_temp && path_within(path, place->private_temp)) ||
	       (place->private_home && path_within(path, place->private_home)) ||
	       (place->cache && path_within(path, place->cache));
}

/* A project, or a folder that a rule names, is recorded even if it lies in a shared temp folder. */
static bool is_left_out(const struct policy *policy, const char *path)
{
	static const char *const shared[] = { "/tmp", "/var/tmp", "/dev", "/proc", "/sys" };
	const struct place *place = &policy->place;
	if (is_scratch(place, path))
		return true;
	for (size_t i = 0; i < COUNT_OF(shared); i++) {
		if (!path_within(path, shared[i]))
			continue;
		if (path_within(path, place->cwd) && path_within(place->cwd, shared[i]))
			return false;
		const struct bound_rule *rule = policy_decide(policy, OP_ALTER, path).rule;
		if (!rule)
			return !is_above_write_root(policy, path);
		return path_within(shared[i], rule->path) || !strcmp(rule->path, "/dev/shm");
	}
	return false;
}

/*
 * Programs share these folders, so most changes there would only make conflicts. But an undo removes
 * what a run has moved from there into the project, and so must be able to put the original back.
 */
static bool takes_from_temp(const struct policy *policy, const char *path,
			    enum change_effect effect)
{
	return (effect == EFFECT_VACATES || effect == EFFECT_MOVES) &&
	       !is_scratch(&policy->place, path) &&
	       (path_within(path, "/tmp") || path_within(path, "/var/tmp"));
}

/* Where the user has sent the command's output is no part of its work. */
static bool is_output(const struct policy *policy, const char *path)
{
	return !path_within(path, policy->place.cwd) &&
	       !policy_decide(policy, OP_WRITE, path).allowed;
}

static const char *why_unsaved(struct arena *arena, int error)
{
	return arena_printf(arena, "--record cannot save it first: %s",
			    error == -EPERM ? "the policy does not let the command read it"
			    : error == -EDQUOT
				    ? "the copies would exceed --record-budget or a quota"
				    : strerror(-error));
}

static int announce(struct call_request *request, const struct found *found, unsigned what,
		    enum change_effect effect)
{
	const struct policy *policy = request->supervisor->policy;
	bool named = found->parent >= 0 && !name_is_dots(found->leaf);
	bool in_temp = is_left_out(policy, found->path);
	if ((in_temp && !takes_from_temp(policy, found->path, effect)) ||
	    (!named && (what & CHANGES_NAME)))
		return 0;
	if (what == CHANGES_CONTENT && inherited_is(request->supervisor, found) &&
	    is_output(policy, found->path))
		return 0;
	bool destroys = what & (CHANGES_CONTENT | CHANGES_EXISTENCE);
	bool masked = destroys && mask_at(policy, found->path);
	int object = what & CHANGES_NAME ? -1 : found->object;
	struct journal_change *change = arena_new(request->arena, struct journal_change);
	*change = (struct journal_change){
		.what = what | (in_temp ? CHANGES_IN_TEMP : 0) | (masked ? CHANGES_MASKED : 0),
		.path = found->removed && object >= 0 ? NULL : found->path,
		.folder = named ? found->parent : -1,
		.object = object,
		.unreadable =
			destroys && !masked && !policy_decide(policy, OP_READ, found->path).allowed,
		.effect = effect,
		.earlier = request->changes,
	};
	bool paused = identity_pause(request);
	int error = journal_before(journal_of(request->supervisor->recorder), change);
	identity_resume(request, paused);
	if (!error)
		request->changes = change;
	if (in_temp)
		return 0;
	return change->unsaved ? deny_change(request, found, found->path,
					     why_unsaved(request->arena, error))
			       : error;
}

/* A name that has not been looked at is opened with O_EXCL. */
static int before_open(struct call_request *request, const struct found *found, int flags)
{
	bool exists = found->looked && found->exists;
	int access = flags & ACCESS_BITS;
	if (exists && (!S_ISREG(found->status.st_mode) || !(access || (flags & O_TRUNC))))
		return 0;
	return announce(request, found, exists ? CHANGES_CONTENT : CHANGES_NAME,
			access == O_WRONLY || access == O_RDWR ? EFFECT_OPENS : EFFECT_OTHER);
}

/* What gets a name in a temp folder could be changed there, unseen. */
static bool leaves(const struct call_request *request, const struct found *from,
		   const struct found *to)
{
	const struct policy *policy = request->supervisor->policy;
	return !is_left_out(policy, from->path) && is_left_out(policy, to->path);
}

static int before_link(struct call_request *request, struct found *from, struct found *to)
{
	/* A file with no name yet was made with O_TMPFILE, and is still open. */
	enum change_effect effect = from->status.st_nlink ? EFFECT_OTHER : EFFECT_OPENS;
	return leaves(request, from, to) ? -EXDEV : announce(request, to, CHANGES_NAME, effect);
}

static int before_rename(struct call_request *request, struct found *from, struct found *to)
{
	bool swap = request->flags & RENAME_SWAP;
	bool gone = leaves(request, from, to);
	/* On EXDEV, mv copies and then removes, and each removal is recorded. */
	if ((gone && (swap || S_ISDIR(from->status.st_mode))) ||
	    (swap && leaves(request, to, from)))
		return -EXDEV;
	/* A rename between two links to one file does nothing. */
	if (to->exists && from->status.st_ino == to->status.st_ino &&
	    from->status.st_dev == to->status.st_dev)
		swap = true;
	/* The guard puts a copy of one of git's own files in place, and removes the source. */
	const struct policy *policy = request->supervisor->policy;
	gone |= policy->git && git_role_of(policy, to->path).part >= GIT_LOCK;
	if (is_left_out(policy, from->path) && is_left_out(policy, to->path))
		return 0;
	/* It may be changed where it has gone, and then come back. */
	unsigned what = gone ? LOSES_NAME | CHANGES_CONTENT | CHANGES_ATTRIBUTES : CHANGES_NAME;
	int error = announce(request, from, what, EFFECT_MOVES);
	return error ? error
		     : announce(request, to, swap ? CHANGES_NAME : LOSES_NAME,
				leaves(request, to, from) ? EFFECT_IMPORTS : EFFECT_RENAMES);
}

static int before(struct call_request *request, const struct change *change)
{
	switch (change->kind) {
	case CHANGE_OPEN:
		return before_open(request, change->at, change->flags);
	case CHANGE_NAMELESS:
		return 0;
	case CHANGE_CREATE:
	case CHANGE_BIND:
		return announce(request, change->at, CHANGES_NAME, EFFECT_OTHER);
	case CHANGE_REMOVE:
		return announce(request, change->at, LOSES_NAME, EFFECT_VACATES);
	case CHANGE_LINK_SOURCE:
		return announce(request, change->at, 0, EFFECT_OTHER);
	case CHANGE_LINK:
		return before_link(request, change->from, change->at);
	case CHANGE_RENAME:
		return before_rename(request, change->from, change->at);
	case CHANGE_TRUNCATE:
		return announce(request, change->at, CHANGES_CONTENT, EFFECT_OTHER);
	case CHANGE_ATTRIBUTES:
		return announce(request, change->at, CHANGES_ATTRIBUTES, EFFECT_OTHER);
	}
	return -EINVAL;
}

static void log_denial(struct call_request *request)
{
	const struct subject *subject = &request->denial.subject;
	struct journal *journal = journal_of(request->supervisor->recorder);
	if (__atomic_fetch_add(&journal->denials, 1, __ATOMIC_RELAXED) >= MOST_DENIALS)
		return;
	struct text texts = { .arena = request->arena };
	const char *operation = trap_operation_name(subject->operation);
	text_add_bytes(&texts, operation, strlen(operation) + 1);
	text_add_bytes(&texts, subject->name, strlen(subject->name) + 1);
	journal_add(journal, (struct journal_entry){ .kind = JOURNAL_DENIAL }, texts.data,
		    texts.length);
}

static void placed(struct call_request *request, int folder, const char *name)
{
	journal_placed(journal_of(request->supervisor->recorder), folder, name);
}

static void after(struct call_request *request, long result)
{
	for (; request->changes; request->changes = request->changes->earlier)
		journal_after(journal_of(request->supervisor->recorder), request->changes,
			      result >= 0 || result == REPLY_SENT);
	if (result == -EACCES && request->denial.subject.name)
		log_denial(request);
}

static int save_inherited(struct journal *journal, const struct policy *policy, int fd, char *path)
{
	struct stat status;
	memset(path, 0, PATH_MAX + 1);
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_nlink ||
	    !(fcntl(fd, F_GETFL) & (O_WRONLY | O_RDWR)))
		return 0;
	if (readlink(fd_link(fd).text, path, PATH_MAX) < 0)
		return -errno;
	if (fd <= STDERR_FILENO && (is_left_out(policy, path) || is_output(policy, path)))
		return 0;
	struct journal_change change = {
		.what = CHANGES_CONTENT,
		.path = path,
		.folder = -1,
		.object = fd,
		.effect = EFFECT_OPENS,
		.unreadable = status.st_size && !policy_decide(policy, OP_READ, path).allowed
	};
	int error = journal_before(journal, &change);
	if (!error)
		journal_after(journal, &change, true);
	return error;
}

/* No call announces a write to a file that the program inherits open. */
static bool save_all_inherited(struct arena *arena, struct journal *journal,
			       const struct policy *policy, const struct run_options *options,
			       struct failure *failure)
{
	enum { STREAMS = 3 };
	char *path = arena_alloc(arena, PATH_MAX + 1, 1);
	for (size_t i = 0; i < STREAMS + options->inherit_count; i++) {
		int fd = i < STREAMS ? (int)i : options->inherit[i - STREAMS];
		int error = save_inherited(journal, policy, fd, path);
		if (error)
			return fail_setup(failure, "record", "descriptor %d could write %s, and %s",
					  fd, path, why_unsaved(arena, error));
	}
	return true;
}

static bool begin(struct recorder *self, const struct policy *policy,
		  const struct run_options *options, char *const *argv, struct failure *failure)
{
	struct recording *recording = (struct recording *)self;
	struct journal *journal = &recording->journal;
	const char *store = store_needed(recording->arena, &policy->place, failure);
	struct journal_heading heading = { policy->place.cwd, options->tag, NULL, argv };
	/* The supervisor uses the launch's arena under another lock. */
	int error =
		journal_begin(journal, arena_new(recording->arena, struct arena), store, &heading);
	if (error)
		return fail_setup(failure, "record", "cannot begin a journal in %s: %s", store,
				  strerror(-error));
	recording->begun = true;
	journal->budget = options->record_budget;
	outcomes_begin(journal);
	bool saved = save_all_inherited(recording->arena, journal, policy, options, failure);
	memcpy(self->descriptors, (int[]){ journal->folder, journal->file, journal->events },
	       sizeof(self->descriptors));
	return saved;
}

static void tick(struct recorder *self)
{
	outcomes_tick(journal_of(self));
}

static void end(struct recorder *self)
{
	outcomes_end(journal_of(self));
	journal_end(journal_of(self), false);
}

static void program_ended(struct recorder *self, int status, bool alone)
{
	struct journal_entry entry = { .kind = JOURNAL_STATUS, .value = (uint32_t)status };
	journal_add(journal_of(self), entry, "", 0);
	if (alone)
		end(self);
	else
		journal_flush(journal_of(self));
}

static void cut_short(struct recorder *self)
{
	/* The program is killed along with the supervisor, but may be in the middle of a write. */
	enum { DYING_MS = 50 };
	struct journal *journal = journal_of(self);
	if (!((struct recording *)self)->begun)
		return;
	poll(NULL, 0, DYING_MS);
	journal_end(journal, true);
	arena_free(&journal->scratch);
	arena_free(journal->arena);
}

struct recorder *recorder_new(struct arena *arena)
{
	struct recording *recording = arena_new(arena, struct recording);
	recording->arena = arena;
	recording->table = (struct recorder){ .begin = begin,
					      .before = before,
					      .placed = placed,
					      .after = after,
					      .tick = tick,
					      .program_ended = program_ended,
					      .end = end,
					      .cut_short = cut_short };
	return &recording->table;
}
