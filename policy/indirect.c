#include "policy/indirect.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "policy/citation.h"
#include "policy/matcher.h"
#include "policy/spelling.h"

enum { STICKY = 01000 };

static bool is_work_tree(struct arena *arena, const struct place *place, const char *folder)
{
	return place->look(arena, path_join(arena, folder, ".git")).type != ENTRY_MISSING;
}

/* As git does, this passes over what another user may have put above the starting directory. */
static bool is_foreign(struct arena *arena, const struct place *place, const char *tree)
{
	struct stat start, top, git;
	return !stat(place->cwd, &start) && !stat(tree, &top) &&
	       !lstat(path_join(arena, tree, ".git"), &git) &&
	       (top.st_dev != start.st_dev || (top.st_mode & STICKY) ||
		(git.st_uid != start.st_uid && git.st_uid != top.st_uid));
}

struct strings enclosing_work_trees(struct arena *arena, const struct place *place)
{
	struct strings trees = { 0 };
	for (const char *tree = place->cwd; place->look && !place->windows && tree[1] &&
					    !(place->home && path_within(place->home, tree));
	     tree = path_folder(arena, tree))
		if (is_work_tree(arena, place, tree))
			strings_add(arena, &trees, tree);
	return trees;
}

const char *project_top(struct arena *arena, const struct place *place)
{
	struct strings trees = enclosing_work_trees(arena, place);
	return trees.count && !is_foreign(arena, place, trees.items[0]) ? trees.items[0]
									: place->cwd;
}

static bool is_first_name(const char *names, const char *name)
{
	return text_starts_with(names, name) && strchr("/", names[strlen(name)]);
}

bool starts_with_dependencies(const char *names)
{
	return words_match(DEPENDENCY_FOLDERS, names, is_first_name);
}

const char *outermost_top(struct arena *arena, const struct place *place)
{
	struct strings trees = enclosing_work_trees(arena, place);
	return trees.count ? trees.items[trees.count - 1] : place->cwd;
}

bool path_is_projects(struct arena *arena, const struct place *place, const char *path)
{
	const char *top = outermost_top(arena, place);
	return path_within(path, top) && top[1] && !(place->home && path_within(place->home, top));
}

static bool starts_in_project(const struct rule *rule)
{
	return rule->anchor == ANCHOR_CWD || rule->anchor == ANCHOR_PROJECT;
}

/* The others start where a variable says, or in a folder of landstrip's. */
static bool has_plain_anchor(const struct rule *rule)
{
	return rule->anchor <= ANCHOR_HOME || rule->anchor == ANCHOR_PROJECT;
}

const char *anchor_folder(struct arena *arena, const struct place *place, const struct rule *rule)
{
	const char *folders[] = {
		[ANCHOR_ROOT] = "/", [ANCHOR_CWD] = place->cwd, [ANCHOR_HOME] = place->home
	};
	return rule->anchor == ANCHOR_PROJECT ? project_top(arena, place)
	       : has_plain_anchor(rule)       ? folders[rule->anchor]
					      : NULL;
}

/*
 * People link their tools and settings from home and its dot folders. Those are no project, unless
 * they are a work tree or hold the starting directory. Nor are the system's, which root can write.
 */
static bool is_for_settings(struct arena *arena, const struct place *place, const char *folder)
{
	static const char system[] = "/var /home /mnt /usr/bin /usr/local/bin /etc/alternatives";
	if (words_match(system, folder, text_equals))
		return true;
	if (!path_is_in(folder, place->home))
		return false;
	const char *name = folder + strlen(place->home);
	return !*name || !strcmp(name, "/.local/share") || !strcmp(name, "/.local/bin") ||
	       (name[1] == '.' && !strchr(name + 1, '/') && !path_within(place->cwd, folder) &&
		!is_work_tree(arena, place, folder));
}

static bool leads_to_home(struct arena *arena, const struct place *place, const char *link)
{
	const char *home = place->variable ? place->variable(arena, "HOME") : NULL;
	struct resolution way = place_follow(arena, place, "/", home ? home : "");
	for (size_t i = 0; i < way.crossing_count; i++)
		if (!strcmp(way.crossings[i].link, link))
			return true;
	return false;
}

static bool could_be_planted(struct arena *arena, const struct place *place,
			     const struct crossing *crossing)
{
	return !place->windows && !crossing->fixed &&
	       !is_for_settings(arena, place, path_folder(arena, crossing->link)) &&
	       !leads_to_home(arena, place, crossing->link);
}

/*
 * A link that stays in its own folder, such as "current", opens only what its maker could write.
 * That is not so in a temp folder, where a command may make entries beside those of others.
 */
static bool stays_in(const char *folder, const char *target)
{
	const char *name = strrchr(folder, '/');
	return path_within(target, folder) && strcmp(name, "/tmp") != 0 &&
	       strcmp(name, "/shm") != 0;
}

const char *doubtful_link(struct arena *arena, const struct place *place,
			  const struct resolution *where)
{
	for (size_t i = 0; where->path && i < where->crossing_count; i++) {
		const char *link = where->crossings[i].link;
		if (!stays_in(path_folder(arena, link), where->path) &&
		    could_be_planted(arena, place, &where->crossings[i]))
			return link;
	}
	return NULL;
}

bool crosses_project_link(struct arena *arena, const struct place *place,
			  const struct resolution *where)
{
	for (size_t i = 0; i < where->crossing_count; i++) {
		struct resolution one = { .path = where->path,
					  .crossings = &where->crossings[i],
					  .crossing_count = 1 };
		if (doubtful_link(arena, place, &one) &&
		    paths_overlap(outermost_top(arena, place),
				  path_folder(arena, one.crossings->link)))
			return true;
	}
	return false;
}

bool crosses_users_link(const struct resolution *where)
{
	for (size_t i = 0; i < where->crossing_count; i++)
		if (!where->crossings[i].fixed)
			return true;
	return false;
}

bool allow_is_indirect(struct arena *arena, const struct place *place, const struct rule *rule,
		       const struct resolution *where)
{
	if (rule_is_denial(rule->kind) || rule->kind == RULE_DENY_WRITE_EXCEPT)
		return false;
	if (!has_plain_anchor(rule) || (starts_in_project(rule) && !*rule->path))
		return true;
	/* A login that the policy names in full may be linked from any depth of a dot folder. */
	const char *link = doubtful_link(arena, place, where);
	return link && (starts_in_project(rule) || !path_is_in(link, place->home) ||
			link[strlen(place->home) + 1] != '.');
}

bool denial_is_reopened(const struct ir *ir, const struct rule *rule)
{
	if (rule->anchor != ANCHOR_VARIABLE || !(KIND_BIT(rule->kind) & READ_DENIALS))
		return false;
	for (const struct rule *other = ir->rules; other < ir->rules + ir->rule_count; other++)
		if (other->kind == RULE_ALLOW_READ && !strcmp(other->text, rule->text))
			return true;
	return false;
}

/* Such a denial is what the allows for toolchains and for the project are there to lift. */
static bool hides_all_of_home(const struct policy *direct, const struct bound_rule *denial)
{
	return rule_covers_its_path(denial) &&
	       path_within(direct->place.home ? direct->place.home : "/", denial->path);
}

/* The denial that makes a secret of the place, or NULL. */
static const struct bound_rule *secret_at(const struct policy *direct, const struct rule *allow,
					  const struct resolution *where)
{
	struct cursor cursor = cursor_at(NULL, direct->matcher, where->path);
	struct verdict read = cursor_decide(direct, &cursor, OP_READ);
	const struct bound_rule *hidden = cursor.covering[RULE_HIDE_CONTENT];
	/* The cache is a folder of our own, even among the hidden data of a Flatpak editor. */
	if (read.allowed || allow->anchor == ANCHOR_CACHE)
		return NULL;
	/* To hide a folder of projects and reopen the one at hand is a policy's own affair. */
	if (has_plain_anchor(allow))
		return hidden && rule_profile(hidden->source) ? hidden : NULL;
	if (hidden && !hides_all_of_home(direct, hidden))
		return hidden;
	bool aimed = crosses_users_link(where) || !strcmp(read.rule->path, where->path);
	return aimed && !hides_all_of_home(direct, read.rule) ? read.rule : NULL;
}

const char *indirect_objection(struct arena *arena, const struct policy *direct,
			       const struct rule *rule, const struct resolution *where)
{
	const struct bound_rule *secret = secret_at(direct, rule, where);
	if (secret)
		return arena_printf(arena, "does not open what %s hides", rule_text(arena, secret));
	const char *link =
		has_plain_anchor(rule) ? NULL : doubtful_link(arena, &direct->place, where);
	return link ? arena_printf(arena, NOT_FOLLOWED, link) : NULL;
}

/* A link may have changed since the program was found, so what it leads to now must be one too. */
bool program_may_be_reopened(struct arena *arena, const struct policy *policy,
			     const struct resolution *where)
{
	struct policy bound = *policy;
	for (size_t i = 0; i < where->crossing_count; i++) {
		if (!could_be_planted(arena, &policy->place, &where->crossings[i]))
			continue;
		if (!bound.matcher)
			policy_rebuild(arena, &bound);
		struct verdict read = policy_decide(&bound, OP_READ, where->path);
		if (read.allowed)
			return true;
		bool hides_link_too = rule_covers_its_path(read.rule) &&
				      path_within(where->crossings[i].link, read.rule->path);
		if (!(hides_link_too || hides_all_of_home(&bound, read.rule)) ||
		    access(where->path, X_OK) < 0)
			return false;
	}
	return true;
}
