/* Asks both policies about one example of each address, domain and variable that they tell apart. */
#include "compiler/analysis/diff.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/analysis/names.h"
#include "compiler/analysis/samples.h"
#include "policy/environment.h"

static const struct ir *ir_of(const struct comparison *comparison, enum side side)
{
	return comparison->policy[side].ir;
}

/* Returns whether they differ. */
static bool compare(struct comparison *comparison, const char *operation, const char *witness,
		    bool before, bool after)
{
	if (before != after)
		diff_note(comparison, after,
			  (struct change){ .operation = operation,
					   .witness = witness,
					   .access = { before ? "allowed" : "denied",
						       after ? "allowed" : "denied" } });
	return before != after;
}

static bool compare_address(struct comparison *comparison, enum operation operation,
			    const char *host, unsigned port, bool tcp)
{
	struct inet_address address;
	struct endpoint target;
	endpoint_parse(host, &target);
	target.port = (uint16_t)port;
	address_of(&target, &address);
	return compare(
		comparison, operation == OP_BIND ? "bind" : "connect",
		arena_printf(comparison->arena, "%s:%u%s", host, port, tcp ? "" : " over UDP"),
		network_allows(&ir_of(comparison, OLD)->network, operation, &address, tcp),
		network_allows(&ir_of(comparison, NEW)->network, operation, &address, tcp));
}

static bool compare_abstract(struct comparison *comparison, enum operation operation)
{
	return compare(
		comparison, operation == OP_BIND ? "bind" : "connect", "@example",
		network_allows_abstract(&ir_of(comparison, OLD)->network, operation, "example"),
		network_allows_abstract(&ir_of(comparison, NEW)->network, operation, "example"));
}

static void add_port(struct keyset *ports, uint16_t port)
{
	if (port)
		keyset_add(ports, &port, sizeof(port));
}

static uint16_t port_at(const struct keyset *ports, size_t number)
{
	uint16_t port;
	memcpy(&port, ports->keys[number].data, sizeof(port));
	return port;
}

/* Adds a port that no rule names, which is then the last. */
static void add_other_port(struct keyset *ports, uint16_t first)
{
	size_t named = ports->count;
	for (uint16_t port = first; ports->count == named && port != first - 1; port++)
		add_port(ports, port);
}

static void diff_addresses(struct comparison *comparison)
{
	struct keyset ports = { .arena = comparison->arena };
	for (enum side side = OLD; side < SIDES; side++) {
		add_port(&ports, ir_of(comparison, side)->network.http_proxy_port);
		add_port(&ports, ir_of(comparison, side)->network.socks_proxy_port);
		struct strings listed = ir_of(comparison, side)->network.local_ports;
		for (size_t i = 0; i < listed.count; i++)
			add_port(&ports, (uint16_t)strtol(listed.items[i], NULL, 10));
	}
	add_other_port(&ports, 8000);
	uint16_t other = port_at(&ports, ports.count - 1);
	compare_address(comparison, OP_CONNECT, "192.0.2.1", 443, true);
	compare_address(comparison, OP_BIND, "192.0.2.1", other, true);
	compare_address(comparison, OP_BIND, "127.0.0.1", other, true);
	bool all = compare_address(comparison, OP_CONNECT, "127.0.0.1", other, true);
	/* A listed port is open to UDP as well, and a proxy's is not. */
	for (size_t i = 0; !all && i + 1 < ports.count; i++)
		if (!compare_address(comparison, OP_CONNECT, "127.0.0.1", port_at(&ports, i), true))
			compare_address(comparison, OP_CONNECT, "127.0.0.1", port_at(&ports, i),
					false);
	if (!compare_abstract(comparison, OP_CONNECT))
		compare_abstract(comparison, OP_BIND);
}

static void add_named(struct keyset *hosts, struct keyset *ports, const struct strings *entries)
{
	for (size_t i = 0; i < entries->count; i++) {
		struct endpoint entry;
		if (!endpoint_parse_pattern(entries->items[i], &entry))
			continue;
		const char *host = entry.host;
		keyset_add_text(hosts, host);
		if (!strncmp(host, "*.", 2))
			keyset_add_text(hosts, host + 2);
		add_port(ports, entry.port);
	}
}

/* For a wildcard, a name beneath it that no entry spells. */
static const char *example_of(struct arena *arena, const struct keyset *hosts, const char *host)
{
	if (*host != '*')
		return host;
	const char *name = arena_printf(arena, "x%s", host[1] ? host + 1 : "");
	while (keyset_has_text(hosts, name))
		name = arena_printf(arena, "x%s", name);
	return name;
}

enum { DOMAIN_NEVER, DOMAIN_DENIED, DOMAIN_ALLOWED };

static int domain_access(const struct network *network, const struct endpoint *target)
{
	struct domain_verdict verdict = domain_decide(network, target);
	if (verdict.allowed || network->allow_all)
		return DOMAIN_ALLOWED;
	return verdict.entry ? DOMAIN_NEVER : DOMAIN_DENIED;
}

/* One witness a host in each direction, whatever the number of ports. */
static void compare_host(struct comparison *comparison, const char *host,
			 const struct keyset *ports)
{
	static const char *const words[] = { "always denied", "denied", "allowed" };
	bool told[2] = { false, false };
	struct endpoint target;
	if (!endpoint_parse(host, &target))
		return;
	for (size_t i = ports->count; i-- > 0;) {
		target.port = port_at(ports, i);
		int before = domain_access(&ir_of(comparison, OLD)->network, &target);
		int after = domain_access(&ir_of(comparison, NEW)->network, &target);
		if (before == after || told[after > before])
			continue;
		told[after > before] = true;
		const char *witness = endpoint_text(comparison->arena, &target);
		diff_note(comparison, after > before,
			  (struct change){ .operation = "connect",
					   .witness = witness,
					   .access = { words[before], words[after] } });
	}
}

static void diff_domains(struct comparison *comparison)
{
	struct arena *arena = comparison->arena;
	struct keyset hosts = { .arena = arena }, ports = hosts;
	for (enum side side = OLD; side < SIDES; side++) {
		add_named(&hosts, &ports, &ir_of(comparison, side)->network.allowed_domains);
		add_named(&hosts, &ports, &ir_of(comparison, side)->network.denied_domains);
	}
	add_other_port(&ports, 443);
	for (size_t i = 0; i < hosts.count; i++)
		compare_host(comparison, example_of(arena, &hosts, keyset_text(&hosts, i)), &ports);
}

/* "dropped", "inherited", or what it is set to. */
static const char *fate_of(const struct comparison *comparison, enum side side, const char *name)
{
	struct arena *arena = comparison->arena;
	bool fold_case = comparison->policy[side].place.windows;
	const char *prefix = fold_name(arena, arena_printf(arena, "%s=", name), fold_case);
	char *given[] = { arena_printf(arena, "%s\xff", prefix), NULL };
	char **passed = environment_apply(arena, &ir_of(comparison, side)->environment, given, NULL,
					  fold_case);
	for (; *passed; passed++) {
		if (!strcmp(*passed, given[0]))
			return "inherited";
		if (!strncmp(fold_name(arena, *passed, fold_case), prefix, strlen(prefix)))
			return arena_printf(arena, "set to %s", *passed + strlen(prefix));
	}
	return "dropped";
}

/* Nothing proves a new value harmless, so only dropping a variable narrows. */
static void compare_variable(struct comparison *comparison, const char *name)
{
	const char *before = fate_of(comparison, OLD, name),
		   *after = fate_of(comparison, NEW, name);
	if (strcmp(before, after) != 0)
		diff_note(comparison, strcmp(after, "dropped") != 0,
			  (struct change){ .operation = "environment",
					   .witness = name,
					   .access = { before, after } });
}

static void add_variables(struct arena *arena, struct sampling *sampling, struct keyset *names,
			  const struct strings *patterns, size_t group)
{
	for (size_t i = 0; i < patterns->count; i++) {
		const char *text = patterns->items[i];
		if (strpbrk(text, "*?["))
			*arena_push(arena, sampling->patterns, sampling->pattern_count) =
				(struct sample_pattern){ text, group };
		else
			keyset_add_text(names, fold_name(arena, text, sampling->fold_case));
	}
}

static void diff_environment(struct comparison *comparison)
{
	struct arena *arena = comparison->arena;
	struct keyset names = { .arena = arena };
	struct sampling sampling = { .taken = &names,
				     .separator = '=',
				     .fold_case = comparison->policy[OLD].place.windows };
	for (enum side side = OLD; side < SIDES; side++) {
		const struct environment *rules = &ir_of(comparison, side)->environment;
		add_variables(arena, &sampling, &names, &rules->deny, side);
		add_variables(arena, &sampling, &names, &rules->allow, SIDES + side);
		for (size_t i = 0; i < rules->set.count; i++) {
			const char *name = arena_strndup(arena, rules->set.items[i],
							 strcspn(rules->set.items[i], "="));
			keyset_add_text(&names, fold_name(arena, name, sampling.fold_case));
		}
	}
	struct strings samples;
	if (!samples_find(arena, sampling, &samples))
		diff_note_unproved(comparison, "environment");
	for (size_t i = 0; i < samples.count; i++)
		keyset_add_text(&names, samples.items[i]);
	for (size_t i = 0; i < names.count; i++)
		compare_variable(comparison, keyset_text(&names, i));
}

static bool has_temp(struct comparison *comparison, enum side side)
{
	const struct policy *policy = &comparison->policy[side];
	const char *temp = place_resolve(comparison->arena, &policy->place,
					 getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
	return !temp || policy_wants_temp(policy, temp) ||
	       policy_decide(policy, OP_WRITE, temp).allowed;
}

void diff_settings(struct comparison *comparison)
{
	const struct ir *before = ir_of(comparison, OLD), *after = ir_of(comparison, NEW);
	diff_addresses(comparison);
	diff_domains(comparison);
	diff_environment(comparison);
	/* Otherwise it comes and goes with the first write grant, which is reported itself. */
	if (before->private_temp != after->private_temp)
		compare(comparison, "write", "$TMPDIR", has_temp(comparison, OLD),
			has_temp(comparison, NEW));
}
