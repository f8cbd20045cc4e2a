/* Judges a change to a config file. What is not known to be harmless must stay as it was. */
#include <string.h>
#include <strings.h>

#include "base/keyset.h"
#include "base/text.h"
#include "policy/git/content.h"
#include "policy/git/harmless.h"
#include "policy/git/unasked.h"
#include "policy/secret.h"
#include "policy/spelling.h"

/* So that a huge file cannot flood the user with traps. */
enum { MOST_DENIALS = 32 };

struct review {
	struct arena *arena;
	const struct policy *policy;
	const struct git_change *change;
	const char *repository;
	struct git_settings before, after;
	bool is_users; /* the repository was found at launch */
	struct git_judgement judgement;
	struct keyset refused;
};

/* Only a subsection, which lies between the first dot and the last, has a case. */
static bool names_key(const char *entry, size_t length, const char *key)
{
	const char *first = strchr(key, '.'), *last = strrchr(key, '.');
	return first && length == strlen(key) && !strncasecmp(entry, key, length) &&
	       !strncmp(entry + (first - key), first, (size_t)(last - first));
}

bool git_setting_is_allowed(const struct ir *ir, const struct git_setting *setting)
{
	for (size_t i = 0; i < ir->git_settings.count; i++) {
		const char *entry = ir->git_settings.items[i];
		size_t length = strcspn(entry, "=");
		if (names_key(entry, length, setting->key) &&
		    (!entry[length] ||
		     (setting->value && !strcmp(entry + length + 1, setting->value))))
			return true;
	}
	return ir->allow_git_config;
}

/* A key that stands alone means true. */
static const char *value_of(const struct git_setting *setting)
{
	return setting->value ? setting->value : "true";
}

/* No key holds a newline. */
static const char *pair_of(struct arena *arena, const struct git_setting *setting)
{
	return arena_printf(arena, "%s\n%s", setting->key, value_of(setting));
}

/* Without a value, what is refused is to remove the key or to change its order. */
static void refuse(struct review *review, const char *key, const char *value)
{
	struct arena *arena = review->arena;
	struct git_setting setting = { .key = key, .value = value };
	const char *pair = value ? pair_of(arena, &setting) : key;
	const struct bound_rule *rule =
		git_rule(review->policy, GIT_RULE_CONFIG, review->change->path);
	if (git_setting_is_allowed(review->policy->ir, &setting) ||
	    review->refused.count > MOST_DENIALS || !keyset_add_text(&review->refused, pair))
		return;
	if (review->refused.count > MOST_DENIALS)
		git_refuse(arena, &review->judgement, rule, "more git settings than are listed");
	/* It may be a masked one, whose real text the command has never seen. */
	else if (secrets_of_value(arena, "", key).count ||
		 (value && secrets_of_value(arena, key, value).count))
		git_refuse(arena, &review->judgement, rule, "a git setting that holds a login");
	else
		git_refuse(arena, &review->judgement, rule,
			   arena_printf(arena, "git setting %s", key))
			->git_setting = pair;
}

/* The "remote.NAME" of a key that says where a remote points, or NULL. */
static const char *remote_of(struct arena *arena, const char *key)
{
	if (!git_key_is(key, "remote.*.url") && !git_key_is(key, "remote.*.pushurl"))
		return NULL;
	return arena_strndup(arena, key, (size_t)(strrchr(key, '.') - key));
}

static void add_remote(struct keyset *remotes, const char *key)
{
	const char *remote = remote_of(remotes->arena, key);
	if (remote)
		keyset_add_text(remotes, remote);
}

/* One that was there at launch cannot go either, or it could come back with a new address. */
static struct keyset fixed_remotes(const struct review *review)
{
	const struct strings *at_launch = &review->policy->git->remotes;
	struct keyset fixed = { .arena = review->arena }, remaining = fixed;
	if (review->is_users)
		for (size_t i = 0; i < at_launch->count; i++)
			add_remote(&fixed, at_launch->items[i]);
	for (size_t i = 0; i < review->after.count; i++)
		add_remote(&remaining, review->after.items[i].key);
	for (size_t i = 0; i < review->before.count; i++) {
		const char *remote = remote_of(review->arena, review->before.items[i].key);
		if (remote && keyset_has_text(&remaining, remote))
			keyset_add_text(&fixed, remote);
	}
	return fixed;
}

/*
 * A checkout outside the sandbox writes wherever core.worktree says. So only a submodule may set
 * it, to a folder that points back and is no part of a repository. In a copy that is being made,
 * the folder may have no .git file yet, and must then lie within the copy.
 */
static const char *own_work_tree(const struct review *review, const struct git_setting *setting)
{
	struct arena *arena = review->arena;
	const struct place *place = &review->policy->place;
	const char *named = git_path(arena, place, review->repository, setting->value);
	if (!named || !review->change->role.among_children || *setting->value == '~')
		return NULL;
	struct resolution tree = place_follow(arena, place, "/", named);
	if (!tree.path || tree.crossing_count)
		return NULL;
	const char *pointer = path_join(arena, tree.path, ".git");
	struct bytes text;
	if (strstr(pointer, "/.git/") || !git_guards(review->policy, pointer) ||
	    git_read_file(arena, pointer, &text))
		return NULL;
	const char *own = strstr(review->repository, "/.git/");
	const char *top =
		own ? arena_strndup(arena, review->repository, (size_t)(own - review->repository))
		    : NULL;
	if (!text.size && top && !path_within(place->cwd, top) && path_within(tree.path, top) &&
	    strcmp(tree.path, top) != 0)
		return tree.path;
	const char *target = git_pointer_target(arena, place, tree.path, (const char *)text.data);
	return target && !strcmp(target, review->repository) ? tree.path : NULL;
}

/*
 * A bare repository looks for a relative core.hooksPath wherever git is started, and a push to a
 * mirror deletes the branches that only the other side has. An alias can take the name of one that
 * the user types from habit, and so must not push.
 */
static bool suits_only_a_new_repository(const struct git_setting *setting)
{
	return git_key_is(setting->key, "remote.*.mirror") ||
	       (git_key_is(setting->key, "alias.*") &&
		text_starts_with(value_of(setting), "push")) ||
	       (git_key_is(setting->key, "core.bare") && strcmp(value_of(setting), "false") != 0);
}

/* With extensions.submodulePathConfig, this says where a submodule's repository is. */
static bool names_own_module(const struct review *review, const char *value)
{
	return value && !strstr(value, "..") &&
	       (text_starts_with(value, ".git/modules/") ||
		text_starts_with(value,
				 arena_printf(review->arena, "%s/modules/", review->repository)));
}

static bool may_change(struct review *review, const struct keyset *fixed,
		       const struct git_setting *setting, bool is_new)
{
	const char *remote = remote_of(review->arena, setting->key);
	if (suits_only_a_new_repository(setting) && review->is_users)
		return false;
	/* A second file could give a second address to a remote of the first. */
	if (remote && (keyset_has_text(fixed, remote) ||
		       strcmp(review->change->path + strlen(review->repository), "/config") != 0))
		return false;
	if (git_key_is(setting->key, "submodule.*.gitdir"))
		return names_own_module(review, setting->value);
	if (!git_key_is(setting->key, "core.worktree") || !review->change->role.among_children)
		return git_is_harmless(review->arena, setting);
	const char *tree = is_new ? own_work_tree(review, setting) : NULL;
	if (tree)
		strings_add(review->arena, &review->judgement.relies_on, tree);
	return !is_new || tree;
}

static struct git_settings lasting_settings(struct review *review, const struct keyset *fixed,
					    const struct git_settings *all)
{
	struct git_settings lasting = { 0 };
	for (size_t i = 0; i < all->count; i++)
		if (!may_change(review, fixed, &all->items[i], all == &review->after))
			*arena_push(review->arena, lasting.items, lasting.count) = all->items[i];
	return lasting;
}

static struct keyset pairs_of(struct arena *arena, const struct git_settings *settings)
{
	struct keyset pairs = { .arena = arena };
	for (size_t i = 0; i < settings->count; i++)
		keyset_add_text(&pairs, pair_of(arena, &settings->items[i]));
	return pairs;
}

/* Order counts, since the last value wins, and so does a removal, which uncovers another value. */
static void review_lasting_settings(struct review *review)
{
	struct arena *arena = review->arena;
	struct keyset fixed = fixed_remotes(review), set_anew = { .arena = arena };
	struct git_settings before = lasting_settings(review, &fixed, &review->before);
	struct git_settings after = lasting_settings(review, &fixed, &review->after);
	struct keyset old = pairs_of(arena, &before), now = pairs_of(arena, &after);
	struct git_settings kept = { 0 };
	for (size_t i = 0; i < after.count; i++) {
		const struct git_setting *setting = &after.items[i];
		if (keyset_has_text(&old, pair_of(arena, setting))) {
			*arena_push(arena, kept.items, kept.count) = *setting;
			continue;
		}
		keyset_add_text(&set_anew, setting->key);
		refuse(review, setting->key, value_of(setting));
	}
	size_t next = 0;
	for (size_t i = 0; i < before.count; i++) {
		const char *key = before.items[i].key, *pair = pair_of(arena, &before.items[i]);
		if (next < kept.count && !strcmp(pair, pair_of(arena, &kept.items[next])))
			next++;
		else if (keyset_has_text(&now, pair) || !keyset_has_text(&set_anew, key))
			refuse(review, key, NULL);
	}
	for (; next < kept.count; next++)
		refuse(review, kept.items[next].key, NULL);
}

/* Each pushRemote that sends its branch to another remote than the one that it tracks. */
static struct git_settings diversions(struct arena *arena, const struct git_settings *settings)
{
	struct keyset keys = { .arena = arena }, last = keys;
	struct git_settings found = { 0 };
	for (size_t i = settings->count; i--;)
		if (git_key_is(settings->items[i].key, "branch.*.remote") &&
		    keyset_add_text(&keys, settings->items[i].key))
			keyset_add_text(&last, pair_of(arena, &settings->items[i]));
	for (size_t i = 0; i < settings->count; i++) {
		const struct git_setting *push = &settings->items[i];
		if (git_key_is(push->key, "branch.*.pushremote") &&
		    !keyset_has_text(&last, arena_printf(arena, "%.*s.remote\n%s",
							 (int)(strrchr(push->key, '.') - push->key),
							 push->key, value_of(push))))
			*arena_push(arena, found.items, found.count) = *push;
	}
	return found;
}

static bool was_remote_at_launch(const struct review *review, const char *name)
{
	return !strcmp(name, ".") ||
	       strings_have(review->policy->git->remotes,
			    arena_printf(review->arena, "remote.%s.url", name));
}

/*
 * A plain `git push` outside must go where the user expects. So no branch gets a pushRemote that no
 * branch had, and one that tracked a remote at launch can only turn to another that was there.
 * A copy of a repository has no earlier settings to keep to.
 */
static void review_pushes(struct review *review)
{
	struct arena *arena = review->arena;
	struct git_settings old = diversions(arena, &review->before);
	struct git_settings now = diversions(arena, &review->after);
	struct keyset usual = { .arena = arena }, pairs = pairs_of(arena, &review->before);
	if (!review->before.count && !git_is_users(review->policy, review->repository) &&
	    git_key_is(review->change->path, "*/config"))
		return;
	for (size_t i = 0; i < old.count; i++)
		keyset_add_text(&usual, value_of(&old.items[i]));
	for (size_t i = 0; i < now.count; i++)
		if (!keyset_has_text(&usual, value_of(&now.items[i])))
			refuse(review, now.items[i].key, value_of(&now.items[i]));
	for (size_t i = 0; i < review->after.count; i++) {
		const struct git_setting *setting = &review->after.items[i];
		if (git_key_is(setting->key, "branch.*.remote") &&
		    git_is_users(review->policy, review->repository) &&
		    !keyset_has_text(&pairs, pair_of(arena, setting)) &&
		    strings_have(review->policy->git->upstreams, setting->key) &&
		    !was_remote_at_launch(review, value_of(setting)))
			refuse(review, setting->key, value_of(setting));
	}
}

/* The key that brings a source is reported with each value that the new file gives it. */
static void review_sources(struct review *review)
{
	struct keyset keys = git_new_sources(review->arena, review->policy, review->repository,
					     &review->before, &review->after);
	struct keyset present = { .arena = review->arena };
	for (size_t i = 0; keys.count && i < review->after.count; i++) {
		const struct git_setting *setting = &review->after.items[i];
		keyset_add_text(&present, setting->key);
		if (keyset_has_text(&keys, setting->key))
			refuse(review, setting->key, value_of(setting));
	}
	for (size_t i = 0; i < keys.count; i++)
		if (!keyset_has_text(&present, keyset_text(&keys, i)))
			refuse(review, keyset_text(&keys, i), NULL);
}

struct git_judgement git_judge_config(struct arena *arena, const struct policy *policy,
				      const struct git_change *change)
{
	struct review review = { .arena = arena,
				 .policy = policy,
				 .change = change,
				 .repository = path_folder(arena, change->path),
				 .judgement.content = change->after,
				 .refused.arena = arena };
	review.is_users =
		git_was_found_at_launch(policy, review.repository, strlen(review.repository));
	if (!git_settings_parse(arena, change->before, &review.before) ||
	    !git_settings_parse(arena, change->after, &review.after)) {
		git_refuse(arena, &review.judgement,
			   git_rule(policy, GIT_RULE_CONFIG, change->path),
			   "a malformed git config");
		return review.judgement;
	}
	review_lasting_settings(&review);
	review_pushes(&review);
	review_sources(&review);
	return review.judgement;
}
