#include "policy/ir.h"

#include <string.h>

#include "policy/keys.h"

bool rule_is_from(const struct rule *rule, const char *origin)
{
	return rule->origin.source && !strncmp(rule->origin.source, origin, strlen(origin));
}

const char *rule_profile(const struct rule *rule)
{
	return rule_is_from(rule, ORIGIN_PROFILE) ? rule->origin.source + strlen(ORIGIN_PROFILE)
						  : NULL;
}

bool ir_limits_reads(const struct ir *ir)
{
	return ir->private_home || ir_has_rule(ir, RULE_DENY_READ) ||
	       ir_has_rule(ir, RULE_DENY_READ_ALWAYS) || ir_has_rule(ir, RULE_HIDE_CONTENT);
}

bool rule_is_final(enum rule_kind kind)
{
	return kind == RULE_DENY_WRITE_ALWAYS || kind == RULE_DENY_READ_ALWAYS;
}

bool rule_is_denial(enum rule_kind kind)
{
	return kind == RULE_DENY_WRITE || kind == RULE_DENY_READ || kind == RULE_HIDE_CONTENT ||
	       rule_is_final(kind);
}

bool ir_uses_profile(const struct ir *ir)
{
	for (size_t i = 0; i < ir->rule_count; i++)
		if (rule_profile(&ir->rules[i]))
			return true;
	return false;
}

bool ir_has_rule(const struct ir *ir, enum rule_kind kind)
{
	for (size_t i = 0; i < ir->rule_count; i++)
		if (ir->rules[i].kind == kind)
			return true;
	return false;
}

bool opens_all_unix_sockets(const struct network *network)
{
	return network->allow_all || network->allow_all_unix_sockets;
}

bool opens_any_unix_socket(const struct ir *ir)
{
	return opens_all_unix_sockets(&ir->network) || ir_has_rule(ir, RULE_ALLOW_SOCKET);
}

bool ir_has_limits(const struct ir *ir)
{
	return ir->timeout_ms || ir->kill_on_exit || ir->max_memory || ir->max_processes;
}

bool ir_sets(const struct ir *ir, const struct key *key)
{
	if (key->type == TYPE_PATHS)
		return ir_has_rule(ir, (enum rule_kind)(key - policy_keys));
	return key_is_list(key) ? ir_list(ir, key).count > 0 : ir_scalar(ir, key) != key->initial;
}
