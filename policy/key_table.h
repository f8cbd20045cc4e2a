/*
 * Every policy key, one row each:
 *
 *   KEY(field, TYPE, "name", STRICTER, "what it does" FLAG("--flag", "help"), members of struct key)
 *
 * The flag and the further members are optional. A list of objects has MEMBERS where the flag is.
 * A row makes the key's field in the IR, and drives checking, merging, lowering, the artifact, the
 * key's flag, `resolve`, `diff`, the JSON schema and the extensions. policy/keys.h explains the
 * columns. A list of paths has no field: it becomes rules, and the first column names their kind.
 * A new row may go anywhere, but to reorder rows or change a default needs a new ARTIFACT_REVISION.
 */
#ifndef LANDSTRIP_POLICY_KEY_TABLE_H
#define LANDSTRIP_POLICY_KEY_TABLE_H

/* clang-format off */

/* In the order of enum rule_kind. */
#define PATH_KEYS(KEY) \
	KEY(RULE_ALLOW_WRITE, PATHS, "filesystem.allowWrite", LESS, \
	    "Writable paths. Nothing else is writable." \
	    FLAG("--allow-write", "Allow writing there")) \
	KEY(RULE_DENY_WRITE, PATHS, "filesystem.denyWrite", MORE, \
	    "Paths that are never writable, whatever allowWrite says." \
	    FLAG("--deny-write", "Deny writing there, whatever allows it")) \
	KEY(RULE_DENY_WRITE_EXCEPT, PATHS, "filesystem.denyWriteExcept", LESS, \
	    "Paths that glob denyWrite entries skip.") \
	KEY(RULE_DENY_WRITE_ALWAYS, PATHS, "filesystem.denyWriteAlways", MORE, \
	    "Paths that no other rule, and no answer to a query, makes writable.") \
	KEY(RULE_ALLOW_READ, PATHS, "filesystem.allowRead", LESS, \
	    "Readable paths beneath a denyRead entry. The deepest match wins." \
	    FLAG("--allow-read", "Allow reading there, inside a denied folder")) \
	KEY(RULE_DENY_READ, PATHS, "filesystem.denyRead", MORE, \
	    "Unreadable paths. Everything else is readable." \
	    FLAG("--deny-read", "Deny reading there")) \
	KEY(RULE_DENY_READ_ALWAYS, PATHS, "filesystem.denyReadAlways", MORE, \
	    "Paths that no other rule, and no answer to a query, makes readable.") \
	KEY(RULE_HIDE_CONTENT, PATHS, "filesystem.hideContent", MORE, \
	    "Paths whose files are unreadable, though their folders can be listed.") \
	KEY(RULE_ALLOW_SOCKET, PATHS, "network.allowUnixSockets", LESS, \
	    "Unix sockets, or folders of them, to open." \
	    FLAG("--allow-unix-socket", "Allow the Unix sockets there"))

/* The fields of struct network. */
#define NETWORK_KEYS(KEY) \
	KEY(allowed_domains, DOMAINS, "network.allowedDomains", LESS, \
	    "Hosts that landstrip's proxy lets through." \
	    FLAG("--allow-domain", "Let the proxy reach this domain"), .witnessed = true) \
	KEY(denied_domains, DOMAINS, "network.deniedDomains", MORE, \
	    "Hosts that landstrip's proxy refuses, whatever allowedDomains says.", \
	    .witnessed = true) \
	KEY(allow_all, SWITCH, "network.allowNetwork", LESS, \
	    "Open the whole network, local binding and Unix sockets." \
	    FLAG("--allow-network", "Allow all network access"), .witnessed = true) \
	KEY(allow_local_binding, SWITCH, "network.allowLocalBinding", LESS, \
	    "Open bind, listen and connect on loopback." \
	    FLAG("--allow-local-binding", "Allow serving and connecting on loopback"), \
	    .witnessed = true) \
	KEY(allow_own_sockets, SWITCH, "network.allowOwnSockets", LESS, \
	    "Let the command listen locally, and connect to what its own sandbox bound." \
	    FLAG("--allow-own-sockets", "Allow local servers, and connecting to them"), \
	    .witnessed = true) \
	KEY(local_ports, PORTS, "network.allowLocalPorts", LESS, \
	    "Loopback ports that the command may connect to." \
	    FLAG("--allow-local-port", "Allow connecting to this loopback port"), \
	    .witnessed = true) \
	KEY(allow_all_unix_sockets, SWITCH, "network.allowAllUnixSockets", LESS, \
	    "Open all Unix sockets but those that start processes outside.", .witnessed = true) \
	KEY(ssh_agent, SWITCH, "network.sshAgent", LESS, \
	    "Under the proxy, let your SSH agent sign logins and git's commits for the command.") \
	KEY(mach_services, TEXTS, "network.allowMachLookup", LESS, \
	    "macOS: Mach services to open. A * at the end stands for any rest of a name.", \
	    .only_on = SYSTEM_MACOS) \
	KEY(parent_proxy, OBJECTS, "network.parentProxy", NEITHER, \
	    "Further proxies, through which landstrip's proxy connects." \
	    MEMBERS({ .name = "http" }, { .name = "https" }, \
		    { .name = "noProxy", .may_be_empty = true }), .single = true) \
	KEY(http_proxy_port, PORT, "network.httpProxyPort", NEITHER, \
	    "The loopback TCP port of an HTTP proxy.", .witnessed = true) \
	KEY(socks_proxy_port, PORT, "network.socksProxyPort", NEITHER, \
	    "The loopback TCP port of a SOCKS proxy.", .witnessed = true)

/* The fields of struct environment. */
#define ENVIRONMENT_KEYS(KEY) \
	KEY(credentials, OBJECTS, "network.credentials", NEITHER, \
	    "Keys that the command can use through landstrip's proxy, and cannot read." \
	    MEMBERS({ .name = "name" }, { .name = "variable" }, { .name = "upstream" }, \
		    { .name = "urlVariable" }, { .name = "upstreamVariable" }, { .name = "header" }, \
		    { .name = "methods", .list = true }, { .name = "paths", .list = true }, \
		    { .name = "remotes" }, { .name = "mutations", .list = true }, \
		    { .name = "deniedFields", .list = true }, { .name = "file" }, \
		    { .name = "command" }, { .name = "stored", .list = true }, \
		    { .name = "from", .list = true }), \
	    .by_first_member = true) \
	KEY(deny, NAMES, "environment.deny", MORE, \
	    "Names of variables to drop, as globs.", .witnessed = true) \
	KEY(allow, NAMES, "environment.allow", LESS, "Exceptions to deny, and secrets to pass as they are." \
	    FLAG("--allow-env", "Pass this variable, and show it in masked files"), \
	    .witnessed = true) \
	KEY(deny_secrets, SWITCH, "environment.denySecrets", MORE, \
	    "Drop the variables that are secrets, and mask the secrets within others.") \
	KEY(set_expanded, VARIABLES, "environment.setExpanded", NEITHER, \
	    "Variables to set, with parameters such as ${cache} filled in.") \
	KEY(set, VARIABLES, "environment.set", NEITHER, "Variables to set.", .witnessed = true)

/* The fields of struct ir itself. */
#define OTHER_KEYS(KEY) \
	KEY(private_temp, SWITCH, "filesystem.privateTemp", NEITHER, \
	    "Give a command that may write a private TMPDIR.", .initial = 1, .witnessed = true) \
	KEY(guard_git, SWITCH, "filesystem.guardGit", MORE, \
	    "Keep git from being made to run code. The workspace modes imply it.") \
	KEY(allow_git_config, SWITCH, "filesystem.allowGitConfig", LESS, \
	    "Let any change be made to git's config, though git is guarded." \
	    FLAG("--allow-git-config", "Allow any change to git's config")) \
	KEY(git_settings, TEXTS, "filesystem.allowGitSettings", LESS, \
	    "Settings of git's that may be changed, each as KEY or KEY=VALUE." \
	    FLAG("--allow-git-setting", "Allow one git setting, as KEY[=VALUE]")) \
	KEY(git_fixtures, TEXTS, "filesystem.allowGitFixtures", LESS, \
	    "Folders for the repositories that tests make, in which git is not guarded." \
	    FLAG("--allow-git-fixtures", "Leave git unguarded in this folder")) \
	KEY(guard_files, TEXTS, "filesystem.guardFiles", MORE, \
	    "Names that are not writable in the project's folders, but for those that the run made.") \
	KEY(guard_hard_links, SWITCH, "filesystem.guardHardLinks", MORE, \
	    "Copy a file before it is changed, if it has a hard link that the command may not write.", \
	    .gap_is_listed = true) \
	KEY(allow_own_temp_files, SWITCH, "filesystem.allowOwnTempFiles", LESS, \
	    "Let the command make new entries in /tmp and /var/tmp, and use those.") \
	KEY(allow_trust_service, SWITCH, "enableWeakerNetworkIsolation", LESS, \
	    "macOS: open the service that checks certificates, which can reach the network.", \
	    .only_on = SYSTEM_MACOS) \
	KEY(allow_host_ipc, SWITCH, "allowHostIpc", LESS, \
	    "Linux: open the kernel's keyrings, and others' System V objects and message queues." \
	    FLAG("--allow-host-ipc", "Allow keyrings, and System V IPC with others"), \
	    .only_on = SYSTEM_LINUX) \
	KEY(require_project_folder, SWITCH, "filesystem.requireProjectFolder", MORE, \
	    "Refuse to start in home, or in a folder above it.") \
	KEY(private_home, SWITCH, "filesystem.privateHome", MORE, \
	    "Hide the real home, and give the project a lasting home of its own." \
	    FLAG("--real-home", "Keep the real home, not a private one"), .flag_clears = true) \
	KEY(mask_secrets, SWITCH, "filesystem.maskSecrets", MORE, \
	    "Show the project's .env files and logins with stand-ins for their secrets.") \
	KEY(mask_new_secrets, SWITCH, "filesystem.maskNewSecrets", MORE, \
	    "Linux: also mask a .env that appears during the run, which slows each file open.", \
	    .only_on = SYSTEM_LINUX) \
	KEY(home_names, TEXTS, "filesystem.homeNames", NEITHER, \
	    "Policies share a project's private home only if they list the same names.") \
	KEY(home_settings, OBJECTS, "filesystem.homeSettings", LESS, \
	    "Settings files of the user's that the private home gets without their secrets." \
	    MEMBERS({ .name = "to", .required = true }, \
		{ .name = "from", .list = true }, { .name = "format" }, \
		{ .name = "add", .list = true }, { .name = "include" }, \
		{ .name = "reveal", .list = true }, { .name = "keyEnds", .list = true }, \
		{ .name = "saveBack", .list = true }, \
		{ .name = "keep", .list = true }, { .name = "files", .list = true }, \
		{ .name = "maskWhen", .list = true }, { .name = "checkedBy" }), \
	    .by_first_member = true) \
	KEY(cache_seeds, OBJECTS, "filesystem.seedCache", LESS, \
	    "Caches of the user's that the project's cache starts from." \
	    MEMBERS({ .name = "from", .required = true, .list = true }, \
		{ .name = "to", .required = true }, { .name = "when", .list = true }, \
		{ .name = "link", .list = true }, { .name = "copy", .list = true }, \
		{ .name = "whole", .list = true }, \
		{ .name = "skip", .list = true })) \
	KEY(ignored_violations, LISTS, "ignoreViolations", LESS, \
	    "For each command pattern, or *, the paths whose denials are not reported.", \
	    .witnessed = true) \
	KEY(timeout_ms, DURATION, "limits.timeout", LESS, \
	    "End every confined process after this long, with status 124." \
	    FLAG("--timeout", "End the run after this long")) \
	KEY(kill_on_exit, SWITCH, "limits.killOnExit", MORE, \
	    "End every confined process when the program ends." \
	    FLAG("--kill-on-exit", "End what the program leaves running")) \
	KEY(max_memory, SIZE, "limits.maxMemory", LESS, "The most memory that the run may use." \
	    FLAG("--max-memory", "Limit the run's memory")) \
	KEY(max_processes, COUNT, "limits.maxProcesses", LESS, \
	    "The most processes and threads that the run may have." \
	    FLAG("--max-processes", "Limit the run's processes and threads")) \
	KEY(standard_app_container, CHOICE, "windows.appContainerMode", LESS, \
	    "The kind of AppContainer; lpac is the tighter.", .choices = "lpac|standard", \
	    .only_on = SYSTEM_WINDOWS) \
	KEY(allow_named_pipes, SWITCH, "windows.allowNamedPipes", LESS, \
	    "Let a restricted user write to what its account owns, as its named pipes need.", \
	    .only_on = SYSTEM_WINDOWS) \
	KEY(allow_windows_loopback, SWITCH, "windows.allowLoopback", LESS, \
	    "Let the AppContainer reach loopback.", .only_on = SYSTEM_WINDOWS)

/* clang-format on */

#endif
