/* Walks the policy's automaton over the disk, and adds an entry wherever the verdicts change. */
#include "targets/windows/plan.h"

#include <string.h>

#include "policy/matcher.h"
#include "targets/windows/path.h"

enum { DEEPEST = 1024 };

enum { FILE_KINDS = KIND_BIT(RULE_ALLOW_SOCKET) - 1 };

struct planner {
	struct arena *arena;
	struct policy policy; /* less the rules that open whole drives or the user's caches */
	bool writes_only;
	struct strings spelled; /* sorted: what is taken to exist, with no disk to look at */
	struct acl_plan *plan;
	struct failure *failure;
};

struct acl_node {
	struct acl_node *parent;
	const char *path;
	enum entry_type type;
	unsigned depth;
	struct cursor cursor;
	struct verdict read, write;
	bool granted;        /* at or beneath a tree entry */
	struct rights below; /* what the nearest tree or guard entry hands down */
	bool passable;
};

bool rule_opens_drive(const struct bound_rule *rule)
{
	return (rule->kind == RULE_ALLOW_READ || rule->kind == RULE_ALLOW_WRITE) &&
	       winpath_is_top(rule->path);
}

static void add_entry(struct planner *planner, const struct acl_node *node, enum scope scope,
		      struct acl_access access)
{
	struct acl_plan *plan = planner->plan;
	if (node->type != ENTRY_FOLDER)
		access.below = (struct rights){ 0 };
	*arena_push(planner->arena, plan->entries, plan->entry_count) =
		(struct acl_entry){ node->path, scope, access };
}

/* Tools look at every folder above a file to find its real path. */
static void add_passages(struct planner *planner, struct acl_node *folder)
{
	if (!folder->parent || folder->passable)
		return;
	add_passages(planner, folder->parent);
	folder->passable = true;
	add_entry(planner, folder, SCOPE_PASSAGE, (struct acl_access){ .self.allow = MASK_PASS });
}

static struct rights rights_at(const struct planner *planner, const struct acl_node *node)
{
	struct rights rights = { .allow = MASK_STAT };
	if (node->write.allowed)
		rights.allow |= MASK_WRITE;
	else if (node->write.rule)
		rights.deny |= MASK_DENY_WRITE;
	if (!planner->writes_only && node->read.allowed)
		rights.allow |= MASK_READ;
	else if (!planner->writes_only)
		rights.deny |= MASK_DENY_READ;
	return rights;
}

static void plan_tree(struct planner *planner, struct acl_node *node)
{
	struct rights rights = rights_at(planner, node);
	struct acl_access access = access_of_existing(rights);
	/* A folder that holds a denied path keeps its name, or another could take its place. */
	if (node->write.allowed && node->type == ENTRY_FOLDER &&
	    cursor_denial_below(planner->policy.matcher, &node->cursor))
		access_pin(&access);
	struct acl_access inherited = access_of_existing(node->below);
	if (!node->granted && !planner->writes_only)
		add_passages(planner, node->parent);
	if (!node->granted || !access_equal(&access, &inherited))
		add_entry(planner, node, SCOPE_TREE, access);
	node->granted = true;
	node->below = rights;
}

static bool newly_denied(struct verdict verdict, struct verdict above)
{
	return !verdict.allowed && verdict.rule && verdict.rule != above.rule;
}

static bool names_path(const struct bound_rule *rule, const char *path)
{
	return rule && !rule->pattern && winpath_equal(rule->path, path);
}

static void plan_guard(struct planner *planner, struct acl_node *node)
{
	uint32_t deny = 0;
	if (newly_denied(node->read, node->parent->read) ||
	    names_path(node->cursor.covering[RULE_DENY_READ_ALWAYS], node->path))
		deny |= MASK_DENY_READ;
	if (newly_denied(node->write, node->parent->write))
		deny |= MASK_DENY_WRITE;
	if (!deny || winpath_is_top(node->path))
		return;
	node->below.deny |= deny;
	add_entry(planner, node, SCOPE_GUARD, (struct acl_access){ node->below, node->below });
}

static void plan_node(struct planner *planner, struct acl_node *node)
{
	node->read = cursor_decide(&planner->policy, &node->cursor, OP_READ);
	node->write = cursor_decide(&planner->policy, &node->cursor, OP_WRITE);
	bool read_root = !planner->writes_only && node->read.allowed && node->read.rule;
	if (node->granted || read_root || node->write.allowed)
		plan_tree(planner, node);
	else
		plan_guard(planner, node);
}

/* The kinds of glob that are worth a look at every name in this folder. */
static unsigned kinds_worth_listing(const struct planner *planner, const struct acl_node *node)
{
	const struct cursor *cursor = &node->cursor;
	unsigned kinds = 0;
	if (node->write.allowed)
		kinds |= WRITE_DENIALS;
	else if (!node->write.final)
		kinds |=
			KIND_BIT(RULE_ALLOW_WRITE) |
			(cursor->covering[RULE_ALLOW_WRITE] ? KIND_BIT(RULE_DENY_WRITE_EXCEPT) : 0);
	if (planner->writes_only || node->read.final)
		return kinds;
	if (node->granted && node->read.allowed)
		return kinds | READ_DENIALS;
	return kinds | KIND_BIT(RULE_ALLOW_READ);
}

static int compare_children(const void *a, const void *b)
{
	return strcmp(((const struct child_entry *)a)->name, ((const struct child_entry *)b)->name);
}

static enum entry_type type_at(const struct planner *planner, const char *path)
{
	if (!planner->policy.place.look)
		return winpaths_contain(&planner->spelled, path) ? ENTRY_FOLDER : ENTRY_MISSING;
	struct entry entry = planner->policy.place.look(planner->arena, path);
	/* A fixed link is only another spelling, such as a short name. */
	return entry.fixed ? ENTRY_MISSING : entry.type;
}

static struct listing named_children(const struct planner *planner, const struct acl_node *node)
{
	struct arena *arena = planner->arena;
	struct listing children = { 0 };
	struct strings names =
		cursor_next_names(arena, planner->policy.matcher, &node->cursor, FILE_KINDS);
	winpaths_sort(&names);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		if (i && winpath_equal(name, names.items[i - 1]))
			continue;
		enum entry_type type = type_at(planner, winpath_join(arena, node->path, name));
		if (type != ENTRY_MISSING)
			*arena_push(arena, children.items, children.count) =
				(struct child_entry){ name, type };
	}
	return children;
}

static bool find_children(struct planner *planner, const struct acl_node *node,
			  struct listing *children)
{
	const struct place *place = &planner->policy.place;
	*children = named_children(planner, node);
	unsigned wild = cursor_wild_kinds_below(planner->policy.matcher, &node->cursor);
	struct listing listed = { 0 };
	if (place->list && node->parent && (wild & kinds_worth_listing(planner, node)) &&
	    !place->list(planner->arena, node->path, &listed))
		return fail(planner->failure, CODE_POLICY_IO_FAILED,
			    "cannot list %s to match the policy's globs", node->path);
	struct strings named = { 0 };
	for (size_t i = 0; i < children->count; i++)
		strings_add(planner->arena, &named, children->items[i].name);
	for (size_t i = 0; i < listed.count; i++)
		if (!winpaths_contain(&named, listed.items[i].name))
			*arena_push(planner->arena, children->items, children->count) =
				listed.items[i];
	sort_items(children->items, children->count, sizeof(*children->items), compare_children);
	return true;
}

static bool plan_children(struct planner *planner, struct acl_node *node)
{
	struct listing children;
	if (node->depth > DEEPEST)
		return fail(planner->failure, CODE_POLICY_TRAVERSAL_DEPTH,
			    "a glob reaches more than %d folders deep, in %s", DEEPEST, node->path);
	if (!find_children(planner, node, &children))
		return false;
	for (size_t i = 0; i < children.count; i++) {
		const char *name = children.items[i].name;
		struct acl_node child = {
			.parent = node,
			.path = winpath_join(planner->arena, node->path, name),
			.type = children.items[i].type,
			.depth = node->depth + 1,
			.cursor = cursor_step(planner->arena, planner->policy.matcher,
					      &node->cursor, name, strlen(name)),
			.granted = node->granted,
			.below = node->below,
		};
		plan_node(planner, &child);
		if (child.type == ENTRY_FOLDER && !plan_children(planner, &child))
			return false;
	}
	return true;
}

static struct strings spelled_paths(struct arena *arena, const struct policy *policy)
{
	struct strings paths = { 0 };
	for (size_t i = 0; i < policy->rule_count; i++) {
		const char *path = policy->rules[i].path;
		for (const char *end = path + 1; (end = strchr(end, '/')); end++)
			strings_add(arena, &paths,
				    arena_strndup(arena, path, (size_t)(end - path)));
		strings_add(arena, &paths, path);
	}
	winpaths_sort(&paths);
	return paths;
}

/* Granting a drive or a cache would rewrite the DACL of every file in it. */
static struct policy narrowed(struct arena *arena, const struct policy *policy,
			      struct strings caches)
{
	struct policy narrow = *policy;
	narrow.rules = arena_array(arena, struct bound_rule, policy->rule_count);
	narrow.rule_count = 0;
	for (size_t i = 0; i < policy->rule_count; i++)
		if (!rule_opens_drive(&policy->rules[i]) &&
		    !rule_opens_cache(&policy->rules[i], caches))
			narrow.rules[narrow.rule_count++] = policy->rules[i];
	narrow.matcher = matcher_build(arena, narrow.rules, narrow.rule_count, true);
	return narrow;
}

/*
 * Lists folders to match globs, and changes nothing. If the policy was bound by spelling, each path
 * that it names is taken for a folder that exists and holds nothing else.
 */
static bool make_plan(struct arena *arena, struct emission *emission, struct failure *failure)
{
	const struct policy *policy = emission->binding.policy;
	enum target_id target = emission->binding.artifact->target;
	struct acl_plan *plan = arena_new(arena, struct acl_plan);
	if (!windows_supports(target, policy->ir, failure))
		return false;
	plan->caches = unused_caches(arena, policy);
	struct planner planner = {
		.arena = arena,
		.policy = narrowed(arena, policy, plan->caches),
		.writes_only = target == TARGET_WINDOWS_WRITE_RESTRICTED,
		.spelled =
			policy->place.look ? (struct strings){ 0 } : spelled_paths(arena, policy),
		.plan = plan,
		.failure = failure,
	};
	struct acl_node top = { .path = "/",
				.cursor = cursor_at(arena, planner.policy.matcher, "/") };
	top.read = cursor_decide(&planner.policy, &top.cursor, OP_READ);
	top.write = cursor_decide(&planner.policy, &top.cursor, OP_WRITE);
	if (!plan_children(&planner, &top))
		return false;
	acl_plan_review(arena, target, policy, plan);
	emission->plan = plan;
	emission->gaps = plan->gaps;
	emission->summary = arena_printf(arena, "%zu paths get ACL entries", plan->entry_count);
	return true;
}

/* Every run has a job, which ends with the program, so killOnExit always holds. */
const struct emitter acl_emitter = {
	NULL,
	make_plan,
	{ "on Windows", SYSTEM_WINDOWS,
	  KEYS_OF_EVERY_LAUNCH | KEY_BIT(kill_on_exit) | KEY_BIT(standard_app_container) |
		  KEY_BIT(allow_named_pipes) | KEY_BIT(allow_windows_loopback) },
};
