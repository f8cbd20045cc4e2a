#include "broker/supervisor/git/relied.h"

#include <string.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/files/temp_owners.h"

static bool add(const struct supervisor *view, const char *path)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	state->git_paths.arena = state->lasting;
	return keyset_add_text(&state->git_paths, path);
}

/* Raises the count of the file's bytes that are known, and gives it. A NUL ends each path there. */
static off_t known_bytes(const struct supervisor *view, off_t least)
{
	LOCKED struct locked_state *state = supervisor_lock(view);
	return state->git_paths_read =
		       state->git_paths_read < least ? least : state->git_paths_read;
}

static void catch_up(struct arena *arena, const struct supervisor *view)
{
	AUTO_CLOSE int list = temp_owners_open_git_paths(arena, view->policy, false);
	off_t start = known_bytes(view, 0);
	struct stat status;
	if (list < 0 || fstat(list, &status) < 0 || status.st_size <= start)
		return;
	char *text = arena_alloc(arena, (size_t)(status.st_size - start) + 1, 1);
	ssize_t size = pread(list, text, (size_t)(status.st_size - start), start), used = 0;
	for (; used + (ssize_t)strlen(text + used) < size; used += (ssize_t)strlen(text + used) + 1)
		add(view, text + used);
	known_bytes(view, start + used);
}

void git_rely_on(struct arena *arena, const struct supervisor *view, const char *path)
{
	catch_up(arena, view);
	AUTO_CLOSE int list =
		add(view, path) ? temp_owners_open_git_paths(arena, view->policy, true) : -1;
	if (list >= 0)
		(void)host_write(list, path, strlen(path) + 1);
}

void git_rely_for(struct call_request *request, const char *path)
{
	bool paused = identity_pause(request);
	git_rely_on(request->arena, request->supervisor, path);
	identity_resume(request, paused);
}

struct strings git_relied_on(struct call_request *request, const char *path)
{
	bool paused = identity_pause(request);
	catch_up(request->arena, request->supervisor);
	identity_resume(request, paused);
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	const struct keyset *paths = &state->git_paths;
	struct strings within = { 0 };
	for (size_t i = 0; i < paths->count; i++)
		if (path_within(keyset_text(paths, i), path))
			strings_add(request->arena, &within, keyset_text(paths, i));
	return within;
}
