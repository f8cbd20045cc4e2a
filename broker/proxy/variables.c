/* The variables that lead a command's clients to the proxy. */
#include "broker/proxy/client.h"

#include "broker/proxy/server.h"
#include "policy/environment.h"

/* Whether the command reaches loopback by itself, so that its clients should not ask the proxy. */
static bool leaves_loopback(const struct network *network)
{
	return network_serves(network) || network->allow_all;
}

/* ALL_PROXY is HTTP too, since some clients fail on a SOCKS URL. */
struct strings proxy_variables(struct arena *arena, const struct network *network,
			       const struct proxy_address *address)
{
	static const char *const names[] = { "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY",
					     "http_proxy", "https_proxy", "all_proxy" };
	const char *direct = leaves_loopback(network) ? "localhost,127.0.0.1,::1" : "";
	struct strings list = { 0 };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		strings_add(arena, &list,
			    arena_printf(arena, "%s=http://" PROXY_USER ":%s@127.0.0.1:%u",
					 names[i], address->token, address->port));
	strings_add(arena, &list, arena_printf(arena, "NO_PROXY=%s", direct));
	strings_add(arena, &list, arena_printf(arena, "no_proxy=%s", direct));
	strings_add(arena, &list, "NODE_USE_ENV_PROXY=1");
	strings_add_all(arena, &list, address->vault.variables);
	return list;
}

/* The JDK sends no login for a tunnel unless its list of disabled schemes is emptied. */
static const char *java_options(struct arena *arena, const struct network *network,
				const struct proxy_address *address, const char *earlier)
{
	static const char *const schemes[] = { "http", "https" };
	struct text out = { .arena = arena };
	text_printf(&out, "JAVA_TOOL_OPTIONS=%s%s", earlier ? earlier : "", earlier ? " " : "");
	for (const char *const *scheme = schemes; scheme < schemes + COUNT_OF(schemes); scheme++)
		text_printf(&out,
			    "-D%s.proxyHost=127.0.0.1 -D%s.proxyPort=%u -D%s.proxyUser=" PROXY_USER
			    " -D%s.proxyPassword=%s ",
			    *scheme, *scheme, address->port, *scheme, *scheme, address->token);
	text_add(&out, leaves_loopback(network) ? "" : "-Dhttp.nonProxyHosts= ");
	text_add(&out, "-Djdk.http.auth.tunneling.disabledSchemes= "
		       "-Daether.connector.http.useSystemProperties=true "
		       "-Djava.net.preferIPv4Stack=true");
	return text_string(&out);
}

/*
 * The program's path travels in a variable of its own, so that no shell on the way reads it as
 * syntax. A shared connection of ssh's would need a socket outside the sandbox.
 */
static void add_ssh(struct arena *arena, char **envp, struct strings *list)
{
	const char *earlier = environment_value(envp, "GIT_SSH_COMMAND");
	const char *program = host_sibling_program(arena, "landstrip");
	if (!program || (!earlier && environment_value(envp, "GIT_SSH")))
		return;
	strings_add(arena, list, arena_printf(arena, "LANDSTRIP_PROGRAM=%s", program));
	strings_add(
		arena, list,
		arena_printf(arena,
			     "GIT_SSH_COMMAND=%s -o ControlPath=none -o "
			     "'ProxyCommand=\"$LANDSTRIP_PROGRAM\" proxy --connect \"%%h:%%p\"'",
			     earlier ? earlier : "ssh"));
}

void proxy_add_tool_variables(struct arena *arena, const struct ir *ir,
			      const struct proxy_address *address, struct strings *list)
{
	char **envp =
		environment_apply(arena, &ir->environment, host_environment(arena), NULL, false);
	if (ir->network.allow_all)
		return;
	struct environment own = { .set = address->vault.variables };
	const char *java =
		java_options(arena, &ir->network, address,
			     environment_value(environment_apply(arena, &own, envp, NULL, false),
					       "JAVA_TOOL_OPTIONS"));
	*list = variables_join(arena, (struct strings){ &java, 1 }, *list);
	add_ssh(arena, envp, list);
}
