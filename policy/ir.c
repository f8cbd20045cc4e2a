#include "policy/ir.h"

bool rule_is_final(enum rule_kind kind)
{
	return kind == RULE_DENY_WRITE_ALWAYS || kind == RULE_DENY_READ_ALWAYS;
}

bool rule_is_denial(enum rule_kind kind)
{
	return kind == RULE_DENY_WRITE || kind == RULE_DENY_READ || rule_is_final(kind);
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
