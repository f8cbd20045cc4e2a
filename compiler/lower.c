/* From the merged policy to the IR of one target. */
#include "compiler/globs.h"
#include "compiler/layers.h"

static bool lower_entry(struct lowering *lowering)
{
	const struct key *key = lowering->key;
	arena_reset(&lowering->scratch);
	if (key->type == TYPE_PATHS)
		return lower_path(lowering);
	if (key->type == TYPE_NAMES)
		return lower_name(lowering);
	ir_add_entry(lowering->report.arena, lowering->ir, key, lowering->entry->text);
	return lowering_count(lowering, 1);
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
	struct ir ir = { 0 };
	for (size_t id = 0; id < KEY_COUNT; id++)
		if (!key_is_list(&policy_keys[id]))
			ir_set_scalar(&ir, &policy_keys[id], layers->settings[id].scalar);
	ir.guard_git |= layers->mode_guards_git;
	return ir;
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
	runtime_file_warn(layers, &lowering.report);
	bool ok = lower_lists(&lowering, merged.settings);
	arena_free(&lowering.scratch);
	if (ok)
		*artifact = (struct artifact){ .target = target,
					       .architecture = "",
					       .revision = ARTIFACT_REVISION,
					       .policy = embed_policy(&merged),
					       .ir = ir };
	return ok;
}
