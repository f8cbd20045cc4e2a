#include "broker/supervisor/files/agent_links.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/keyset.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/files/own_files.h"
#include "broker/supervisor/files/permit.h"
#include "broker/supervisor/files/temp_links.h"
#include "policy/masks.h"
#include "policy/spelling.h"
#include "policy/walk.h"

/* A .env that is missing now will hold secrets once the user has made it. */
static bool may_read(struct call_request *request, const char *path)
{
	return policy_decide(request->supervisor->policy, OP_READ, path).allowed &&
	       !name_is_env_file(path_leaf(path));
}

static bool is_link(const char *path)
{
	return readlink(path, &(char){ 0 }, 1) >= 0;
}

/* Adds these to the links that are watched, and gives them all. */
static struct strings watch(struct call_request *request, struct strings more)
{
	struct strings all = { 0 };
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	if (!state->agent_links) {
		state->agent_links = arena_new(state->lasting, struct keyset);
		state->agent_links->arena = state->lasting;
		strings_add_all(request->arena, &more,
				request->supervisor->policy->masks->agent_links);
	}
	for (size_t i = 0; i < more.count; i++)
		keyset_add_text(state->agent_links, more.items[i]);
	for (size_t i = 0; i < state->agent_links->count; i++)
		strings_add(request->arena, &all, keyset_text(state->agent_links, i));
	return all;
}

/* Another run may have made one since this one began. These are the ones that agents always read. */
static struct strings links_of_other_runs(struct call_request *request)
{
	struct strings names = text_split(request->arena, "AGENTS.md CLAUDE.md GEMINI.md", " ");
	struct strings links = { 0 };
	for (size_t i = 0; i < names.count; i++) {
		const char *path = path_join(request->arena, request->supervisor->policy->place.cwd,
					     names.items[i]);
		if (is_link(path))
			strings_add(request->arena, &links, path);
	}
	return links;
}

/* Gives false if a part of the folder cannot be listed, and so may hold one. */
static bool add_links_in(struct call_request *request, const char *from, const char *to,
			 struct strings *links)
{
	struct project_walk walk = { .arena = request->arena,
				     .place = &request->supervisor->policy->place,
				     .wants = name_is_for_agents };
	bool paused = identity_pause(request);
	walk_project(&walk, from);
	for (size_t i = 0; i < walk.found.count; i++)
		if (is_link(walk.found.items[i]) || errno != EINVAL)
			strings_add(request->arena, links,
				    arena_printf(request->arena, "%s%s", to,
						 walk.found.items[i] + strlen(from)));
	identity_resume(request, paused);
	return !walk.closed.count;
}

/* `at` is to be a symlink to `target`, or else the name of the folder `from`. */
static int check(struct call_request *request, const struct found *at, const char *target,
		 const struct found *from)
{
	static const char why[] =
		"instructions for agents may lead only where the command may read";
	struct strings links = links_of_other_runs(request);
	if (target && name_is_for_agents(path_leaf(at->path)))
		strings_add(request->arena, &links, at->path);
	if (!target && !add_links_in(request, from->path, at->path, &links))
		return -EXDEV;
	links = watch(request, links);
	link_suppose(at->path, target, from ? from->path : NULL);
	for (size_t i = 0; i < links.count; i++)
		if (link_is_diverted(request, links.items[i], may_read))
			return deny_change(request, at, links.items[i], why);
	return 0;
}

static int check_move(struct call_request *request, const struct found *to, struct found *from)
{
	char target[PATH_MAX + 1] = "";
	if (!S_ISLNK(from->status.st_mode))
		return S_ISDIR(from->status.st_mode) ? check(request, to, NULL, from) : 0;
	return readlinkat(found_object(request, from), "", target, PATH_MAX) < 0
		       ? -errno
		       : check(request, to, target, NULL);
}

int agent_links_guard(const struct change *change)
{
	struct call_request *request = change->request;
	if (!request->supervisor->policy->ir->mask_secrets)
		return 0;
	if (!change->from)
		return change->target ? check(request, change->at, change->target, NULL) : 0;
	int error = check_move(request, change->at, change->from);
	return error || !change_is_swap(change) ? error
						: check_move(request, change->from, change->at);
}

static void verify(struct call_request *request, const struct found *at)
{
	struct stat status;
	if (fstatat(at->parent, at->leaf, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    S_ISREG(status.st_mode))
		return;
	struct strings links = watch(request, links_of_other_runs(request));
	link_suppose(at->path, NULL, at->path);
	for (size_t i = 0; i < links.count; i++)
		if (is_link(links.items[i]) && link_is_diverted(request, links.items[i], may_read))
			unlinkat(AT_FDCWD, links.items[i], 0);
}

void agent_links_after(const struct change *change)
{
	if (!change->request->supervisor->policy->ir->mask_secrets)
		return;
	if (change->target || change->from)
		verify(change->request, change->at);
	if (change->from && change_is_swap(change))
		verify(change->request, change->from);
}
