#include "broker/supervisor/git/install.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <strings.h>
#include <sys/syscall.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/files/copies.h"
#include "broker/supervisor/files/permit.h"
#include "broker/supervisor/files/late_masks.h"
#include "broker/supervisor/files/own_files.h"
#include "broker/supervisor/core/recorder.h"
#include "broker/supervisor/git/relied.h"
#include "policy/git/hooks.h"
#include "policy/git/layout.h"
#include "policy/git/staged.h"
#include "policy/matcher.h"
#include "policy/spelling.h"
#include "policy/git/remotes.h"

struct judged_copy {
	struct bytes content;
	struct stat status; /* git reads again each file that is no older than the index */
	int flags;          /* for the rename that puts it in place */
};

struct adopted_file {
	struct found file; /* under the path that it has now */
	struct judged_copy copy;
	struct adopted_file *next;
};

enum { DEEPEST_ADOPTED = 32, MOST_KEPT = 100 };

/* The denial is final, since the content could change between a host's answer and the call's second run. */
static int deny_by(struct call_request *request, const struct found *found,
		   const struct bound_rule *rule)
{
	return deny_path(request, OP_ALTER, found, (struct verdict){ .rule = rule, .final = true });
}

int git_deny(struct call_request *request, const struct found *found, const char *what)
{
	struct git_judgement judgement = { 0 };
	git_refuse(request->arena, &judgement,
		   git_rule(request->supervisor->policy, GIT_RULE_CODE, found->path), what);
	return deny_by(request, found, judgement.denials);
}

/* A setting can be asked about, since an approval names its value, which is judged anew. */
int git_deny_all(struct call_request *request, const struct found *found,
		 const struct git_judgement *judgement, bool may_ask)
{
	for (size_t i = 0; i < judgement->denial_count; i++)
		may_ask &= judgement->denials[i].source->git_setting != NULL;
	for (size_t i = 0; i < judgement->denial_count; i++) {
		const struct bound_rule *rule = &judgement->denials[i];
		int error = deny_path(request, OP_ALTER, found,
				      (struct verdict){ .rule = rule, .final = !may_ask });
		if (error) {
			request->denial.others = rule + 1;
			request->denial.other_count = judgement->denial_count - i - 1;
			return error;
		}
	}
	for (size_t i = 0; i < judgement->denial_count; i++)
		if (text_starts_with(judgement->denials[i].source->git_setting,
				     "core.hookspath\n")) {
			LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
			git_hooks_approve(state->lasting, request->supervisor->policy,
					  path_folder(request->arena, found->path));
		}
	return 0;
}

static struct verdict verdict_of_rules(const struct call_request *request, const char *path)
{
	const struct policy *policy = request->supervisor->policy;
	struct cursor cursor = cursor_at(NULL, policy->matcher, path);
	return cursor_decide(policy, &cursor, OP_ALTER);
}

bool git_rules_allow(struct call_request *request, struct found *found)
{
	struct verdict verdict = verdict_of_rules(request, found->path);
	return verdict.allowed || (!verdict.rule && own_files_is_own(request, found));
}

int git_read_descriptor(struct arena *arena, int fd, enum git_part part, struct bytes *content)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return -errno;
	if (status.st_size > (part == GIT_INDEX ? (off_t)LARGEST_INDEX : (off_t)GIT_FILE_LIMIT))
		return -EFBIG;
	unsigned char *data = arena_alloc(arena, (size_t)status.st_size + 1, 1);
	long size = result_of(pread(fd, data, (size_t)status.st_size, 0));
	*content = (struct bytes){ data, size < 0 ? 0 : (size_t)size };
	return size < 0 ? (int)size : 0;
}

/* Anything but a regular file could lead elsewhere, or block. */
int git_read_object(struct call_request *request, int object, const struct found *blamed,
		    enum git_part part, struct bytes *content)
{
	struct stat status;
	if (object < 0 || fstat(object, &status) < 0)
		return object < 0 ? object : -errno;
	if (!S_ISREG(status.st_mode))
		return git_deny(request, blamed, "a link or a special file among git's own");
	AUTO_CLOSE int fd = fd_reopen(request->supervisor, object, O_RDONLY | O_NONBLOCK);
	return fd < 0 ? fd : git_read_descriptor(request->arena, fd, part, content);
}

static int put_copy(struct call_request *request, const struct found *to,
		    const struct judged_copy *copy)
{
	return copy_install(request, to, copy->content, copy->status.st_mode & GIT_PERMISSIONS,
			    &copy->status.st_mtim, copy->flags);
}

int git_note_remotes(struct arena *arena, const struct policy *policy, int folder,
		     const struct git_change *change)
{
	struct stat status;
	if (fstat(folder, &status) < 0)
		return -errno;
	struct strings notes = git_remote_notes(arena, policy, status.st_ino, change);
	for (size_t i = 0; i < notes.count; i++) {
		AUTO_CLOSE int note = late_masks_open_note(notes.items[i]);
		if (note < 0)
			return -errno;
	}
	return 0;
}

static int judge(struct call_request *request, int source, const struct found *to,
		 struct git_change change, struct judged_copy *copy)
{
	/* The copy would be nobody's. */
	if (own_files_is_entry(request, to))
		return git_deny(request, to, "one of git's own files in a shared folder");
	int error = git_read_object(request, source, to, change.role.part, &change.after);
	if (error || fstat(source, &copy->status) < 0)
		return error ? error : -errno;
	struct git_judgement judgement =
		git_judge(request->arena, request->supervisor->policy, &change);
	if ((error = git_deny_all(request, to, &judgement, true)) ||
	    (error = git_note_remotes(request->arena, request->supervisor->policy, to->parent,
				      &change)))
		return error;
	for (size_t i = 0; i < judgement.relies_on.count; i++)
		git_rely_for(request, judgement.relies_on.items[i]);
	copy->content = judgement.content;
	return 0;
}

static long install(struct change *change)
{
	const struct found *from = change->from;
	int error = put_copy(change->request, change->at, change->details);
	return error || change->kind != CHANGE_RENAME
		       ? error
		       : result_of(unlinkat(from->parent, from->leaf, 0));
}

int git_install_instead(struct change *move)
{
	struct call_request *request = move->request;
	struct found *to = move->at;
	struct judged_copy *copy = arena_new(request->arena, struct judged_copy);
	struct git_change change = { .path = to->path,
				     .role = git_role_of(request->supervisor->policy, to->path) };
	/* The only locks that get here are those of an index. */
	if (change.role.part == GIT_LOCK)
		change.role.part = GIT_INDEX;
	copy->flags = move->kind == CHANGE_LINK ? RENAME_KEEP : request->flags & RENAME_KEEP;
	move->act = install;
	move->details = copy;
	int source = move->restored >= 0 ? move->restored : found_object(request, move->from);
	int error = found_look(to);
	if (!error && to->exists &&
	    (change.role.part == GIT_CONFIG ||
	     (change.role.part == GIT_POINTER && S_ISREG(to->status.st_mode))))
		error = git_read_object(request, found_object(request, to), to, change.role.part,
					&change.before);
	return error ? error : judge(request, source, to, change, copy);
}

const char *git_keep_refused(struct call_request *request, const struct found *file,
			     struct bytes content)
{
	const struct recorder *recorder = request->supervisor->recorder;
	struct found kept = { .parent = file->parent, .object = -1, .exists = true };
	for (int i = 0; kept.exists && i < MOST_KEPT; i++) {
		kept.leaf = i ? arena_printf(request->arena, "%s.%d" GIT_REFUSED, file->leaf, i)
			      : arena_printf(request->arena, "%s" GIT_REFUSED, file->leaf);
		kept.path = path_join(request->arena, path_folder(request->arena, file->path),
				      kept.leaf);
		kept.looked = false;
		if (found_look(&kept))
			return NULL;
	}
	struct change creation = { request, CHANGE_CREATE, .at = &kept };
	if (!git_rules_allow(request, &kept) || (recorder && recorder->before(request, &creation)))
		return NULL;
	AUTO_CLOSE int fd =
		open_exact(kept.parent, kept.leaf, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
	int error = fd < 0 ? fd : -host_write(fd, content.data, content.size);
	request_finish(request, error);
	return error ? NULL : kept.path;
}

/* The kernel grants such a lease only while nobody has the file open for writing. */
static bool is_out_of_reach(const struct call_request *request, int object)
{
	struct stat status;
	AUTO_CLOSE int fd = fd_reopen(request->supervisor, object, O_RDONLY | O_NONBLOCK);
	return fd >= 0 && !fstat(fd, &status) && status.st_nlink == 1 &&
	       !fcntl(fd, F_SETSIG, SIGURG) && !fcntl(fd, F_SETLEASE, F_RDLCK);
}

bool git_has_writer(const struct call_request *request, int object)
{
	AUTO_CLOSE int fd = fd_reopen(request->supervisor, object, O_RDONLY | O_NONBLOCK);
	return !fcntl(fd, F_SETSIG, SIGURG) && fcntl(fd, F_SETLEASE, F_RDLCK) && errno == EAGAIN;
}

struct adoption {
	struct change *change;
	const char *now, *path; /* the folder's, before and after the change */
	bool is_whole;          /* it will have a HEAD, or the name .git */
};

static int adopt_file(const struct adoption *adoption, const struct found *file,
		      struct git_role role)
{
	struct call_request *request = adoption->change->request;
	struct verdict verdict = verdict_of_rules(request, file->path);
	if (!verdict.allowed && verdict.rule)
		return deny_by(request, file, verdict.rule);
	AUTO_CLOSE int source =
		(int)result_of(openat(file->parent, file->leaf, O_PATH | O_NOFOLLOW | O_CLOEXEC));
	bool stays = S_ISREG(file->status.st_mode) && is_out_of_reach(request, source);
	struct adopted_file *adopted = arena_new(request->arena, struct adopted_file);
	int error = judge(request, source, file,
			  (struct git_change){ .path = file->path, .role = role }, &adopted->copy);
	if (error || (stays && role.part != GIT_POINTER))
		return error;
	adopted->file = *file;
	adopted->file.path = arena_printf(request->arena, "%s%s", adoption->now,
					  file->path + strlen(adoption->path));
	adopted->file.parent =
		request_hold(request, (int)result_of(fcntl(file->parent, F_DUPFD_CLOEXEC, 0)));
	adopted->next = adoption->change->adopted;
	adoption->change->adopted = adopted;
	return adopted->file.parent < 0 ? adopted->file.parent : 0;
}

static int adopt_folder(const struct adoption *adoption, int folder, const char *path, int depth);

/* `entry` has the path that it is about to have. */
/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_ADOPTED bounds it */
static int adopt_entry(const struct adoption *adoption, struct found *entry, int depth)
{
	struct call_request *request = adoption->change->request;
	const struct policy *policy = request->supervisor->policy;
	size_t repository = strlen(adoption->path);
	struct git_role role = git_role_in(policy, entry->path, repository);
	if (!role.part && !adoption->is_whole && !git_layout_leads_to(entry->path + repository + 1))
		return 0;
	int error = found_look(entry);
	if (error || !entry->exists)
		return error;
	if (S_ISDIR(entry->status.st_mode)) {
		AUTO_CLOSE int folder =
			open_exact(entry->parent, entry->leaf, O_PATH | O_DIRECTORY, 0);
		return adopt_folder(adoption, folder, entry->path, depth + 1);
	}
	if (role.part >= GIT_HOOK)
		return adopt_file(adoption, entry, role);
	if (!S_ISREG(entry->status.st_mode))
		return git_deny(request, entry, "a link or a special file among git's own");
	if (role.part || !adoption->is_whole || !git_is_unknown(policy, entry->path, repository))
		return 0;
	return deny_by(request, entry, git_rule(policy, GIT_RULE_UNKNOWN, entry->path));
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_ADOPTED bounds it */
static int adopt_folder(const struct adoption *adoption, int folder, const char *path, int depth)
{
	struct call_request *request = adoption->change->request;
	struct folder_listing listing;
	if (folder < 0 || depth > DEEPEST_ADOPTED ||
	    listing_read(request->arena, fd_link(folder).text, &listing))
		return git_deny(request, &(struct found){ .path = path },
				"a folder among git's own that cannot be looked through");
	int error = 0;
	for (size_t i = 0; !error && i < listing.count; i++) {
		const char *name = listing.items[i].name;
		struct found entry = { .path = path_join(request->arena, path, name),
				       .parent = folder,
				       .leaf = name,
				       .object = -1 };
		error = adopt_entry(adoption, &entry, depth);
	}
	return error;
}

int git_adopt(struct change *change, const struct found *folder, const char *path)
{
	return adopt_folder(&(struct adoption){ change, folder->path, path, true }, folder->object,
			    path, 0);
}

int git_adopt_part(struct change *change, const struct found *folder, const char *path)
{
	struct arena *arena = change->request->arena;
	return adopt_folder(&(struct adoption){ change, path_folder(arena, folder->path),
						path_folder(arena, path), true },
			    folder->object, path, 0);
}

int git_adopt_around(struct change *change, struct found *found)
{
	struct call_request *request = change->request;
	if (!git_completes_repository(request->supervisor->policy, found->path))
		return 0;
	const char *path = path_folder(request->arena, found->path);
	struct stat status;
	bool is_whole = !strcasecmp(found->leaf, "HEAD") ||
			!fstatat(found->parent, "HEAD", &status, AT_SYMLINK_NOFOLLOW);
	return adopt_folder(&(struct adoption){ change, path, path, is_whole }, found->parent, path,
			    0);
}

int git_finish_adopting(struct change *change)
{
	struct call_request *request = change->request;
	const struct recorder *recorder = request->supervisor->recorder;
	int error = 0;
	for (struct adopted_file *at = change->adopted; at && !error; at = at->next) {
		struct change removal = { request, CHANGE_REMOVE, .at = &at->file };
		error = recorder ? recorder->before(request, &removal) : 0;
		if (!error)
			error = put_copy(request, &at->file, &at->copy);
	}
	return error;
}
