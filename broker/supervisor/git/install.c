#include "broker/supervisor/git/install.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/host.h"
#include "base/keyset.h"
#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "broker/supervisor/core/caller.h"
#include "broker/supervisor/files/copies.h"
#include "broker/supervisor/files/permit.h"
#include "broker/supervisor/files/own_files.h"
#include "policy/git/settings.h"
#include "policy/matcher.h"
#include "policy/spelling.h"

struct judged_copy {
	struct bytes content;
	mode_t mode;
	int flags; /* for the rename that puts it in place */
};

/* The denial is final, since the content could change between a host's answer and the call's second run. */
static int deny_by(struct call_request *request, const struct found *found,
		   const struct bound_rule *rule)
{
	return deny_path(request, OP_ALTER, found, (struct verdict){ .rule = rule, .final = true });
}

int git_deny(struct call_request *request, const struct found *found, const char *what)
{
	const struct git_guard *guard = request->supervisor->policy->git;
	return deny_by(request, found, git_cite(request->arena, &guard->code_rule, what));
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

void git_rely_on(const struct supervisor *view, const char *path)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	if (!state->git_paths) {
		state->git_paths = arena_new(state->lasting, struct keyset);
		state->git_paths->arena = state->lasting;
	}
	if (path)
		keyset_add_text(state->git_paths, path);
}

struct strings git_relied_on(struct call_request *request, const char *path)
{
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	struct strings within = { 0 };
	for (size_t i = 0; state->git_paths && i < state->git_paths->count; i++)
		if (path_within(keyset_text(state->git_paths, i), path))
			strings_add(request->arena, &within, keyset_text(state->git_paths, i));
	return within;
}

int git_read_descriptor(struct arena *arena, int fd, struct bytes *content)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return -errno;
	if (status.st_size > GIT_FILE_LIMIT)
		return -EFBIG;
	unsigned char *data = arena_alloc(arena, (size_t)status.st_size + 1, 1);
	long size = result_of(pread(fd, data, (size_t)status.st_size, 0));
	*content = (struct bytes){ data, size < 0 ? 0 : (size_t)size };
	return size < 0 ? (int)size : 0;
}

/* `object` is an O_PATH descriptor. Anything but a regular file could lead elsewhere, or block. */
static int read_object(struct call_request *request, int object, const struct found *blamed,
		       struct bytes *content, mode_t *mode)
{
	struct stat status;
	if (object < 0 || fstat(object, &status) < 0)
		return object < 0 ? object : -errno;
	if (!S_ISREG(status.st_mode))
		return git_deny(request, blamed, "a link or a special file among git's own");
	*mode = status.st_mode & GIT_PERMISSIONS;
	AUTO_CLOSE int fd = fd_reopen(request->supervisor, object, O_RDONLY | O_NONBLOCK);
	return fd < 0 ? fd : git_read_descriptor(request->arena, fd, content);
}

static int put_copy(struct call_request *request, const struct found *to,
		    const struct judged_copy *copy)
{
	return copy_install(request, to, copy->content, copy->mode, copy->flags);
}

static int judge(struct call_request *request, int source, const struct found *to,
		 struct git_change change, struct judged_copy *copy)
{
	/* The copy would be nobody's. */
	if (own_files_is_entry(request, to))
		return git_deny(request, to, "one of git's own files in a shared folder");
	int error = read_object(request, source, to, &change.after, &copy->mode);
	if (error)
		return error;
	struct git_judgement judgement =
		git_judge(request->arena, request->supervisor->policy, &change);
	if (judgement.denial)
		return deny_by(request, to, judgement.denial);
	git_rely_on(request->supervisor, judgement.relies_on);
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
	copy->flags = move->kind == CHANGE_LINK ? RENAME_KEEP : request->flags & RENAME_KEEP;
	move->act = install;
	move->details = copy;
	int source = move->restored >= 0 ? move->restored : found_object(request, move->from);
	int error = found_look(to);
	if (!error && to->exists && change.role.part == GIT_CONFIG)
		error = read_object(request, found_object(request, to), to, &change.before,
				    &copy->mode);
	return error ? error : judge(request, source, to, change, copy);
}

/* An entry of a folder that is being adopted, with the path that it is about to have. */
static struct found entry_of(struct call_request *request, int folder, const char *path,
			     const char *name)
{
	return (struct found){ .path = path_join(request->arena, path, name),
			       .parent = folder,
			       .leaf = name,
			       .object = -1 };
}

static int adopt_file(struct call_request *request, const struct found *file, struct git_role role)
{
	struct verdict verdict = verdict_of_rules(request, file->path);
	if (!verdict.allowed && verdict.rule)
		return deny_by(request, file, verdict.rule);
	AUTO_CLOSE int source =
		(int)result_of(openat(file->parent, file->leaf, O_PATH | O_NOFOLLOW | O_CLOEXEC));
	struct judged_copy copy = { 0 };
	int error = judge(request, source, file,
			  (struct git_change){ .path = file->path, .role = role }, &copy);
	return error ? error : put_copy(request, file, &copy);
}

/* Of these folders, a new repository has only hooks, and in it only what its templates had. */
static int adopt_folder(struct call_request *request, const struct found *at, struct git_role role)
{
	struct folder_listing listing;
	AUTO_CLOSE int folder = open_exact(at->parent, at->leaf, O_PATH | O_DIRECTORY, 0);
	if (folder < 0 || listing_read(request->arena, fd_link(folder).text, &listing))
		return git_deny(request, at, "a link or a closed folder among git's own");
	bool hooks = !strcmp(at->leaf, "hooks");
	if (listing.count && !hooks)
		return git_deny(request, at, "a part of a repository that was made beforehand");
	role.part = GIT_HOOK;
	int error = 0;
	for (size_t i = 0; !error && i < listing.count; i++) {
		struct found hook = entry_of(request, folder, at->path, listing.items[i].name);
		if (!git_key_is(hook.leaf, "*.sample"))
			error = adopt_file(request, &hook, role);
	}
	return error;
}

static int adopt_entry(struct call_request *request, struct found *entry, struct git_role role)
{
	int error = found_look(entry);
	if (error || !entry->exists || role.part == GIT_LOCK ||
	    (role.part == GIT_CONFIG && request->supervisor->policy->ir->allow_git_config))
		return error;
	if (role.part == GIT_FOLDER)
		return S_ISREG(entry->status.st_mode) ? 0 : adopt_folder(request, entry, role);
	return S_ISDIR(entry->status.st_mode) ? 0 : adopt_file(request, entry, role);
}

int git_adopt(struct call_request *request, int folder, const char *path)
{
	struct git_role role = git_role_of(request->supervisor->policy, path);
	role.repository = strlen(path);
	int error = folder < 0 ? folder : 0;
	for (const struct git_name *name = git_entries; !error && name->name; name++) {
		struct found entry = entry_of(request, folder, path, name->name);
		role.part = name->part;
		error = adopt_entry(request, &entry, role);
	}
	return error;
}

int git_adopt_around(struct call_request *request, struct found *found)
{
	if (!git_completes_repository(request->supervisor->policy, found->path))
		return 0;
	return git_adopt(request, found->parent, path_folder(request->arena, found->path));
}
