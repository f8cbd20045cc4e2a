#include "targets/macos/seatbelt.h"

#include <string.h>

#include "policy/git/guard.h"
#include "policy/masks.h"
#include "policy/own_temp.h"
#include "targets/macos/sbpl.h"
#include "policy/matcher.h"

/* After the policy's rules, so that none of those can undo or hide them. */
static const char terminals[] =
	"(allow pseudo-tty)\n"
	"(allow file-read-data file-write-data (literal \"/dev/ptmx\")\n"
	"  (require-all (regex \"^/dev/ttys[0-9]+$\") (extension \"com.apple.sandbox.pty\")))\n";
static const char closing[] =
	"(deny file-read-data file-write-data (regex \"^/dev/r?disk[0-9]\"))\n"
	"(deny file-write-xattr (xattr \"" POLICY_XATTR "\"))\n";

static bool is_writable_ancestor(struct sbpl *sbpl, const struct bound_rule *link,
				 const struct bound_rule *denial)
{
	const struct policy *policy = sbpl->policy;
	const char *target = place_resolve(sbpl->arena, &policy->place, link->path);
	return (denial->pattern || !target || strcmp(target, denial->path) != 0) &&
	       cursor_at(sbpl->arena, policy->matcher, link->path).covering[RULE_ALLOW_WRITE];
}

/* Each link follows the denial that crosses it. */
static bool check_links(struct sbpl *sbpl, struct failure *failure)
{
	const struct bound_rule *denial = NULL;
	for (size_t i = 0; i < sbpl->policy->rule_count; i++) {
		const struct bound_rule *rule = &sbpl->policy->rules[i];
		if (rule->role != ROLE_LINK)
			denial = rule->role == ROLE_POLICY && (KIND_BIT(rule->kind) & WRITE_DENIALS)
					 ? rule
					 : NULL;
		else if (denial && is_writable_ancestor(sbpl, rule, denial))
			return fail(
				failure, CODE_POLICY_DENY_WRITE_SYMLINK_ANCESTOR,
				"%s leads through the symlink %s inside a write root, and Seatbelt "
				"sees only real paths; name %s instead",
				rule_text(sbpl->arena, denial), rule->path, denial->path);
	}
	return true;
}

/* Reading one takes what the user types there. /dev/tty and inherited descriptors are not touched. */
static void close_other_terminals(struct sbpl *sbpl)
{
	struct strings all = { 0 }, named = { 0 };
	strings_add(sbpl->arena, &all, "(regex \"^/dev/(ttys[0-9]+|console)$\")");
	for (size_t i = 0; i < sbpl->policy->rule_count; i++) {
		const struct bound_rule *rule = &sbpl->policy->rules[i];
		/* An entry for all of /dev is there for the harmless devices. */
		if ((rule->kind == RULE_ALLOW_READ || rule->kind == RULE_ALLOW_WRITE) &&
		    (text_starts_with(rule->path, "/dev/") ||
		     (!strcmp(rule->path, "/dev") && !rule_covers_its_path(rule))))
			sbpl_add_filter(sbpl, &named, area_of(rule));
	}
	sbpl_rule(sbpl, "deny file-read-data", sbpl_except(sbpl, all, named));
}

static void add_general_gaps(struct sbpl *sbpl)
{
	if (sbpl->policy->ir->allow_own_temp_files)
		gaps_add(sbpl->arena, &sbpl->gaps, true, OWN_TEMP_GAP);
	if (sbpl->policy->ir->mask_secrets)
		gaps_add(sbpl->arena, &sbpl->gaps, true, MASKS_GAP);
	/* Only there, since a strict launch of any other policy that may write would be refused. */
	if (sbpl->policy->ir->private_home)
		gaps_add(sbpl->arena, &sbpl->gaps, true,
			 "the POSIX semaphores and shared memory of the user's other programs stay "
			 "open");
	if (sbpl->policy->git)
		gaps_add(sbpl->arena, &sbpl->gaps, true, GIT_GUARD_GAP);
	if (sbpl->approximated)
		gaps_add(sbpl->arena, &sbpl->gaps, true,
			 arena_printf(
				 sbpl->arena,
				 "Seatbelt cannot match one character outside printable ASCII, so "
				 "with %s such names are denied when in doubt",
				 rule_text(sbpl->arena, sbpl->approximated)));
}

/*
 * Adds the path rules to the artifact's part of the profile. They wait until binding because where
 * they lead, and which of them lies deeper, depends on the place.
 */
static bool make_plan(struct arena *arena, struct emission *emission, struct failure *failure)
{
	const struct policy *policy = emission->binding.policy;
	struct sbpl sbpl = { .arena = arena, .policy = policy, .out.arena = arena };
	struct bytes compiled = emission->binding.artifact->compiled;
	/* A NUL would end the profile before its denials. */
	if (!compiled.size || memchr(compiled.data, '\0', compiled.size))
		return fail(failure, CODE_ARTIFACT_INVALID,
			    "the artifact holds no Seatbelt profile; compile it again");
	if (!check_links(&sbpl, failure))
		return false;

	struct strings parameters = sbpl_anchor(&sbpl);
	text_add_bytes(&sbpl.out, compiled.data, compiled.size);
	text_add(&sbpl.out, "\n; Added at launch.\n");
	if (!sbpl_add_loopback(&sbpl, failure))
		return false;
	sbpl_add_sockets(&sbpl);
	sbpl_add_writes(&sbpl);
	sbpl_add_guarded(&sbpl);
	sbpl_add_reads(&sbpl);
	sbpl_add_pins(&sbpl);
	close_other_terminals(&sbpl);
	text_add(&sbpl.out, ir_has_rule(policy->ir, RULE_ALLOW_WRITE) ? terminals : "");
	text_add(&sbpl.out, closing);
	add_general_gaps(&sbpl);
	struct seatbelt *seatbelt = arena_new(arena, struct seatbelt);
	*seatbelt = (struct seatbelt){ sbpl.out.data, parameters.items };
	emission->plan = seatbelt;
	emission->gaps = sbpl.gaps;
	emission->summary =
		arena_printf(arena, "applying a Seatbelt profile of %zu bytes", sbpl.out.length);
	return true;
}

const struct emitter seatbelt_emitter = {
	NULL,
	make_plan,
	{ "on macOS", SYSTEM_MACOS,
	  KEYS_OF_EVERY_LAUNCH | KEY_BIT(cache_seeds) | KEY_BIT(mach_services) |
		  KEY_BIT(allow_trust_service) },
};

struct strings seatbelt_arguments(struct arena *arena, const struct seatbelt *seatbelt)
{
	struct strings arguments = { 0 };
	strings_add(arena, &arguments, "/usr/bin/sandbox-exec");
	strings_add(arena, &arguments, "-p");
	strings_add(arena, &arguments, seatbelt->profile);
	for (const char **pair = seatbelt->parameters; *pair; pair += 2) {
		strings_add(arena, &arguments, "-D");
		strings_add(arena, &arguments, arena_printf(arena, "%s=%s", pair[0], pair[1]));
	}
	strings_add(arena, &arguments, "--");
	strings_add(arena, &arguments, NULL);
	arguments.count--;
	return arguments;
}
