/*
 * Names what mounts leave unenforced. The limits that the manual lists are accepted, and those of
 * them that weaken a denial are told at each launch. Where a rule's denial is lost, and not just
 * an allow or a report, the gap is marked as one that opens.
 */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "policy/citation.h"
#include "policy/git/guard.h"
#include "policy/masks.h"
#include "policy/guarded.h"
#include "targets/linux/mounts/planner.h"

/* A gap has one of the first three, and may have OPENS too. */
enum weight { REFUSED = 1, TOLD = 2, LISTED = 4, OPENS = 8 };

static void lose(struct mounts_planner *planner, unsigned weight, const char *what)
{
	*arena_push(planner->arena, planner->gaps->items, planner->gaps->count) =
		(struct gap){ .text = arena_printf(planner->arena, "with mounts, %s", what),
			      .accepted = !(weight & REFUSED),
			      .told = weight & TOLD,
			      .opens = weight & OPENS };
}

static void lose_rule(struct mounts_planner *planner, unsigned weight,
		      const struct bound_rule *rule, const char *what)
{
	lose(planner, weight,
	     arena_printf(planner->arena, "%s %s", rule_text(planner->arena, rule), what));
}

/* Whether the user wrote it, rather than a mode, a profile or landstrip itself. */
static bool is_users_own(const struct bound_rule *rule)
{
	return rule->role == ROLE_POLICY && !rule_profile(rule->source);
}

static bool meets_writable(const struct mounts_planner *planner, const struct bound_rule *rule)
{
	const struct mount_steps *steps = &planner->plan->steps;
	for (size_t i = 0; rule->pattern && i < steps->count; i++)
		if (steps->items[i].kind == STEP_WRITABLE &&
		    path_within(steps->items[i].path, rule->path))
			return true;
	return step_covering(planner, rule->path)->kind == STEP_WRITABLE;
}

/* Whether a name that appears after the launch could get another verdict than the rule's. */
static bool misses_later_names(const struct mounts_planner *planner, const struct bound_rule *rule)
{
	if (rule_covers_its_path(rule) && rule->type != ENTRY_MISSING)
		return false;
	if (KIND_BIT(rule->kind) & WRITE_DENIALS)
		return meets_writable(planner, rule);
	if (rule_is_denial(rule->kind))
		return rule->pattern || steps_show(planner, rule->path);
	if (rule->kind == RULE_ALLOW_WRITE)
		return step_covering(planner, rule->path)->kind != STEP_WRITABLE;
	return rule->kind == RULE_ALLOW_SOCKET ||
	       (rule->kind == RULE_ALLOW_READ && !steps_show(planner, rule->path));
}

static void lose_later_names(struct mounts_planner *planner)
{
	const struct policy *policy = planner->policy;
	const struct bound_rule *example = NULL;
	size_t others = 0;
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (!misses_later_names(planner, rule))
			continue;
		bool own = is_users_own(rule);
		unsigned weight = !own ? LISTED : rule_is_final(rule->kind) ? REFUSED : TOLD;
		lose_rule(planner, weight | (rule_is_denial(rule->kind) ? OPENS : 0), rule,
			  "covers only what exists at launch");
		if (!own && rule_is_denial(rule->kind) && !others++)
			example = rule;
	}
	if (example)
		lose(planner, TOLD,
		     arena_printf(planner->arena,
				  "%zu built-in denials cover only what exists at launch, such as "
				  "%s; `landstrip policy validate --backend mounts` lists them",
				  others, rule_text(planner->arena, example)));
}

static void lose_rules(struct mounts_planner *planner)
{
	const struct policy *policy = planner->policy;
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->kind == RULE_HIDE_CONTENT && rule->type == ENTRY_FOLDER &&
		    rule->role != ROLE_BUILTIN)
			lose_rule(planner, LISTED, rule, "hides the names in the folder too");
		else if (rule->kind == RULE_ALLOW_WRITE && !rule->pattern &&
			 !policy_decide(policy, OP_READ, rule->path).allowed)
			lose_rule(planner, is_users_own(rule) ? TOLD : LISTED, rule,
				  "cannot be written, since it cannot be read");
	}
	if (planner->on_file)
		lose_rule(planner, OPENS | (planner->on_file->role == ROLE_POLICY ? TOLD : LISTED),
			  planner->on_file,
			  "and other denials of files end if a process outside replaces the file");
	if (planner->caseless)
		lose_rule(planner, REFUSED, planner->caseless,
			  "can be got round by another spelling, since that folder ignores case");
}

static int socket_option(int fd, int name)
{
	int value = -1;
	getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){ sizeof(value) });
	return value;
}

/* Only a Unix stream stays connected or listening. Even a TCP socket can be connected anew. */
static bool can_be_aimed(int fd)
{
	struct sockaddr peer;
	return socket_option(fd, SO_DOMAIN) != AF_UNIX ||
	       socket_option(fd, SO_TYPE) == SOCK_DGRAM ||
	       (socket_option(fd, SO_ACCEPTCONN) != 1 &&
		getpeername(fd, &peer, &(socklen_t){ sizeof(peer) }) < 0);
}

static void lose_file(struct mounts_planner *planner, int fd)
{
	struct arena *arena = planner->arena;
	const struct policy *policy = planner->policy;
	const char *path =
		policy->place.look(arena, arena_printf(arena, "/proc/self/fd/%d", fd)).target;
	int access = fcntl(fd, F_GETFL) & (O_ACCMODE | O_PATH);
	bool writes = access == O_WRONLY || access == O_RDWR;
	bool reads = access == O_RDONLY || access == O_RDWR;
	struct verdict alter = path ? policy_decide(policy, OP_ALTER, path) : (struct verdict){ 0 };
	if (!path || (!alter.allowed && (!writes || alter.rule)) ||
	    (!reads && !policy_decide(policy, OP_READ, path).allowed))
		lose(planner, TOLD | OPENS,
		     arena_printf(arena,
				  "the rules do not hold for the file on descriptor %d; a pipe "
				  "would prevent that",
				  fd));
	else if (!alter.allowed)
		lose(planner, LISTED,
		     arena_printf(arena,
				  "the mode, owner and times of the file on descriptor %d can be "
				  "changed",
				  fd));
}

/* A descriptor from outside still leads to the mounts, or the network, outside. */
static void lose_descriptor(struct mounts_planner *planner, int fd)
{
	struct stat status;
	if (fstat(fd, &status) < 0 || (fcntl(fd, F_GETFD) & FD_CLOEXEC))
		return;
	bool loose = S_ISSOCK(status.st_mode) && planner->plan->own_network && can_be_aimed(fd);
	if (loose || S_ISDIR(status.st_mode))
		lose(planner, REFUSED,
		     arena_printf(planner->arena,
				  "descriptor %d is a %s, which leads round the rules", fd,
				  loose ? "socket of the network outside" : "folder"));
	if (S_ISREG(status.st_mode) && status.st_nlink)
		lose_file(planner, fd);
}

static void lose_network(struct mounts_planner *planner)
{
	const struct network *network = &planner->policy->ir->network;
	if (planner->sockets == SOCKETS_MASKED)
		lose(planner, TOLD | OPENS,
		     opens_all_unix_sockets(network)
			     ? "sockets that start processes outside are closed only if they have "
			       "a path and are found at launch"
			     : "Unix sockets outside /run and /tmp are closed only if they are "
			       "found at launch; Linux 7.1 closes all");
	if (planner->sockets == SOCKETS_REFUSED)
		lose(planner, LISTED, "the command's own Unix sockets need Linux 7.1, or a rule");
	if (network->allow_local_binding && !network->allow_all)
		lose(planner, TOLD,
		     "allowLocalBinding opens only the command's own loopback, which nothing "
		     "outside shares");
}

static void lose_to_bwrap(struct mounts_planner *planner)
{
	struct mounts_plan *plan = planner->plan;
	for (size_t i = 0; i < plan->steps.count; i++)
		if (plan->steps.items[i].kind == STEP_PIN_LINK)
			gaps_add(planner->arena, &plan->bwrap_gaps, false,
				 arena_printf(planner->arena,
					      "with bwrap, the symlink %s can be replaced",
					      plan->steps.items[i].path));
	/* It makes its mounts slaves of those outside, and has no option to make them private. */
	gaps_tell(planner->arena, &plan->bwrap_gaps,
		  "with bwrap, a filesystem that is mounted outside after the launch appears "
		  "inside, and is not read-only there");
	plan->bwrap_gaps.items[plan->bwrap_gaps.count - 1].opens = true;
}

void mounts_gaps(struct mounts_planner *planner, const struct run_options *options)
{
	const struct plan *layers = &planner->plan->layers;
	if (planner->policy->guarded)
		lose(planner, LISTED | OPENS, GUARDED_FILES_GAP);
	if (planner->policy->ir->mask_secrets)
		lose(planner, LISTED,
		     "a masked file cannot be changed, environment.allow opens nothing in it, "
		     "and " AGENT_LINKS_GAP);
	if (planner->policy->ir->guard_git)
		lose(planner, TOLD | OPENS, GIT_GUARD_GAP);
	lose_rules(planner);
	lose_later_names(planner);
	lose_network(planner);
	lose_to_bwrap(planner);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		lose_descriptor(planner, fd);
	for (size_t i = 0; i < options->inherit_count; i++)
		lose_descriptor(planner, options->inherit[i]);
	lose(planner, LISTED,
	     layers->handled_fs ? "a write-denied named pipe in a write root can be written"
				: "without Landlock, any named pipe can be written");
	lose(planner, LISTED,
	     "a program whose interpreter is /proc/self/exe can change the mode of landstrip's "
	     "file");
	lose(planner, LISTED, "the priority of landstrip's own process group can be changed");
	if (!(layers->scoped & SCOPE_SIGNAL))
		lose(planner, LISTED,
		     "processes in landstrip's own process group can be signalled before Linux "
		     "6.12");
	if (options->traps != TRAPS_NONE)
		lose(planner, options->trap_fd >= 0 ? TOLD : LISTED,
		     "denials are not reported, and nothing is asked");
}
