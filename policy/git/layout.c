/*
 * The files that may be written in a repository's folder. Git obeys more of that folder than any
 * list of dangers would keep up with, so every other file is refused. The lists follow
 * gitrepository-layout(5) and the names in git 2.56. guard.c has those that are judged by content.
 */
#include "policy/git/layout.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"

/* clang-format off */
/* "*" and "?" stay within one name. A folder, which ends in "/", may hold anything. */
static const char known[] =
	/* History, and the copies that scripts make of the index. Git's own are judged. */
	"objects/ refs/ logs/ reftable/ ref_migration.*/ packed-refs shallow shallow_* *index* "
	"rr-cache/ lost-found/ bundles/ common/ NOTES_MERGE_WORKTREE/ "
	/* Settings that name no program. */
	"description gitdir locked git-daemon-export-ok info/exclude info/attributes info/grafts "
	"info/sparse-checkout info/refs info/refs_* info/fast-import/ hooks/*.sample "
	/* Work in progress. */
	"gc.pid gc.log rebased-patches ADD_EDIT.patch addp-hunk-edit.diff fast_import_crash_* fsmonitor--daemon/ "
	"fsmonitor--daemon.ipc t?????? sequencer/head sequencer/abort-safety "
	/* Judged by content, where the guard is not lifted. */
	"config config.worktree commondir sequencer/todo sequencer/opts "
	/* Git's own scripts and viewers. */
	"subtree-cache/ svn/ filter-repo/ gitk.cache qgit_cache.dat "
	/* Other tools' data. */
	"lfs/ git-crypt/ describe-cache/ lint-staged* info/lefthook* gk/ cursor/ opencode "
	"sourcetreeconfig* gh-*";

/* Git reads none of these, which editors, sed, rsync and the guard leave beside any file. */
static const char bystanders[] = ".* *~ #*# 4913 sed?????? *.bak *.orig *.tmp *" GIT_REFUSED;

/* The state of a rebase or of `git am`, in rebase-merge or rebase-apply. */
static const char rebase_state[] =
	"abort-safety allow_rerere_autoupdate amend apply-opt applying author-script autostash "
	"cdate_is_adate current-fixups dirtyindex done drop_redundant_commits dropped end "
	"final-commit git-rebase-todo git-rebase-todo.backup gpg_sign_opt head-name ignore_date info "
	"interactive keep keep_redundant_commits last message message-fixup message-squash "
	"messageid msg msgnum next no-reschedule-failed-exec onto onto_name orig-head "
	"original-commit patch patch-merge-index quiet quoted-cr rebasing refs-to-delete "
	"rerere-autoupdate reschedule-failed-exec rewritten rewritten-list rewritten-pending scissors "
	"sign signoff squash-onto stopped-sha strategy strategy_opts threeway trailer update-refs "
	"utf8 verbose";

/* Git writes a file under such a name first. */
static const char *const endings[] = { "~pid.lock", ".lock", ".new" };
/* clang-format on */

/* NOLINTNEXTLINE(misc-no-recursion): once for each "*" of a pattern above */
static bool matches(const char *path, const char *pattern)
{
	for (; *pattern && *pattern != '*'; pattern++, path++) {
		if (*pattern == '/' && !pattern[1])
			return !*path || *path == '/';
		if (*pattern == '?' ? !*path || *path == '/' : *path != *pattern)
			return false;
	}
	if (!*pattern)
		return !*path;
	while (!matches(path, pattern + 1))
		if (!*path || *path++ == '/')
			return false;
	return true;
}

static bool consists_of(const char *name, const char *characters)
{
	return !name[strspn(name, characters)];
}

/* Names in capitals are refs and messages, such as ORIG_HEAD and COMMIT_EDITMSG. */
static bool is_listed(const char *path)
{
	if (matches(path, "rebase-merge/*") || matches(path, "rebase-apply/*"))
		return consists_of(path_leaf(path), "0123456789") ||
		       words_match(rebase_state, path_leaf(path), text_equals);
	return consists_of(path, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_-") ||
	       words_match(known, path, matches);
}

bool git_layout_has(const char *path)
{
	if (words_match(bystanders, path_leaf(path), matches))
		return true;
	char plain[GIT_LONGEST_PATH];
	size_t length = strlen(path);
	if (length >= sizeof(plain))
		return false;
	memcpy(plain, path, length + 1);
	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		size_t size = strlen(endings[i]);
		if (length > size && !strcmp(plain + length - size, endings[i]))
			plain[length -= size] = '\0';
	}
	/* A submodule's name may hold slashes, so its repository may start after any of them. */
	bool has_children = matches(plain, "modules/") || matches(plain, "worktrees/");
	for (const char *at = plain; has_children && (at = strchr(at, '/'));)
		if (is_listed(++at))
			return true;
	return is_listed(plain);
}

bool git_layout_leads_to(const char *path)
{
	static const char folders[] =
		"HEAD/ info/ hooks/ modules/ worktrees/ sequencer/ rebase-merge/ rebase-apply/";
	return words_match(folders, path, matches) || words_match(known, path, matches) ||
	       (git_layout_has(path) && !words_match(bystanders, path_leaf(path), matches));
}
