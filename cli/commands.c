#include "cli/commands.h"

#define FIELD(name) offsetof(struct invocation, name)

const struct option_row cli_options[] = {
	{ "--policy", "-p", OPTION_LIST, FIELD(sources.files), "FILE",
	  "A policy file; repeat to merge; - is stdin", OPTIONS_POLICY },
	{ "--policy-format", NULL, OPTION_VALUE, FIELD(policy_format), "json|yaml",
	  "Needed for stdin; otherwise the name decides", OPTIONS_POLICY | OPTIONS_FORMAT },
	{ "--mode", NULL, OPTION_VALUE, FIELD(sources.mode),
	  "read-only|workspace-write|workspace-only|" MODE_UNCONFINED,
	  "A built-in policy that the others add to", OPTIONS_POLICY },
	{ "--profile", NULL, OPTION_LIST, FIELD(sources.profiles), "NAME",
	  "A built-in profile, such as dev; repeat to merge", OPTIONS_POLICY },
	{ "--artifact", NULL, OPTION_VALUE, FIELD(artifact), "FILE",
	  "Use a compiled artifact in place of a policy", OPTIONS_ARTIFACT },
	{ "--artifact-copy", NULL, OPTION_VALUE, FIELD(artifact_copy), "FILE", NULL,
	  OPTIONS_ARTIFACT },
	{ "--tool", NULL, OPTION_VALUE, FIELD(tool), "PROGRAM",
	  "Add the policy attached to this program", OPTIONS_TOOL },
	{ "--as", NULL, OPTION_VALUE, FIELD(as), "WORD",
	  "The policy of this short form, such as claude", OPTIONS_AS },
	{ "--approve", NULL, OPTION_LIST, FIELD(approve), "ID", "Approve this request, or all",
	  OPTIONS_REVIEW },
	{ "--revoke", NULL, OPTION_LIST, FIELD(revoke), "ID", "Take back this approval, or all",
	  OPTIONS_REVIEW },
	{ "--project-file", NULL, OPTION_LIST, FIELD(project_files), "FILE", NULL, OPTIONS_REVIEW },
	{ "--target", NULL, OPTION_VALUE, FIELD(target_name),
	  "linux|macos|windows|windows-restricted-user|windows-write-restricted",
	  "The system to compile for (this one)", OPTIONS_TARGET },
	{ "--emit", NULL, OPTION_VALUE, FIELD(emit), "landlock|bpf|bwrap|sbpl|acl",
	  "Print only this compiled form, as text", OPTIONS_EMIT },
	{ "--output", "-o", OPTION_VALUE, FIELD(output), "FILE", "The file to write",
	  OPTIONS_OUTPUT },
	{ "--check", NULL, OPTION_SWITCH, FIELD(check), NULL,
	  "Write nothing; exit 1 if FILE is out of date", OPTIONS_CHECK },
	{ "--cache-dir", NULL, OPTION_VALUE, FIELD(cache_dir), "DIR",
	  "Keep the artifact in DIR, named by its key", OPTIONS_CACHE },
	{ "--diff", NULL, OPTION_SWITCH, FIELD(diff), NULL, "Print a patch that git apply takes",
	  OPTIONS_PATCH },
	{ "--force", NULL, OPTION_SWITCH, FIELD(force), NULL,
	  "Also undo paths that changed after the run", OPTIONS_FORCE },
	{ "--since", NULL, OPTION_VALUE, FIELD(since), "TIME",
	  "All from then on: 10m, 14:30, a date or a run", OPTIONS_SINCE },
	{ "--prune", NULL, OPTION_SWITCH, FIELD(prune), NULL,
	  "Remove old runs; with --all, every one that ended", OPTIONS_PRUNE },
	{ "--all", NULL, OPTION_SWITCH, FIELD(all), NULL, "Those of every project", OPTIONS_ALL },
	{ "--homes", NULL, OPTION_SWITCH, FIELD(homes), NULL,
	  "The private homes too, with all that was saved there", OPTIONS_HOMES },
	{ "--proxy", NULL, OPTION_SWITCH, FIELD(proxy), NULL,
	  "Reach the allowed domains through a proxy", OPTIONS_PROXY },
	{ "--ask", NULL, OPTION_SWITCH, FIELD(ask), NULL, "Ask on the terminal before denying",
	  OPTIONS_ASK },
	{ "--report", NULL, OPTION_VALUE, FIELD(report), "FILE",
	  "Write the hosts, writes and denials as JSON", OPTIONS_RUN },
	{ "--no-ask", NULL, OPTION_SWITCH, FIELD(no_ask), NULL,
	  "Ask nothing, not even about a new host", OPTIONS_SHORT },
	{ "--no-record", NULL, OPTION_SWITCH, FIELD(no_record), NULL,
	  "Save nothing for landstrip undo", OPTIONS_SHORT },
	{ "--full", NULL, OPTION_SWITCH, FIELD(full), NULL,
	  "Also try real tools, and print a report for a bug", OPTIONS_DOCTOR },
	{ "--json", NULL, OPTION_SWITCH, FIELD(json), NULL, "Print JSON, even on a terminal",
	  OPTIONS_DOCTOR },
	{ "--connect", NULL, OPTION_VALUE, FIELD(connect), "HOST:PORT",
	  "Be a client: join stdin and stdout to a tunnel", OPTIONS_CONNECT },
	{ 0 },
};

static struct option_row option_of(const struct key *key)
{
	static const char *const values[] = {
		[TYPE_PATHS] = "PATH", [TYPE_DOMAINS] = "NAME",
		[TYPE_NAMES] = "NAME", [TYPE_VARIABLES] = "NAME=VALUE",
		[TYPE_TEXTS] = "TEXT", [TYPE_PORTS] = "N",
		[TYPE_PORT] = "N",     [TYPE_COUNT] = "N",
		[TYPE_SIZE] = "SIZE",  [TYPE_DURATION] = "TIME"
	};
	static const size_t fields[] = { [OPTION_SWITCH] = offsetof(struct flag_words, on),
					 [OPTION_VALUE] = offsetof(struct flag_words, value),
					 [OPTION_LIST] = offsetof(struct flag_words, entries) };
	enum option_type type = key_is_list(key)           ? OPTION_LIST
				: key->type == TYPE_SWITCH ? OPTION_SWITCH
							   : OPTION_VALUE;
	size_t words = offsetof(struct sources, flags) +
		       (size_t)(key - policy_keys) * sizeof(struct flag_words);
	return (struct option_row){ .name = key_text(key)->flag,
				    .type = type,
				    .offset = words + fields[type],
				    .value = key->choices ? key->choices : values[key->type],
				    .help = key_text(key)->help,
				    .sets = OPTIONS_POLICY };
}

const struct option_row *key_options(void)
{
	static struct option_row rows[KEY_COUNT + 1];
	size_t count = 0;
	for (size_t i = 0; i < KEY_COUNT; i++)
		if (key_text(&policy_keys[i])->flag)
			rows[count++] = option_of(&policy_keys[i]);
	return rows;
}

/* clang-format off */
const struct command commands[] = {
	{
		.name = "",
		.arguments = TAKES_COMMAND,
		.summary = "Run programs in a sandbox that a policy describes",
		.synopsis = "landstrip COMMAND [OPTIONS]",
		.examples = "landstrip claude\n"
			    "landstrip dev -- npm test\n"
			    "landstrip run -p policy.json -- npm test\n"
			    "landstrip help run\n",
	},
	{
		.name = "AGENT",
		.run = command_run,
		.options = OPTIONS_POLICY | OPTIONS_ASK | OPTIONS_SHORT | OPTIONS_RUN,
		.arguments = TAKES_OWN_WORDS,
		.summary = "Run claude, codex, gemini, opencode or pi in the sandbox",
		.synopsis = "landstrip [OPTIONS] AGENT [ARGS...]",
		.examples = "landstrip claude\n"
			    "landstrip codex resume --last\n"
			    "landstrip --allow-write ../shared claude -p 'fix the build'\n",
	},
	{
		.name = "dev",
		.run = command_run,
		.options = OPTIONS_POLICY | OPTIONS_ASK | OPTIONS_SHORT | OPTIONS_RUN,
		.arguments = TAKES_PROGRAM_OR_NONE,
		.summary = "Run a command, or your shell, in the sandbox",
		.synopsis = "landstrip dev [OPTIONS] [-- PROGRAM [ARGS...]]",
		.examples = "landstrip dev\n"
			    "landstrip dev -- npm install\n",
	},
	{
		.name = "run",
		.run = command_run,
		.options = OPTIONS_POLICY | OPTIONS_ARTIFACT | OPTIONS_CACHE | OPTIONS_PROXY |
			   OPTIONS_ASK | OPTIONS_RUN,
		.arguments = TAKES_PROGRAM,
		.summary = "Run a program in the sandbox",
		.synopsis = "landstrip run [OPTIONS] -- PROGRAM [ARGS...]",
		.examples = "landstrip run -p policy.json -- make\n"
			    "landstrip run --allow-write . --deny-read ~/.ssh -- npm test\n"
			    "landstrip run --artifact policy.lsa --trap-fd 3 -- make 3>traps\n",
	},
	{
		.name = "changes",
		.run = command_changes,
		.options = OPTIONS_TAG | OPTIONS_SINCE | OPTIONS_PATCH,
		.arguments = TAKES_RUN_AND_PATHS,
		.summary = "Show what a recorded run changed, and its steps",
		.synopsis = "landstrip changes [--diff] [RUN | --tag TEXT | --since TIME] [-- PATH...]",
		.examples = "landstrip changes\n"
			    "landstrip changes --diff -- src\n",
	},
	{
		.name = "undo",
		.run = command_undo,
		.options = OPTIONS_TAG | OPTIONS_SINCE | OPTIONS_FORCE,
		.arguments = TAKES_RUN_AND_PATHS,
		.summary = "Take back what a recorded run or step changed",
		.synopsis = "landstrip undo [--force] [RUN | --tag TEXT | --since TIME] [-- PATH...]",
		.examples = "landstrip run --profile dev --record -- ./migrate.sh\n"
			    "landstrip undo\n"
			    "landstrip undo --since 10m\n"
			    "landstrip undo -- notes.txt\n",
	},
	{
		.name = "runs",
		.run = command_runs,
		.options = OPTIONS_TAG | OPTIONS_ALL | OPTIONS_PRUNE,
		.summary = "List the recorded runs, or prune them",
		.synopsis = "landstrip runs [--all] [--tag TEXT | --prune]",
		.examples = "landstrip runs\n"
			    "landstrip runs --prune\n",
	},
	{
		.name = "policy",
		.arguments = TAKES_COMMAND,
		.summary = "Check, inspect and compile policies",
		.synopsis = "landstrip policy COMMAND [OPTIONS]",
		.examples = "landstrip policy validate -p policy.json\n"
			    "landstrip help policy compile\n",
	},
	{
		.name = "policy init",
		.run = command_init,
		.options = OPTIONS_OUTPUT,
		.summary = "Write a first policy for the project in this folder",
		.synopsis = "landstrip policy init [-o FILE]",
		.examples = "landstrip policy init\n"
			    "landstrip run -p landstrip.yaml --proxy -- npm ci\n",
	},
	{
		.name = "policy review",
		.run = command_review,
		.options = OPTIONS_POLICY | OPTIONS_AS | OPTIONS_REVIEW,
		.summary = "Approve what the project's own policy opens",
		.synopsis = "landstrip policy review [OPTIONS]",
		.examples = "landstrip policy review\n"
			    "landstrip policy review --as claude --revoke all\n",
	},
	{
		.name = "policy validate",
		.run = command_validate,
		.options = OPTIONS_POLICY | OPTIONS_AS | OPTIONS_TOOL | OPTIONS_TARGET | OPTIONS_BACKEND,
		.summary = "Check a policy, and how much of it can be enforced",
		.synopsis = "landstrip policy validate [OPTIONS]",
		.examples = "landstrip policy validate -p policy.json\n"
			    "landstrip policy validate -p policy.yaml --target macos\n",
	},
	{
		.name = "policy resolve",
		.run = command_resolve,
		.options = OPTIONS_POLICY | OPTIONS_AS | OPTIONS_ARTIFACT | OPTIONS_TOOL | OPTIONS_TARGET |
			   OPTIONS_EMIT | OPTIONS_TRAPS | OPTIONS_BACKEND,
		.summary = "Show what a policy means here, and how it is enforced",
		.synopsis = "landstrip policy resolve [OPTIONS]",
		.examples = "landstrip policy resolve -p policy.json\n"
			    "landstrip policy resolve --artifact policy.lsa --emit bpf\n",
	},
	{
		.name = "policy compile",
		.run = command_compile,
		.options = OPTIONS_POLICY | OPTIONS_TARGET | OPTIONS_OUTPUT | OPTIONS_CHECK |
			   OPTIONS_CACHE,
		.summary = "Compile a policy into an artifact",
		.synopsis = "landstrip policy compile [OPTIONS] "
			    "(-o FILE [--check] | --cache-dir DIR)",
		.examples = "landstrip policy compile -p policy.json -o policy.lsa\n"
			    "landstrip policy compile -p policy.json -o policy.lsa --check\n"
			    "landstrip-exec policy.lsa -- make\n",
	},
	{
		.name = "policy explain",
		.run = command_explain,
		.options = OPTIONS_POLICY | OPTIONS_AS | OPTIONS_BACKEND,
		.arguments = TAKES_TWO_OPERANDS,
		.summary = "Say whether one access is allowed, and by which rule",
		.synopsis = "landstrip policy explain [OPTIONS] (read|write|connect|bind) WHAT",
		.examples = "landstrip policy explain -p policy.json write .env\n"
			    "landstrip policy explain -p policy.json connect 127.0.0.1:8080\n",
	},
	{
		.name = "policy diff",
		.run = command_diff,
		.options = OPTIONS_FORMAT,
		.arguments = TAKES_TWO_OPERANDS,
		.summary = "Compare what two policies or artifacts allow",
		.synopsis = "landstrip policy diff [OPTIONS] OLD NEW",
		.examples = "landstrip policy diff old.json policy.json\n",
	},
	{
		.name = "policy learn",
		.run = command_learn,
		.options = OPTIONS_POLICY | OPTIONS_OUTPUT | OPTIONS_PROXY,
		.arguments = TAKES_PROGRAM,
		.summary = "Write the policy that a trusted program needs",
		.synopsis = "landstrip policy learn [OPTIONS] -o FILE -- PROGRAM [ARGS...]",
		.examples = "landstrip policy learn -o policy.json -- make test\n"
			    "landstrip policy learn --proxy -o policy.json -- npm ci\n",
	},
	{
		.name = "profile",
		.arguments = TAKES_COMMAND,
		.summary = "Read the built-in profiles",
		.synopsis = "landstrip profile COMMAND",
		.examples = "landstrip profile list\n",
	},
	{
		.name = "profile list",
		.run = command_profile_list,
		.summary = "Name the profiles, and say what each is for",
		.synopsis = "landstrip profile list",
		.examples = "landstrip profile list\n",
	},
	{
		.name = "profile show",
		.run = command_profile_show,
		.arguments = TAKES_ONE_OPERAND,
		.summary = "Print a profile, with the reason for each rule",
		.synopsis = "landstrip profile show NAME",
		.examples = "landstrip profile show secrets\n",
	},
	{
		.name = "session",
		.arguments = TAKES_COMMAND,
		.summary = "List and end the sessions that runs share",
		.synopsis = "landstrip session COMMAND",
		.examples = "landstrip session list\n",
	},
	{
		.name = "session list",
		.run = command_session_list,
		.summary = "List your sessions and their processes",
		.synopsis = "landstrip session list",
		.examples = "landstrip session list\n",
	},
	{
		.name = "session end",
		.run = command_session_end,
		.arguments = TAKES_ONE_OPERAND,
		.summary = "Stop what is left of a session, and clean up",
		.synopsis = "landstrip session end NAME",
		.examples = "landstrip session end work\n",
	},
	{
		.name = "session hold",
		.run = command_session_hold,
		.arguments = TAKES_ONE_OPERAND,
		.summary = "Keep sessions from diverting a path, until stdin ends",
		.synopsis = "landstrip session hold PATH",
		.examples = "landstrip session hold src/main.c\n",
	},
	{
		.name = "proxy",
		.run = command_proxy,
		.options = OPTIONS_POLICY | OPTIONS_CONNECT,
		.summary = "Serve a proxy that reaches only the allowed domains",
		.synopsis = "landstrip proxy [OPTIONS]",
		.examples = "landstrip proxy -p policy.json\n",
	},
	{
		.name = "cache",
		.arguments = TAKES_COMMAND,
		.summary = "Manage the caches and private homes that projects have",
		.synopsis = "landstrip cache COMMAND [OPTIONS]",
		.examples = "landstrip cache list\n",
	},
	{
		.name = "cache list",
		.run = command_cache_list,
		.summary = "List each project's caches and private homes, with their sizes",
		.synopsis = "landstrip cache list",
		.examples = "landstrip cache list\n",
	},
	{
		.name = "cache clear",
		.run = command_cache_clear,
		.options = OPTIONS_ALL | OPTIONS_HOMES,
		.summary = "Remove the caches of the project in this folder",
		.synopsis = "landstrip cache clear [--all] [--homes]",
		.examples = "landstrip cache clear\n",
	},
	{
		.name = "doctor",
		.options = OPTIONS_BACKEND | OPTIONS_DOCTOR,
		.run = command_doctor,
		.summary = "Test the sandbox on this machine",
		.synopsis = "landstrip doctor [OPTIONS]",
		.examples = "landstrip doctor\n"
			    "landstrip doctor --full >report.txt\n",
	},
#ifdef _WIN32
	{
		.name = "windows",
		.arguments = TAKES_OWN_WORDS,
		.summary = "Manage the accounts of the restricted-user sandbox",
		.synopsis = "landstrip windows install [--restricted-accounts N] "
			    "[--unrestricted-accounts N] [--proxy-port-range LOW-HIGH] | "
			    "install --app-container | status | uninstall",
		.examples = "landstrip windows install --proxy-port-range 60080-60111\n"
			    "landstrip windows status\n",
		.run = command_windows,
	},
#endif
	{ 0 },
};
/* clang-format on */
