/* `policy resolve`. The members before `rules` keep the shapes that existing hosts parse. */
#include "cli/document.h"

#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "policy/citation.h"
#include "policy/matcher.h"

#define WRITE_DENIALS (KIND_BIT(RULE_DENY_WRITE) | KIND_BIT(RULE_DENY_WRITE_ALWAYS))
#define READ_DENIALS (KIND_BIT(RULE_DENY_READ) | KIND_BIT(RULE_DENY_READ_ALWAYS))

enum shape {
	SHAPE_PATH = 1,
	SHAPE_PATTERN = 2,
	SHAPE_LINK = 4,
	SHAPE_ENTRY = SHAPE_PATH | SHAPE_PATTERN
};

static const char *boolean(bool value)
{
	return value ? "true" : "false";
}

/* Rules that the user did not write have no shape, and show only under `rules`. */
static unsigned shape_of(const struct bound_rule *rule)
{
	if (rule->role == ROLE_LINK)
		return SHAPE_LINK;
	if (rule->role != ROLE_POLICY)
		return 0;
	return rule->pattern ? SHAPE_PATTERN : SHAPE_PATH;
}

static const char *spell(struct arena *arena, const struct bound_rule *rule)
{
	if (!rule->pattern)
		return rule->path;
	return arena_printf(arena, "%s/%s", strcmp(rule->path, "/") == 0 ? "" : rule->path,
			    rule->pattern);
}

static int compare_strings(const void *first, const void *second)
{
	return strcmp(*(const char *const *)first, *(const char *const *)second);
}

static struct strings sorted_once(struct arena *arena, struct strings all)
{
	struct strings unique = { 0 };
	if (all.count)
		qsort((void *)all.items, all.count, sizeof(*all.items), compare_strings);
	for (size_t i = 0; i < all.count; i++)
		if (!i || strcmp(all.items[i - 1], all.items[i]) != 0)
			strings_add(arena, &unique, all.items[i]);
	return unique;
}

static struct strings select_paths(struct arena *arena, const struct policy *policy, unsigned kinds,
				   unsigned shapes)
{
	struct strings paths = { 0 };
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if ((KIND_BIT(rule->kind) & kinds) && (shape_of(rule) & shapes))
			strings_add(arena, &paths, spell(arena, rule));
	}
	return sorted_once(arena, paths);
}

static void add_paths(struct text *out, const char *key, const struct policy *policy,
		      unsigned kinds, unsigned shapes)
{
	struct strings paths = select_paths(out->arena, policy, kinds, shapes);
	document_add_strings(out, key, &paths);
}

static void add_writes(struct text *out, const struct policy *policy)
{
	struct strings roots =
		select_paths(out->arena, policy, KIND_BIT(RULE_ALLOW_WRITE), SHAPE_ENTRY);
	text_add(out, "\"writeRoots\":");
	text_add_json_list(out, &roots);
	add_paths(out, "writeDeniedRoots", policy, WRITE_DENIALS, SHAPE_PATH);
	add_paths(out, "writeDeniedPatterns", policy, WRITE_DENIALS, SHAPE_PATTERN);
	add_paths(out, "writeDeniedLinks", policy, WRITE_DENIALS, SHAPE_LINK);
}

static void add_read_access(struct text *out, const struct policy *policy)
{
	if (!ir_has_rule(policy->ir, RULE_DENY_READ) &&
	    !ir_has_rule(policy->ir, RULE_DENY_READ_ALWAYS)) {
		text_add(out, ",\"readAccess\":{\"mode\":\"unrestricted\"}");
		return;
	}
	struct strings roots =
		select_paths(out->arena, policy, KIND_BIT(RULE_ALLOW_READ), SHAPE_ENTRY);
	if (policy_decide(policy, OP_READ, "/").allowed)
		strings_add(out->arena, &roots, "/");
	roots = sorted_once(out->arena, roots);
	text_add(out, ",\"readAccess\":{\"mode\":\"allowRoots\"");
	document_add_strings(out, "roots", &roots);
	text_add(out, "}");
}

/* The allowRead entries that are symlinks, and so stand in `roots` as what they lead to. */
static struct strings read_symlinks(struct arena *arena, const struct policy *policy)
{
	const struct place *place = &policy->place;
	const char *anchors[] = {
		[ANCHOR_ROOT] = "/", [ANCHOR_CWD] = place->cwd, [ANCHOR_HOME] = place->home
	};
	struct strings links = { 0 };
	for (size_t i = 0; place->look && i < policy->ir->rule_count; i++) {
		const struct rule *rule = &policy->ir->rules[i];
		const char *anchor = anchors[rule->anchor];
		if (rule->kind != RULE_ALLOW_READ || !anchor || !*rule->path)
			continue;
		const char *path =
			place->windows && rule->anchor == ANCHOR_ROOT
				? rule->path
				: spell(arena, &(struct bound_rule){ .path = anchor,
								     .pattern = rule->path });
		if (place->look(arena, path).type == ENTRY_LINK)
			strings_add(arena, &links, path);
	}
	return sorted_once(arena, links);
}

static void add_reads(struct text *out, const struct policy *policy)
{
	add_read_access(out, policy);
	add_paths(out, "readDeniedRoots", policy, READ_DENIALS, SHAPE_ENTRY);
	add_paths(out, "readDeniedAlwaysRoots", policy, KIND_BIT(RULE_DENY_READ_ALWAYS),
		  SHAPE_ENTRY);
	struct strings links = read_symlinks(out->arena, policy);
	document_add_strings(out, "readSymlinks", &links);
}

static void add_ports(struct text *out, unsigned one, unsigned other)
{
	unsigned low = one < other ? one : other;
	unsigned high = one < other ? other : one;
	text_add(out, ",\"connect_tcp_ports\":[");
	if (low && low != high)
		text_printf(out, "%u,", low);
	if (high)
		text_printf(out, "%u", high);
	text_add(out, "]");
}

static void add_unix_sockets(struct text *out, const struct policy *policy)
{
	text_add(out, ",\"unix_socket_access\":{\"mode\":");
	if (policy->ir->network.allow_all_unix_sockets) {
		text_add(out, "\"unrestricted\"");
	} else if (ir_has_rule(policy->ir, RULE_ALLOW_SOCKET)) {
		text_add(out, "\"allowPaths\"");
		add_paths(out, "paths", policy, KIND_BIT(RULE_ALLOW_SOCKET), SHAPE_ENTRY);
	} else {
		text_add(out, "\"denied\"");
	}
	text_add(out, "}");
}

static void add_network(struct text *out, const struct policy *policy)
{
	const struct network *network = &policy->ir->network;
	if (network->allow_all) {
		text_add(out, ",\"networkAccess\":{\"mode\":\"unrestricted\"}");
		return;
	}
	text_add(out, ",\"networkAccess\":{\"mode\":\"restricted\"");
	add_ports(out, network->http_proxy_port, network->socks_proxy_port);
	text_printf(out, ",\"bind\":\"%s\"", network->allow_local_binding ? "localhost" : "deny");
	add_unix_sockets(out, policy);
	text_add(out, "}");
}

static void add_rule(struct text *out, const struct bound_rule *rule)
{
	static const char *const roles[] = { [ROLE_POLICY] = "policy",
					     [ROLE_LINK] = "link",
					     [ROLE_IN_USE] = "in-use",
					     [ROLE_BUILTIN] = "built-in" };
	/* The members that traps give a rule, with the object opened again for more. */
	text_add(out, "{");
	citation_add_members(out, cite_rule(rule));
	text_printf(out, ",\"role\":\"%s\",\"path\":", roles[rule->role]);
	text_add_json(out, rule->path);
	if (rule->pattern) {
		text_add(out, ",\"pattern\":");
		text_add_json(out, rule->pattern);
	}
	text_add(out, "}");
}

static void add_rules(struct text *out, const struct policy *policy)
{
	text_add(out, ",\"rules\":[");
	for (size_t i = 0; i < policy->rule_count; i++) {
		text_add(out, i ? "," : "");
		add_rule(out, &policy->rules[i]);
	}
	text_add(out, "]");
}

/* The rest of the IR, without which a reviewer would not see all that an artifact does. */
static void add_settings(struct text *out, const struct ir *ir)
{
	text_printf(out, ",\"privateTemp\":%s", boolean(ir->private_temp));
	document_add_strings(out, "allowedDomains", &ir->network.allowed_domains);
	document_add_strings(out, "deniedDomains", &ir->network.denied_domains);
	text_add(out, ",\"environment\":{\"deny\":");
	text_add_json_list(out, &ir->environment.deny);
	document_add_strings(out, "allow", &ir->environment.allow);
	document_add_strings(out, "set", &ir->environment.set);
	text_add(out, "}");
}

static void add_policy(struct text *out, const struct policy *policy)
{
	const struct ir *ir = policy->ir;
	add_writes(out, policy);
	add_reads(out, policy);
	add_network(out, policy);
	text_printf(out, ",\"appContainerMode\":\"%s\",\"allowWindowsLoopback\":%s",
		    ir->standard_app_container ? "standard" : "lpac",
		    boolean(ir->allow_windows_loopback));
	add_rules(out, policy);
	add_settings(out, ir);
	if (policy->warnings.count)
		document_add_strings(out, "warnings", &policy->warnings);
}

/* A forged artifact could show a reviewer harmless rules, and hold a wider policy or filter. */
static void doubt_artifact(const struct invocation *invocation, struct inspection *inspection)
{
	if (!invocation->artifact ||
	    matches_own_policy(invocation->arena, &inspection->loaded.artifact))
		return;
	const char *doubt =
		"the artifact is not what this build makes of the policy that it holds: "
		"another build compiled it, or it was altered; compile it again before you trust "
		"it";
	strings_add(invocation->arena, &inspection->policy.warnings, doubt);
	if (invocation->emit)
		console_warn(doubt);
}

int command_resolve(const struct invocation *invocation, struct failure *failure)
{
	struct inspection inspection;
	struct text out = { .arena = invocation->arena };
	if (!inspect(invocation, &inspection, failure))
		return COMMAND_FAILED;
	doubt_artifact(invocation, &inspection);
	const struct emission *emission = &inspection.emission;
	if (invocation->emit)
		return status_of(
			emission->emitter->print(&out, emission, invocation->emit, failure) &&
			console_print(text_string(&out), failure));

	text_add(&out, "{");
	add_policy(&out, &inspection.policy);
	text_printf(&out, ",\"target\":\"%s\"", inspection.target->name);
	document_add_enforcement(&out, &emission->gaps);
	emission->emitter->describe(&out, "compiled", emission);
	return document_finish(&out, 0, failure);
}
