/* Finds the user's settings that filesystem.homeSettings names, and makes the home's copies. */
#include "project/home.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/console.h"
#include "base/files.h"
#include "base/host.h"
#include "base/sha256.h"
#include "base/text.h"
#include "broker/proxy/key_sources.h"
#include "policy/environment.h"
#include "policy/git/settings.h"
#include "policy/indirect.h"
#include "policy/masks.h"
#include "policy/matcher.h"
#include "policy/parameters.h"
#include "policy/pattern.h"
#include "policy/private_home.h"
#include "policy/secret.h"
#include "policy/spelling.h"
#include "project/settings_filter.h"
#include "project/settings_tree.h"
#include "runtime/system.h"

/* Git gives up on includes at this depth. The count bounds a file that includes itself often. */
enum { DEEPEST_INCLUDE = 10, MOST_INCLUDES = 256, LARGEST_SOURCE = 64 << 20 };

struct bringer {
	struct settings_filter filter; /* first, for bring_named */
	struct policy *policy;
	struct home_items *items;
	struct vault keys; /* those in the user's files that this run's proxy holds */
	const char *entry;
	const char *name; /* of the copy, from the home */
	struct strings mask_when;
	const char *checked_by;
	unsigned included;
	bool only_saves;
};

static void add_item(struct bringer *self, struct home_item item)
{
	*arena_push(self->filter.arena, self->items->items, self->items->count) = item;
}

/* Dotfiles are linked from any depth of a dot folder, but a command can make links in a project. */
static bool could_be_aimed(struct arena *arena, const struct policy *policy,
			   const struct resolution *where)
{
	const char *home = policy->place.home;
	for (size_t i = 0; i < where->crossing_count; i++) {
		struct resolution one = { where->path, where->type, &where->crossings[i], 1 };
		const char *link = one.crossings->link;
		bool in_dot_folder = path_within(link, home) && link[strlen(home) + 1] == '.';
		if (path_within(link, path_folder(arena, policy->place.private_home)) ||
		    (!in_dot_folder && doubtful_link(arena, &policy->place, &one)))
			return true;
	}
	return false;
}

/*
 * The real place of a source, whose path is NULL if there is none to use. A profile hides a file for
 * the secrets in it, which a filter takes out. Any other denial is meant for the whole file.
 */
static struct resolution find_source(const struct bringer *self, const char *path, bool filtered)
{
	struct arena *arena = self->filter.arena;
	const struct policy *policy = self->policy;
	if (!path)
		return (struct resolution){ 0 };
	const char *base = path_within(path, policy->place.home) ? policy->place.home : "/";
	struct resolution where =
		place_follow(arena, &policy->place, base, base[1] ? path + strlen(base) : path);
	if (!where.path || where.type == ENTRY_MISSING || paths_overlap(where.path, "/proc") ||
	    could_be_aimed(arena, policy, &where))
		return (struct resolution){ 0 };
	struct verdict read = policy_decide(policy, OP_READ, where.path);
	/* Settings hold the user's own guards, such as ignore-scripts, which no project may take away. */
	if (!read.allowed && rule_is_from(read.rule->source, ORIGIN_PROJECT)) {
		struct policy users = policy_without_denials(arena, policy, ORIGIN_PROJECT, false);
		read = policy_decide(&users, OP_READ, where.path);
	}
	bool usable = read.allowed || rule_hides_real_home(read.rule) ||
		      (rule_profile(read.rule->source) &&
		       (filtered || !strcmp(read.rule->path, policy->place.home)));
	return usable ? where : (struct resolution){ 0 };
}

static const char *text_of(struct arena *arena, const char *path)
{
	struct bytes content;
	if (!path || file_type_of(arena, path) != FILE_IS_REGULAR ||
	    host_read_file(arena, path, LARGEST_SOURCE, &content))
		return "";
	const char *text = (const char *)content.data;
	return text_starts_with(text, "\xef\xbb\xbf") ? text + 3 : text;
}

static void add_quoted(struct text *out, const char *text, size_t length)
{
	text_add(out, "\"");
	for (size_t i = 0; i < length; i++)
		text_printf(out, "%s%c", strchr("\"\\\n", text[i]) ? "\\" : "",
			    text[i] == '\n' ? 'n' : text[i]);
	text_add(out, "\"");
}

static void add_git_setting(struct text *out, const char *key, const char *value)
{
	const char *first = strchr(key, '.'), *last = strrchr(key, '.');
	text_printf(out, "[%.*s%s", (int)(first - key), key, first < last ? " " : "");
	if (first < last)
		add_quoted(out, first + 1, (size_t)(last - first - 1));
	text_printf(out, "]\n\t%s%s", last + 1, value ? " = " : "");
	if (value)
		add_quoted(out, value, strlen(value));
	text_add(out, "\n");
}

/* A further file gets a name beside the copy. Returns its path. */
static const char *add_further_file(struct bringer *self, const char *text)
{
	const char *name = arena_printf(self->filter.arena, "%s-%u", self->name, ++self->included);
	add_item(self, (struct home_item){ .name = name, .text = text });
	return path_join(self->filter.arena, self->policy->place.private_home, name);
}

/* A relative path starts somewhere in the project, where the command can read it. */
static const char *bring_named(struct settings_filter *filter, const char *value)
{
	struct bringer *self = (struct bringer *)filter;
	const struct place *place = &self->policy->place;
	const char *path = git_path(filter->arena, place, "", value);
	if (*value != '~' && !(place_is_absolute(place, value) && path_within(value, place->home)))
		return value;
	const char *source = find_source(self, path, false).path;
	return source ? add_further_file(self, text_of(filter->arena, source)) : NULL;
}

/* Git compares a condition with the repository's real path, which is not in the private home. */
static const char *real_condition(const struct bringer *self, const char *key, const char *folder)
{
	const char *colon = strchr(key, ':');
	if (!colon || !text_starts_with(key, "includeif.gitdir") ||
	    !words_match("~/ ./", colon + 1, text_starts_with))
		return key;
	return arena_printf(self->filter.arena, "%.*s:%s%s", (int)(colon - key), key,
			    colon[1] == '~' ? self->policy->place.home : folder, colon + 2);
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_INCLUDE bounds it */
static const char *git_text(struct bringer *self, const char *path, const char *real, int depth)
{
	struct arena *arena = self->filter.arena;
	const struct place *place = &self->policy->place;
	struct text out = { .arena = arena };
	struct git_settings settings = { 0 };
	git_settings_parse(arena, bytes_of(text_of(arena, real)), &settings);
	for (size_t i = 0; i < settings.count; i++) {
		const char *key = settings.items[i].key, *value = settings.items[i].value;
		const char *named = git_path(arena, place, path_folder(arena, path), value);
		if (words_match("include.path includeif.*.path", key, git_key_is)) {
			const char *source = find_source(self, named, true).path;
			if (!source || depth == DEEPEST_INCLUDE || self->included > MOST_INCLUDES)
				continue;
			value = add_further_file(self, git_text(self, named, source, depth + 1));
			key = real_condition(self, key, path_folder(arena, real));
		} else if (value && settings_name_is_among(self->filter.files, key)) {
			if (!(value = bring_named(&self->filter, value)))
				continue;
		} else if (!strchr(key, '.') || !settings_name_is_among(self->filter.keep, key)) {
			continue;
		} else if (value) {
			value = settings_without_logins(
				arena, text_starts_with(value, "~/") ? named : value);
			if (setting_is_secret(arena, strrchr(key, '.') + 1, value))
				continue;
		}
		add_git_setting(&out, settings_without_logins(arena, key), value);
	}
	return text_string(&out);
}

/* The last name may be a pattern. The order is that in which ssh reads them. */
static struct strings paths_matching(struct arena *arena, const char *path)
{
	const char *folder = path_folder(arena, path);
	struct strings names = strings_sorted_once(arena, system_folder_names(arena, folder));
	struct strings paths = { 0 };
	for (size_t i = 0; i < names.count; i++)
		if (pattern_matches_name(path_leaf(path), names.items[i], strlen(names.items[i]),
					 false))
			strings_add(arena, &paths, path_join(arena, folder, names.items[i]));
	return paths;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_INCLUDE bounds it */
static const char *ssh_text(struct bringer *self, const char *real, int depth)
{
	struct arena *arena = self->filter.arena;
	const struct place *place = &self->policy->place;
	struct text out = { .arena = arena };
	struct strings lines = text_split(arena, text_of(arena, real), "\r\n");
	for (size_t i = 0; i < lines.count; i++) {
		struct strings words = text_split(arena, lines.items[i], " \t=\"");
		if (words.count && settings_name_is_among(self->filter.keep, words.items[0]))
			text_printf(&out, "%s\n", lines.items[i]);
		if (!words.count || !settings_name_is_among(self->filter.files, words.items[0]))
			continue;
		for (size_t w = 1; w < words.count && *words.items[w] != '#'; w++) {
			const char *named =
				git_path(arena, place, path_join(arena, place->home, ".ssh"),
					 words.items[w]);
			struct strings paths =
				named ? paths_matching(arena, named) : (struct strings){ 0 };
			for (size_t p = 0; p < paths.count; p++) {
				struct resolution where = find_source(self, paths.items[p], true);
				if (where.type == ENTRY_OTHER && where.path &&
				    depth < DEEPEST_INCLUDE && self->included++ < MOST_INCLUDES)
					text_printf(
						&out, "Include \"%s\"\n",
						add_further_file(self, ssh_text(self, where.path,
										depth + 1)));
			}
		}
	}
	return text_string(&out);
}

static bool project_uses(const struct bringer *self, const char *name)
{
	struct arena *arena = self->filter.arena;
	const struct place *place = &self->policy->place;
	if (place->program && !strcmp(path_leaf(place->program), name))
		return true;
	const char *top = project_top(arena, place);
	for (const char *folder = place->cwd; folder[1] && path_within(folder, top);
	     folder = path_folder(arena, folder))
		if (place->look(arena, path_join(arena, folder, name)).type != ENTRY_MISSING)
			return true;
	return false;
}

/*
 * Whether the copy lacks nothing of the file but blanks and Yarn's own heading. Cargo would join a
 * list in the file with the same one in the copy.
 */
static bool may_be_read_too(const struct bringer *self, const char *text)
{
	static const char heading[] =
		"# THIS IS AN AUTOGENERATED FILE. DO NOT EDIT THIS FILE DIRECTLY.\n"
		"# yarn lockfile v1\n";
	struct settings_filter filter = { self->filter.arena, self->filter.keep,
					  .envp = self->filter.envp };
	const char *kept = settings_filter_lines(&filter, text);
	text += text_starts_with(text, heading) ? strlen(heading) : 0;
	for (char last = '\0';; last = *text++, kept++) {
		text += strspn(text, " \t\r\n");
		kept += strspn(kept, " \t\r\n");
		if (*text != *kept || !*text || (*text == '[' && last == '='))
			return !*text && !*kept;
	}
}

static bool is_installed(const struct bringer *self, const char *name)
{
	struct arena *arena = self->filter.arena;
	const char *path = environment_value(self->filter.envp, "PATH");
	struct strings folders = text_split(arena, path ? path : "", ":");
	for (size_t i = 0; i < folders.count; i++)
		if (!access(path_join(arena, folders.items[i], name), X_OK))
			return true;
	return false;
}

/* Only Linux can mask. Seatbelt hides that such a file exists. */
static bool wants_mask(const struct bringer *self,
		       bool (*sign)(const struct bringer *self, const char *name))
{
	for (size_t i = 0; !self->policy->place.fold_case && i < self->mask_when.count; i++)
		if (sign(self, self->mask_when.items[i]))
			return true;
	return false;
}

/*
 * Yarn and Cargo look in each folder above their own, and stop at a file that they cannot read. A
 * mask sends each open to the supervisor, so there is one only where such a tool is likely to run,
 * or could run and the file cannot be shown. It is empty, since the tool reads the copy too.
 */
static void uncover_original(const struct bringer *self, const char *path, const char *real)
{
	struct arena *arena = self->filter.arena;
	struct policy *policy = self->policy;
	if (!self->mask_when.count || policy->place.windows ||
	    policy_decide(policy, OP_READ, real).allowed)
		return;
	bool likely = wants_mask(self, project_uses);
	if (!likely && may_be_read_too(self, text_of(arena, real))) {
		bind_resolved(arena, policy,
			      builtin_rule(arena, RULE_ALLOW_READ, real, "settings with no secret"),
			      ROLE_BUILTIN,
			      &(struct resolution){ .path = real, .type = ENTRY_OTHER });
		matcher_add(arena, policy->matcher, policy->rules + policy->rule_count - 1, 1);
	} else if (likely || wants_mask(self, is_installed)) {
		/* A link's end has a name that no tool asks for, and Cargo just opens its older one. */
		bool usual = !strcmp(path, real) && !strcmp(path_leaf(real), path_leaf(self->name));
		mask_add(arena, policy, real, "", usual ? self->checked_by : NULL);
	}
}

static cJSON *tree_of(const struct bringer *self, const char *format, const char *text,
		      const char *origin)
{
	struct arena *arena = self->filter.arena;
	cJSON *tree = tree_read(arena, format, text);
	if (!tree)
		console_warn(arena_printf(arena, "%s is not valid as %s, so ~/%s is without it",
					  origin, format, self->name));
	return tree ? tree : cJSON_CreateObject();
}

/* Claude Code remembers that a key was approved by this many of its last characters. */
enum { KEY_END = 20 };

static const char *end_of(const char *key)
{
	return key + (strlen(key) > KEY_END ? strlen(key) - KEY_END : 0);
}

static const char *digest_of(struct arena *arena, const char *text)
{
	return sha256_hex(arena, text, strlen(text), SHA256_SIZE);
}

struct strings home_key_ends(struct arena *arena, const struct ir *ir, char **envp)
{
	struct strings ends = { 0 }, entries = ir->environment.credentials;
	for (size_t i = 0; i < entries.count; i++) {
		const char *name = member_value(arena, entries.items[i], "variable");
		const char *key = name ? environment_value(envp, name) : NULL;
		if (key)
			strings_add(
				arena, &ends,
				arena_printf(arena, "%s=%s", name, digest_of(arena, end_of(key))));
	}
	return ends;
}

static const char *end_of_stand_in(const struct policy *policy, struct arena *arena,
				   const char *end)
{
	struct strings ends = policy->place.run.key_ends, given = policy->place.run.proxy_variables;
	for (size_t i = 0; i < ends.count; i++) {
		size_t name = strcspn(ends.items[i], "=") + 1;
		for (size_t j = 0; j < given.count; j++)
			if (!strncmp(given.items[j], ends.items[i], name) &&
			    !strcmp(ends.items[i] + name, digest_of(arena, end)))
				return end_of(given.items[j] + name);
	}
	return "";
}

static const char *with_stand_ins(struct arena *arena, struct vault vault, const char *text)
{
	char *copy = arena_strdup(arena, text);
	for (const struct credential *key = vault.items; key < vault.items + vault.count; key++)
		for (char *at = copy; (at = strstr(at, key->key)); at++)
			memcpy(at, key->stand_in, strlen(key->key));
	return copy;
}

void home_mask_keys(struct arena *arena, struct policy *policy, struct vault vault)
{
	for (size_t i = 0; i < vault.count; i++) {
		const char *real = place_resolve(arena, &policy->place, vault.items[i].stored_in);
		if (real && policy_decide(policy, OP_READ, real).allowed)
			mask_add(arena, policy, real,
				 with_stand_ins(arena, vault, text_of(arena, real)), NULL);
	}
}

static const char *end_in_copy(const void *context, const char *end)
{
	const struct bringer *self = context;
	struct vault vault = self->keys;
	const char *given = end_of_stand_in(self->policy, self->filter.arena, end);
	for (size_t i = 0; !*given && i < vault.count; i++)
		if (!strcmp(end_of(vault.items[i].key), end))
			given = end_of(vault.items[i].stand_in);
	return given;
}

/* A file that can name a command is only copied in, and its renewed tokens are copied out. */
static void save_back(const struct bringer *self, const char *format, const char *real)
{
	struct arena *arena = self->filter.arena;
	struct strings listed = member_values(arena, self->entry, "saveBack");
	const char *home = self->policy->place.private_home;
	if (!listed.count || !real)
		return;
	const char *seed = arena_printf(arena, "%s" HOME_SEED, self->name);
	const char *texts[] = { text_of(arena, real), system_home_text(arena, home, seed),
				system_home_text(arena, home, self->name) };
	cJSON *trees[COUNT_OF(texts)];
	struct failure failure;
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		trees[i] = texts[i] ? tree_read(arena, format, texts[i]) : NULL;
	mode_t before = umask(077);
	if (tree_take_back(arena, listed, "", trees[0], trees[1], trees[2])) {
		/* With its old seed, the next renewal would be taken for a clash with the user's. */
		tree_take_back(arena, listed, "", trees[1], trees[1], trees[2]);
		if (file_replace(arena, real, bytes_of(tree_write(arena, format, trees[0])),
				 &failure))
			system_home_put(arena, home, seed, tree_write(arena, format, trees[1]));
		else
			console_warn(failure.message);
	}
	umask(before);
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		cJSON_Delete(trees[i]);
}

static void bring_tree(struct bringer *self, const char *format, const char *path, const char *real)
{
	struct arena *arena = self->filter.arena;
	const struct place *place = &self->policy->place;
	const char *copy = path_join(arena, place->private_home, self->name);
	struct tree_filter filter = { .arena = arena,
				      .keep = self->filter.keep,
				      .reveal = member_values(arena, self->entry, "reveal"),
				      .key_ends = member_values(arena, self->entry, "keyEnds"),
				      .stand_in = end_in_copy,
				      .context = self,
				      .project = project_top(arena, place),
				      .from = path ? path_folder(arena, path) : NULL,
				      .to = path_folder(arena, copy) };
	save_back(self, format, real);
	if (self->only_saves)
		return;
	cJSON *tree = tree_of(self, format, with_stand_ins(arena, self->keys, text_of(arena, real)),
			      path);
	tree_filter(&filter, tree, "");
	struct strings lines = member_values(arena, self->entry, "add");
	for (size_t i = 0; i < lines.count; i++) {
		cJSON *added = tree_of(self, format, lines.items[i], lines.items[i]);
		tree_follow(tree, NULL, added, true);
		cJSON_Delete(added);
	}
	add_item(self, (struct home_item){ .name = self->name,
					   .text = tree_write(arena, format, tree),
					   .tree = format });
	cJSON_Delete(tree);
}

/* The text, then that of the entry which `include` names, then the lines of `add`. */
static const char *with_additions(const struct bringer *self, const char *text)
{
	struct arena *arena = self->filter.arena;
	const char *included = member_value(arena, self->entry, "include");
	struct strings lines = member_values(arena, self->entry, "add");
	struct text out = { .arena = arena };
	text_printf(&out, "%s%s", text, *text && (included || lines.count) ? "\n" : "");
	for (size_t i = 0; included && i < self->items->count; i++)
		if (self->items->items[i].text && !strcmp(self->items->items[i].name, included))
			text_add(&out, self->items->items[i].text);
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = parameters_fill(arena, self->policy, lines.items[i]);
		text_printf(&out, "%s\n", line ? line : "");
	}
	return text_string(&out);
}

/* A link opens nothing by itself. Those into an agent's folder are to what the policy opens. */
static void bring_link(struct bringer *self, struct resolution where, bool in_folder)
{
	if (where.path && (!in_folder || policy_decide(self->policy, OP_READ, where.path).allowed))
		add_item(self,
			 (struct home_item){ .name = self->name,
					     .target = where.path,
					     .spread = in_folder && where.type == ENTRY_FOLDER,
					     .shared = !in_folder,
					     .named = true });
}

static void bring_file(struct bringer *self, const char *format, const char *path, const char *real)
{
	struct arena *arena = self->filter.arena;
	const struct bound_rule *allow =
		real ? policy_decide(self->policy, OP_READ, real).rule : NULL;
	/* Who names the very file in allowRead wants its secrets too. No copy of them stays behind. */
	if (allow && allow->kind == RULE_ALLOW_READ && !rule_profile(allow->source) &&
	    !strcmp(allow->path, real)) {
		add_item(self,
			 (struct home_item){ .name = self->name, .target = real, .named = true });
		return;
	}
	if (words_match("json toml", format, text_equals)) {
		bring_tree(self, format, path, real);
		return;
	}
	const char *text = real && !strcmp(format, "git") ? git_text(self, path, real, 0)
							  : text_of(arena, real);
	text = !strcmp(format, "lines")    ? settings_filter_lines(&self->filter, text)
	       : !strcmp(format, "xml")    ? settings_filter_xml(&self->filter, text)
	       : !strcmp(format, "script") ? settings_filter_script(arena, text)
	       : !strcmp(format, "ssh")    ? ssh_text(self, real, 0)
					   : text;
	if (real)
		uncover_original(self, path, real);
	/* ssh asks the system where home is, and so reads the real file. */
	if (real && !strcmp(format, "ssh") && !policy_decide(self->policy, OP_READ, real).allowed)
		mask_add(arena, self->policy, real, text, NULL);
	/* Maven would refuse an empty file. */
	if (*(text = with_additions(self, text ? text : "")))
		add_item(self, (struct home_item){ .name = self->name, .text = text });
}

static void bring_each(struct bringer *self, const char *format, const char *pattern)
{
	struct arena *arena = self->filter.arena;
	struct strings paths = paths_matching(arena, pattern);
	const char *folder = self->name;
	for (size_t i = 0; i < paths.count; i++) {
		const char *path = paths.items[i];
		struct resolution where = find_source(self, path, self->filter.keep.count);
		self->name = path_join(arena, folder, path_leaf(path));
		if (!strcmp(format, "links"))
			bring_link(self, where, true);
		else if (where.type == ENTRY_OTHER)
			bring_file(self, format, path, where.path);
	}
}

static void bring(struct bringer *self, const char *entry)
{
	struct arena *arena = self->filter.arena;
	const struct place *place = &self->policy->place;
	const char *format = member_value(arena, entry, "format"),
		   *to = member_value(arena, entry, "to");
	format = format ? format : "lines";
	to = parameters_fill(arena, self->policy, to ? to : "");
	if (!to || !*to || text_holds(to, ".."))
		return;
	self->name = path_within(to, place->private_home) ? to + strlen(place->private_home) : to;
	self->name += strspn(self->name, "/");
	self->entry = entry;
	self->filter.keep = member_values(arena, entry, "keep");
	self->filter.files = member_values(arena, entry, "files");
	self->mask_when = member_values(arena, entry, "maskWhen");
	self->checked_by = member_value(arena, entry, "checkedBy");
	struct strings sources = settings_sources(arena, self->policy, entry);
	for (size_t i = 0; i < sources.count; i++) {
		struct resolution where =
			find_source(self, sources.items[i], self->filter.keep.count);
		if (!strcmp(format, "link"))
			bring_link(self, where, false);
		else if (where.type == ENTRY_FOLDER)
			bring_each(self, format, path_join(arena, where.path, "*"));
		else if (strchr(path_leaf(sources.items[i]), '*'))
			bring_each(self, format, sources.items[i]);
		else if (where.path)
			bring_file(self, format, sources.items[i], where.path);
		if (where.path)
			return;
	}
	if (member_value(arena, entry, "add") || member_value(arena, entry, "include"))
		bring_file(self, format, NULL, NULL);
}

struct vault home_add_settings(struct arena *arena, struct policy *policy, char **envp,
			       struct home_items *items)
{
	const struct environment *rules = &policy->ir->environment;
	struct vault keys = { 0 };
	if (policy->place.run.proxy_port && system_target() == TARGET_LINUX)
		stored_keys_add(arena, policy, &keys);
	envp = environment_apply(arena, rules, envp, NULL, policy->place.windows);
	for (size_t i = 0; i < policy->ir->home_settings.count; i++)
		bring(
			&(struct bringer){
				.filter = { .arena = arena, .bring = bring_named, .envp = envp },
				.policy = policy,
				.items = items,
				.keys = keys },
			policy->ir->home_settings.items[i]);
	return keys;
}

bool home_save_back(struct arena *arena, struct policy *policy)
{
	struct strings entries = policy->ir->home_settings;
	bool any = false;
	for (size_t i = 0; policy->place.private_home && i < entries.count; i++)
		if (member_value(arena, entries.items[i], "saveBack")) {
			any = true;
			bring(&(struct bringer){ .filter.arena = arena,
						 .policy = policy,
						 .items = &(struct home_items){ 0 },
						 .filter.bring = bring_named,
						 .filter.envp = (char *[]){ NULL },
						 .only_saves = true },
			      entries.items[i]);
		}
	return any;
}
