/*
 * Which files are masked. An earlier command may have made, linked, shut or staged anything here,
 * so as to have this launch pass a file over.
 */
#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/blob.h"
#include "base/files.h"
#include "base/host.h"
#include "base/sha256.h"
#include "policy/git/content.h"
#include "policy/git/settings.h"
#include "policy/indirect.h"
#include "policy/masks.h"
#include "policy/matcher.h"
#include "policy/own_temp.h"
#include "policy/secret.h"
#include "policy/spelling.h"
#include "policy/state_folder.h"
#include "policy/walk.h"

enum { LARGEST_SEARCHED_INDEX = 1 << 27, NOTE_NAME_BYTES = 16 };

/* A login in one of these sends reads to the supervisor, which then masks it. */
#define MACHINE_LOGINS                                                                             \
	"/etc/npmrc /usr/etc/npmrc /usr/local/etc/npmrc /etc/pip.conf /etc/xdg/pip/pip.conf "      \
	"/etc/uv/uv.toml /etc/gemrc /etc/gitconfig /etc/environment"

/* These hold logins and no examples, so git's tracking one does not excuse a change in it. */
#define LOGIN_FILES ".npmrc .yarnrc .yarnrc.yml .pypirc"
#define FIXTURE_FOLDERS "/fixtures/ /__fixtures__/ /testdata/"

struct finder {
	struct arena *arena;
	struct policy *policy;
	const char *index_path; /* the one that was read last */
	struct bytes index;
};

static bool equals_in_any_case(const char *name, const char *word)
{
	return !strcasecmp(name, word);
}

/* NAME, NAME.SOMETHING, NAME2, an editor's NAME~, #NAME# or .NAME.un~, or "NAME copy". */
static bool is_version_of(const char *name, const char *word)
{
	name += *name == '#' || (*name == '.' && name[1] == '.');
	return !strncasecmp(name, word, strlen(word)) &&
	       strchr(".~# 0123456789", name[strlen(word)]);
}

static bool name_is_env_file(const char *name)
{
	return is_version_of(name, ".env") &&
	       !words_match(".example .sample .template .dist", strrchr(name, '.'), text_equals);
}

/* The supervisor asks this at each open. */
static bool ends_in_one_of(const char *text, const char *const *ends)
{
	for (size_t length = strlen(text), size; *ends; ends++)
		if ((size = strlen(*ends)) <= length && !strcmp(text + length - size, *ends))
			return true;
	return false;
}

bool name_is_maskable(const char *name)
{
	static const char names[] = LOGIN_FILES " .env .envrc .dev.vars .flaskenv .secrets .netrc "
						".pgpass .git-credentials";
	static const char stages[] = "local dev development staging prod production";
	const char *dot = strrchr(name, '.');
	/* Most of a project's names end here. */
	if (!dot || !(strchr(".#", *name) || strpbrk(name, "vV")) ||
	    words_match(".example .sample .template .dist", dot, text_equals))
		return false;
	const char *end = strstr(name, ".env.");
	if (is_version_of(dot, ".env") || words_match(".env- .env_", name, text_starts_with) ||
	    (end && words_match(".env.bak .env.swp .env.swo .env.un~", end, text_equals)))
		return !words_match("example sample template", name, text_holds);
	if (text_starts_with(name, ".secrets."))
		return !words_match("example sample template baseline", name, text_holds);
	if (text_starts_with(name, "env."))
		return words_match(stages, name + strlen("env."), text_equals);
	return strchr(".#", *name) && words_match(names, name, is_version_of);
}

bool name_is_for_agents(const char *name)
{
	static const char names[] =
		"AGENTS.md AGENT.md AGENTS.override.md CLAUDE.md CLAUDE.local.md GEMINI.md QWEN.md "
		"CONTEXT.md CRUSH.md WARP.md CONVENTIONS.md SKILL.md copilot-instructions.md "
		".cursorrules .clinerules .windsurfrules .goosehints .rules";
	const char *dot = strrchr(name, '.');
	return dot && (dot == name || !strcasecmp(dot, ".md")) &&
	       words_match(names, name, equals_in_any_case);
}

static bool is_wanted(const char *name)
{
	return name_is_maskable(name) || !strcmp(name, ".git") || name_is_for_agents(name);
}

const struct mask *mask_at(const struct policy *policy, const char *path)
{
	if (!path || !policy->masks)
		return NULL;
	const struct bound_rule *rule =
		cursor_at(NULL, policy->matcher, path).covering[RULE_DENY_READ_ALWAYS];
	const struct mask *mask = rule ? rule->source->mask : NULL;
	if (mask)
		return strcasecmp(mask->path, path) ? NULL : mask;
	return policy->masks->late ? policy->masks->late(policy, path) : NULL;
}

static void deny(struct arena *arena, struct policy *policy, enum rule_kind kind,
		 const struct resolution *where, struct mask *mask)
{
	struct rule *rule = builtin_rule(arena, kind, where->path, ORIGIN_MASK_SECRETS);
	rule->mask = mask;
	bind_resolved(arena, policy, rule, ROLE_BUILTIN, where);
}

static void rebuild(struct arena *arena, struct policy *policy, size_t first_new_rule)
{
	bind_caseless_twins(arena, policy, first_new_rule);
	policy_rebuild(arena, policy);
}

const char *folder_of_notes(struct arena *arena, const struct place *place)
{
	const char *homes = state_find_homes(arena, place).path;
	return homes && !access(place->home, W_OK) ? path_join(arena, homes, ".masks") : NULL;
}

static struct masks *masks_new(struct arena *arena, const struct place *place)
{
	struct masks *masks = arena_new(arena, struct masks);
	masks->top = outermost_top(arena, place);
	masks->folder = folder_of_notes(arena, place);
	return masks;
}

void mask_add(struct arena *arena, struct policy *policy, const char *path, const char *text,
	      const char *checked_by)
{
	struct mask *mask = arena_new(arena, struct mask);
	size_t first = policy->rule_count;
	*mask = (struct mask){ .path = path, .text = text };
	if (checked_by)
		mask->checked_by =
			strcmp(checked_by, "statx") ? CHECKED_BY_ACCESS : CHECKED_BY_STATX;
	if (!policy->masks)
		policy->masks = masks_new(arena, &policy->place);
	policy->masks->count += !checked_by;
	policy->masks->checked_by |= mask->checked_by;
	deny(arena, policy, RULE_DENY_READ_ALWAYS,
	     &(struct resolution){ .path = path, .type = ENTRY_OTHER }, mask);
	rebuild(arena, policy, first);
}

/* Only the user's own entry for the file itself counts, not one for a folder or from a variable. */
static bool is_reopened(const struct bound_rule *rule, const char *path)
{
	return rule && rule->role == ROLE_POLICY && !rule_profile(rule->source) &&
	       (rule->source->anchor <= ANCHOR_HOME || rule->source->anchor == ANCHOR_PROJECT) &&
	       (!rule_covers_its_path(rule) || !strcmp(rule->path, path));
}

/* No note says who wrote these, so they count only where no command can. */
static bool holds_logins(const struct policy *policy, const char *path)
{
	static const char *const ends[] = { "/npmrc",     "/pip.conf",    "/uv.toml",
					    "/gemrc",     "condarc",      "/maven/settings.xml",
					    "/gitconfig", "/.git/config", "/etc/environment",
					    NULL };
	if (!ends_in_one_of(path, ends))
		return false;
	struct arena arena = { 0 };
	struct cursor cursor = cursor_at(NULL, policy->matcher, path);
	bool closed =
		!cursor.covering[RULE_ALLOW_WRITE] &&
		!(policy->ir->allow_own_temp_files && own_temp_could_make(&arena, policy, path));
	arena_free(&arena);
	return closed;
}

/* Other formats end in .env too, such as Babylon.js's textures. */
static bool is_binary(const char *path)
{
	return *path_leaf(path) != '.' && ends_in_one_of(path, (const char *[]){ ".env", NULL }) &&
	       starts_no_text(host_first_byte(path));
}

bool mask_may_come(const struct policy *policy, const char *path)
{
	const struct masks *masks = policy->masks;
	bool by_name = name_is_maskable(path_leaf(path));
	if (!by_name && !holds_logins(policy, path))
		return false;
	bool inside = path_within(path, masks->top);
	for (const char *at = path + (inside ? strlen(masks->top) : 0); (at = strchr(at, '/'));)
		if (starts_with_dependencies(++at) && strchr(at, '/') != strrchr(at, '/'))
			return false;
	struct cursor cursor = cursor_at(NULL, policy->matcher, path);
	struct verdict read = cursor_decide(policy, &cursor, OP_READ);
	/* The private folders are the command's. A profile opens caches of packages, and logins. */
	if (!inside && read.rule &&
	    (read.rule->role == ROLE_BUILTIN || (by_name && rule_profile(read.rule->source))))
		return false;
	return read.allowed && !is_reopened(read.rule, path) &&
	       !strings_have(masks->tracked, path) && !is_binary(path) &&
	       (inside || !words_match(FIXTURE_FOLDERS, path, text_holds));
}

/* Reads the index of the nearest work tree around a file, and gives the file's name in it. */
static const char *read_index(struct finder *finder, const char *path)
{
	struct arena *arena = finder->arena;
	struct place place = finder->policy->place;
	place.cwd = path_folder(arena, path);
	const char *tree = project_top(arena, &place), *git = path_join(arena, tree, ".git");
	struct bytes pointer;
	if (!git_read_file(arena, git, &pointer) && pointer.size)
		git = git_pointer_target(arena, &place, tree, (const char *)pointer.data);
	const char *index = git ? path_join(arena, git, "index") : "";
	if (strcmp(index, finder->index_path) != 0 &&
	    (file_type_of(arena, index) != FILE_IS_REGULAR ||
	     host_read_file(arena, index, LARGEST_SEARCHED_INDEX, &finder->index)))
		finder->index = (struct bytes){ 0 };
	finder->index_path = index;
	return path + strlen(tree) + 1;
}

static bool index_holds(const struct finder *finder, struct bytes part)
{
	return bytes_find(finder->index, 0, part) < finder->index.size;
}

/* A command cannot know the name that git has for the real text. */
static bool is_staged(struct finder *finder, const char *path, struct bytes content)
{
	read_index(finder, path);
	return index_holds(finder, hex_bytes(finder->arena, blob_name(finder->arena, content)));
}

/* An entry ends with the name's length in one byte or more, the name and a NUL. */
static bool is_listed(struct finder *finder, const char *path)
{
	const char *name = read_index(finder, path);
	char *entry = arena_printf(finder->arena, "?%s", name);
	entry[0] = (char)strlen(name);
	return index_holds(finder, (struct bytes){ (unsigned char *)entry, strlen(name) + 2 });
}

static const char *state_file(struct arena *arena, const struct masks *masks, const char *kind,
			      struct bytes key)
{
	return masks->folder ? arena_printf(arena, "%s/%s-%s", masks->folder, kind,
					    sha256_hex(arena, key.data, key.size, NOTE_NAME_BYTES))
			     : NULL;
}

const char *state_note(struct arena *arena, const char *folder, const char *kind,
		       const char *subject)
{
	return state_file(arena, &(struct masks){ .folder = folder }, kind, bytes_of(subject));
}

const char *mask_untracked_note(struct arena *arena, const struct masks *masks, const char *path)
{
	return state_file(arena, masks, "untracked", bytes_of(path));
}

/* The inode follows a move, and keeps a command's copy from speaking for the user's file. */
const char *mask_own_note(struct arena *arena, const struct masks *masks, uint64_t inode,
			  struct bytes text)
{
	return state_file(arena, masks, arena_printf(arena, "own-%llx", (unsigned long long)inode),
			  text);
}

static bool has_secrets(struct arena *arena, const struct ir *ir, struct bytes text)
{
	return memcmp(mask_text(arena, ir, text).data, text.data, text.size) != 0;
}

static bool holds_users_secrets(struct finder *finder, const struct ir *ir, const char *path,
				uint64_t inode, struct bytes text)
{
	const char *own = mask_own_note(finder->arena, finder->policy->masks, inode, text);
	return has_secrets(finder->arena, ir, text) &&
	       !(own && file_type_of(finder->arena, own) == FILE_IS_REGULAR) &&
	       !is_staged(finder, path, text);
}

bool mask_is_needed(struct arena *arena, const struct policy *policy, const struct ir *ir,
		    const char *path, uint64_t inode, struct bytes text)
{
	struct policy copy = *policy;
	return holds_users_secrets(&(struct finder){ arena, &copy, .index_path = "" }, ir, path,
				   inode, text);
}

bool mask_comes(struct arena *arena, const struct policy *policy, const char *path)
{
	struct stat status;
	struct bytes text;
	return !lstat(path, &status) && S_ISREG(status.st_mode) && mask_may_come(policy, path) &&
	       !host_read_file(arena, path, LARGEST_MASKED_FILE, &text) &&
	       mask_is_needed(arena, policy, policy->ir, path, status.st_ino, text);
}

static bool state_write(struct arena *arena, const char *path, struct bytes content)
{
	struct failure ignored;
	return folder_make_private(arena, path_folder(arena, path), &ignored) &&
	       file_replace(arena, path, content, &ignored);
}

/* No index says which files came with an unpacked archive, so there a folder's name has to. */
static bool is_fixture(const struct finder *finder, const char *found)
{
	return !name_is_env_file(path_leaf(found)) &&
	       words_match(finder->index.size ? FIXTURE_FOLDERS
					      : FIXTURE_FOLDERS " /test/ /tests/ /spec/ /examples/",
			   found + strlen(finder->policy->masks->top), text_holds);
}

/* Once the answer is no it stays so, whatever a command then does to the file or the index. */
static bool came_with_project(struct finder *finder, const char *found, const char *path,
			      bool has_users_token)
{
	struct arena *arena = finder->arena;
	const struct place *place = &finder->policy->place;
	struct masks *masks = finder->policy->masks;
	const char *note = mask_untracked_note(arena, masks, path);
	if (!note || place->look(arena, note).type != ENTRY_MISSING)
		return false;
	bool listed = !has_users_token && (is_listed(finder, path) || is_fixture(finder, found));
	if (listed)
		strings_add(arena, &masks->tracked, path);
	else
		*arena_push(arena, masks->notes, masks->note_count) =
			(struct mask_note){ note, bytes_of("") };
	return listed;
}

void masks_remember(struct arena *arena, const struct policy *policy)
{
	const struct masks *masks = policy->masks;
	for (size_t i = 0; masks && i < masks->note_count; i++)
		state_write(arena, masks->notes[i].path, masks->notes[i].content);
}

/* A copy lasts, so it has no secret at all, not even one that environment.allow names. */
void masks_copy(struct arena *arena, const struct policy *policy)
{
	for (size_t i = 0; i < policy->rule_count; i++) {
		struct mask *mask = policy->rules[i].source->mask;
		struct bytes text = bytes_of(mask && mask->text ? mask->text : "");
		if (!mask || mask->copy ||
		    (!mask->text && host_read_file(arena, mask->path, LARGEST_MASKED_FILE, &text)))
			continue;
		text = mask_text(arena, &(struct ir){ 0 }, text);
		const char *copy = state_file(arena, policy->masks, "text", text);
		mask->copy = copy && (file_type_of(arena, copy) == FILE_IS_REGULAR ||
				      state_write(arena, copy, text))
				     ? copy
				     : NULL;
	}
}

void masks_warn_of_git(struct arena *arena, struct policy *policy)
{
	for (size_t i = 0; policy->masks && i < policy->masks->configs.count; i++)
		strings_add(arena, &policy->warnings,
			    arena_printf(arena,
					 "git will fail, since %s holds a login and is hidden; "
					 "take the login out (with actions/checkout, set "
					 "persist-credentials: false), or name the file in "
					 "--allow-read",
					 policy->masks->configs.items[i]));
}

/* What is shut now, its owner's command can open. */
static void hide_if_ours(struct finder *finder, const char *path)
{
	struct stat status, top;
	const struct place *place = &finder->policy->place;
	struct resolution where = { .path = path, .type = place->look(finder->arena, path).type };
	bool anothers = !stat(path, &status) && !stat(place->cwd, &top) &&
			status.st_uid != top.st_uid && access(path, X_OK) < 0;
	if (!anothers)
		deny(finder->arena, finder->policy, RULE_DENY_READ_ALWAYS, &where, NULL);
}

static bool needs_mask(struct finder *finder, const char *found, const char *path, uint64_t inode)
{
	struct bytes text;
	const struct ir *ir = finder->policy->ir;
	const char *name = path_leaf(found);
	if (!strcmp(found, path) && is_binary(path))
		return false;
	/* What cannot be read now may be readable later. */
	bool unread = host_read_file(finder->arena, path, LARGEST_MASKED_FILE, &text);
	if (!name_is_maskable(name))
		return unread || has_secrets(finder->arena, ir, text);
	bool users = unread || holds_users_secrets(finder, ir, path, inode, text);
	/* The project's own passwords are examples, but a token that git lacks is the user's. */
	if (!words_match(LOGIN_FILES, name, text_equals) &&
	    came_with_project(finder, found, path,
			      users && !unread && text_has_token((const char *)text.data)))
		return false;
	finder->policy->masks->awaited |=
		name_is_env_file(name) && !unread && !is_staged(finder, path, text);
	return users;
}

/* `guarded` says that the guard of git judges each change to the file. */
static void consider(struct finder *finder, const char *found, bool guarded)
{
	struct arena *arena = finder->arena;
	struct policy *policy = finder->policy;
	struct stat status;
	int error = stat(found, &status) < 0 ? errno : 0;
	if (error == EACCES && policy->place.look(arena, found).type != ENTRY_LINK)
		hide_if_ours(finder, path_folder(arena, found));
	if (error || !S_ISREG(status.st_mode))
		return;
	struct resolution where = place_follow(arena, &policy->place, "/", found);
	struct verdict read =
		where.path ? policy_decide(policy, OP_READ, where.path) : (struct verdict){ 0 };
	struct verdict write = where.path ? policy_decide(policy, OP_ALTER, where.path) : read;
	if ((read.allowed ? is_reopened(read.rule, where.path)
			  : guarded || !write.allowed || is_reopened(write.rule, where.path)) ||
	    !needs_mask(finder, found, where.path, status.st_ino))
		return;
	/* A rule that hides the file must not make it easier to destroy. No undo could restore it. */
	if (!read.allowed) {
		deny(arena, policy, RULE_DENY_WRITE_ALWAYS, &where, NULL);
		return;
	}
	struct mask *mask = arena_new(arena, struct mask);
	*mask = (struct mask){ .path = where.path, .writable = write.allowed };
	policy->masks->count++;
	if (!name_is_maskable(path_leaf(found)))
		strings_add(arena, &policy->masks->configs, where.path);
	deny(arena, policy, RULE_DENY_READ_ALWAYS, &where, mask);
	if (guarded && !where.crossing_count)
		mask->writable = false;
	else
		deny(arena, policy, RULE_DENY_WRITE_ALWAYS, &where, mask);
}

static void consider_repositories(struct finder *finder, struct strings repositories)
{
	const struct policy *policy = finder->policy;
	if (policy->git)
		strings_add_all(finder->arena, &repositories, policy->git->repositories);
	repositories = strings_sorted_once(finder->arena, repositories);
	bool guarded = policy->git && !policy->ir->allow_git_config;
	for (size_t i = 0; i < repositories.count; i++) {
		const char *config = path_join(finder->arena, repositories.items[i], "config");
		consider(finder, config, guarded);
		consider(finder, arena_printf(finder->arena, "%s.worktree", config), guarded);
	}
}

/* Another release may want other names. */
static void walk_with_memo(struct project_walk *walk, struct masks *masks, const char *top)
{
	struct arena *arena = walk->arena;
	const char *path = state_file(arena, masks, "walk",
				      bytes_of(arena_printf(arena, LANDSTRIP_VERSION " %s", top)));
	if (path && host_read_file(arena, path, LARGEST_SEARCHED_INDEX, &walk->memo))
		walk->memo = (struct bytes){ 0 };
	walk->new_memo.arena = path ? arena : NULL;
	walk_project(walk, top);
	struct bytes memo = { (const unsigned char *)walk->new_memo.data, walk->new_memo.length };
	if (memo.size &&
	    (memo.size != walk->memo.size || memcmp(memo.data, walk->memo.data, memo.size) != 0))
		*arena_push(arena, masks->notes, masks->note_count) =
			(struct mask_note){ path, memo };
}

void bind_masks(struct arena *arena, struct policy *policy)
{
	const struct place *place = &policy->place;
	policy->masks = masks_new(arena, place);
	const char *top = policy->masks->top;
	struct finder finder = { arena, policy, .index_path = "" };
	/* Home and the folders above it are no project. */
	struct project_walk walk = { arena, place, is_wanted,
				     .most_folders =
					     !strchr(top, '/') || !top[1] ||
					     (place->home && path_within(place->home, top)) };
	struct strings repositories = { 0 };
	size_t first = policy->rule_count;
	bind_hidden_others(arena, policy);
	if (policy->rule_count > first)
		rebuild(arena, policy, first);
	first = policy->rule_count;
	policy->masks->link_list = state_file(arena, policy->masks, "links", bytes_of(top));
	walk_with_memo(&walk, policy->masks, top);
	for (size_t i = 0; i < walk.closed.count; i++)
		hide_if_ours(&finder, walk.closed.items[i]);
	for (size_t i = 0; i < walk.found.count; i++) {
		const char *path = walk.found.items[i];
		if (!strcmp(path_leaf(path), ".git"))
			strings_add(arena, &repositories, path);
		else if (!name_is_for_agents(path_leaf(path)))
			consider(&finder, path, false);
		else if (place->look(arena, path).type == ENTRY_LINK)
			strings_add(arena, &policy->masks->agent_links, path);
	}
	consider_repositories(&finder, repositories);
	struct strings machines = text_split(arena, MACHINE_LOGINS, " ");
	for (size_t i = 0; i < machines.count; i++)
		policy->masks->awaited |= mask_comes(arena, policy, machines.items[i]);
	if (policy->rule_count > first)
		rebuild(arena, policy, first);
}
