/* From the merged policy to the IR of one target. */
#include "compiler/globs.h"

static struct strings *list_for(struct ir *ir, const struct key *key)
{
	switch (key - policy_keys) {
	case KEY_ALLOWED_DOMAINS:
		return &ir->network.allowed_domains;
	case KEY_DENIED_DOMAINS:
		return &ir->network.denied_domains;
	case KEY_ENVIRONMENT_DENY:
		return &ir->environment.deny;
	case KEY_ENVIRONMENT_ALLOW:
		return &ir->environment.allow;
	default:
		return &ir->environment.set;
	}
}

static bool lower_entry(struct lowering *lowering)
{
	const struct key *key = lowering->key;
	arena_reset(&lowering->scratch);
	if (key->type == TYPE_PATHS)
		return lower_path(lowering);
	if (key->type == TYPE_NAMES)
		return lower_name(lowering, list_for(lowering->ir, key));
	strings_add(lowering->report.arena, list_for(lowering->ir, key), lowering->entry->text);
	return lowering_charge(lowering, 1);
}

static bool lower_lists(struct lowering *lowering, const struct setting *settings)
{
	for (size_t id = 0; id < KEY_COUNT; id++) {
		lowering->key = &policy_keys[id];
		for (size_t i = 0; i < settings[id].count; i++) {
			lowering->entry = &settings[id].entries[i];
			if (!lower_entry(lowering))
				return false;
		}
	}
	return true;
}

static struct ir lower_scalars(const struct layers *layers)
{
	const struct setting *settings = layers->settings;
	return (struct ir){
		.network = {
			.allow_all = settings[KEY_ALLOW_NETWORK].scalar,
			.allow_local_binding = settings[KEY_ALLOW_LOCAL_BINDING].scalar,
			.allow_all_unix_sockets = settings[KEY_ALLOW_ALL_UNIX_SOCKETS].scalar,
			.http_proxy_port = settings[KEY_HTTP_PROXY_PORT].scalar,
			.socks_proxy_port = settings[KEY_SOCKS_PROXY_PORT].scalar,
		},
		.private_temp = settings[KEY_PRIVATE_TEMP].scalar,
		.git_workspace = layers->git_workspace,
		.standard_app_container = settings[KEY_APP_CONTAINER_MODE].scalar,
		.allow_windows_loopback = settings[KEY_ALLOW_LOOPBACK].scalar,
	};
}

bool layers_lower(struct layers *layers, enum target_id target, struct artifact *artifact,
		  struct failure *failure)
{
	/* A copy, so that the same layers can be lowered again for another target. */
	struct layers merged = *layers;
	if (layers->toolchain_reads)
		merged.settings[RULE_ALLOW_READ] =
			with_toolchain(layers->arena, &layers->settings[RULE_ALLOW_READ], target);

	struct ir ir = lower_scalars(&merged);
	struct lowering lowering = {
		.report = { layers->arena, failure, &layers->glob_warnings },
		.scratch = { .on_exhausted = layers->arena->on_exhausted },
		.windows = target != TARGET_LINUX && target != TARGET_MACOS,
		.ir = &ir,
		.entries_left = LIMIT_ENTRIES,
		.bytes_left = LIMIT_EXPANDED_BYTES,
	};
	layers->glob_warnings = (struct strings){ 0 };
	bool ok = lower_lists(&lowering, merged.settings);
	arena_free(&lowering.scratch);
	if (ok)
		*artifact = (struct artifact){ .target = target,
					       .architecture = "",
					       .revision = ARTIFACT_REVISION,
					       .policy = store_policy(&merged),
					       .ir = ir };
	return ok;
}
