/* The folders that the command gets its own of: /dev, /proc, the temp folders and perhaps /run. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/linux/listing.h"
#include "policy/own_temp.h"
#include "targets/linux/mounts/planner.h"

static bool allows(const struct mounts_planner *planner, enum operation operation, const char *path)
{
	return policy_decide(planner->policy, operation, path).allowed;
}

static bool lies_beneath(const char *path, const char *folder)
{
	return path && path_within(path, folder) && strcmp(path, folder) != 0;
}

static bool is_grant(const struct bound_rule *rule)
{
	return rule->kind == RULE_ALLOW_WRITE || rule->kind == RULE_ALLOW_READ ||
	       rule->kind == RULE_ALLOW_SOCKET;
}

/* Whoever starts in a folder, may write it or names it in a rule means the real one. */
static bool is_wanted_whole(const struct mounts_planner *planner, const char *path)
{
	const struct policy *policy = planner->policy;
	for (size_t i = 0; i < policy->rule_count; i++)
		if (is_grant(&policy->rules[i]) && !strcmp(policy->rules[i].path, path))
			return true;
	return !strcmp(policy->place.cwd, path) || allows(planner, OP_ALTER, path);
}

static bool may_scribble(const struct mounts_planner *planner, const char *path)
{
	const struct ir *ir = planner->policy->ir;
	return ir_has_rule(ir, RULE_ALLOW_WRITE) &&
	       !policy_decide(planner->policy, OP_ALTER, path).rule;
}

/* A mount cannot make a device read-only, so one is there for both uses or for neither. */
static void plan_device(struct mounts_planner *planner, const struct bound_rule *rule)
{
	if (!lies_beneath(rule->path, "/dev") || path_within(rule->path, "/dev/shm"))
		return;
	struct cursor cursor = cursor_at(planner->arena, planner->policy->matcher, rule->path);
	bool usable = allows(planner, OP_READ, rule->path) && allows(planner, OP_WRITE, rule->path);
	bool whole =
		rule->type == ENTRY_OTHER ||
		(rule->type == ENTRY_FOLDER && cursor_uniform(planner->policy, &cursor, OP_READ) &&
		 cursor_uniform(planner->policy, &cursor, OP_WRITE));
	if (rule->kind == RULE_DEVICE && !usable)
		step_add(planner, STEP_MASK, rule->path, NULL);
	else if (rule->kind == RULE_ALLOW_WRITE && usable && whole && !rule->pattern &&
		 strcmp(rule->path, "/dev/ptmx") != 0)
		step_add(planner, STEP_DEVICE, rule->path, NULL);
}

/* The user's terminal is not among the command's own, and ttyname looks for it in /dev. */
static void plan_console(struct mounts_planner *planner)
{
	char name[64];
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (!ttyname_r(fd, name, sizeof(name)) && !access(name, F_OK)) {
			step_add(planner, STEP_DEVICE, "/dev/console",
				 arena_strdup(planner->arena, name));
			return;
		}
}

static void plan_dev(struct mounts_planner *planner)
{
	const struct policy *policy = planner->policy;
	step_add(planner, STEP_DEV, "/dev", NULL);
	strings_add(planner->arena, &planner->plan->writable, "/dev");
	if (!policy_allows_ptys(policy))
		step_add_sealed(planner, "/dev/pts", true);
	for (size_t i = 0; i < policy->rule_count; i++)
		plan_device(planner, &policy->rules[i]);
	plan_console(planner);
	if (!allows(planner, OP_READ, "/dev"))
		step_add_last(planner, STEP_MODE, "/dev", 0111);
	step_add_last(planner, STEP_SEAL, "/dev", 0);
}

/* Root could otherwise change the kernel's settings through it. */
static void plan_proc(struct mounts_planner *planner)
{
	const struct policy *policy = planner->policy;
	if (!allows(planner, OP_READ, "/proc")) {
		step_add_sealed(planner, "/proc", false);
		return;
	}
	step_add(planner, STEP_PROC, "/proc", NULL);
	step_add_last(planner, STEP_SEAL, "/proc", 0);
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		/* A process outside, which is named by its number, is not there to be hidden. */
		if (!lies_beneath(rule->path, "/proc") || allows(planner, OP_READ, rule->path) ||
		    strtol(rule->path + strlen("/proc/"), NULL, 10) ||
		    step_covering(planner, rule->path)->kind != STEP_PROC)
			continue;
		if (rule->type == ENTRY_FOLDER)
			step_add_sealed(planner, rule->path, false);
		else if (rule->type == ENTRY_OTHER)
			step_add(planner, STEP_MASK, rule->path, NULL);
	}
}

/* Some systems reach all their programs through a symlink in /run. */
static void keep_links(struct mounts_planner *planner, const char *folder)
{
	struct folder_listing entries;
	listing_read(planner->arena, folder, &entries);
	for (size_t i = 0; i < entries.count; i++) {
		const char *path = path_join(planner->arena, folder, entries.items[i].name);
		const char *target = planner->policy->place.look(planner->arena, path).target;
		if (target && allows(planner, OP_READ, path))
			step_supply(planner, path, target);
	}
}

static bool is_scratch(const struct ir *ir, const char *path)
{
	return strcmp(path, "/tmp") ? !strcmp(path, "/dev/shm") : ir->private_temp;
}

/*
 * It only holds the private folder, since a file that was moved here would be lost with the memory.
 * Landlock can still let in a file without a name, which tmpfile(3) makes whatever TMPDIR says.
 */
static void plan_tmp(struct mounts_planner *planner)
{
	struct mounts_plan *plan = planner->plan;
	plan->nameless_in_tmp = plan->layers.handled_fs & FS_WRITE_FILE;
	if (!plan->nameless_in_tmp) {
		step_add_sealed(planner, "/tmp", true);
		return;
	}
	step_add(planner, STEP_EMPTY, "/tmp", NULL);
	step_add_last(planner, STEP_MODE, "/tmp", 01777);
	plan->layers.handled_fs |= FS_MAKE_REG | FS_MAKE_DIR | FS_MAKE_SYM | FS_MAKE_FIFO;
}

/* Most sockets are made in these, and an empty folder shuts out those that come later too. */
static bool shuts_out_sockets(const struct mounts_planner *planner, const char *path)
{
	return planner->sockets == SOCKETS_MASKED &&
	       !opens_all_unix_sockets(&planner->policy->ir->network) &&
	       (!strcmp(path, "/run") || !strcmp(path, "/tmp"));
}

bool own_folder_plan(struct mounts_planner *planner, const char *path)
{
	bool scratch = is_scratch(planner->policy->ir, path) && may_scribble(planner, path);
	if (!strcmp(path, "/dev")) {
		plan_dev(planner);
	} else if (!strcmp(path, "/proc")) {
		plan_proc(planner);
	} else if (!(scratch || !strcmp(path, "/dev/shm") || shuts_out_sockets(planner, path)) ||
		   is_wanted_whole(planner, path)) {
		return false;
	} else if (scratch && !strcmp(path, "/tmp")) {
		plan_tmp(planner);
	} else if (scratch) {
		step_add_scratch(planner, path);
	} else {
		step_add_sealed(planner, path, allows(planner, OP_READ, path));
		keep_links(planner, path);
	}
	return true;
}

static void keep_way_to(struct keyset *names, const char *folder, const char *path)
{
	if (!lies_beneath(path, folder))
		return;
	const char *name = path + strlen(folder) + 1;
	keyset_add(names, name, strcspn(name, "/"));
}

struct strings own_folder_kept(struct mounts_planner *planner, const char *path)
{
	const struct policy *policy = planner->policy;
	const struct place *place = &policy->place;
	struct keyset names = { .arena = planner->arena };
	struct strings shown = { 0 };
	if (!strcmp(path, "/dev"))
		strings_add(planner->arena, &shown, "shm");
	if (shown.count || !strcmp(path, "/proc"))
		return shown;
	keep_way_to(&names, path, place->cwd);
	keep_way_to(&names, path, place->home);
	if (place->program)
		keep_way_to(&names, path, place_resolve(planner->arena, place, place->program));
	for (size_t i = 0; i < policy->rule_count; i++)
		if (is_grant(&policy->rules[i]))
			keep_way_to(&names, path, policy->rules[i].path);
	for (size_t i = 0; i < names.count; i++)
		strings_add(planner->arena, &shown, keyset_text(&names, i));
	return shown;
}

static bool is_own_scratch(const struct mounts_planner *planner, const char *path)
{
	const struct mount_step *cover = step_covering(planner, path);
	return cover->kind == STEP_EMPTY && !strcmp(cover->path, path) &&
	       may_scribble(planner, path) && !is_wanted_whole(planner, path);
}

void own_folders_finish(struct mounts_planner *planner)
{
	const struct policy *policy = planner->policy;
	const char *named = getenv("TMPDIR");
	const char *temp =
		place_resolve(planner->arena, &policy->place, named && *named ? named : "/tmp");
	if (policy->ir->allow_own_temp_files)
		gaps_add(planner->arena, planner->gaps, true, OWN_TEMP_GAP);
	struct mounts_plan *plan = planner->plan;
	plan->own_shm = is_own_scratch(planner, "/dev/shm");
	if (!policy_wants_temp(policy, temp ? temp : "/tmp"))
		return;
	if (is_own_scratch(planner, "/tmp"))
		plan->temp = "/tmp/landstrip-private";
	else if (plan->own_shm)
		plan->temp = "/dev/shm/landstrip-private";
	if (plan->temp)
		step_add_scratch(planner, plan->temp);
}
