#include "runtime/cautions.h"

#include "base/console.h"
#include "base/path.h"
#include "policy/citation.h"
#include "policy/decide.h"

/* Looking at each root of a generated policy would slow the launch. */
enum { MOST_ROOTS = 32 };

static bool warn_if_open(struct arena *arena, const struct policy *policy, const char *folder,
			 const char *name, const char *advice)
{
	const char *real = place_resolve(arena, &policy->place, folder);
	if (!real)
		return false;
	struct verdict verdict = policy_decide(policy, OP_WRITE, path_join(arena, real, name));
	if (!verdict.allowed || !verdict.rule || verdict.rule->role != ROLE_POLICY)
		return false;
	console_warn(arena_printf(arena, "%s opens %s, %s", rule_text(arena, verdict.rule), real,
				  advice));
	return true;
}

static bool warn_of_hooks(struct arena *arena, const struct policy *policy, const char *folder)
{
	const char *git = path_join(arena, folder, ".git");
	return policy->place.look(arena, git).type == ENTRY_FOLDER &&
	       warn_if_open(arena, policy, path_join(arena, git, "hooks"), "pre-commit",
			    "whose hooks run outside the sandbox; set filesystem.guardGit");
}

void cautions_print(struct arena *arena, const struct policy *policy,
		    const struct run_options *options)
{
	if (!options->readable || !ir_has_rule(policy->ir, RULE_ALLOW_WRITE))
		return;
	/* The name is one that no rule is likely to single out. */
	if (policy->place.home)
		warn_if_open(arena, policy, policy->place.home, "any-name",
			     "your home, whose start-up files run outside the sandbox; grant a "
			     "project's folder instead");
	bool warned = warn_of_hooks(arena, policy, policy->place.cwd);
	for (size_t i = 0, roots = 0; !warned && i < policy->rule_count && roots < MOST_ROOTS;
	     i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if (rule->kind != RULE_ALLOW_WRITE || rule->type != ENTRY_FOLDER)
			continue;
		roots++;
		warned = warn_of_hooks(arena, policy, rule->path);
	}
}
