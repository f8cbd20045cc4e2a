#include "broker/supervisor/files/late_masks.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/inotify.h>

#include "base/host.h"
#include "base/keyset.h"
#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "policy/masks.h"
#include "policy/spelling.h"

enum { MOST_WRITTEN = 64 };

/* A file that commands have open for writing. What follows a close may be somebody else's. */
static struct written {
	int file, watch;
	enum { STILL_OPEN, CLOSED, CHANGED_SINCE } state;
	struct stat status;
} written[MOST_WRITTEN];
static atomic_size_t written_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int events = -1;
static const struct masks *masks;
/* The user's files that this run may read and has moved, as their notes would be named. */
static struct arena memory;
static struct keyset moved = { .arena = &memory };

int late_masks_open_note(const char *path)
{
	if (!path)
		return -1;
	struct arena arena = { 0 };
	const char *folder = path_folder(&arena, path), *homes = path_folder(&arena, folder);
	mkdirat(AT_FDCWD, path_folder(&arena, homes), S_IRWXU);
	mkdirat(AT_FDCWD, homes, S_IRWXU);
	mkdirat(AT_FDCWD, folder, S_IRWXU);
	arena_free(&arena);
	return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

static void make_note(const char *path)
{
	close(late_masks_open_note(path));
}

static bool read_text(struct arena *arena, int fd, struct bytes *text)
{
	return !host_read_file(arena, fd_link(fd).text, LARGEST_MASKED_FILE, text);
}

static bool is_being_written(const struct stat *status)
{
	HOLDING(&lock);
	for (size_t i = 0; i < written_count; i++)
		if (same_inode(&written[i].status, status))
			return true;
	return false;
}

static bool was_moved(const char *note)
{
	HOLDING(&lock);
	return note && keyset_has(&moved, note, strlen(note));
}

/* `text` is read if it is NULL. What cannot be read now may be readable later. */
static bool is_users(const struct policy *policy, const struct ir *ir, const char *path, int fd,
		     const struct bytes *text)
{
	struct stat status;
	struct bytes read;
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || is_being_written(&status))
		return false;
	struct arena arena = { 0 };
	if (!text && read_text(&arena, fd, &read))
		text = &read;
	bool users = !text || (mask_is_needed(&arena, policy, ir, path, status.st_ino, *text) &&
			       !(ir == policy->ir &&
				 was_moved(mask_own_note(&arena, masks, status.st_ino, *text))));
	if (users && path_within(path, masks->top) && mask_may_come(policy, path))
		make_note(mask_untracked_note(&arena, masks, path));
	arena_free(&arena);
	return users;
}

bool late_mask_covers(struct call_request *request, const struct found *found, struct bytes text)
{
	const struct policy *policy = request->supervisor->policy;
	return is_users(policy, policy->ir, found->path, found->object, &text);
}

static struct mask late[] = { { .writable = false }, { .writable = true } };

/* The masked files that had a second name at launch. A command may have made that, to wait for a secret. */
static struct stat *linked;
static size_t linked_count;

static bool is_second_name(const char *path)
{
	struct stat status;
	if (!linked_count || lstat(path, &status) < 0)
		return false;
	for (size_t i = 0; i < linked_count; i++)
		if (same_inode(&linked[i], &status))
			return true;
	return false;
}

static bool is_open_to(const struct policy *policy, const char *path)
{
	return policy_decide(policy, OP_READ, path).allowed ||
	       policy_decide(policy, OP_ALTER, path).allowed;
}

static const struct mask *late_mask(const struct policy *policy, const char *path)
{
	bool is_second = is_second_name(path);
	if (!is_second && !mask_may_come(policy, path))
		return NULL;
	struct policy unmasked = *policy;
	unmasked.masks = NULL;
	if (is_second)
		return is_open_to(&unmasked, path) ? &late[false] : NULL;
	AUTO_CLOSE int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	return is_users(policy, policy->ir, path, fd, NULL)
		       ? &late[policy_decide(&unmasked, OP_ALTER, path).allowed]
		       : NULL;
}

void late_masks_start(struct locked_state *state)
{
	const struct policy *policy = state->supervisor->policy;
	masks = policy->ir->mask_secrets ? policy->masks : NULL;
	if (!masks || state->supervisor->plan->routes[GROUP_READ_FILE].action == RET_ALLOW)
		return;
	struct stat status;
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct mask *mask = policy->rules[i].source->mask;
		if (!mask || mask->text || lstat(mask->path, &status) || status.st_nlink < 2)
			continue;
		*arena_push(state->lasting, linked, linked_count) = status;
		/* It stays open, so that no other file can get its inode's number. */
		open(mask->path, O_PATH | O_CLOEXEC);
	}
	struct rule *source = builtin_rule(state->lasting, RULE_DENY_READ_ALWAYS, "a masked file",
					   ORIGIN_MASK_SECRETS);
	source->mask = late;
	policy->masks->late = late_mask;
	policy->masks->late_rule = (struct bound_rule){
		.kind = source->kind, .role = ROLE_BUILTIN, .path = masks->top, .source = source
	};
}

/* What --allow-env or --allow-read shows to this run is still the user's in the next. */
static bool shows_users_secrets(struct call_request *request, struct found *found)
{
	static const struct ir nothing_allowed;
	return found->exists && name_is_maskable(path_leaf(found->path)) &&
	       is_users(request->supervisor->policy, &nothing_allowed, found->path,
			found_object(request, found), NULL);
}

static void note_move(struct call_request *request, const struct found *from)
{
	struct bytes text;
	if (!masks->folder || !read_text(request->arena, from->object, &text) ||
	    !policy_decide(request->supervisor->policy, OP_READ, from->path).allowed)
		return;
	const char *note = mask_own_note(request->arena, masks, from->status.st_ino, text);
	HOLDING(&lock);
	keyset_add(&moved, note, strlen(note));
}

void late_masks_prepare(struct change *change)
{
	struct found *at = change->at, *from = change->from;
	bool opens = change->kind == CHANGE_OPEN && (change->flags & ACCESS_BITS);
	if (!masks || !(opens || from) || !at->path || !name_is_maskable(path_leaf(at->path)) ||
	    found_look(at) || (at->exists && !S_ISREG(at->status.st_mode)))
		return;
	if (from && (!from->path || !S_ISREG(from->status.st_mode) ||
		     found_object(change->request, from) < 0))
		return;
	change->watched = !shows_users_secrets(change->request, at) &&
			  !(from && shows_users_secrets(change->request, from));
	if (from && !change->watched)
		note_move(change->request, from);
}

static void watch(int made)
{
	struct stat status;
	HOLDING(&lock);
	if (events < 0)
		events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	AUTO_CLOSE int file = open(fd_link(made).text, O_PATH | O_CLOEXEC);
	if (fstat(file, &status) < 0 || written_count == MOST_WRITTEN)
		return;
	int number = inotify_add_watch(events, fd_link(file).text, IN_MODIFY | IN_CLOSE_WRITE);
	size_t i = 0;
	while (i < written_count && written[i].watch != number)
		i++;
	if (i == written_count && number >= 0)
		written[written_count++] =
			(struct written){ fd_take(&file), number, STILL_OPEN, status };
}

void late_masks_after(const struct change *change)
{
	struct call_request *request = change->request;
	const struct found *from = change->from;
	char name[CALLER_NAME_SIZE] = "";
	struct bytes text;
	if (!change->watched)
		return;
	if (!from)
		watch(change->made);
	else if (read_text(request->arena, from->object, &text))
		make_note(mask_own_note(request->arena, masks, from->status.st_ino, text));
	/* What git writes is tracked. Any other file may be staged before it gets its secret. */
	caller_name(request, name);
	if (strcmp(name, "git\n") != 0 && path_within(change->at->path, masks->top) &&
	    mask_may_come(request->supervisor->policy, change->at->path))
		make_note(mask_untracked_note(request->arena, masks, change->at->path));
}

/* An event on a file has no name, so all have one size. */
static void take_events(void)
{
	for (struct inotify_event event; read(events, &event, sizeof(event)) > 0;)
		for (struct written *at = written; at < written + written_count; at++)
			if (event.wd < 0 || (event.wd == at->watch && at->state != STILL_OPEN))
				at->state = CHANGED_SINCE;
			else if (event.wd == at->watch && (event.mask & IN_CLOSE_WRITE))
				at->state = CLOSED;
}

void late_masks_settle(void)
{
	if (!written_count)
		return;
	HOLDING(&lock);
	take_events();
	for (size_t i = written_count; i--;) {
		struct written *at = &written[i];
		if (at->state == STILL_OPEN)
			continue;
		struct arena arena = { 0 };
		struct bytes text;
		bool whole = read_text(&arena, at->file, &text);
		take_events();
		if (whole && at->state == CLOSED)
			make_note(mask_own_note(&arena, masks, at->status.st_ino, text));
		arena_free(&arena);
		inotify_rm_watch(events, at->watch);
		fd_close(&at->file);
		*at = written[--written_count];
	}
}
