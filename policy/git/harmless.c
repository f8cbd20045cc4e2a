/* The lists follow `git help --config` of git 2.56. What a later git adds is refused. */
#include "policy/git/harmless.h"

#include <string.h>

#include "base/text.h"

/* clang-format off */
/* No value of these names a program, or a file or a place that git would obey. */
static const char harmless_keys[] =
	/* What init and clone write. */
	"core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.symlinks "
	"core.ignorecase core.precomposeunicode core.sharedrepository extensions.objectformat "
	"extensions.compatobjectformat extensions.worktreeconfig extensions.relativeworktrees "
	"extensions.submodulepathconfig extensions.preciousobjects init.defaultbranch "
	"init.defaultobjectformat init.defaultrefformat init.defaultsubmodulepathconfig "
	"clone.defaultremotename clone.rejectshallow "
	/* Identity. */
	"user.name user.email user.useconfigonly author.name author.email committer.name "
	"committer.email "
	/* Upstreams, and what is fetched. */
	"branch.*.merge branch.*.rebase branch.*.description branch.*.deletemerged "
	"branch.autosetupmerge branch.autosetuprebase remote.*.fetch remote.*.tagopt remote.*.prune "
	"remote.*.prunetags remote.*.partialclonefilter remote.*.followremotehead "
	"remote.*.skipdefaultupdate remote.*.skipfetchall push.default push.autosetupremote "
	"push.followtags push.negotiate push.usebitmaps pull.rebase pull.ff pull.autostash "
	"fetch.prune fetch.prunetags fetch.parallel fetch.output fetch.followremotehead "
	"fetch.negotiationalgorithm fetch.showforcedupdates fetch.unpacklimit "
	"fetch.writecommitgraph transfer.unpacklimit protocol.version http.postbuffer http.version "
	"http.lowspeedlimit http.lowspeedtime "
	/* What a repository serves. */
	"receive.denycurrentbranch receive.denydeletecurrent receive.advertiseatomic "
	"receive.advertisepushoptions receive.autogc receive.shallowupdate receive.unpacklimit "
	"receive.updateserverinfo uploadpack.allowfilter uploadpack.allowanysha1inwant "
	"uploadpack.allowreachablesha1inwant uploadpack.allowtipsha1inwant "
	"uploadpack.allowrefinwant "
	/* Sparse checkouts, submodules and worktrees. */
	"core.sparsecheckout core.sparsecheckoutcone sparse.expectfilesoutsideofpatterns "
	"submodule.active submodule.*.active submodule.*.branch submodule.*.shallow "
	"submodule.*.ignore submodule.*.fetchrecursesubmodules submodule.fetchjobs "
	"submodule.alternatelocation submodule.alternateerrorstrategy submodule.propagatebranches "
	"worktree.guessremote worktree.userelativepaths "
	/* The work tree, the index and storage. */
	"core.autocrlf core.eol core.safecrlf core.longpaths core.whitespace core.checkstat "
	"core.trustctime core.ignorestat core.untrackedcache core.splitindex core.preloadindex "
	"core.fscache core.hidedotfiles core.compression core.loosecompression "
	"core.bigfilethreshold core.commitgraph core.multipackindex core.deltabasecachelimit "
	"core.packedgitlimit core.packedgitwindowsize core.fsync core.fsyncmethod core.*locktimeout "
	"core.packedrefstimeout index.* splitindex.* pack.* repack.* reftable.* commitgraph.* "
	"feature.manyfiles gc.auto gc.autodetach gc.autopacklimit gc.aggressivedepth "
	"gc.aggressivewindow gc.cruftpacks gc.packrefs gc.writecommitgraph maintenance.auto "
	"maintenance.autodetach "
	/* How commands behave. */
	"add.ignoreerrors am.keepcr am.messageid am.threeway apply.whitespace "
	"apply.ignorewhitespace checkout.defaultremote checkout.guess checkout.workers "
	"checkout.thresholdforparallelism commit.cleanup commit.status commit.verbose merge.ff "
	"merge.conflictstyle merge.autostash merge.branchdesc merge.defaulttoupstream "
	"merge.directoryrenames merge.log merge.renamelimit merge.renames merge.renormalize "
	"merge.stat merge.suppressdest merge.verbosity rebase.abbreviatecommands rebase.autosquash "
	"rebase.autostash rebase.backend rebase.forkpoint rebase.missingcommitscheck "
	"rebase.rebasemerges rebase.stat rebase.updaterefs rerere.enabled rerere.autoupdate "
	"revert.reference stash.index stash.show* notes.displayref notes.rewritemode "
	"notes.rewriteref notes.rewrite.* mailinfo.scissors format.useautobase core.commentchar "
	/* What they print. */
	"advice.* color.* column.* status.* grep.* pretty.* i18n.* versionsort.suffix core.abbrev "
	"core.quotepath core.warnambiguousrefs branch.sort tag.sort blame.date blame.coloring "
	"blame.show* blame.mark* log.abbrevcommit log.date log.decorate log.diffmerges log.follow "
	"log.excludedecoration log.graphcolors log.mailmap log.showroot format.pretty "
	"format.numbered format.signoff format.subjectprefix diff.algorithm diff.colormoved "
	"diff.colormovedws diff.context diff.ignoresubmodules diff.indentheuristic "
	"diff.interhunkcontext diff.mnemonicprefix diff.noprefix diff.relative diff.renamelimit "
	"diff.renames diff.submodule diff.wserrorhighlight "
	/* What editors, gh and other tools note. */
	"branch.*.vscode-merge-base branch.*.github-pr-owner-number branch.*.github-pr-base-branch "
	"remote.*.github-pr-remote branch.*.gh-merge-base remote.*.gh-resolved "
	"branch.*.gk-merge-base branch.*.gk-merge-target branch.*.gk-last-accessed "
	"branch.*.gk-last-modified "
	"remote.*.glab-resolved gui.wmstate gui.geometry gitflow.branch.* gitflow.prefix.* "
	"lfs.repositoryformatversion lfs.*.access lfs.*.locksverify lfs.fetchinclude "
	"lfs.fetchexclude";

/* These hold an address, or the name of a remote. */
static const char address_keys[] =
	"remote.*.url remote.*.pushurl submodule.*.url branch.*.remote branch.*.pushremote "
	"extensions.partialclone";

/* Keys, and the only values that they may have, which "|" parts. */
static const char *const harmless_values[][2] = {
	{ "submodule.*.update", "checkout|rebase|merge|none" },
	{ "extensions.refstorage", "files|reftable" },
	{ "remote.*.promisor remote.*.mirror receive.denynonfastforwards receive.denydeletes "
	  "*.fsckobjects core.protectntfs core.protecthfs", "true" },
	{ "commit.gpgsign tag.gpgsign tag.forcesignannotated push.gpgsign log.showsignature "
	  "submodule.recurse fetch.recursesubmodules pager.*", "false" },
	{ "core.fsmonitor filter.lfs.required", "true|false" },
	{ "blame.ignorerevsfile", ".git-blame-ignore-revs" },
	{ "filter.lfs.clean", "git-lfs clean -- %f" },
	{ "filter.lfs.smudge", "git-lfs smudge -- %f|git-lfs smudge --skip -- %f" },
	{ "filter.lfs.process", "git-lfs filter-process|git-lfs filter-process --skip" },
};

/*
 * An alias may be one of these commands with these options. Git takes any start of a long option
 * for the whole, so a list of the harmful ones would not do.
 */
static const char local_commands[] =
	"add blame branch checkout commit describe diff log ls-files reflog reset restore rev-parse "
	"shortlog show stash status switch";
/* A word after these could be an address, a strategy, a key or a subcommand that runs a program. */
static const char bare_commands[] =
	"cherry-pick fetch merge pull push rebase remote revert tag worktree";
static const char long_options[] =
	"-- --abbrev-commit --abbrev-ref --abort --all --amend --branch --cached --color --color=* "
	"--continue --date=* --decorate --decorate=* --ff-only --format=* --graph --interactive "
	"--list --name-only --name-status --no-edit --no-ff --no-merges --oneline --patch --pretty=* "
	"--prune --rebase --short --show-toplevel --soft --sort=* --staged --stat --tags --verbose "
	"--word-diff";
/* clang-format on */

static const char short_options[] = "Aabdmnprsuv0123456789";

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

static const char *without(struct arena *arena, const char *value, const char *characters)
{
	struct text plain = { .arena = arena };
	for (const char *at = value; *at; at++)
		text_add_bytes(&plain, at, !strchr(characters, *at));
	return text_string(&plain);
}

/* A format or an order that asks about signatures has git hand the command's to gpg. */
static bool checks_signatures(struct arena *arena, const struct git_setting *setting)
{
	const char *plain = without(arena, setting->value, "'\"\\+- ");
	return words_match("alias.* pretty.* format.pretty *.sort", setting->key, git_key_is) &&
	       (strstr(plain, "%G") || strstr(plain, "signature"));
}

/* Once the quotes are gone, each option that git would see starts a word. */
static bool is_harmless_alias(struct arena *arena, const char *value)
{
	struct strings words = text_split(arena, without(arena, value, "'\"\\"), " \t\n\r\v\f");
	/* In quotes, a command and its options would together be the name of a program. */
	if (!words.count || !text_starts_with(value, words.items[0]) ||
	    !strchr(" \t", value[strlen(words.items[0])]))
		return false;
	bool is_local = words_match(local_commands, words.items[0], text_equals);
	for (size_t i = 1; i < words.count; i++) {
		const char *word = words.items[i];
		if (!words_match(long_options, word, git_key_is) &&
		    !(is_local && (*word != '-' || !word[1 + strspn(word + 1, short_options)])))
			return false;
	}
	return is_local || words_match(bare_commands, words.items[0], text_equals);
}

bool git_is_harmless(struct arena *arena, const struct git_setting *setting)
{
	const char *key = setting->key, *value = setting->value;
	/* Git hands the names of remotes and branches, and some values, to other gits as arguments. */
	const char *dot = strchr(key, '.');
	if ((dot && dot[1] == '-') ||
	    (value && (text_starts_with(value, "--") || checks_signatures(arena, setting))))
		return false;
	if (words_match(harmless_keys, key, git_key_is))
		return true;
	if (!value)
		return false;
	for (size_t i = 0; i < COUNT_OF(harmless_values); i++)
		if (words_match(harmless_values[i][0], key, git_key_is))
			return strings_have(text_split(arena, harmless_values[i][1], "|"), value);
	if (git_key_is(key, "alias.*"))
		return is_harmless_alias(arena, value);
	return words_match(address_keys, key, git_key_is) && is_safe_address(value);
}
