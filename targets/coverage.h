/* The keys that one way of confining a program enforces. Any other is a gap once it is set. */
#ifndef LANDSTRIP_TARGETS_COVERAGE_H
#define LANDSTRIP_TARGETS_COVERAGE_H

#include "policy/keys.h"
#include "targets/gaps.h"

struct coverage {
	const char *where; /* ends a sentence: "on macOS" */
	enum key_system system;
	uint64_t keys; /* each holds, or the plan has a more exact gap or refusal for it */
};

/* A key joins a group only when all that name the group enforce it. */
#define KEYS_OF_FILES                                                                              \
	(KEY_BIT(RULE_ALLOW_WRITE) | KEY_BIT(RULE_DENY_WRITE) | KEY_BIT(RULE_DENY_WRITE_EXCEPT) |  \
	 KEY_BIT(RULE_DENY_WRITE_ALWAYS) | KEY_BIT(RULE_ALLOW_READ) | KEY_BIT(RULE_DENY_READ) |    \
	 KEY_BIT(RULE_DENY_READ_ALWAYS) | KEY_BIT(RULE_HIDE_CONTENT) | KEY_BIT(guard_git) |        \
	 KEY_BIT(allow_git_config) | KEY_BIT(git_fixtures) | KEY_BIT(allow_own_temp_files) |       \
	 KEY_BIT(private_temp) | KEY_BIT(require_project_folder) | KEY_BIT(mask_secrets) |         \
	 KEY_BIT(mask_new_secrets) | KEY_BIT(guard_files))
#define KEYS_OF_SOCKETS                                                                            \
	(KEY_BIT(RULE_ALLOW_SOCKET) | KEY_BIT(allow_all) | KEY_BIT(allow_local_binding) |          \
	 KEY_BIT(allow_own_sockets) | KEY_BIT(local_ports) | KEY_BIT(allow_all_unix_sockets) |     \
	 KEY_BIT(http_proxy_port) | KEY_BIT(socks_proxy_port))
/* The proxy and the reports read these, whatever confines the command. */
#define KEYS_OF_BROKER                                                                             \
	(KEY_BIT(allowed_domains) | KEY_BIT(denied_domains) | KEY_BIT(parent_proxy) |              \
	 KEY_BIT(ignored_violations))
#define KEYS_OF_ENVIRONMENT                                                                        \
	(KEY_BIT(credentials) | KEY_BIT(deny) | KEY_BIT(allow) | KEY_BIT(set_expanded) |           \
	 KEY_BIT(set) | KEY_BIT(deny_secrets))
#define KEYS_OF_LIMITS                                                                             \
	(KEY_BIT(timeout_ms) | KEY_BIT(kill_on_exit) | KEY_BIT(max_memory) | KEY_BIT(max_processes))
#define KEYS_OF_HOME (KEY_BIT(private_home) | KEY_BIT(home_names) | KEY_BIT(home_settings))
#define KEYS_OF_EVERY_LAUNCH                                                                       \
	(KEYS_OF_FILES | KEYS_OF_SOCKETS | KEYS_OF_BROKER | KEYS_OF_ENVIRONMENT | KEYS_OF_HOME)

/* The gap is accepted if the key only opens something, since the sandbox is tighter without it. */
void coverage_add_gaps(struct arena *arena, const struct coverage *coverage, const struct ir *ir,
		       struct gaps *gaps);

#endif
