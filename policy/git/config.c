/* Judges a change to a config file. What is not known to be harmless must stay as it was. */
#include <string.h>

#include "base/keyset.h"
#include "base/text.h"
#include "policy/git/content.h"
#include "policy/git/unasked.h"
#include "policy/spelling.h"

/* clang-format off */
/* No value of these names a program, or a file or a place that git would obey. */
static const char harmless_keys[] =
	/* What init and clone write. */
	"core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.symlinks "
	"core.ignorecase core.precomposeunicode extensions.objectformat extensions.worktreeconfig "
	"extensions.relativeworktrees init.defaultbranch "
	/* Identity. */
	"user.name user.email user.useconfigonly author.name author.email committer.name "
	"committer.email "
	/* Upstreams, and what is fetched. */
	"branch.*.merge branch.*.rebase branch.*.description branch.autosetupmerge "
	"branch.autosetuprebase remote.*.fetch remote.*.tagopt remote.*.prune "
	"remote.*.partialclonefilter remote.*.followremotehead remote.*.gh-resolved push.default "
	"push.autosetupremote pull.rebase pull.ff fetch.prune "
	/* Sparse checkouts and submodules. */
	"core.sparsecheckout core.sparsecheckoutcone index.sparse submodule.active "
	"submodule.*.active submodule.*.branch submodule.*.shallow "
	/* What scripts and test suites commonly set. */
	"core.autocrlf core.eol core.safecrlf core.longpaths core.quotepath gc.auto "
	"maintenance.auto merge.ff merge.conflictstyle rerere.enabled advice.* color.* "
	"lfs.repositoryformatversion";

/* These hold an address, or the name of a remote. */
static const char address_keys[] =
	"remote.*.url remote.*.pushurl submodule.*.url branch.*.remote branch.*.pushremote "
	"extensions.partialclone";

/* Keys, and the only values that they may have. */
static const char *const harmless_values[][2] = {
	{ "submodule.*.update", "checkout rebase merge none" },
	{ "extensions.refstorage", "files reftable" },
	{ "remote.*.promisor remote.*.mirror receive.denynonfastforwards", "true" },
	{ "commit.gpgsign tag.gpgsign", "false" },
	{ "core.sharedrepository", "1" },
};
/* clang-format on */

struct review {
	struct arena *arena;
	const struct policy *policy;
	const struct git_change *change;
	const char *repository;
	struct git_settings before, after;
	const char *work_tree; /* if the new file names one */
};

/*
 * For "NAME::" and for a scheme that it does not know, git runs git-remote-NAME. A host that
 * starts with "-" would be an option to ssh.
 */
static bool is_safe_address(const char *address)
{
	static const char schemes[] = "https://* http://* ssh://* git://* file://* git+ssh://*";
	const char *colon = strchr(address, ':');
	if (*address == '-' || strstr(address, "://-") || strstr(address, "@-") ||
	    strpbrk(address, "\r\n"))
		return false;
	if (colon && text_starts_with(colon, "://"))
		return words_match(schemes, address, git_key_is);
	return !colon || colon[1] != ':';
}

static bool is_harmless(const struct git_setting *setting)
{
	if (words_match(harmless_keys, setting->key, git_key_is))
		return true;
	for (size_t i = 0; setting->value && i < COUNT_OF(harmless_values); i++)
		if (words_match(harmless_values[i][0], setting->key, git_key_is) &&
		    words_match(harmless_values[i][1], setting->value, text_equals))
			return true;
	return setting->value && words_match(address_keys, setting->key, git_key_is) &&
	       is_safe_address(setting->value);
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
	if (git_was_found_at_launch(review->policy, review->repository, strlen(review->repository)))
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
 * it, to a folder that points back and is no part of a repository.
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
	const char *target = git_pointer_target(arena, place, tree.path, (const char *)text.data);
	return target && !strcmp(target, review->repository) ? tree.path : NULL;
}

/*
 * A bare repository looks for a relative core.hooksPath wherever git is started, and a push to a
 * mirror deletes the branches that only the other side has.
 */
static bool suits_only_a_new_repository(const struct git_setting *setting)
{
	return git_key_is(setting->key, "remote.*.mirror") ||
	       (git_key_is(setting->key, "core.bare") &&
		!(setting->value && !strcmp(setting->value, "false")));
}

static bool may_change(struct review *review, const struct keyset *fixed,
		       const struct git_setting *setting, bool is_new)
{
	const char *remote = remote_of(review->arena, setting->key);
	if (suits_only_a_new_repository(setting) &&
	    git_was_found_at_launch(review->policy, review->repository, strlen(review->repository)))
		return false;
	/* A second file could give a second address to a remote of the first. */
	if (remote && (keyset_has_text(fixed, remote) ||
		       strcmp(review->change->path + strlen(review->repository), "/config") != 0))
		return false;
	if (!git_key_is(setting->key, "core.worktree") || !review->change->role.among_children)
		return is_harmless(setting);
	if (is_new)
		review->work_tree = own_work_tree(review, setting);
	return !is_new || review->work_tree;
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

static bool are_equal(const struct git_setting *a, const struct git_setting *b)
{
	return !strcmp(a->key, b->key) &&
	       (a->value && b->value ? !strcmp(a->value, b->value) : a->value == b->value);
}

/* Order counts, since the last value wins, and so does a removal, which uncovers another value. */
static const char *first_forbidden_key(struct review *review)
{
	struct keyset fixed = fixed_remotes(review);
	struct git_settings before = lasting_settings(review, &fixed, &review->before);
	struct git_settings after = lasting_settings(review, &fixed, &review->after);
	size_t same = 0;
	while (same < before.count && same < after.count &&
	       are_equal(&before.items[same], &after.items[same]))
		same++;
	const struct git_settings *longer = before.count > after.count ? &before : &after;
	return same < longer->count ? longer->items[same].key : NULL;
}

struct git_judgement git_judge_config(struct arena *arena, const struct policy *policy,
				      const struct git_change *change)
{
	struct review review = { .arena = arena,
				 .policy = policy,
				 .change = change,
				 .repository = path_folder(arena, change->path) };
	const struct bound_rule *rule = &policy->git->config_rule;
	if (!git_settings_parse(arena, change->before, &review.before) ||
	    !git_settings_parse(arena, change->after, &review.after))
		return (struct git_judgement){ .denial = git_cite(arena, rule,
								  "a malformed git config") };
	const char *key = first_forbidden_key(&review);
	if (!key)
		key = git_new_source(arena, policy->git, &review.before, &review.after);
	if (key)
		return (struct git_judgement){
			.denial = git_cite(arena, rule, arena_printf(arena, "git setting %s", key))
		};
	return (struct git_judgement){ .content = change->after, .relies_on = review.work_tree };
}
