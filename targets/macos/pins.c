/* Seatbelt judges names, so whatever leads to a denied path has to keep its name. */
#include <string.h>

#include "targets/macos/sbpl.h"
#include "policy/matcher.h"

struct pins {
	struct sbpl *sbpl;
	struct strings fixed;    /* folders that cannot be moved or removed */
	struct strings unmade;   /* folders that cannot be made, or moved into place ready filled */
	struct strings unlinked; /* names that cannot become symlinks */
	struct strings matched;  /* filters for the folders that a glob's leading names match */
	const struct bound_rule *movable; /* the first glob that files can be carried past */
};

static void pin_folder(struct pins *pins, const struct bound_rule *rule, const char *folder)
{
	struct sbpl *sbpl = pins->sbpl;
	if (!policy_decide(sbpl->policy, OP_ALTER, folder).allowed)
		return;
	/* A project must be able to get its first .github folder. */
	if (rule->source->guards_file && !path_within(sbpl->policy->place.cwd, folder)) {
		strings_add(sbpl->arena, &pins->unlinked, folder);
		pins->movable = pins->movable ? pins->movable : rule;
		return;
	}
	strings_add(sbpl->arena, &pins->fixed, folder);
	if (KIND_BIT(rule->kind) & WRITE_DENIALS)
		strings_add(sbpl->arena, &pins->unmade, folder);
}

static void pin_ancestors(struct pins *pins, const struct bound_rule *rule)
{
	for (const char *slash = rule->path; (slash = strchr(slash + 1, '/'));)
		pin_folder(
			pins, rule,
			arena_strndup(pins->sbpl->arena, rule->path, (size_t)(slash - rule->path)));
	if (rule->pattern && rule->path[1])
		pin_folder(pins, rule, rule->path);
}

static bool is_within_reach(const struct sbpl *sbpl, const struct bound_rule *rule)
{
	struct matcher *matcher = sbpl->policy->matcher;
	struct cursor cursor = cursor_at(sbpl->arena, matcher, rule->path);
	return cursor.covering[RULE_ALLOW_WRITE] ||
	       (cursor_kinds_below(matcher, &cursor) & KIND_BIT(RULE_ALLOW_WRITE));
}

/* The folders that "**" matches are all there are, and pinning those would stop every rmdir. */
static void pin_leading_names(struct pins *pins, const struct bound_rule *rule)
{
	const char *name = rule->pattern;
	for (const char *slash; (slash = strchr(name, '/')); name = slash + 1) {
		struct area leading = { rule, rule->path, NULL, true };
		leading.pattern = arena_strndup(pins->sbpl->arena, rule->pattern,
						(size_t)(slash - rule->pattern));
		if (strncmp(name, "**/", 3) != 0)
			sbpl_add_filter(pins->sbpl, &pins->matched, leading);
		pins->movable = pins->movable ? pins->movable : rule;
	}
}

static struct strings literals(struct sbpl *sbpl, struct strings paths)
{
	struct strings filters = { 0 };
	struct strings unique = strings_sorted_once(sbpl->arena, paths);
	for (size_t i = 0; i < unique.count; i++)
		sbpl_add_filter(sbpl, &filters,
				(struct area){ .path = unique.items[i], .alone = true });
	return filters;
}

void sbpl_add_pins(struct sbpl *sbpl)
{
	struct pins pins = { .sbpl = sbpl };
	for (size_t i = 0; i < sbpl->policy->rule_count; i++) {
		const struct bound_rule *rule = &sbpl->policy->rules[i];
		if (!rule_is_denial(rule->kind) || rule->kind == RULE_DENY_SOCKET)
			continue;
		pin_ancestors(&pins, rule);
		if (rule->pattern && is_within_reach(sbpl, rule))
			pin_leading_names(&pins, rule);
	}
	if (pins.movable)
		gaps_add(sbpl->arena, &sbpl->gaps, true,
			 arena_printf(sbpl->arena,
				      "Seatbelt does not look inside a folder that is renamed, "
				      "so that can carry files past a rule such as %s",
				      rule_text(sbpl->arena, pins.movable)));
	sbpl_rule(sbpl, "deny file-write-unlink", literals(sbpl, pins.fixed));
	sbpl_rule(sbpl, "deny file-write-create", literals(sbpl, pins.unmade));
	sbpl_rule(
		sbpl, "deny file-write-create",
		sbpl_wrap(sbpl, "require-all (vnode-type SYMLINK)", literals(sbpl, pins.unlinked)));
	sbpl_rule(sbpl, "deny file-write-unlink",
		  sbpl_wrap(sbpl, "require-all (vnode-type DIRECTORY)", pins.matched));
	/* Under another name, a socket that starts processes would be open. */
	sbpl_rule(sbpl, "deny file-write-unlink file-link",
		  sbpl_wrap(sbpl, "require-all (vnode-type SOCKET)",
			    sbpl_filters_of(sbpl, RULE_DENY_SOCKET)));
}
