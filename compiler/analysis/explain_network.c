/* The verdict on an IP address, a domain or an abstract socket. */
#include "compiler/analysis/explain.h"

#include <string.h>

#include "compiler/analysis/names.h"

struct citation cite_key(const struct question *question, const char *key, const char *entry)
{
	const struct key *row = key_named(key);
	const char *source = layers_source(question->compilation->layers, row, entry);
	return (struct citation){ key_leaf(row), entry, { .source = source ? source : "policy" } };
}

/* Notes a setting that allows the call: the first one decides, and all must go to deny it. */
static void allowed_by(const struct question *question, struct explanation *answer, const char *key,
		       const char *value)
{
	struct citation citation = cite_key(question, key, value);
	if (!answer->allowed)
		answer->rule = citation;
	answer->allowed = true;
	bool list = key_is_list(key_named(key));
	const char *off = strcmp(value, "true") ? "null" : "false";
	suggest(question, answer, list ? EDIT_REMOVE : EDIT_SET, key, list ? value : off)->origin =
		citation.origin;
}

static void explain_ip(const struct question *question, const struct inet_address *address,
		       struct explanation *answer)
{
	const struct network *network = &question->policy->ir->network;
	const char *port = arena_printf(question->arena, "%u", (unsigned)address->port);
	const struct {
		const char *key;
		struct network alone;
	} settings[] = {
		{ "network.allowNetwork", { .allow_all = network->allow_all } },
		{ "network.allowLocalBinding",
		  { .allow_local_binding = network->allow_local_binding } },
		{ "network.allowOwnSockets", { .allow_own_sockets = network->allow_own_sockets } },
		{ "network.allowLocalPorts", { .local_ports = network->local_ports } },
		{ "network.httpProxyPort", { .http_proxy_port = network->http_proxy_port } },
		{ "network.socksProxyPort", { .socks_proxy_port = network->socks_proxy_port } },
	};
	for (size_t i = 0; i < COUNT_OF(settings); i++)
		if (network_allows(&settings[i].alone, question->operation, address, true))
			allowed_by(question, answer, settings[i].key,
				   key_named(settings[i].key)->type == TYPE_SWITCH ? "true" : port);

	struct network local = { .allow_local_binding = true };
	bool is_local = network_allows(&local, question->operation, address, true);
	if (answer->allowed)
		return;
	if (!is_local)
		suggest(question, answer, EDIT_SET, "network.allowNetwork", "true");
	else if (question->operation == OP_BIND)
		suggest(question, answer, EDIT_SET, "network.allowOwnSockets", "true");
	else if (address->port)
		suggest(question, answer, EDIT_ADD, "network.allowLocalPorts", port);
	else
		suggest(question, answer, EDIT_SET, "network.allowLocalBinding", "true");
}

void explain_launcher(const struct question *question, struct explanation *answer,
		      const char *target)
{
	if (answer->allowed || question->operation != OP_CONNECT ||
	    !socket_runs_commands(question->arena, question->policy, target))
		return;
	answer->final = true;
	answer->edit_count = 0;
	answer->obstacle = RUNS_COMMANDS;
}

static void explain_abstract(const struct question *question, struct explanation *answer)
{
	const struct network *network = &question->policy->ir->network;
	const char *name = question->what + 1;
	struct network open = { .allow_all_unix_sockets = true };
	if (!network_allows_abstract(&open, question->operation, name)) {
		answer->rule = (struct citation){ rule_kind_name(RULE_DENY_SOCKET),
						  question->what,
						  { .source = "built-in", .built_in = true } };
		answer->obstacle = RUNS_COMMANDS;
		return;
	}
	if (network->allow_all)
		allowed_by(question, answer, "network.allowNetwork", "true");
	if (network->allow_all_unix_sockets)
		allowed_by(question, answer, "network.allowAllUnixSockets", "true");
	bool binds = question->operation == OP_BIND;
	if (binds && network->allow_own_sockets)
		allowed_by(question, answer, "network.allowOwnSockets", "true");
	if (!answer->allowed)
		suggest(question, answer, EDIT_SET,
			binds ? "network.allowOwnSockets" : "network.allowAllUnixSockets", "true");
}

static void lift_domain_denials(const struct question *question, const struct endpoint *target,
				struct explanation *answer)
{
	struct arena *arena = question->arena;
	const struct network *network = &question->policy->ir->network;
	for (size_t i = 0; i < network->denied_domains.count; i++) {
		const char *key = "network.deniedDomains",
			   *entry = network->denied_domains.items[i];
		if (domain_matches(entry, target, true))
			suggest(question, answer, EDIT_REMOVE, key, entry)->origin =
				cite_key(question, key, entry).origin;
	}
	for (size_t i = 0; i < network->allowed_domains.count; i++)
		if (domain_matches(network->allowed_domains.items[i], target, true))
			*arena_push(arena, answer->beaten, answer->beaten_count) =
				cite_key(question, "network.allowedDomains",
					 network->allowed_domains.items[i]);
}

static void explain_domain(const struct question *question, const struct endpoint *target,
			   struct explanation *answer)
{
	const struct network *network = &question->policy->ir->network;
	const char *host = arena_strdup(question->arena, target->host);
	struct domain_verdict verdict = domain_decide(network, target);
	/* With the whole network open, nothing makes the command go through a proxy. */
	if (network->allow_all)
		allowed_by(question, answer, "network.allowNetwork", "true");
	else
		answer->layer = "proxy";
	if (verdict.entry && !network->allow_all)
		answer->rule = cite_key(question,
					verdict.allowed ? "network.allowedDomains"
							: "network.deniedDomains",
					verdict.entry);
	if (verdict.allowed) {
		answer->allowed = true;
		suggest(question, answer, EDIT_ADD, "network.deniedDomains", host);
	}
	if (answer->allowed)
		return;
	answer->final = verdict.entry != NULL;
	lift_domain_denials(question, target, answer);
	if (!answer->beaten_count)
		suggest(question, answer, EDIT_ADD, "network.allowedDomains", host);
}

bool explain_address(const struct question *question, struct explanation *answer,
		     struct failure *failure)
{
	struct arena *arena = question->arena;
	answer->target = question->what;
	if (*question->what == '@') {
		explain_abstract(question, answer);
		return true;
	}
	struct endpoint target;
	struct inet_address address;
	bool parsed = !strchr(question->what, '/') && address_parse(arena, question->what, &target);
	if (parsed && address_of(&target, &address))
		explain_ip(question, &address, answer);
	else if (parsed && question->operation == OP_CONNECT)
		explain_domain(question, &target, answer);
	else
		return fail(failure, CODE_USAGE_ERROR,
			    "cannot explain \"%s\"; give ADDRESS:PORT, [ADDRESS]:PORT, ./SOCKET, "
			    "@ABSTRACT, or for connect NAME:PORT",
			    question->what);
	explain_launcher(question, answer, question->what);
	return true;
}
