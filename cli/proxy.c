/* `landstrip proxy`, and what `run --proxy` changes in a launch. */
#include "cli/proxy.h"

#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "cli/document.h"
#include "compiler/values.h"

enum { STANDARD_INPUT, STANDARD_OUTPUT };

/* NAME=value for each variable. ALL_PROXY is HTTP too, since some clients fail on a SOCKS URL. */
static struct strings proxy_variables(struct arena *arena, const struct network *network,
				      struct proxy_address address)
{
	static const char *const names[] = { "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY",
					     "http_proxy", "https_proxy", "all_proxy" };
	bool local = network->allow_local_binding || network->allow_all;
	const char *direct = local ? "localhost,127.0.0.1,::1" : "";
	struct strings list = { 0 };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		strings_add(arena, &list,
			    arena_printf(arena, "%s=http://" PROXY_USER ":%s@127.0.0.1:%u",
					 names[i], address.token, address.port));
	strings_add(arena, &list, arena_printf(arena, "NO_PROXY=%s", direct));
	strings_add(arena, &list, arena_printf(arena, "no_proxy=%s", direct));
	strings_add(arena, &list, "NODE_USE_ENV_PROXY=1");
	return list;
}

static bool announce(struct arena *arena, const struct network *network,
		     const struct server *server, struct failure *failure)
{
	struct proxy_address address = { server->port, server->token };
	struct strings variables = proxy_variables(arena, network, address);
	struct text out = document_begin(arena);
	json_number(&out, "port", server->port);
	json_string(&out, "token", server->token);
	entries_add_json(&out, "environment", key_named("environment.set"), variables);
	json_end_object(&out);
	text_add(&out, "\n");
	return !host_write(STANDARD_OUTPUT, out.data, out.length) ||
	       fail_setup(failure, "proxy", "cannot write the proxy's address to stdout");
}

static bool host_listens(const struct invocation *invocation)
{
	for (size_t i = 0; i < invocation->sources.files.count; i++)
		if (strcmp(invocation->sources.files.items[i], "-") == 0)
			return false;
	return stream_has_peer(STANDARD_INPUT);
}

int command_proxy(const struct invocation *invocation, struct failure *failure)
{
	struct arena *arena = invocation->arena;
	struct ir ir;
	if (!load_ir(invocation, &ir, failure))
		return COMMAND_FAILED;
	const struct network *network = &ir.network;
	uint16_t port =
		network->http_proxy_port ? network->http_proxy_port : network->socks_proxy_port;
	bool listening = host_listens(invocation);

	struct server *server = arena_new(arena, struct server);
	server->reporter = (struct reporter){ .stream = STANDARD_OUTPUT, .answers = listening };
	server_process_prepare();
	if (!server_open(arena, network, port, server, failure) ||
	    !server_process_confine(failure) || !announce(arena, network, server, failure) ||
	    !server_start(arena, server, failure))
		return COMMAND_FAILED;
	if (!listening)
		for (;;)
			sleep_milliseconds(INT32_MAX);
	reporter_read_answers(&server->reporter, STANDARD_INPUT, -1);
	/* Other threads still use the arena, which returning would free. */
	_Exit(0);
}

struct reporter reporter_of_launch(const struct run_options *options)
{
	bool reported = options->traps != TRAPS_NONE;
	return (struct reporter){ .stream = reported ? options->trap_fd : -1,
				  .echo = reported,
				  .readable = options->readable };
}

static bool sets_name(struct strings variables, const char *variable)
{
	size_t length = strcspn(variable, "=") + 1;
	for (size_t i = 0; i < variables.count; i++)
		if (strncmp(variables.items[i], variable, length) == 0)
			return true;
	return false;
}

/* They join environment.set, where no environment.deny entry can drop them. */
static void set_variables(struct arena *arena, struct environment *rules, struct strings variables)
{
	for (size_t i = 0; i < rules->set.count; i++)
		if (!sets_name(variables, rules->set.items[i]))
			strings_add(arena, &variables, rules->set.items[i]);
	rules->set = variables;
}

bool proxy_attach(struct arena *arena, struct launch *launch, struct failure *failure)
{
	struct proxy_address address;
	if (!proxy_spawn(arena, launch, &address, failure))
		return false;
	struct artifact *artifact = arena_new(arena, struct artifact);
	*artifact = *launch->artifact;
	launch->artifact = artifact;
	struct network *network = &artifact->ir.network;
	network->http_proxy_port = address.port;
	network->socks_proxy_port = 0;
	set_variables(arena, &artifact->ir.environment, proxy_variables(arena, network, address));
	return target_compile(arena, artifact, failure);
}
