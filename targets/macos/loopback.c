/* The loopback rules that depend on the launch. Seatbelt knows a socket by its port alone. */
#include <errno.h>
#include <string.h>

#include "base/macos/ports.h"
#include "targets/macos/sbpl.h"

static const char own_sockets_gap[] =
	"Seatbelt cannot tell whose a socket is, so allowOwnSockets opens each loopback port that "
	"is not seen to be in use at launch: a service that starts later can be reached, and other "
	"hosts may reach the command's servers. Unix sockets work only in the private temp folder";

static void add_port(struct sbpl *sbpl, struct strings *filters, const char *side,
		     const char *protocol, unsigned port)
{
	strings_add(sbpl->arena, filters,
		    arena_printf(sbpl->arena, "(%s %s \"localhost:%u\")", side, protocol, port));
}

/* Binding is denied too, since BSD gives a port's traffic to the socket with the narrower address. */
static void open_free_ports(struct sbpl *sbpl, const char *protocol, const bool *busy)
{
	const struct network *network = &sbpl->policy->ir->network;
	struct strings remote = { 0 }, local = { 0 };
	for (unsigned port = 1; busy && port <= UINT16_MAX; port++) {
		if (!busy[port])
			continue;
		add_port(sbpl, &local, "local", protocol, port);
		if (!strings_have(network->local_ports, arena_printf(sbpl->arena, "%u", port)))
			add_port(sbpl, &remote, "remote", protocol, port);
	}
	text_printf(&sbpl->out,
		    "(allow network-bind network-inbound (local %s \"localhost:*\"))\n"
		    "(allow network-outbound (remote %s \"localhost:*\"))\n",
		    protocol, protocol);
	sbpl_rule(sbpl, "deny network-bind network-inbound", local);
	sbpl_rule(sbpl, "deny network-outbound", remote);
}

static bool add_own_sockets(struct sbpl *sbpl, struct failure *failure)
{
	const struct place *place = &sbpl->policy->place;
	const struct busy_ports *busy = place->busy_ports ? place->busy_ports(sbpl->arena) : NULL;
	if (place->busy_ports && !busy)
		return fail_setup(
			failure, "seatbelt",
			"cannot list the ports in use, which network.allowOwnSockets must "
			"keep closed: %s",
			strerror(errno));
	open_free_ports(sbpl, "tcp", busy ? busy->tcp : NULL);
	open_free_ports(sbpl, "udp", busy ? busy->udp : NULL);
	gaps_add(sbpl->arena, &sbpl->gaps, true, own_sockets_gap);
	return true;
}

/* Whoever listens on such a port is sent a key. */
static void close_key_ports(struct sbpl *sbpl)
{
	const struct run_facts *run = &sbpl->policy->place.run;
	struct strings filters = { 0 };
	for (size_t i = 0; i < run->key_port_count; i++)
		add_port(sbpl, &filters, "local", "tcp", run->key_ports[i]);
	sbpl_rule(sbpl, "deny network-bind network-inbound", filters);
}

bool sbpl_add_loopback(struct sbpl *sbpl, struct failure *failure)
{
	const struct network *network = &sbpl->policy->ir->network;
	if (network->allow_all)
		return true;
	if (network->allow_local_binding)
		gaps_add(sbpl->arena, &sbpl->gaps, true,
			 "to Seatbelt, loopback is any address of this machine, so "
			 "allowLocalBinding may let other hosts connect");
	else if (network->allow_own_sockets && !add_own_sockets(sbpl, failure))
		return false;
	close_key_ports(sbpl);
	/* These are no part of the artifact's profile, since a run's own proxy replaces them. */
	const uint16_t ports[] = { network->http_proxy_port, network->socks_proxy_port };
	for (size_t i = 0; i < COUNT_OF(ports); i++)
		if (ports[i] && !network->allow_local_binding)
			text_printf(&sbpl->out,
				    "(allow network-outbound (remote tcp \"localhost:%u\"))\n",
				    ports[i]);
	return true;
}
