#include "project/journal/recorder.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/core/inherited.h"
#include "broker/supervisor/core/lookup.h"
#include "broker/supervisor/files/permit.h"
#include "broker/supervisor/files/change.h"
#include "broker/supervisor/core/recorder.h"
#include "broker/trap.h"
#include "policy/masks.h"
#include "policy/matcher.h"
#include "policy/git/guard.h"
#include "policy/state_folder.h"
#include "project/journal/room.h"
#include "project/journal/steps.h"
#include "project/journal/title.h"
#include "project/journal/writer.h"

enum { LOSES_NAME = CHANGES_NAME | CHANGES_EXISTENCE, MOST_DENIALS = 1000, DEEPEST_TREE = 256 };
/* It may be changed where it has gone, and then come back. */
enum { DEPARTS = LOSES_NAME | CHANGES_CONTENT | CHANGES_ATTRIBUTES };

struct recording {
	struct recorder table;
	struct arena *arena;
	struct steps steps;
	struct journal *first; /* for the process that began it */
	uint64_t swept_at, ticks;
	atomic_bool has_saved;
	bool *missed; /* shared with the front */
};

static struct steps *steps_of(struct recorder *self)
{
	return &((struct recording *)self)->steps;
}

static bool is_unasked(const struct call_request *request)
{
	return request->supervisor->options->record_by_default;
}

static bool is_above_write_root(const struct policy *policy, const char *path)
{
	for (size_t i = 0; i < policy->rule_count; i++)
		if (policy->rules[i].kind == RULE_ALLOW_WRITE &&
		    path_within(policy->rules[i].path, path))
			return true;
	return false;
}

/* An agent's login is among these, and an undo that put a spent one back would log the user out. */
static bool is_state_of_profile(const struct policy *policy, const char *path)
{
	const struct place *place = &policy->place;
	if (!place->private_home || strstr(path, ".git/") ||
	    (path_within(path, place->cwd) && !path_within(place->home, place->cwd)))
		return false;
	/* A rule of the user's for the folder around a login does not make that their work. */
	const struct bound_rule *decides = policy_decide(policy, OP_ALTER, path).rule;
	for (size_t i = 0; decides && i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if ((rule == decides ||
		     (rule->kind == RULE_ALLOW_WRITE && path_within(path, rule->path) &&
		      path_within(rule->path, decides->path))) &&
		    !path_within(place->cwd, rule->path) &&
		    text_starts_with(rule->source->origin.source, ORIGIN_PROFILE))
			return true;
	}
	return false;
}

static bool is_scratch(const struct policy *policy, const char *path)
{
	const struct place *place = &policy->place;
	return !path || (place->private_temp && path_within(path, place->private_temp)) ||
	       (place->private_home && path_within(path, place->private_home)) ||
	       (place->cache && path_within(path, place->cache)) ||
	       is_state_of_profile(policy, path);
}

/* A project, or a folder that a rule names, is recorded even if it lies in a shared temp folder. */
static bool is_left_out(const struct policy *policy, const char *path)
{
	static const char *const shared[] = { "/tmp", "/var/tmp", "/dev", "/proc", "/sys" };
	const struct place *place = &policy->place;
	if (is_scratch(policy, path))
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
	return (effect == EFFECT_VACATES || effect == EFFECT_MOVES) && !is_scratch(policy, path) &&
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

/* A run that nobody asked for notes what it could not save, and lets the change through. */
static int tell_journal(struct recorder *self, pid_t thread, struct journal_change *change)
{
	struct steps *steps = steps_of(self);
	bool unasked = steps->heading.traits & RUN_IS_UNASKED;
	bool destroys = change->what & (CHANGES_CONTENT | CHANGES_EXISTENCE);
	change->spare = unasked && destroys && change->path &&
			room_can_rebuild(steps->heading.folder, change->path);
	int error = steps_enter(steps, thread, change->path, &change->journal);
	change->unsaved = error != 0;
	if (error) {
		*((struct recording *)self)->missed = true;
		return error;
	}
	if (destroys)
		((struct recording *)self)->has_saved = true;
	if ((error = journal_before(change->journal, change)) && unasked && change->unsaved)
		journal_thin(change->journal);
	if (error)
		steps_leave(change->journal);
	return error;
}

static void tell_result(struct journal_change *change, bool made)
{
	journal_after(change->journal, change, made);
	/* The command may claim the space of what it has removed before the next tick. */
	if (made && change->journal->unasked && *change->link.text &&
	    change->state.size >= LARGE_FILE)
		room_on_disk(change->journal->store, change->journal->launched, &(uint64_t){ 0 });
	steps_leave(change->journal);
}

/* A launch also hides a folder that it cannot list, and any command can make one so. */
static bool hides_secrets(const struct policy *policy, const char *path)
{
	struct cursor cursor = cursor_at(NULL, policy->matcher, path);
	const struct bound_rule *hides = cursor.covering[RULE_DENY_READ_ALWAYS];
	return (hides && text_equals(hides->source->origin.source, ORIGIN_MASK_SECRETS) &&
		(!cursor.read || cursor.read->kind == RULE_ALLOW_READ)) ||
	       mask_at(policy, path);
}

static int announce(struct call_request *request, const struct found *found, unsigned what,
		    enum change_effect effect)
{
	const struct policy *policy = request->supervisor->policy;
	bool named = found->parent >= 0 && !name_is_dots(found->leaf);
	bool in_temp = is_left_out(policy, found->path);
	/* Files' times lag by a tick, and what the run makes there must look newer than the launch. */
	if (in_temp && !found->exists && takes_from_temp(policy, found->path, EFFECT_MOVES))
		stamps_wait_past(recorder_launched(request->supervisor->recorder));
	bool by_steps = request->supervisor->options->record_steps != STEPS_NONE;
	if ((in_temp && !takes_from_temp(policy, found->path, effect)) ||
	    (in_temp && (by_steps || is_unasked(request)) && effect == EFFECT_VACATES) ||
	    (!named && (what & CHANGES_NAME)))
		return 0;
	if (what == CHANGES_CONTENT && inherited_is(request->supervisor, found) &&
	    is_output(policy, found->path))
		return 0;
	bool destroys = what & (CHANGES_CONTENT | CHANGES_EXISTENCE);
	bool masked = destroys && hides_secrets(policy, found->path);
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
	int error = tell_journal(request->supervisor->recorder, request->tid, change);
	identity_resume(request, paused);
	if (!error)
		request->changes = change;
	if (in_temp || is_unasked(request))
		return 0;
	return change->unsaved ? deny_change(request, found, found->path,
					     why_unsaved(request->arena, error))
			       : error;
}

/* Saves all that lies in a folder which is about to go where nothing is recorded. */
static void announce_contents(struct call_request *request, const struct found *found, int depth)
{
	struct folder_listing listing = { 0 };
	AUTO_CLOSE int fd = open_exact(found->parent, found->leaf, O_PATH | O_DIRECTORY, 0);
	if (fd >= 0 && depth < DEEPEST_TREE)
		listing_read(request->arena, fd_link(fd).text, &listing);
	for (size_t i = 0; i < listing.count; i++) {
		const char *name = listing.items[i].name;
		struct found entry = { .parent = fd,
				       .leaf = name,
				       .object = -1,
				       .path = path_join(request->arena, found->path, name) };
		struct journal_change *earlier = request->changes;
		announce(request, &entry, DEPARTS, EFFECT_MOVES);
		if (request->changes != earlier)
			tell_result(request->changes, true);
		request->changes = earlier;
		announce_contents(request, &entry, depth + 1);
	}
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
	if (!leaves(request, from, to))
		return announce(request, to, CHANGES_NAME, effect);
	return is_unasked(request)
		       ? announce(request, from, CHANGES_CONTENT | CHANGES_ATTRIBUTES, EFFECT_OTHER)
		       : -EXDEV;
}

static int before_rename(struct call_request *request, struct found *from, struct found *to)
{
	bool swap = request->flags & RENAME_SWAP;
	bool gone = leaves(request, from, to);
	/* On EXDEV, mv copies and then removes, and each removal is recorded. */
	bool comes = swap && leaves(request, to, from);
	if ((gone && (swap || S_ISDIR(from->status.st_mode))) || comes) {
		if (!is_unasked(request))
			return -EXDEV;
		announce_contents(request, comes ? to : from, 0);
		return announce(request, comes ? to : from, DEPARTS, EFFECT_MOVES);
	}
	/* A rename between two links to one file does nothing. */
	if (to->exists && from->status.st_ino == to->status.st_ino &&
	    from->status.st_dev == to->status.st_dev)
		swap = true;
	/* The guard puts a copy of one of git's own files in place, and removes the source. */
	const struct policy *policy = request->supervisor->policy;
	gone |= policy->git && git_role_of(policy, to->path).part >= GIT_LOCK;
	if (is_left_out(policy, from->path) && is_left_out(policy, to->path))
		return 0;
	int error = announce(request, from, gone ? DEPARTS : CHANGES_NAME, EFFECT_MOVES);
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

static void log_denial(struct call_request *request, struct journal *journal)
{
	const struct subject *subject = &request->denial.subject;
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
	struct journal *journal =
		steps_enter_begun(steps_of(request->supervisor->recorder), request->tid);
	if (!journal)
		return;
	journal_placed(journal, folder, name);
	steps_leave(journal);
}

static void before_claim(struct call_request *request)
{
	struct stat status;
	if (!is_unasked(request) || (request->flags & ~FALLOC_FL_KEEP_SIZE))
		return;
	AUTO_CLOSE int fd = caller_descriptor(request, request_folder(request, request->call->fd));
	uint64_t offset = request_argument(request, 3), length = request_value(request, 0);
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) && (fcntl(fd, F_GETFL) & ACCESS_BITS) &&
	    offset <= INT64_MAX && offset + length <= caller_limit(request, "Max file size"))
		room_for_claim(steps_of(request->supervisor->recorder)->store,
			       recorder_launched(request->supervisor->recorder), &status, offset,
			       length);
}

static void watching(struct call_request *request)
{
	struct found found;
	if (request->call->action == ACT_ALLOCATE)
		before_claim(request);
	else if (!find_existing(request, true, &found) && S_ISREG(found.status.st_mode))
		journal_note_watched(found.status.st_ino);
}

static void after(struct call_request *request, long result)
{
	for (; request->changes; request->changes = request->changes->earlier)
		tell_result(request->changes, result >= 0 || result == REPLY_SENT);
	struct journal *journal =
		result == -EACCES && request->denial.subject.name
			? steps_enter_begun(steps_of(request->supervisor->recorder), request->tid)
			: NULL;
	if (!journal)
		return;
	log_denial(request, journal);
	steps_leave(journal);
}

static int save_inherited(struct recorder *self, const struct policy *policy, int fd, char *path)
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
	int error = tell_journal(self, 0, &change);
	if (!error)
		tell_result(&change, true);
	return error;
}

/* No call announces a write to a file that the program inherits open. */
static bool save_all_inherited(struct arena *arena, struct recorder *self,
			       const struct policy *policy, const struct run_options *options,
			       struct failure *failure)
{
	enum { STREAMS = 3 };
	char *path = arena_alloc(arena, PATH_MAX + 1, 1);
	for (size_t i = 0; i < STREAMS + options->inherit_count; i++) {
		int fd = i < STREAMS ? (int)i : options->inherit[i - STREAMS];
		int error = save_inherited(self, policy, fd, path);
		if (error && !options->record_by_default)
			return fail_setup(failure, "record", "descriptor %d could write %s, and %s",
					  fd, path, why_unsaved(arena, error));
	}
	return true;
}

static bool begin(struct recorder *self, const struct policy *policy,
		  const struct run_options *options, char *const *argv, struct failure *failure)
{
	struct recording *recording = (struct recording *)self;
	struct arena *arena = recording->arena;
	struct steps *steps = &recording->steps;
	struct journal_heading *heading = &steps->heading;
	steps->store = store_needed(arena, &policy->place, failure);
	steps->budget = steps->whole_budget = options->record_budget;
	steps->program_drives = options->record_steps == STEPS_OF_PROGRAM;
	heading->started = stamps_now();
	heading->folder = policy->place.cwd;
	heading->traits = (options->record_steps ? RUN_IS_STEP : 0) |
			  (options->record_by_default ? RUN_IS_UNASKED : 0);
	heading->words = heading->traits ? title_of_words(arena, argv) : argv;
	heading->tag = options->tag || !options->record_steps
			       ? options->tag
			       : arena_printf(arena, "run-%llx",
					      (long long)recorder_launched(self) / 1000);
	int error = steps_enter(steps, 0, NULL, &recording->first);
	if (error && !options->record_by_default)
		return fail_setup(failure, "record", "cannot begin a journal in %s: %s",
				  steps->store, strerror(-error));
	if (error)
		return true;
	struct journal *journal = recording->first;
	steps_leave(journal);
	bool saved = save_all_inherited(arena, self, policy, options, failure);
	memcpy(self->descriptors, (int[]){ journal->folder, journal->file, journal->events },
	       sizeof(self->descriptors));
	return saved;
}

static void tick(struct recorder *self)
{
	struct recording *recording = (struct recording *)self;
	steps_tick(&recording->steps);
	/* A removal frees no space, so the disk does not show that there is more to drop. */
	if (++recording->ticks % (1000 / TICK_MS) == 0 &&
	    atomic_exchange(&recording->has_saved, false))
		recording->swept_at = 0;
	if (recording->steps.heading.traits & RUN_IS_UNASKED)
		room_on_disk(recording->steps.store, recorder_launched(self), &recording->swept_at);
}

static void end(struct recorder *self)
{
	steps_end(steps_of(self));
}

static void program_ended(struct recorder *self, int status, bool alone)
{
	struct journal_entry entry = { .kind = JOURNAL_STATUS, .value = (uint32_t)status };
	struct journal *journal = steps_enter_begun(steps_of(self), 0);
	if (journal) {
		journal_add(journal, entry, "", 0);
		if (!alone && !journal->unasked)
			journal_flush(journal);
		steps_leave(journal);
	}
	if (alone)
		end(self);
}

static void cut_short(struct recorder *self)
{
	/* The program is killed along with the supervisor, but may be in the middle of a write. */
	enum { DYING_MS = 50 };
	struct journal *journal = ((struct recording *)self)->first;
	if (!journal)
		return;
	poll(NULL, 0, DYING_MS);
	journal_end(journal, true);
	step_free(journal);
}

struct recorder *recorder_new(struct arena *arena)
{
	struct recording *recording = arena_new(arena, struct recording);
	recording->arena = arena;
	recording->steps = (struct steps){ .heading.launched = journal_now(),
					   .program = &recording->table.program,
					   .lock = PTHREAD_MUTEX_INITIALIZER };
	recording->missed =
		mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (recording->missed == MAP_FAILED)
		recording->missed = arena_new(arena, bool);
	recording->table = (struct recorder){ .begin = begin,
					      .descriptors = { -1, -1, -1 },
					      .before = before,
					      .placed = placed,
					      .watching = watching,
					      .after = after,
					      .tick = tick,
					      .program_ended = program_ended,
					      .end = end,
					      .cut_short = cut_short };
	return &recording->table;
}

int64_t recorder_launched(const struct recorder *recorder)
{
	return ((const struct recording *)recorder)->steps.heading.launched;
}

bool recorder_missed(const struct recorder *recorder)
{
	return *((const struct recording *)recorder)->missed;
}
