#include "policy/private_home.h"

#include <string.h>
#include <unistd.h>

#include "base/sha256.h"
#include "base/text.h"
#include "policy/environment.h"
#include "policy/git/settings.h"
#include "policy/indirect.h"
#include "policy/matcher.h"
#include "policy/parameters.h"
#include "policy/spelling.h"
#include "policy/state_folder.h"
#include "policy/walk.h"

static const char hidden_origin[] = ORIGIN_PRIVATE_HOME;
static const char own_origin[] = "the private home";
static const char start_up_origin[] = "a start-up file that landstrip writes";

const char *private_home_profile(struct arena *arena, const struct ir *ir)
{
	struct strings names = { 0 };
	struct text profile = { .arena = arena };
	strings_add_all(arena, &names, ir->home_names);
	names = strings_sorted_once(arena, names);
	for (size_t i = 0; i < names.count; i++)
		text_printf(&profile, "%s%s", i ? " " : "", names.items[i]);
	return text_string(&profile);
}

bool private_home_locate(struct arena *arena, const struct ir *ir, struct place *place,
			 struct failure *failure)
{
	const char *homes = state_find_homes(arena, place).path;
	if (!homes)
		return fail(failure, CODE_POLICY_HOME_UNAVAILABLE,
			    "the private home is kept in the real one; set HOME to its absolute "
			    "path");
	struct text owner = { .arena = arena };
	const char *project = place->look ? project_top(arena, place) : place->cwd;
	text_add_bytes(&owner, project, strlen(project) + 1);
	text_add(&owner, private_home_profile(arena, ir));
	place->private_home = path_join(
		arena, homes, sha256_hex(arena, owner.data, owner.length, HOME_NAME_BYTES));
	place->cache = path_join(arena, place->private_home, ".cache");
	return true;
}

size_t private_home_denials(struct arena *arena, const struct place *place, struct rule **rules)
{
	struct strings hidden = text_split(arena, place->windows ? "" : "/home /Users /root", " ");
	const char *parent = path_folder(arena, place->home);
	/* Windows closes each user's folder to the rest, and only an administrator could close this. */
	if (!place->windows && words_match("home Users", path_leaf(parent), text_equals) &&
	    !strings_have(hidden, parent))
		strings_add(arena, &hidden, parent);
	/* Containers give a user without a home the root folder, which holds the system too. */
	if (place->home[1] && !strings_have(hidden, place->home))
		strings_add(arena, &hidden, place->home);
	size_t count = 0;
	*rules = arena_array(arena, struct rule, hidden.count);
	for (const char **path = hidden.items; path < hidden.items + hidden.count; path++)
		if (!place->look || place->look(arena, *path).type != ENTRY_MISSING)
			(*rules)[count++] =
				*builtin_rule(arena, RULE_DENY_READ, *path, hidden_origin);
	return count;
}

bool rule_hides_real_home(const struct bound_rule *rule)
{
	return rule && rule->source->origin.source == hidden_origin;
}

const char *private_home_twin(struct arena *arena, const struct place *place, const char *path)
{
	if (!place->home[1] || !path_within(path, place->home) ||
	    path_within(path, path_folder(arena, place->private_home)))
		return NULL;
	return arena_printf(arena, "%s%s", place->private_home, path + strlen(place->home));
}

static void add_rule(struct arena *arena, struct policy *policy, enum rule_kind kind,
		     const char *path, const char *origin)
{
	struct rule *rule = builtin_rule(arena, kind, path, origin);
	/* A link in this place is not followed: the launch refuses it. */
	struct resolution where = { .path = path };
	if (policy->place.look)
		where.type = policy->place.look(arena, path).type;
	bind_resolved(arena, policy, rule, ROLE_BUILTIN, &where);
}

/* An allow that a parameter leads into a home could have been aimed by a command. */
static bool is_aimed_into(const struct bound_rule *rule, const char *homes)
{
	return !rule_is_denial(rule->kind) && rule->source->anchor > ANCHOR_HOME &&
	       rule->source->anchor != ANCHOR_PROJECT && path_within(rule->path, homes);
}

/*
 * A tool whose folder the real home lacks makes it in the private one. To let it appear in the real
 * home, Landlock would have to allow executing all that is there.
 */
static bool writes_in_missing_folder(struct arena *arena, const struct place *place,
				     const struct bound_rule *rule)
{
	return rule->kind == RULE_ALLOW_WRITE && rule->source->anchor == ANCHOR_HOME &&
	       rule_profile(rule->source) && place->look && rule->type == ENTRY_MISSING &&
	       (rule->pattern ||
		place->look(arena, path_folder(arena, rule->path)).type == ENTRY_MISSING);
}

static void drop_unsafe_allows(struct arena *arena, struct policy *policy, const char *homes)
{
	size_t kept = 0;
	for (size_t i = 0; i < policy->rule_count; i++)
		if (!is_aimed_into(&policy->rules[i], homes) &&
		    !writes_in_missing_folder(arena, &policy->place, &policy->rules[i]))
			policy->rules[kept++] = policy->rules[i];
	policy->rule_count = kept;
}

/* A profile opens a tool's settings for the sake of the real home. Here the filtered copy serves. */
static void hide_original(struct arena *arena, struct policy *policy, const char *spelled,
			  bool needs_rule)
{
	const char *path = spelled ? place_resolve(arena, &policy->place, spelled) : NULL;
	for (size_t i = path ? policy->rule_count : 0; i--;) {
		struct bound_rule *rule = &policy->rules[i];
		if (rule->kind != RULE_ALLOW_READ || rule->source->anchor != ANCHOR_HOME ||
		    !path_within(path, rule->path) || !rule_profile(rule->source))
			continue;
		needs_rule = true;
		if (!strcmp(path, rule->path))
			memmove(rule, rule + 1, (--policy->rule_count - i) * sizeof(*rule));
	}
	if (path && needs_rule)
		add_rule(arena, policy, RULE_DENY_READ, path, hidden_origin);
}

/* Where a tool insists on reading a file that exists, Linux masks it and Seatbelt hides its name. */
static void hide_originals(struct arena *arena, struct policy *policy)
{
	struct strings entries = policy->ir->home_settings;
	for (size_t i = 0; i < entries.count; i++) {
		bool insists = text_holds(entries.items[i], "\nmaskWhen=");
		if (!text_holds(entries.items[i], "\nkeep=") || (insists && policy->place.windows))
			continue;
		struct strings from = member_values(arena, entries.items[i], "from");
		for (size_t j = 0; j < from.count; j++)
			if (text_starts_with(from.items[j], "${home}"))
				hide_original(arena, policy,
					      parameters_fill(arena, policy, from.items[j]),
					      insists && policy->place.fold_case);
	}
}

static bool is_hidden_with_home(const struct policy *bound, const char *path)
{
	return path && rule_hides_real_home(policy_decide(bound, OP_READ, path).rule);
}

/* Git would pass over hooks that it cannot read, such as a check for leaks before each commit. */
static void reopen_git_folders(struct arena *arena, const struct policy *bound,
			       struct policy *policy)
{
	const struct place *place = &policy->place;
	struct git_settings settings = git_settings_of_user(arena, place);
	for (const struct git_setting *each = settings.items;
	     each < settings.items + settings.count; each++) {
		if (!each->value ||
		    !words_match("core.hookspath init.templatedir", each->key, text_equals))
			continue;
		const char *path = git_path(arena, place, place->cwd, each->value);
		struct resolution where = place_follow(arena, place, "/", path ? path : "/");
		if (where.type == ENTRY_FOLDER && is_hidden_with_home(bound, where.path) &&
		    !path_within(place->home, where.path) && !doubtful_link(arena, place, &where))
			add_rule(arena, policy, RULE_ALLOW_READ, where.path, "git's settings");
	}
}

/*
 * A script needs the packages or the Python environment that it was installed with. A command can
 * put a pyvenv.cfg in its project, so that file opens an environment's parts and not its folder.
 */
static void reopen_installation(struct arena *arena, struct policy *policy, const char *program)
{
	static const char origin[] = "a program on PATH";
	const struct place *place = &policy->place;
	const char *packages = strstr(program, "/node_modules/");
	const char *above = path_folder(arena, path_folder(arena, program));
	add_rule(arena, policy, RULE_ALLOW_READ,
		 packages ? arena_printf(arena, "%.*s/node_modules", (int)(packages - program),
					 program)
			  : program,
		 origin);
	if (packages || path_within(place->home, above) || path_within(place->cwd, above) ||
	    place->look(arena, path_join(arena, above, "pyvenv.cfg")).type != ENTRY_OTHER)
		return;
	struct strings parts = text_split(arena, "pyvenv.cfg bin lib lib64 share", " ");
	for (size_t i = 0; i < parts.count; i++) {
		const char *part = path_join(arena, above, parts.items[i]);
		enum entry_type type = place->look(arena, part).type;
		if (type != ENTRY_LINK && type != ENTRY_MISSING)
			add_rule(arena, policy, RULE_ALLOW_READ, part, origin);
	}
}

/*
 * People link their programs from a folder of dotfiles. Whoever could plant a link in these folders
 * could replace any of the user's commands too, but that is not so of a further link on the way.
 */
static void reopen_linked_programs(struct arena *arena, const struct policy *bound,
				   struct policy *policy)
{
	const struct place *place = &policy->place;
	struct project_walk links = { arena, place, .most_folders = 1 };
	for (const struct bound_rule *rule = bound->rules; rule < bound->rules + bound->rule_count;
	     rule++)
		if (rule->source->anchor == ANCHOR_PATH && !*rule->source->path &&
		    path_within(rule->path, place->home) &&
		    words_match("/. /bin", rule->path + strlen(place->home), text_starts_with) &&
		    !policy_decide(bound, OP_ALTER, rule->path).allowed)
			walk_project(&links, rule->path);
	for (size_t i = 0; i < bound->rule_count; i++) {
		const struct bound_rule *rule = &bound->rules[i];
		const char *above = path_folder(arena, rule->path);
		if (rule->source->anchor == ANCHOR_PATH && !*rule->source->path &&
		    !strcmp(path_leaf(above), "node_modules") && is_hidden_with_home(bound, above))
			add_rule(arena, policy, RULE_ALLOW_READ, above, "a program on PATH");
	}
	for (size_t i = 0; i < links.found.count; i++) {
		const char *link = links.found.items[i];
		struct resolution where =
			place_follow(arena, place, path_folder(arena, link), path_leaf(link));
		if (where.type != ENTRY_OTHER || !where.crossing_count)
			continue;
		where.crossings++, where.crossing_count--;
		if (is_hidden_with_home(bound, where.path) && !access(where.path, X_OK) &&
		    !doubtful_link(arena, place, &where))
			reopen_installation(arena, policy, where.path);
	}
}

/* Without a private home, a path that may be written is readable with no further rule. */
static void reopen_write_roots(struct arena *arena, const struct policy *bound,
			       struct policy *policy)
{
	for (size_t i = 0; i < bound->rule_count; i++) {
		struct bound_rule rule = bound->rules[i];
		if (rule.kind != RULE_ALLOW_WRITE || !is_hidden_with_home(bound, rule.path))
			continue;
		rule.kind = RULE_ALLOW_READ;
		*arena_push(arena, policy->rules, policy->rule_count) = rule;
	}
}

static bool is_reached(const struct policy *policy, enum rule_kind kind, const char *homes)
{
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->kind == kind && path_within(homes, rule->path) &&
		    (rule->pattern || kind == RULE_ALLOW_WRITE))
			return true;
	}
	return false;
}

void bind_private_home(struct arena *arena, struct policy *policy)
{
	const char *own = policy->place.private_home, *homes = path_folder(arena, own);
	drop_unsafe_allows(arena, policy, homes);
	hide_originals(arena, policy);
	add_rule(arena, policy, RULE_HIDE_CONTENT, homes, homes_origin);
	struct policy bound = *policy;
	policy_rebuild(arena, &bound);
	reopen_write_roots(arena, &bound, policy);
	if (policy->place.look) {
		reopen_git_folders(arena, &bound, policy);
		reopen_linked_programs(arena, &bound, policy);
	}
	if (is_reached(policy, RULE_ALLOW_WRITE, homes))
		state_close_other_homes(arena, policy, RULE_DENY_WRITE_ALWAYS, homes, NULL);
	if (is_reached(policy, RULE_ALLOW_READ, homes))
		state_close_other_homes(arena, policy, RULE_DENY_READ_ALWAYS, homes, NULL);
	add_rule(arena, policy, RULE_ALLOW_WRITE, own, own_origin);
	add_rule(arena, policy, RULE_ALLOW_READ, own, own_origin);
	struct strings files = text_split(arena, START_UP_FILES, " ");
	for (size_t i = 0; !policy->place.windows && i < files.count; i++)
		add_rule(arena, policy, RULE_DENY_WRITE_ALWAYS,
			 path_join(arena, own, files.items[i]), start_up_origin);
}

static void set(struct arena *arena, struct strings *variables, const char *name, const char *value)
{
	strings_add(arena, variables, arena_printf(arena, "%s=%s", name, value));
}

struct strings settings_sources(struct arena *arena, const struct policy *policy, const char *entry)
{
	struct strings from = member_values(arena, entry, "from"), paths = { 0 };
	for (size_t i = 0; i < from.count; i++) {
		const char *rest = parameter_at(arena, from.items[i]).rest;
		const char *path = parameters_fill(arena, policy, from.items[i]);
		if (path && place_is_absolute(&policy->place, path) &&
		    !(rest && !strcmp(path, rest)))
			strings_add(arena, &paths, path);
	}
	return paths;
}

/*
 * Whether filesystem.homeSettings reads a file through the variable. If so, `rest` is what follows
 * the variable in that file's path, and `to` is the copy.
 */
static bool names_settings(struct arena *arena, const struct ir *ir, const char *name,
			   const char **rest, const char **to)
{
	const char *sought = arena_printf(arena, "from=${env:%s}", name);
	for (size_t i = 0; i < ir->home_settings.count; i++) {
		const char *found = strstr(ir->home_settings.items[i], sought);
		if (!found)
			continue;
		found += strlen(sought);
		*rest = arena_strndup(arena, found, strcspn(found, "\n"));
		*to = member_value(arena, ir->home_settings.items[i], "to");
		return *to != NULL;
	}
	return false;
}

/* A variable that names a place in the real home would keep its tool from the private one. */
static void redirect(struct arena *arena, const struct policy *policy, const char *variable,
		     struct environment *added)
{
	const struct place *place = &policy->place;
	const char *value = strchr(variable, '='), *rest = NULL, *to = NULL;
	if (!value++ || *value != '/' || strchr(value, ':') ||
	    words_match("HOME= TMPDIR=", variable, text_starts_with))
		return;
	const char *real = place_resolve(arena, place, value);
	const char *twin = private_home_twin(arena, place, value);
	if (!real)
		return;
	twin = twin ? twin : private_home_twin(arena, place, real);
	const char *name = arena_strndup(arena, variable, strcspn(variable, "="));
	bool is_source = names_settings(arena, policy->ir, name, &rest, &to);
	/* A hidden file of settings has its copy wherever it lies, as in a CI job's temp folder. */
	if (!twin && (!is_source || *rest))
		return;
	bool holds_copy = twin && is_source &&
			  !strcmp(arena_printf(arena, "%s%s", twin, rest),
				  path_join(arena, place->private_home, to));
	if (policy_decide(policy, OP_READ, real).allowed && !holds_copy)
		return;
	if (is_source && !*rest)
		strings_add(arena, &added->deny, name);
	else
		set(arena, &added->set, name, twin);
}

/*
 * What a command installs for its user lands in the private twin of a folder on PATH. The twins come
 * last, so that tools go on noting the real paths of the user's programs.
 */
static const char *with_twins(struct arena *arena, const struct policy *policy, const char *path)
{
	struct strings folders = text_split(arena, path, ":");
	for (size_t i = 0; i < folders.count; i++) {
		const char *twin = private_home_twin(arena, &policy->place, folders.items[i]);
		if (twin && !strchr(twin, ':') &&
		    !policy_decide(policy, OP_ALTER, folders.items[i]).allowed)
			path = arena_printf(arena, "%s:%s", path, twin);
	}
	return path;
}

void private_home_environment(struct arena *arena, const struct policy *policy, char **envp,
			      struct environment *rules)
{
	const struct place *place = &policy->place;
	const char *home = place->private_home;
	struct environment added = { .deny = text_split(arena, "XDG_*_HOME ZDOTDIR", " ") };
	strings_add_all(arena, &added.deny, rules->deny);
	rules->deny = added.deny;
	char **passed = environment_apply(arena, rules, envp, NULL, place->windows);
	const char *path = environment_value(passed, "PATH");
	for (char **at = passed; *at; at++)
		redirect(arena, policy, *at, &added);
	set(arena, &added.set, "HOME", home);
	if (place->windows) {
		set(arena, &added.set, "USERPROFILE", home);
		set(arena, &added.set, "APPDATA", path_join(arena, home, "AppData/Roaming"));
	} else if (path) {
		path = with_twins(arena, policy, path);
		set(arena, &added.set, "PATH", path);
		set(arena, &added.set, LAUNCH_PATH_VARIABLE, path);
	}
	rules->deny = added.deny;
	rules->set = variables_join(arena, rules->set, added.set);
}
