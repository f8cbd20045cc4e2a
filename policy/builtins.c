/* The rules that every policy gets without asking. */
#include <string.h>

#include "base/text.h"
#include "policy/closed.h"
#include "policy/indirect.h"
#include "policy/matcher.h"
#include "policy/network.h"

struct rule *builtin_rule(struct arena *arena, enum rule_kind kind, const char *path,
			  const char *why)
{
	struct rule *rule = arena_new(arena, struct rule);
	*rule = (struct rule){ .kind = kind,
			       .path = path,
			       .text = path,
			       .origin = { .source = why, .built_in = true } };
	return rule;
}

static void add_real(struct arena *arena, struct policy *policy, enum rule_kind kind,
		     const char *path, const char *why, enum entry_type type)
{
	struct resolution where = { .path = path, .type = type };
	bind_resolved(arena, policy, builtin_rule(arena, kind, path, why), ROLE_BUILTIN, &where);
}

static struct resolution follow(struct arena *arena, const struct place *place, const char *path)
{
	return place_follow(arena, place, place_is_absolute(place, path) ? "/" : place->cwd, path);
}

static bool named_exactly(const struct policy *policy, enum rule_kind kind, const char *path)
{
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->kind == kind && rule->role == ROLE_POLICY && !rule->glob &&
		    !strcmp(rule->path, path))
			return true;
	}
	return false;
}

/* A command that could edit these would widen its own next run. */
static void protect_in_use(struct arena *arena, struct policy *policy, const char *path)
{
	struct resolution where = follow(arena, &policy->place, path);
	if (!where.path || path_under_proc_self(where.path) ||
	    named_exactly(policy, RULE_ALLOW_WRITE, where.path))
		return;
	bind_resolved(arena, policy,
		      builtin_rule(arena, RULE_DENY_WRITE_ALWAYS, where.path,
				   "in use as this run's policy, artifact or cache"),
		      ROLE_IN_USE, &where);
}

static void protect_disk(struct arena *arena, struct policy *policy, const char *path, bool reads)
{
	static const char why[] = "a raw disk, which would get round the path rules";
	if (named_exactly(policy, RULE_ALLOW_WRITE, path))
		return;
	add_real(arena, policy, RULE_DENY_WRITE_ALWAYS, path, why, ENTRY_OTHER);
	if (reads && !named_exactly(policy, RULE_ALLOW_READ, path))
		add_real(arena, policy, RULE_DENY_READ_ALWAYS, path, why, ENTRY_OTHER);
}

static void close_launchers(struct arena *arena, struct policy *policy)
{
	static const char why[] = "starts processes outside";
	static const char sockets[] =
		"run/systemd/private run/systemd/io.systemd.* run/user/*/systemd/private "
		"run/user/*/systemd/io.systemd.* run/user/*/bus **/system_bus_socket "
		"**/docker.sock **/docker.raw.sock **/containerd.sock* **/podman.sock "
		"**/crio.sock **/buildkitd.sock **/cri-dockerd.sock run/containerd run/docker "
		"run/libvirt run/snapd.socket var/lib/lxd/unix.socket var/lib/incus/unix.socket "
		"var/snap/lxd/common/lxd/unix.socket";
	struct resolution root = { .path = "/", .type = ENTRY_FOLDER };
	struct strings patterns = text_split(arena, sockets, " ");
	for (size_t i = 0; i < patterns.count; i++) {
		struct rule *rule = builtin_rule(arena, RULE_DENY_SOCKET, "/", why);
		rule->pattern = patterns.items[i];
		rule->glob = true;
		rule->text = path_join(arena, "/", patterns.items[i]);
		bind_resolved(arena, policy, rule, ROLE_BUILTIN, &root);
	}
	for (size_t i = 0; i < policy->place.launchers.count; i++) {
		struct resolution where =
			follow(arena, &policy->place, policy->place.launchers.items[i]);
		if (where.path)
			add_real(arena, policy, RULE_DENY_SOCKET, where.path, why, where.type);
	}
}

/* The servers of terminals, displays and editors do too, though allowAllUnixSockets opens them. */
bool socket_runs_commands(struct arena *arena, const struct policy *policy, const char *target)
{
	struct network open = { .allow_all_unix_sockets = true };
	/* The ports of Docker, and of the debuggers of Chromium and Node. */
	if (*target != '/' && *target != '@')
		return strchr(target, ':') &&
		       words_match(":2375 :2376 :9222 :9229", strrchr(target, ':'), text_equals);
	if (words_match("/tmux- /screen/ /zellij /.X11-unix/ /wayland- /sway-ipc /i3/ /hypr/ /nvim "
			"/emacs /vscode- /kitty",
			target, text_holds))
		return true;
	if (*target == '@')
		return !network_allows_abstract(&open, OP_CONNECT, target + 1);
	struct policy trial = { .ir = policy->ir, .place = policy->place };
	close_launchers(arena, &trial);
	policy_rebuild(arena, &trial);
	return cursor_at(NULL, trial.matcher, target).covering[RULE_DENY_SOCKET];
}

static void add_devices(struct arena *arena, struct policy *policy)
{
	struct strings devices = text_split(
		arena, "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty", " ");
	for (size_t i = 0; i < devices.count; i++)
		add_real(arena, policy, RULE_DEVICE, devices.items[i], "built-in", ENTRY_OTHER);
}

static void add_temp(struct arena *arena, struct policy *policy, const char *path)
{
	static const char why[] = "the private temp folder";
	policy->place.private_temp = path;
	add_real(arena, policy, RULE_ALLOW_WRITE, path, why, ENTRY_FOLDER);
	add_real(arena, policy, RULE_ALLOW_READ, path, why, ENTRY_FOLDER);
}

static void keep_program_readable(struct arena *arena, struct policy *policy)
{
	struct resolution where = follow(arena, &policy->place, policy->place.program);
	if (where.path && where.type != ENTRY_FOLDER &&
	    program_may_be_reopened(arena, policy, &where))
		add_real(arena, policy, RULE_ALLOW_READ, where.path, "the program being run",
			 where.type);
}

void bind_builtins(struct arena *arena, struct policy *policy)
{
	const struct place *place = &policy->place;
	const struct ir *ir = policy->ir;
	bool reads = ir_limits_reads(ir);

	for (size_t i = 0; i < place->in_use.count; i++)
		protect_in_use(arena, policy, place->in_use.items[i]);
	for (size_t i = 0; i < place->disks.count; i++)
		protect_disk(arena, policy, place->disks.items[i], reads);
	if (place->program && reads)
		keep_program_readable(arena, policy);
	if (place->private_temp)
		add_temp(arena, policy, place->private_temp);
	if (place->windows)
		return;
	add_devices(arena, policy);
	bind_closed(arena, policy);
	if (opens_any_unix_socket(ir))
		close_launchers(arena, policy);
}

void policy_grant_temp(struct arena *arena, struct policy *policy, const char *path)
{
	size_t before = policy->rule_count;
	add_temp(arena, policy, path);
	matcher_add(arena, policy->matcher, policy->rules + before, policy->rule_count - before);
}
