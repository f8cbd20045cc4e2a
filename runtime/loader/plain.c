#include "runtime/loader/plain.h"

#include <string.h>

#include "runtime/backend.h"
#include "runtime/system.h"

static const char not_plain[] = "loader";

bool needs_landstrip(const struct failure *failure)
{
	return failure->mechanism == not_plain;
}

static bool unless(bool needed, struct failure *failure, const char *subject, const char *reason)
{
	return !needed || fail_setup(failure, not_plain, "%s %s", subject, reason);
}

bool plain_options(const struct option_table *tables, size_t count, struct failure *failure)
{
	for (const struct option_table *table = tables; table < tables + count; table++)
		for (const struct option_row *row = table->rows; row->name; row++)
			if (!unless(!(row->sets & OPTIONS_PLAIN) && option_is_given(table, row),
				    failure, row->name, "is given"))
				return false;
	return true;
}

static bool names_cache(const struct ir *ir)
{
	for (size_t i = 0; i < ir->rule_count; i++)
		if (ir->rules[i].anchor == ANCHOR_CACHE)
			return true;
	return false;
}

bool plain_launch(struct arena *arena, const struct launch *launch, struct failure *failure)
{
	const struct artifact *artifact = launch->artifact;
	const char *backend = launch->options.backend;
	struct bytes attached;
	return system_attached_policy(arena, launch->program, &attached, failure) &&
	       unless(attached.data, failure, launch->program, "has a policy attached") &&
	       unless(artifact->revision != ARTIFACT_REVISION, failure, launch->in_use.items[0],
		      "was compiled by another release") &&
	       unless(ir_has_limits(&artifact->ir), failure, "the policy", "sets limits") &&
	       unless(artifact->ir.guard_git, failure, "the policy", "guards git") &&
	       unless(artifact->ir.guard_files.count, failure, "the policy", "guards files") &&
	       unless(artifact->ir.guard_hard_links, failure, "the policy", "guards hard links") &&
	       unless(artifact->ir.mask_secrets || artifact->ir.environment.deny_secrets, failure,
		      "the policy", "looks for secrets") &&
	       unless(artifact->ir.private_home, failure, "the policy", "has a private home") &&
	       unless(names_cache(&artifact->ir), failure, "the policy",
		      "uses the project's cache") &&
	       unless(backend && strcmp(backend, system_backends->name) != 0, failure, backend,
		      "is named as the back end");
}

bool plain_bind(struct arena *arena, const struct launch *launch, const struct launch_site *site,
		struct policy *policy, struct failure *failure)
{
	if (!unless(site->lacking && !launch->options.backend, failure, site->lacking,
		    "and without --backend landlock the mounts back end is tried") ||
	    !launch_bind_plain(arena, launch, site, policy, failure))
		return false;
	/* The launch stays here. Until that was known, landstrip might have needed the keys. */
	launch_withhold_keys(arena, launch, false);
	return true;
}
