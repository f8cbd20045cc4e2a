/* `landstrip proxy`, and what `run --proxy` changes in a launch. */
#include <stdlib.h>

#include "base/console.h"
#include "base/host.h"
#include "broker/proxy/agent.h"
#include "cli/document.h"
#include "compiler/values.h"
#include "policy/environment.h"
#include "runtime/proxy/process.h"

enum { STANDARD_INPUT, STANDARD_OUTPUT };

static bool announce(struct arena *arena, const struct ir *ir, const struct server *server,
		     struct failure *failure)
{
	struct proxy_address address = { server->port, server->token, server->vault };
	struct strings variables = proxy_variables(arena, &ir->network, &address);
	proxy_add_tool_variables(arena, ir, &address, &variables);
	struct text out = document_begin(arena);
	json_number(&out, "port", server->port);
	json_string(&out, "token", server->token);
	entries_add_json(&out, "environment", key_named("environment.set"), variables);
	json_end_object(&out);
	text_add(&out, "\n");
	return !host_write(STANDARD_OUTPUT, out.data, out.length) ||
	       fail_setup(failure, "proxy", "cannot write the proxy's address to stdout");
}

int command_proxy(const struct invocation *invocation, struct failure *failure)
{
	struct arena *arena = invocation->arena;
	struct ir ir;
	if (invocation->connect &&
	    (sources_have_rules(&invocation->sources) || invocation->sources.mode))
		return status_of(
			fail(failure, CODE_USAGE_ERROR,
			     "--connect takes no policy; the proxy that it connects to has one"));
	if (invocation->connect)
		return status_of(proxy_connect(arena, invocation->connect, failure));
	if (!load_ir(invocation, &ir, failure))
		return COMMAND_FAILED;
	const struct network *network = &ir.network;
	uint16_t port =
		network->http_proxy_port ? network->http_proxy_port : network->socks_proxy_port;
	bool listening =
		!strings_have(invocation->sources.files, "-") && stream_has_peer(STANDARD_INPUT);

	struct server *server = arena_new(arena, struct server);
	server->reporter = (struct reporter){
		.stream = STANDARD_OUTPUT, .answers = listening, .ir = &ir, .command = ""
	};
	server_process_prepare();
	if (!server_open(arena, &ir, port, server, failure) ||
	    !proxy_fetch_keys(arena, &ir, server->port, &server->vault, failure) ||
	    !server_process_confine(-1, failure) || !announce(arena, &ir, server, failure) ||
	    !server_start(arena, server, failure))
		return COMMAND_FAILED;
	if (!listening)
		for (;;)
			sleep_milliseconds(INT32_MAX);
	reporter_read_answers(&server->reporter, STANDARD_INPUT, -1);
	/* Other threads still use the arena, which returning would free. */
	_Exit(0);
}

bool proxy_attach(struct arena *arena, struct launch *launch, struct failure *failure)
{
	const struct ir *ir = &launch->artifact->ir;
	struct run_facts *facts = &launch->facts;
	struct proxy_address address;
	if (!proxy_spawn(arena, launch, &address, failure))
		return false;
	facts->proxy_port = address.port;
	if (ir->network.ssh_agent &&
	    !(facts->agent = environment_value(host_environment(arena), AGENT_VARIABLE)))
		console_warn("there is no SSH agent to sign with, since " AGENT_VARIABLE
			     " is not set");
	for (size_t i = 0; i < address.vault.count; i++)
		if (!address.vault.items[i].rule.secure &&
		    address.vault.items[i].rule.endpoint.port)
			*arena_push(arena, facts->key_ports, facts->key_port_count) =
				address.vault.items[i].rule.endpoint.port;
	for (size_t i = 0; i < address.vault.variables.count; i++)
		if (text_starts_with(address.vault.variables.items[i], TRUST_VARIABLE "="))
			facts_close(arena, facts, RULE_ALLOW_READ,
				    address.vault.variables.items[i] + sizeof(TRUST_VARIABLE),
				    "--proxy");
	/* First, so that no copy of a key gets into a variable that is made from an earlier one. */
	launch_withhold_keys(arena, launch, true);
	facts->proxy_variables = proxy_variables(arena, &ir->network, &address);
	if (launch->artifact->target != TARGET_LINUX)
		proxy_add_tool_variables(arena, ir, &address, &facts->proxy_variables);
	return true;
}
