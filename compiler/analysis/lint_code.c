/* Finds write grants over files that something outside the sandbox will run later. */
#include "compiler/analysis/lint.h"

#include <stdlib.h>
#include <string.h>

#include "base/keyset.h"

/* Names that end in "/" are folders. All but the absolute ones are beneath home. */
static const char *const start_up_files[] = {
	".bashrc",
	".bash_profile",
	".bash_login",
	".bash_logout",
	".bash_aliases",
	".profile",
	".zshenv",
	".zprofile",
	".zshrc",
	".zlogin",
	".config/fish/config.fish",
	".config/fish/conf.d/",
	"Documents/PowerShell/profile.ps1",
	"/etc/profile",
	"/etc/profile.d/",
	NULL,
};

static const char *const login_jobs[] = {
	".ssh/authorized_keys",
	".ssh/config",
	".ssh/rc",
	".config/autostart/",
	".config/systemd/user/",
	"Library/LaunchAgents/",
	"AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup/",
	NULL,
};

static const char *const git_settings[] = { ".gitconfig", ".config/git/config", NULL };

struct search {
	struct lint *lint;
	const char *danger; /* what the paths being tried are */
	struct keyset warned;
};

/* Warns once for each grant and danger, with the first path that shows it. */
static void try_path(struct search *search, const char *path)
{
	struct lint *lint = search->lint;
	bool folder = path[strlen(path) - 1] == '/';
	const char *real = place_resolve(lint->arena, &lint->policy->place, path);
	if (!real)
		return;
	struct verdict verdict = policy_decide(lint->policy, OP_WRITE,
					       folder ? path_join(lint->arena, real, "new") : real);
	if (!verdict.allowed || !verdict.rule || verdict.rule->role != ROLE_POLICY)
		return;
	const char *grant = rule_text(lint->arena, verdict.rule);
	const char *pair = arena_printf(lint->arena, "%s %s", search->danger, grant);
	if (keyset_add_text(&search->warned, pair))
		lint_warn(lint,
			  "%s lets the command run code later, outside the sandbox: it can write "
			  "%s, such as %s; narrow the grant, or add those to denyWrite",
			  grant, search->danger, real);
}

static void try_known(struct search *search, const char *danger, const char *const *names)
{
	const char *home = search->lint->policy->place.home;
	search->danger = danger;
	for (; *names; names++) {
		if (**names == '/')
			try_path(search, *names);
		else if (home)
			try_path(search, path_join(search->lint->arena, home, *names));
	}
}

static void try_repository(struct search *search, const char *folder)
{
	struct lint *lint = search->lint;
	const char *git = path_join(lint->arena, folder, ".git");
	if (lint->policy->place.look(lint->arena, git).type != ENTRY_FOLDER)
		return;
	try_path(search, path_join(lint->arena, git, "hooks/"));
	try_path(search, path_join(lint->arena, git, "config"));
}

static void try_repositories(struct search *search)
{
	const struct policy *policy = search->lint->policy;
	search->danger = "git hooks or config (which --mode workspace-write protects)";
	try_repository(search, policy->place.cwd);
	for (size_t i = 0; i < policy->rule_count; i++)
		if (policy->rules[i].kind == RULE_ALLOW_WRITE &&
		    policy->rules[i].type == ENTRY_FOLDER)
			try_repository(search, policy->rules[i].path);
}

static void try_search_path(struct search *search, const char *list)
{
	bool windows = search->lint->policy->place.windows;
	struct strings all = text_split(search->lint->arena, list ? list : "", windows ? ";" : ":");
	search->danger = "folders on PATH";
	for (size_t i = 0; i < all.count; i++) {
		char *folder = arena_printf(search->lint->arena, "%s/", all.items[i]);
		for (char *at = folder; windows && (at = strchr(at, '\\'));)
			*at = '/';
		try_path(search, folder);
	}
}

void lint_later_code(struct lint *lint)
{
	struct search search = { .lint = lint, .warned.arena = lint->arena };
	if (!ir_has_rule(lint->policy->ir, RULE_ALLOW_WRITE))
		return;
	try_known(&search, "shell start-up files", start_up_files);
	try_known(&search, "ssh and login settings", login_jobs);
	try_known(&search, "your git settings", git_settings);
	/* Bound for another system, the policy has nothing to do with this disk or this PATH. */
	if (!lint->policy->place.look)
		return;
	try_repositories(&search);
	try_search_path(&search, getenv("PATH"));
}
