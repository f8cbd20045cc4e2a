#include "broker/supervisor/files/agent_links.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/files/late_masks.h"
#include "broker/supervisor/files/own_files.h"
#include "broker/supervisor/files/permit.h"
#include "broker/supervisor/files/temp_links.h"
#include "policy/masks.h"
#include "policy/spelling.h"
#include "policy/walk.h"

enum { LARGEST_LINK_LIST = 1 << 22 };

/* A .env that is missing now will hold secrets once the user has made it. */
static bool may_read(struct call_request *request, const char *path)
{
	return policy_decide(request->supervisor->policy, OP_READ, path).allowed &&
	       !name_is_maskable(path_leaf(path));
}

static bool is_link(const char *path)
{
	return readlink(path, &(char){ 0 }, 1) >= 0;
}

/* Others may have made one since this run began: a run, or the user in the starting folder. */
static struct strings known_links(struct call_request *request, struct strings *listed)
{
	struct arena *arena = request->arena;
	const struct policy *policy = request->supervisor->policy;
	struct strings links = text_split(arena, "AGENTS.md CLAUDE.md GEMINI.md", " ");
	struct bytes list;
	for (size_t i = 0; i < links.count; i++)
		links.items[i] = path_join(arena, policy->place.cwd, links.items[i]);
	strings_add_all(arena, &links, policy->masks->agent_links);
	bool paused = identity_pause(request);
	if (policy->masks->link_list &&
	    !host_read_file(arena, policy->masks->link_list, LARGEST_LINK_LIST, &list))
		for (size_t at = 0; at < list.size; at += strlen((const char *)list.data + at) + 1)
			strings_add(arena, listed, (const char *)list.data + at);
	identity_resume(request, paused);
	strings_add_all(arena, &links, *listed);
	return links;
}

/* A link that cannot be listed could not be guarded. No agent looks in the private temp folder. */
static bool list_link(struct call_request *request, const char *link)
{
	const struct policy *policy = request->supervisor->policy;
	struct stat status;
	if (policy->place.private_temp && path_within(link, policy->place.private_temp))
		return true;
	bool paused = identity_pause(request);
	AUTO_CLOSE int fd = late_masks_open_note(policy->masks->link_list);
	identity_resume(request, paused);
	return !fstat(fd, &status) && status.st_size < LARGEST_LINK_LIST / 2 &&
	       !host_write(fd, link, strlen(link) + 1);
}

static bool is_wanted(const char *name)
{
	return name_is_for_agents(name) || name_is_maskable(name);
}

/* Gives false if the folder has a late mask, or a part that cannot be listed and so may have a link. */
static bool add_links_in(struct call_request *request, const char *from, const char *to,
			 struct strings *links)
{
	struct project_walk walk = { .arena = request->arena,
				     .place = &request->supervisor->policy->place,
				     .wants = is_wanted };
	bool masked = false;
	bool paused = identity_pause(request);
	walk_project(&walk, from);
	for (size_t i = 0; i < walk.found.count; i++)
		if (name_is_maskable(path_leaf(walk.found.items[i])))
			masked |= mask_at(request->supervisor->policy, walk.found.items[i]) != NULL;
		else if (is_link(walk.found.items[i]) || errno != EINVAL)
			strings_add(request->arena, links,
				    arena_printf(request->arena, "%s%s", to,
						 walk.found.items[i] + strlen(from)));
	identity_resume(request, paused);
	return !walk.closed.count && !masked;
}

/* Outside, the agent would save its login through a link there: in the project, or over any file. */
static bool is_shared_login(const struct policy *policy, const char *path)
{
	const struct bound_rule *rule = policy_decide(policy, OP_ALTER, path).rule;
	return policy->place.private_home && !path_within(path, policy->place.private_home) &&
	       rule && rule->role == ROLE_POLICY && rule_profile(rule->source) &&
	       rule->source->anchor != ANCHOR_PROJECT;
}

/* `at` is to be a symlink to `target`, or else the name of the folder `from`. */
static int check(struct call_request *request, const struct found *at, const char *target,
		 const struct found *from)
{
	static const char why[] =
		"instructions for agents may lead only where the command may read";
	if (target && is_shared_login(request->supervisor->policy, at->path))
		return deny_change(request, at, at->path, "an agent's login cannot be made a link");
	struct strings listed = { 0 }, links = known_links(request, &listed);
	size_t known = links.count;
	if (target && name_is_for_agents(path_leaf(at->path)))
		strings_add(request->arena, &links, at->path);
	if (!target && !(from->path && add_links_in(request, from->path, at->path, &links)))
		return -EXDEV;
	link_suppose(at->path, target, from ? from->path : NULL);
	for (size_t i = 0; i < links.count; i++)
		if ((i >= known || is_link(links.items[i]) || errno == EACCES) &&
		    link_is_diverted(request, links.items[i], may_read))
			return deny_change(request, at, links.items[i], why);
	for (size_t i = known; i < links.count; i++)
		if (!strings_have(listed, links.items[i]) && !list_link(request, links.items[i]))
			return deny_change(
				request, at, links.items[i],
				"a link to instructions cannot be noted in ~/.landstrip");
	return 0;
}

static int check_move(struct call_request *request, const struct found *to, struct found *from)
{
	if (!S_ISLNK(from->status.st_mode))
		return S_ISDIR(from->status.st_mode) ? check(request, to, NULL, from) : 0;
	const char *target = link_text(request->arena, found_object(request, from), "");
	return *target ? check(request, to, target, NULL) : -errno;
}

int agent_links_guard(struct change *change)
{
	struct call_request *request = change->request;
	if (!request->supervisor->policy->ir->mask_secrets)
		return 0;
	if (!change->from)
		return change->target ? check(request, change->at, change->target, NULL) : 0;
	/* A hard link would show later logins in the project. mv copies instead. */
	const struct policy *policy = request->supervisor->policy;
	if (change->from->path &&
	    is_shared_login(policy, change->at->path) !=
		    is_shared_login(policy, change->from->path) &&
	    !S_ISLNK(change->from->status.st_mode))
		return -EXDEV;
	int error = check_move(request, change->at, change->from);
	return error || !change_is_swap(change) ? error
						: check_move(request, change->from, change->at);
}

void agent_links_after(struct call_request *request, const struct found *at)
{
	struct stat status;
	if (!request->supervisor->policy->ir->mask_secrets ||
	    fstatat(at->parent, at->leaf, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    S_ISREG(status.st_mode))
		return;
	struct strings links = known_links(request, &(struct strings){ 0 });
	link_suppose(at->path, NULL, at->path);
	for (size_t i = 0; i < links.count; i++)
		if (is_link(links.items[i]) && link_is_diverted(request, links.items[i], may_read))
			unlinkat(AT_FDCWD, links.items[i], 0);
}
