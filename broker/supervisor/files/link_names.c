#include "broker/supervisor/files/link_names.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <time.h>

#include "base/linux/fd.h"
#include "base/linux/stamp.h"
#include "base/path.h"
#include "broker/supervisor/files/own_files.h"
#include "policy/indirect.h"
#include "policy/own_temp.h"
#include "policy/spelling.h"

/* The inode numbers that a whole search met. With it, `chmod -R` of a linked tree searches once. */
struct link_census {
	struct arena arena;
	time_t begun;
	dev_t device;
	ino_t *inodes;
	size_t count;
};

struct search {
	struct call_request *request;
	const struct stat *file;
	struct strings names;
	struct keyset folders; /* by inode, since another run may move one while we look */
	struct link_census census;
};

static bool is_writable(struct call_request *request, const char *path)
{
	struct verdict verdict = policy_decide(request->supervisor->policy, OP_ALTER, path);
	return verdict.allowed || (!verdict.rule && own_files_could_hold(request, path));
}

static bool is_over(const struct search *search)
{
	return search->names.count >= search->file->st_nlink;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a path has names */
static void search_folder(struct search *search, const char *path)
{
	struct arena *arena = search->request->arena;
	struct stat status;
	int fd = is_over(search) ? -1 : open_exact(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);
	AUTO_CLOSE_LIST DIR *list = fd < 0 ? NULL : fdopendir(fd);
	if (!list || fstat(fd, &status) || status.st_dev != search->file->st_dev ||
	    !keyset_add(&search->folders, &status.st_ino, sizeof(ino_t)))
		return;
	struct strings inner = { 0 };
	for (const struct dirent *entry; (entry = readdir(list));) {
		struct link_census *census = &search->census;
		*arena_push(&census->arena, census->inodes, census->count) = entry->d_ino;
		bool may_be_folder = entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN;
		if (name_is_dots(entry->d_name) ||
		    !(may_be_folder || entry->d_ino == search->file->st_ino))
			continue;
		const char *name = path_join(arena, path, entry->d_name);
		if (!is_writable(search->request, name))
			continue;
		if (entry->d_ino != search->file->st_ino)
			strings_add(arena, &inner, name);
		else if (!fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) &&
			 same_inode(&status, search->file))
			strings_add(arena, &search->names, name);
	}
	proc_list_close(&list);
	list = NULL;
	for (size_t i = 0; i < inner.count; i++)
		search_folder(search, inner.items[i]);
}

/* Nearest first, since a project's own links are mostly neighbours. */
static void search_everywhere(struct search *search, const char *path)
{
	struct call_request *request = search->request;
	const struct policy *policy = request->supervisor->policy;
	while (path[1] && is_writable(request, path = path_folder(request->arena, path)))
		search_folder(search, path);
	for (size_t i = 0; i < policy->rule_count; i++)
		if (policy->rules[i].kind == RULE_ALLOW_WRITE)
			search_folder(search, policy->rules[i].path);
	struct strings temp = own_temp_folders(request->arena, policy);
	for (size_t i = 0; policy->ir->allow_own_temp_files && i < temp.count; i++)
		search_folder(search, temp.items[i]);
}

static struct keyset *known_files(struct locked_state *state)
{
	state->link_counts.arena = state->lasting;
	return &state->link_counts;
}

/* The most names that the file can have if none was made outside; 0 for one that is not known. */
static nlink_t *most_names(struct locked_state *state, const struct stamp *stamp)
{
	return keyset_value(known_files(state), stamp, sizeof(*stamp), sizeof(nlink_t));
}

void link_names_note(struct call_request *request, const struct found *file)
{
	struct stamp stamp;
	if (!S_ISREG(file->status.st_mode) || stamp_of(file->object, &stamp) ||
	    !is_writable(request, file->path))
		return;
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	nlink_t *most = most_names(state, &stamp), now = file->status.st_nlink;
	if (now <= *most || now == !file->removed)
		*most = now + 1;
}

bool link_names_are_own(struct call_request *request, const struct found *file)
{
	struct stamp stamp;
	if (stamp_of(file->object, &stamp))
		return false;
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	nlink_t most = *most_names(state, &stamp);
	return most && file->status.st_nlink <= most;
}

bool link_names_copied(struct call_request *request, int shared, int copy, bool note)
{
	struct stamp pair[2];
	if (stamp_of(shared, &pair[0]) || stamp_of(copy, &pair[1]))
		return false;
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	if (note)
		keyset_value(known_files(state), pair, sizeof(pair), 1);
	return keyset_has(known_files(state), pair, sizeof(pair));
}

const char *link_names_former(struct call_request *request, const char *last, const char *note)
{
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	if (!note && !keyset_has(known_files(state), last, strlen(last)))
		return last;
	const char **former = keyset_value(known_files(state), last, strlen(last), sizeof(*former));
	if (note)
		*former = arena_strdup(state->lasting, note);
	return *former;
}

/* A new name sets a file's ctime, so the census holds for one that has not changed since. */
static bool had_one_name(const struct call_request *request, const struct stat *file)
{
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	const struct link_census *census = state->link_census;
	if (!census || census->device != file->st_dev || file->st_ctime + 1 >= census->begun)
		return false;
	size_t names = 0;
	for (size_t i = 0; i < census->count; i++)
		names += census->inodes[i] == file->st_ino;
	return names == 1;
}

static void keep_census(const struct call_request *request, struct link_census *census)
{
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	if (!state->link_census)
		state->link_census = arena_new(state->lasting, struct link_census);
	struct link_census older = *state->link_census;
	*state->link_census = *census;
	*census = older;
}

/* Equal files of unrelated packages are one file in a store, and a patch is meant for one of them. */
static bool is_installed(const struct call_request *request, const char *path)
{
	const struct bound_rule *root =
		policy_decide(request->supervisor->policy, OP_ALTER, path).rule;
	path += root && path_within(path, root->path) ? strlen(root->path) : 0;
	while ((path = strchr(path, '/')))
		if (starts_with_dependencies(++path))
			return true;
	return false;
}

struct strings link_names(struct call_request *request, const struct found *file)
{
	struct search search = { request, &file->status, .folders.arena = request->arena,
				 .census = { .begun = time(NULL), .device = file->status.st_dev } };
	if (!file->removed &&
	    (is_installed(request, file->path) || had_one_name(request, &file->status))) {
		strings_add(request->arena, &search.names, file->path);
		return search.names;
	}
	search_everywhere(&search, file->path);
	if (!is_over(&search))
		keep_census(request, &search.census);
	arena_free(&search.census.arena);
	return search.names;
}
