#include "broker/supervisor/files/recording.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/linux/fd.h"
#include "broker/trap.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/inherited.h"
#include "broker/supervisor/core/permit.h"
#include "broker/supervisor/core/reply.h"
#include "policy/git/guard.h"

enum { LOSES_NAME = CHANGES_NAME | CHANGES_EXISTENCE, MOST_DENIALS = 1000 };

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
	bool named = found->parent >= 0 && !found_is_dots(found);
	bool in_temp = is_left_out(policy, found->path);
	if ((in_temp && !takes_from_temp(policy, found->path, effect)) ||
	    (!named && (what & CHANGES_NAME)))
		return 0;
	if (what == CHANGES_CONTENT && inherited_is(request->supervisor, found) &&
	    is_output(policy, found->path))
		return 0;
	int object = what & CHANGES_NAME ? -1 : found->object;
	struct journal_change *change = arena_new(request->arena, struct journal_change);
	*change = (struct journal_change){
		.what = in_temp ? what | CHANGES_IN_TEMP : what,
		.path = found->removed && object >= 0 ? NULL : found->path,
		.folder = named ? found->parent : -1,
		.object = object,
		.unreadable = (what & (CHANGES_CONTENT | CHANGES_EXISTENCE)) &&
			      !policy_decide(policy, OP_READ, found->path).allowed,
		.effect = effect,
		.earlier = request->changes,
	};
	bool paused = identity_pause(request);
	int error = journal_before(request->supervisor->journal, change);
	identity_resume(request, paused);
	if (!error)
		request->changes = change;
	if (in_temp)
		return 0;
	return change->unsaved ? deny_change(request, found, found->path,
					     why_unsaved(request->arena, error))
			       : error;
}

static bool is_on(const struct call_request *request)
{
	return !IN_LOADER && request->supervisor->journal;
}

int recording_before(struct call_request *request, const struct found *found, unsigned what)
{
	enum change_effect effect = what == LOSES_NAME ? EFFECT_VACATES : EFFECT_OTHER;
	return is_on(request) ? announce(request, found, what, effect) : 0;
}

int recording_before_open(struct call_request *request, const struct found *found)
{
	bool exists = found->looked && found->exists;
	int access = request->flags & (O_WRONLY | O_RDWR);
	if (!is_on(request) || (exists && !S_ISREG(found->status.st_mode)))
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

int recording_before_link(struct call_request *request, struct found *from, struct found *to)
{
	if (!is_on(request))
		return 0;
	/* A file with no name yet was made with O_TMPFILE, and is still open. */
	enum change_effect effect = from->status.st_nlink ? EFFECT_OTHER : EFFECT_OPENS;
	return leaves(request, from, to) ? -EXDEV : announce(request, to, CHANGES_NAME, effect);
}

int recording_before_rename(struct call_request *request, struct found *from, struct found *to)
{
	if (!is_on(request))
		return 0;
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
	gone |= policy->git && git_role_of(policy, to->path).part >= GIT_CONFIG;
	if (is_left_out(policy, from->path) && is_left_out(policy, to->path))
		return 0;
	/* It may be changed where it has gone, and then come back. */
	unsigned what = gone ? LOSES_NAME | CHANGES_CONTENT | CHANGES_ATTRIBUTES : CHANGES_NAME;
	int error = announce(request, from, what, EFFECT_MOVES);
	return error ? error
		     : announce(request, to, swap ? CHANGES_NAME : LOSES_NAME,
				leaves(request, to, from) ? EFFECT_IMPORTS : EFFECT_RENAMES);
}

static void log_denial(struct call_request *request)
{
	const struct subject *subject = &request->denial.subject;
	struct journal *journal = request->supervisor->journal;
	if (__atomic_fetch_add(&journal->denials, 1, __ATOMIC_RELAXED) >= MOST_DENIALS)
		return;
	struct text texts = { .arena = request->arena };
	const char *operation = trap_operation_name(subject->operation);
	text_add_bytes(&texts, operation, strlen(operation) + 1);
	text_add_bytes(&texts, subject->name, strlen(subject->name) + 1);
	journal_add(journal, (struct journal_entry){ .kind = JOURNAL_DENIAL }, texts.data,
		    texts.length);
}

void recording_copy_made(struct call_request *request, const struct found *found)
{
	if (is_on(request))
		journal_placed(request->supervisor->journal, found->parent, found->leaf);
}

void recording_after(struct call_request *request, long result)
{
	if (!is_on(request))
		return;
	for (; request->changes; request->changes = request->changes->earlier)
		journal_after(request->supervisor->journal, request->changes,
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
	if (readlink(object_path(fd).text, path, PATH_MAX) < 0)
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

bool recording_inherited(struct arena *arena, struct journal *journal, const struct policy *policy,
			 const struct run_options *options, struct failure *failure)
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
