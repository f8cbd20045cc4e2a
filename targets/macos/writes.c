/* Writing, and Unix sockets, which are made like files. */
#include <string.h>

#include "base/text.h"
#include "targets/macos/sbpl.h"
#include "policy/matcher.h"

/* A hard link is judged at its source too, or it would give a file a writable name. */
#define WRITING "file-write* file-link"
/* A rule for one operation beats a wildcard, so the sockets' right to create is named here. */
#define DENY_WRITING "deny " WRITING " file-write-create"

/* The lifts at or beneath what a denial matches. One that is a glob is left out, which is tighter. */
static struct strings lifts_of(struct sbpl *sbpl, const struct bound_rule *denial)
{
	struct strings filters = { 0 };
	struct matcher *alone =
		matcher_build(sbpl->arena, denial, 1, sbpl->policy->place.fold_case);
	for (size_t i = 0; i < sbpl->policy->rule_count; i++) {
		const struct bound_rule *lift = &sbpl->policy->rules[i];
		if (lift->kind != RULE_LIFT || lift->pattern ||
		    !cursor_at(NULL, alone, lift->path).covering[RULE_DENY_WRITE])
			continue;
		/* A denial with "**" would match again further down. */
		struct area area = area_of(lift);
		area.alone = denial->pattern && strstr(denial->pattern, "**");
		sbpl_add_filter(sbpl, &filters, area);
	}
	return filters;
}

static struct strings write_denials(struct sbpl *sbpl, bool glob)
{
	struct strings filters = { 0 };
	for (size_t i = 0; i < sbpl->policy->rule_count; i++) {
		const struct bound_rule *rule = &sbpl->policy->rules[i];
		struct strings own = { 0 };
		if (rule->kind == RULE_DENY_WRITE ? rule->glob == glob
						  : rule->kind == RULE_DENY_WRITE_ALWAYS && !glob)
			sbpl_add_filter(sbpl, &own, area_of(rule));
		if (own.count && rule->liftable)
			own = sbpl_except(sbpl, own, lifts_of(sbpl, rule));
		strings_add_all(sbpl->arena, &filters, own);
	}
	return filters;
}

static struct strings usable_devices(struct sbpl *sbpl)
{
	struct strings filters = { 0 };
	for (size_t i = 0; i < sbpl->policy->rule_count; i++) {
		const struct bound_rule *rule = &sbpl->policy->rules[i];
		if (rule->kind == RULE_DEVICE &&
		    policy_decide(sbpl->policy, OP_WRITE, rule->path).allowed)
			sbpl_add_filter(sbpl, &filters, area_of(rule));
	}
	/* Opening one of these copies a descriptor, with no more access than it has. */
	sbpl_add_filter(sbpl, &filters, (struct area){ .path = "/dev/fd" });
	return filters;
}

void sbpl_add_writes(struct sbpl *sbpl)
{
	sbpl_rule(sbpl, "allow " WRITING, sbpl_filters_of(sbpl, RULE_ALLOW_WRITE));
	struct strings globs = write_denials(sbpl, true);
	if (globs.count)
		sbpl_rule(sbpl, DENY_WRITING,
			  sbpl_except(sbpl, globs, sbpl_filters_of(sbpl, RULE_DENY_WRITE_EXCEPT)));
	sbpl_rule(sbpl, DENY_WRITING, write_denials(sbpl, false));
	sbpl_rule(sbpl, "allow file-write-data", usable_devices(sbpl));
}

static void socket_rules(struct sbpl *sbpl, const char *action, struct strings filters)
{
	struct strings paths = { 0 };
	for (size_t i = 0; i < filters.count; i++) {
		const char *filter = filters.items[i];
		bool subpath = text_starts_with(filter, "(subpath");
		strings_add(sbpl->arena, &paths,
			    subpath ? filter : arena_printf(sbpl->arena, "(path-%s", filter + 1));
	}
	sbpl_rule(sbpl, arena_printf(sbpl->arena, "%s network-outbound", action),
		  sbpl_wrap(sbpl, "remote unix-socket", paths));
	sbpl_rule(sbpl, arena_printf(sbpl->arena, "%s network-bind network-inbound", action),
		  sbpl_wrap(sbpl, "local unix-socket", paths));
}

static struct strings named_launchers(struct sbpl *sbpl)
{
	struct strings filters = { 0 };
	for (size_t i = 0; i < sbpl->policy->rule_count; i++) {
		const struct bound_rule *rule = &sbpl->policy->rules[i];
		if (rule->kind == RULE_ALLOW_SOCKET && !rule->glob &&
		    cursor_at(sbpl->arena, sbpl->policy->matcher, rule->path)
			    .covering[RULE_DENY_SOCKET])
			sbpl_add_filter(sbpl, &filters,
					(struct area){ rule, rule->path, NULL, true });
	}
	return filters;
}

static void allow_temp_sockets(struct sbpl *sbpl)
{
	const char *temp = sbpl->policy->place.private_temp;
	struct strings filters = { 0 };
	for (size_t i = 0; temp && !filters.count && i < sbpl->policy->rule_count; i++) {
		const struct bound_rule *rule = &sbpl->policy->rules[i];
		if (rule->role == ROLE_BUILTIN && !strcmp(rule->path, temp))
			sbpl_add_filter(sbpl, &filters, (struct area){ rule, temp, NULL, false });
	}
	if (filters.count)
		text_add(&sbpl->out, "(allow system-socket (socket-domain AF_UNIX))\n");
	socket_rules(sbpl, "allow", filters);
}

void sbpl_add_sockets(struct sbpl *sbpl)
{
	static const char only_sockets[] = "require-all (vnode-type SOCKET)";
	struct strings listed = sbpl_filters_of(sbpl, RULE_ALLOW_SOCKET);
	socket_rules(sbpl, "allow", listed);
	allow_temp_sockets(sbpl);
	socket_rules(sbpl, "deny", sbpl_filters_of(sbpl, RULE_DENY_SOCKET));
	socket_rules(sbpl, "allow", named_launchers(sbpl));
	sbpl_rule(sbpl, "allow file-write-create", sbpl_wrap(sbpl, only_sockets, listed));
}
