/* `policy resolve`. The members before `rules` keep the shapes that existing hosts parse. */
#include "cli/document.h"

#include "base/console.h"
#include "compiler/values.h"
#include "policy/network.h"
#include "policy/citation.h"
#include "policy/indirect.h"
#include "policy/matcher.h"

enum shape {
	SHAPE_PATH = 1,
	SHAPE_PATTERN = 2,
	SHAPE_LINK = 4,
	SHAPE_ENTRY = SHAPE_PATH | SHAPE_PATTERN
};

/* Rules that the user did not write have no shape, and show only under `rules`. */
static unsigned shape_of(const struct bound_rule *rule)
{
	if (rule->role == ROLE_LINK)
		return SHAPE_LINK;
	if (rule->role != ROLE_POLICY)
		return 0;
	return rule->pattern ? SHAPE_PATTERN : SHAPE_PATH;
}

static struct strings select_paths(struct arena *arena, const struct policy *policy, unsigned kinds,
				   unsigned shapes)
{
	struct strings paths = { 0 };
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		if ((KIND_BIT(rule->kind) & kinds) && (shape_of(rule) & shapes))
			strings_add(arena, &paths,
				    rule->pattern ? path_join(arena, rule->path, rule->pattern)
						  : rule->path);
	}
	return strings_sorted_once(arena, paths);
}

static void add_paths(struct text *out, const char *key, const struct policy *policy,
		      unsigned kinds, unsigned shapes)
{
	json_strings(out, key, select_paths(out->arena, policy, kinds, shapes));
}

static void add_writes(struct text *out, const struct policy *policy)
{
	add_paths(out, "writeRoots", policy, KIND_BIT(RULE_ALLOW_WRITE), SHAPE_ENTRY);
	add_paths(out, "writeDeniedRoots", policy, WRITE_DENIALS, SHAPE_PATH);
	add_paths(out, "writeDeniedPatterns", policy, WRITE_DENIALS, SHAPE_PATTERN);
	add_paths(out, "writeDeniedLinks", policy, WRITE_DENIALS, SHAPE_LINK);
}

static void add_read_access(struct text *out, const struct policy *policy)
{
	bool limited = ir_limits_reads(policy->ir);
	struct strings roots =
		select_paths(out->arena, policy, KIND_BIT(RULE_ALLOW_READ), SHAPE_ENTRY);
	if (policy_decide(policy, OP_READ, "/").allowed)
		strings_add(out->arena, &roots, "/");
	json_begin_object(out, "readAccess");
	json_string(out, "mode", limited ? "allowRoots" : "unrestricted");
	if (limited)
		json_strings(out, "roots", strings_sorted_once(out->arena, roots));
	json_end_object(out);
}

/* The allowRead entries that are symlinks, and so stand in `roots` as what they lead to. */
static struct strings read_symlinks(struct arena *arena, const struct policy *policy)
{
	const struct place *place = &policy->place;
	struct strings links = { 0 };
	for (size_t i = 0; place->look && i < policy->ir->rule_count; i++) {
		const struct rule *rule = &policy->ir->rules[i];
		const char *anchor = anchor_folder(arena, place, rule);
		if (rule->kind != RULE_ALLOW_READ || !anchor || !*rule->path)
			continue;
		const char *path = place->windows && rule->anchor == ANCHOR_ROOT
					   ? rule->path
					   : path_join(arena, anchor, rule->path);
		if (place->look(arena, path).type == ENTRY_LINK)
			strings_add(arena, &links, path);
	}
	return strings_sorted_once(arena, links);
}

static void add_reads(struct text *out, const struct policy *policy)
{
	add_read_access(out, policy);
	add_paths(out, "readDeniedRoots", policy, READ_DENIALS, SHAPE_ENTRY);
	if (ir_has_rule(policy->ir, RULE_HIDE_CONTENT))
		add_paths(out, "hiddenContentRoots", policy, KIND_BIT(RULE_HIDE_CONTENT),
			  SHAPE_ENTRY);
	add_paths(out, "readDeniedAlwaysRoots", policy, KIND_BIT(RULE_DENY_READ_ALWAYS),
		  SHAPE_ENTRY);
	json_strings(out, "readSymlinks", read_symlinks(out->arena, policy));
}

static void add_ports(struct text *out, unsigned one, unsigned other)
{
	unsigned low = one < other ? one : other;
	unsigned high = one < other ? other : one;
	json_begin_array(out, "connect_tcp_ports");
	if (low && low != high)
		json_number(out, NULL, low);
	if (high)
		json_number(out, NULL, high);
	json_end_array(out);
}

static void add_unix_sockets(struct text *out, const struct policy *policy)
{
	json_begin_object(out, "unix_socket_access");
	if (policy->ir->network.allow_all_unix_sockets) {
		json_string(out, "mode", "unrestricted");
	} else if (ir_has_rule(policy->ir, RULE_ALLOW_SOCKET)) {
		json_string(out, "mode", "allowPaths");
		add_paths(out, "paths", policy, KIND_BIT(RULE_ALLOW_SOCKET), SHAPE_ENTRY);
	} else {
		json_string(out, "mode", "denied");
	}
	json_end_object(out);
}

static void add_network(struct text *out, const struct policy *policy)
{
	const struct network *network = &policy->ir->network;
	json_begin_object(out, "networkAccess");
	json_string(out, "mode", network->allow_all ? "unrestricted" : "restricted");
	if (!network->allow_all) {
		add_ports(out, network->http_proxy_port, network->socks_proxy_port);
		json_string(out, "bind", network_serves(network) ? "localhost" : "deny");
		add_unix_sockets(out, policy);
	}
	json_end_object(out);
}

static void add_rule(struct text *out, const struct bound_rule *rule)
{
	static const char *const roles[] = { [ROLE_POLICY] = "policy",
					     [ROLE_LINK] = "link",
					     [ROLE_IN_USE] = "in-use",
					     [ROLE_BUILTIN] = "built-in" };
	json_begin_object(out, NULL);
	citation_add_members(out, cite_rule(rule));
	json_string(out, "role", roles[rule->role]);
	json_string(out, "path", rule->path);
	if (rule->pattern)
		json_string(out, "pattern", rule->pattern);
	json_end_object(out);
}

/* Every key that is not among the rules, so that a reviewer sees all that an artifact does. */
static void add_settings(struct text *out, const struct ir *ir)
{
	json_begin_object(out, "settings");
	for (const struct key *key = policy_keys + PATH_KEY_COUNT; key < policy_keys + KEY_COUNT;
	     key++)
		if (key_is_list(key))
			entries_add_json(out, key->name, key, ir_list(ir, key));
		else
			scalar_add_json(out, key->name, key, ir_scalar(ir, key));
	json_end_object(out);
}

/* `settings` has these too. They stay for the programs that read them here. */
static void add_older_settings(struct text *out, const struct ir *ir)
{
	json_boolean(out, "privateTemp", ir->private_temp);
	json_strings(out, "allowedDomains", ir->network.allowed_domains);
	json_strings(out, "deniedDomains", ir->network.denied_domains);
	json_begin_object(out, "environment");
	json_strings(out, "deny", ir->environment.deny);
	json_strings(out, "allow", ir->environment.allow);
	json_strings(out, "set", ir->environment.set);
	json_end_object(out);
}

static void add_policy(struct text *out, const struct policy *policy)
{
	const struct ir *ir = policy->ir;
	add_writes(out, policy);
	add_reads(out, policy);
	add_network(out, policy);
	json_string(out, "appContainerMode", ir->standard_app_container ? "standard" : "lpac");
	json_boolean(out, "allowWindowsLoopback", ir->allow_windows_loopback);
	json_begin_array(out, "rules");
	for (size_t i = 0; i < policy->rule_count; i++)
		if (policy->rules[i].kind != RULE_LIFT || policy->rules[i].role != ROLE_POLICY)
			add_rule(out, &policy->rules[i]);
	json_end_array(out);
	add_older_settings(out, ir);
	add_settings(out, ir);
	if (policy->warnings.count)
		json_strings(out, "warnings", policy->warnings);
}

/* A forged artifact could show a reviewer harmless rules, and hold a wider policy or filter. */
static void doubt_artifact(const struct invocation *invocation, struct inspection *inspection)
{
	if (!invocation->artifact || compilation_is_authentic(&inspection->loaded))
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
			emission->describer->print(&out, emission, invocation->emit, failure) &&
			console_print(text_string(&out), failure));

	json_begin_object(&out, NULL);
	add_policy(&out, &inspection.policy);
	json_string(&out, "target", inspection.target->name);
	document_add_enforcement(&out, &emission->gaps);
	emission->describer->describe(&out, "compiled", emission);
	return document_finish(&out, 0, failure);
}
