#include "broker/supervisor/files/masked.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/console.h"
#include "base/host.h"
#include "base/linux/fd.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/core/git_verb.h"
#include "broker/supervisor/files/copies.h"
#include "broker/supervisor/files/late_masks.h"
#include "broker/supervisor/files/permit.h"
#include "policy/masks.h"
#include "policy/matcher.h"

enum { MOST_APPENDS = 32, PERMISSIONS = S_IRWXU | S_IRWXG | S_IRWXO };
enum { OPEN_OF_TOUCH = O_WRONLY | O_CREAT | O_NOCTTY | O_NONBLOCK };

/* The command could seek in, or truncate, a descriptor of the real file, even under O_APPEND. */
static struct append {
	int memory, file;
	off_t start, written; /* in `memory`, where the masked text comes first if it can be read */
} appends[MOST_APPENDS];
static atomic_size_t append_count;
static pthread_mutex_t appends_lock = PTHREAD_MUTEX_INITIALIZER;

static const struct mask *mask_of(const struct change *change)
{
	return mask_at(change->request->supervisor->policy, change->at->path);
}

/* Cites the rule that hides the file, since one of git's has no other. */
static int refuse(const struct change *change, enum operation operation)
{
	return deny_path(
		change->request, operation, change->at,
		policy_decide(change->request->supervisor->policy, OP_READ, change->at->path));
}

static bool is_regular(struct found *found)
{
	return !found_look(found) && found->exists && S_ISREG(found->status.st_mode);
}

static int read_found(struct call_request *request, struct found *found, struct bytes *content)
{
	struct stat status;
	int object = found_object(request, found);
	if (object < 0 || fstat(object, &status) < 0 || !S_ISREG(status.st_mode))
		return object < 0 ? object : -EACCES;
	return -host_read_file(request->arena, fd_link(object).text, LARGEST_MASKED_FILE, content);
}

/* A file in memory that has the mode and the times of another. */
static int memory_like(struct call_request *request, const struct stat *like, struct bytes content)
{
	const char *name =
		arena_printf(request->arena, "masked %llu %llu", (unsigned long long)like->st_dev,
			     (unsigned long long)like->st_ino);
	int fd = request_hold(request, (int)result_of(memfd_create(name, MFD_CLOEXEC)));
	int error = fd < 0 ? fd : -host_write(fd, content.data, content.size);
	if (error)
		return error;
	futimens(fd, (struct timespec[]){ like->st_atim, like->st_mtim });
	fchmod(fd, (like->st_mode & PERMISSIONS) | S_IRUSR);
	return fd;
}

/* The copy that replaces a masked file has its secrets, and another run may be looking. */
static bool is_a_copy(const struct call_request *request, const struct found *found)
{
	return request->supervisor->policy->masks && found && found->path &&
	       text_starts_with(path_leaf(found->path), COPY_PREFIX);
}

/*
 * GNU cp stops if what it has opened is not the inode that it found by name. It gets a number at
 * which fstat comes to us, so that no other program's calls have to.
 */
static long give(const struct change *opening, const char *name, int fd)
{
	struct call_request *request = opening->request;
	struct notification_addfd add = { request->notification->id, NOTIF_ADDFD_SETFD,
					  (uint32_t)fd, COPIERS_DESCRIPTOR,
					  (uint32_t)opening->flags & O_CLOEXEC };
	if (!words_match("cp\n mv\n install\n", name, text_equals) ||
	    caller_link(request, arena_printf(request->arena, "fd/%d", COPIERS_DESCRIPTOR)) ||
	    fd_control(request->supervisor->listener, NOTIF_ADDFD, &add) < 0)
		return reply_descriptor(request->supervisor, add.id, fd, opening->flags);
	close(fd);
	return COPIERS_DESCRIPTOR;
}

long masked_status(struct call_request *request)
{
	static const char start[] = "/memfd:masked ";
	const char *name = arena_printf(request->arena, "fd/%d", COPIERS_DESCRIPTOR), *path = "";
	const char *link = caller_link(request, name);
	struct stat status;
	if (!link || !text_starts_with(link, start) || caller_stat(request, name, &status) ||
	    (request->call->path &&
	     caller_string(request, request_argument(request, request->call->path), 1, &path)))
		return REPLY_CONTINUE;
	char *inode;
	status.st_dev = strtoull(link + strlen(start), &inode, 10);
	status.st_ino = strtoull(inode, NULL, 10);
	status.st_nlink = 1;
	return caller_write(request, request_value(request, 0), &status, sizeof(status));
}

/* The call may continue whatever its path becomes, since the file stays denied. */
long masked_check(struct call_request *request)
{
	const struct policy *policy = request->supervisor->policy;
	const char *path;
	if (caller_string(request, request_argument(request, request->call->path), PATH_MAX,
			  &path) ||
	    *path != '/' || path_within(path, policy->masks->top))
		return REPLY_CONTINUE;
	const struct mask *mask = mask_at(policy, path);
	return mask && mask->checked_by ? -ENOENT : REPLY_CONTINUE;
}

/* A later checkout would put the stand-ins in the place of the secrets. Git only reads its config. */
static bool git_would_store(const struct change *opening, const char *name)
{
	static const char verbs[] = "add stage commit stash update-index hash-object";
	return !strcmp(name, "git\n") &&
	       !words_match("config gitconfig", path_leaf(opening->at->path), text_starts_with) &&
	       words_match(verbs, git_verb_of(opening->request->arena, opening->request->tid),
			   text_equals);
}

/* Without a mask it is still a copy, which a secret that the file gets later cannot reach. */
static long open_masked(struct change *opening, const struct mask *mask)
{
	struct call_request *request = opening->request;
	const struct policy *policy = request->supervisor->policy;
	bool supplied = mask && mask->text;
	struct bytes text = bytes_of(supplied ? mask->text : "");
	int error = supplied ? 0 : read_found(request, opening->at, &text);
	if (error)
		return error == -EFBIG ? refuse(opening, OP_READ) : error;
	char name[CALLER_NAME_SIZE] = "";
	caller_name(request, name);
	if (mask && mask->path ? !supplied : late_mask_covers(request, opening->at, text)) {
		if (git_would_store(opening, name))
			return deny_change(request, opening->at, opening->at->path,
					   "git would store the stand-ins of a masked file; "
					   "name the file in .gitignore, or else in --allow-read");
		text = mask_text(request->arena, policy->ir, text);
	}
	int memory = memory_like(request, &opening->at->status, text);
	int fd = memory < 0 ? memory : fd_reopen(request->supervisor, memory, O_RDONLY);
	return fd < 0 ? fd : give(opening, name, fd);
}

bool masked_open(struct change *opening, long *result)
{
	const struct policy *policy = opening->request->supervisor->policy;
	const struct mask *mask = mask_of(opening);
	bool awaited = opening->act && opening->at->path && policy->masks && policy->masks->late &&
		       mask_may_come(policy, opening->at->path);
	bool reads = (mask || awaited) &&
		     !(opening->flags & (ACCESS_BITS | O_TRUNC | O_EXCL | O_DIRECTORY)) &&
		     is_regular(opening->at);
	*result = reads ? open_masked(opening, mask) : -EACCES;
	return reads || is_a_copy(opening->request, opening->at);
}

/* Text that went on the last line could make a token there look like something else. */
static bool write_appended(struct append *append)
{
	struct stat given, real;
	char last = '\n', text[4096];
	if (fstat(append->memory, &given) < 0 || given.st_size <= append->written)
		return true;
	for (ssize_t size; append->written < given.st_size; append->written += size) {
		/* The command can change the copy, so what is judged must be what is written. */
		size = pread(append->memory, text, sizeof(text), append->written);
		if (size <= 0)
			return !size;
		if (append->written == append->start && *text != '\n' &&
		    !fstat(append->file, &real) && real.st_size &&
		    pread(append->file, &last, 1, real.st_size - 1) == 1 && last && last != '\n' &&
		    host_write(append->file, "\n", 1))
			return false;
		if (host_write(append->file, text, (size_t)size))
			return false;
	}
	return true;
}

void masked_settle(void)
{
	late_masks_settle();
	if (!append_count)
		return;
	HOLDING(&appends_lock);
	for (size_t i = 0; i < append_count;) {
		/* There is no lease while the command has it open. A lock would hold up its own. */
		struct append *append = &appends[i];
		bool closed = !fcntl(append->memory, F_SETLEASE, F_RDLCK);
		bool written = write_appended(append);
		if (!written) {
			struct arena arena = { 0 };
			console_warn(arena_printf(&arena, "cannot append to a masked file: %s",
						  strerror(errno)));
			arena_free(&arena);
		}
		if (written && !closed) {
			i++;
			continue;
		}
		fd_close(&append->memory);
		fd_close(&append->file);
		memmove(append, append + 1, (append_count - i - 1) * sizeof(*append));
		append_count--;
	}
}

static long open_append(struct change *change)
{
	struct call_request *request = change->request;
	const struct supervisor *supervisor = request->supervisor;
	int access = change->flags & ACCESS_BITS, object = found_object(request, change->at);
	struct bytes text = bytes_of("");
	int error = access == O_RDWR ? read_found(request, change->at, &text) : 0;
	if (error)
		return error == -EFBIG ? refuse(change, OP_READ) : error;
	text = mask_text(request->arena, supervisor->policy->ir, text);
	AUTO_CLOSE int file =
		object < 0 ? object : fd_reopen(supervisor, object, O_RDWR | O_APPEND | O_NONBLOCK);
	AUTO_CLOSE int memory =
		file < 0 ? file
			 : (int)result_of(memfd_create("masked", MFD_CLOEXEC | MFD_ALLOW_SEALING));
	error = memory < 0 ? memory : -host_write(memory, text.data, text.size);
	AUTO_CLOSE int given = error ? error : fd_reopen(supervisor, memory, access | O_APPEND);
	/* A program that truncates the file to write it anew must hear that it cannot. */
	if (given < 0 || fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK) < 0)
		return given < 0 ? given : -errno;
	HOLDING(&appends_lock);
	if (append_count == MOST_APPENDS)
		return -ENFILE;
	appends[append_count] = (struct append){ fd_take(&memory), fd_take(&file), (off_t)text.size,
						 (off_t)text.size };
	append_count++;
	change->made = fd_take(&given);
	return 0;
}

/*
 * Other users must get no new way in. Nor may the owner lose the right to read, since the next
 * launch could then not see a token in a tracked file.
 */
static bool is_harmless_attribute(const struct change *change)
{
	enum { HARMLESS = S_IRWXU | S_IXGRP | S_IXOTH };
	enum action action = change->request->call->action;
	if (action != ACT_CHMOD)
		return action == ACT_UTIME || action == ACT_UTIMES || action == ACT_UTIMENS;
	mode_t mode = (mode_t)request_value(change->request, 0) & ~(mode_t)S_IFMT;
	return (mode & S_IRUSR) && !(mode & ~(change->at->status.st_mode | HARMLESS));
}

static int permit_with_mask(struct change *change)
{
	return change->from ? permit_path(change->request, OP_ALTER, change->from) : 0;
}

/*
 * No undo brings an agent's login back, since the old one may be spent. Agents give each command a
 * session of its own, so only the program's session may remove the login or write in it; that has the
 * jobs of a shell too. A rename onto it stays free: so a nested agent renews it.
 */
static bool loses_login(const struct change *change, struct found *found)
{
	const struct supervisor *supervisor = change->request->supervisor;
	const struct policy *policy = supervisor->policy;
	if (!policy->place.private_home || !found->path ||
	    path_within(found->path, policy->masks->top))
		return false;
	struct cursor cursor = cursor_at(NULL, policy->matcher, found->path);
	const struct bound_rule *hides = cursor.covering[RULE_HIDE_CONTENT],
				*opens = cursor.covering[RULE_ALLOW_WRITE];
	return hides && opens && rule_profile(opens->source) && !strcmp(hides->path, found->path) &&
	       is_regular(found) && getsid(change->request->tid) != getsid(supervisor->program);
}

int masked_prepare(struct change *change)
{
	if (change->puts_back || !change->request->supervisor->policy->masks)
		return 0;
	bool in_place = change->kind == CHANGE_TRUNCATE ||
			(change->kind == CHANGE_OPEN && !(change->flags & O_EXCL));
	struct found *lost = change->from ? change->from : change->at;
	if ((in_place || change->kind == CHANGE_REMOVE || change->from) &&
	    loses_login(change, lost))
		return deny_change(change->request, lost, lost->path,
				   "only the agent itself may change its login");
	if (is_a_copy(change->request, change->at) || is_a_copy(change->request, change->from))
		return -EACCES;
	/* To the rules a masked name is hidden, but most of what goes there can be read. */
	if (change->from && mask_of(change) && permit_path(change->request, OP_READ, change->from))
		return -EACCES;
	int how = change->flags & (ACCESS_BITS | O_APPEND | O_TRUNC | O_EXCL | O_DIRECTORY);
	bool appends_only = change->kind == CHANGE_OPEN &&
			    (how == (O_WRONLY | O_APPEND) || how == (O_RDWR | O_APPEND));
	bool replaces = change->from && change->kind == CHANGE_RENAME && !change->request->flags &&
			is_regular(change->from);
	bool adjusts = change->kind == CHANGE_ATTRIBUTES;
	const struct mask *mask = in_place || replaces || adjusts ? mask_of(change) : NULL;
	if (!mask || !is_regular(change->at)) {
		late_masks_prepare(change);
		return 0;
	}
	/* touch goes on to set the times by name, so there is no denial to report. */
	if (change->kind == CHANGE_OPEN && (change->flags & ~O_CLOEXEC) == OPEN_OF_TOUCH)
		return -EACCES;
	bool keeps = appends_only || replaces || (adjusts && is_harmless_attribute(change));
	if (keeps && change->at->status.st_nlink > !change->at->removed &&
	    (replaces || change->request->supervisor->policy->ir->guard_hard_links))
		return deny_change(change->request, change->at, change->at->path,
				   "a hard link to the masked file would change too, or lose "
				   "the mask; remove that link");
	if (!mask->writable || !keeps)
		return in_place ? refuse(change, OP_WRITE) : 0;
	change->permit = permit_with_mask;
	if (appends_only)
		change->act = open_append;
	return 0;
}

static long replace(struct change *change)
{
	const struct bytes *text = change->details;
	int error = copy_install(change->request, change->at, *text,
				 change->at->status.st_mode & PERMISSIONS, NULL, 0);
	return error ? error : result_of(unlinkat(change->from->parent, change->from->leaf, 0));
}

int masked_restore(struct change *change)
{
	struct call_request *request = change->request;
	const struct policy *policy = request->supervisor->policy;
	if (change->kind != CHANGE_RENAME || change->puts_back || !mask_of(change) ||
	    !change->at->exists)
		return 0;
	struct bytes real, *text = arena_new(request->arena, struct bytes);
	if (request->flags || read_found(request, change->at, &real) ||
	    read_found(request, change->from, text) ||
	    !mask_restore(request->arena, policy->ir, real, text))
		return refuse(change, OP_ALTER);
	change->act = replace;
	change->details = text;
	change->restored = memory_like(request, &change->from->status, *text);
	return change->restored < 0 ? change->restored : 0;
}
