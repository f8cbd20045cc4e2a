#include "policy/facts.h"

#include "policy/environment.h"

void facts_close(struct arena *arena, struct run_facts *facts, enum rule_kind kind,
		 const char *path, const char *origin)
{
	const char *text = arena_strdup(arena, path);
	*arena_push(arena, facts->rules, facts->rule_count) = (struct rule){
		.kind = kind, .path = text + 1, .text = text, .origin.source = origin
	};
}

const struct ir *facts_apply(struct arena *arena, const struct run_facts *facts,
			     const struct ir *given)
{
	struct ir *ir = arena_new(arena, struct ir);
	*ir = *given;
	ir->private_temp &= !facts->has_temp;
	if (facts->proxy_port) {
		ir->network.http_proxy_port = facts->proxy_port;
		ir->network.socks_proxy_port = 0;
		ir->environment.set =
			variables_join(arena, facts->proxy_variables, given->environment.set);
	}
	if (!facts->rule_count)
		return ir;
	ir->rule_count += facts->rule_count;
	ir->rules = arena_array(arena, struct rule, ir->rule_count);
	for (size_t i = 0; i < ir->rule_count; i++)
		ir->rules[i] = i < given->rule_count ? given->rules[i]
						     : facts->rules[i - given->rule_count];
	return ir;
}
