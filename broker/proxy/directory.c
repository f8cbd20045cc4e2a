#include "broker/proxy/directory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/keyset.h"
#include "broker/proxy/dial.h"
#include "broker/proxy/dns.h"

#define FIRST_STAND_IN 0xc6120001U /* 198.18.0.1 */

enum { MOST_NAMES = (1 << 17) - 2, FILE_LIMIT = 16 * 1024 * 1024 };

/* What a command's resolver tries by itself before it asks for the name as it was typed. */
struct search_list {
	struct strings domains;
	long dots; /* a name with fewer is tried under each of them first */
};

struct directory {
	const struct server *server;
	struct network network; /* the policy's, with the hosts whose requests the proxy reads */
	struct search_list search;
	struct monitor *lock;
	struct arena arena;
	struct keyset names; /* a name's number is its address */
};

/* Empty if it cannot be read. */
static char *file_text(struct arena *arena, const char *path)
{
	struct bytes content;
	bool read = !host_read_file(arena, path, FILE_LIMIT, &content);
	return arena_strdup(arena, read ? (const char *)content.data : "");
}

/* Cuts the next line off the text, and gives its words up to any comment. */
static struct strings next_line(struct arena *arena, char **text)
{
	char *line = strsep(text, "\n");
	line[strcspn(line, "#;")] = '\0';
	return text_split(arena, line, " \t\r");
}

static struct search_list resolver_search_list(struct arena *arena)
{
	static const char option[] = "ndots:";
	struct search_list list = { .dots = 1 };
	for (char *text = file_text(arena, "/etc/resolv.conf"); text;) {
		struct strings words = next_line(arena, &text);
		const char *keyword = words.count ? words.items[0] : "";
		if (!strcmp(keyword, "search") || !strcmp(keyword, "domain"))
			list.domains = (struct strings){ words.items + 1, words.count - 1 };
		for (size_t i = 1; !strcmp(keyword, "options") && i < words.count; i++)
			if (text_starts_with(words.items[i], option))
				list.dots = strtol(words.items[i] + strlen(option), NULL, 10);
	}
	return list;
}

/* The names that /etc/hosts gives this address. */
static struct strings resolver_names_of(struct arena *arena, const struct endpoint *address)
{
	struct strings names = { 0 };
	for (char *text = file_text(arena, "/etc/hosts"); text;) {
		struct strings words = next_line(arena, &text);
		struct endpoint listed;
		if (words.count && endpoint_parse(words.items[0], &listed) &&
		    !strcmp(listed.host, address->host))
			for (size_t i = 1; i < words.count; i++)
				strings_add(arena, &names, words.items[i]);
	}
	return names;
}

struct directory *directory_new(struct arena *arena, const struct server *server)
{
	struct directory *directory = arena_new(arena, struct directory);
	directory->server = server;
	directory->network = *server->network;
	struct strings *allowed = &directory->network.allowed_domains;
	*allowed = (struct strings){ 0 };
	strings_add_all(arena, allowed, server->network->allowed_domains);
	for (size_t i = 0; i < server->vault.count; i++)
		if (!server->vault.items[i].rule.url_variable)
			strings_add(arena, allowed,
				    endpoint_text(arena, &server->vault.items[i].rule.endpoint));
	directory->search = resolver_search_list(arena);
	directory->lock = monitor_new(arena);
	directory->names.arena = &directory->arena;
	return directory;
}

/* In host order, or 0 if none is left. An address is never given to a second name. */
static uint32_t stand_in_for(struct directory *directory, const char *name)
{
	monitor_enter(directory->lock);
	size_t number = directory->names.count < MOST_NAMES
				? keyset_number(&directory->names, name, strlen(name))
				: keyset_find(&directory->names, name);
	monitor_leave(directory->lock);
	return number < MOST_NAMES ? FIRST_STAND_IN + (uint32_t)number : 0;
}

/*
 * A resolver tries "example.com.cluster.local" on its way to "example.com", and would stop there
 * if that had an address.
 */
static bool is_a_guess(const struct directory *directory, const struct endpoint *name)
{
	const struct search_list *search = &directory->search;
	for (size_t i = 0; i < search->domains.count; i++) {
		struct endpoint domain, typed = *name;
		if (!endpoint_parse(search->domains.items[i], &domain) ||
		    strlen(domain.host) >= strlen(name->host))
			continue;
		char *dot = typed.host + strlen(name->host) - strlen(domain.host) - 1;
		if (*dot != '.' || strcmp(dot + 1, domain.host) != 0)
			continue;
		*dot = '\0';
		long dots = 0;
		for (const char *at = typed.host; *at; at++)
			dots += *at == '.';
		if ((dots && dots < search->dots) ||
		    domain_allows_some_port(&directory->network, &typed))
			return true;
	}
	return false;
}

/* Only a name that is allowed goes to the real resolver, whose addresses the command never sees. */
static bool exists(const struct directory *directory, const struct endpoint *name)
{
	const struct server *server = directory->server;
	if (!domain_allows_some_port(&directory->network, name))
		return !is_a_guess(directory, name);
	struct arena arena = { 0 };
	errno = 0;
	/* With no descriptor to ask by, the connect will say what is wrong. */
	bool found = dial_resolve(&arena, name).count || socket_ran_out();
	arena_free(&arena);
	/* Behind a proxy, outside names often resolve only there. */
	return found ||
	       (upstream_for(&server->upstreams, name, true) && !is_a_guess(directory, name));
}

/* There is no IPv6 answer, so a client that races the two families asks for one connection. */
static size_t answer(struct directory *directory, struct bytes message,
		     uint8_t reply[DNS_MESSAGE_LIMIT])
{
	struct dns_query query;
	enum dns_status status = dns_read_query(message, &query);
	if (!query.asked.size)
		return 0;
	if (status != DNS_FOUND || !query.wants_v4)
		return dns_write_reply(&query, status, NULL, reply);
	if (!exists(directory, &query.name))
		return dns_write_reply(&query, DNS_NO_SUCH_NAME, NULL, reply);
	uint32_t address =
		htonl(endpoint_is_loopback(&query.name) ? INADDR_LOOPBACK
							: stand_in_for(directory, query.name.host));
	return address ? dns_write_reply(&query, DNS_FOUND, (const uint8_t *)&address, reply)
		       : dns_write_reply(&query, DNS_FAILED, NULL, reply);
}

void directory_serve_packets(struct directory *directory, struct wire *client)
{
	uint8_t query[DNS_MESSAGE_LIMIT], reply[DNS_MESSAGE_LIMIT];
	size_t size;
	do {
		wire_allow(client, directory->server->limits.idle_milliseconds);
		size = wire_receive(client, query, sizeof(query), 0);
	} while (size && wire_write(client, reply,
				    answer(directory, (struct bytes){ query, size }, reply)));
}

void directory_serve_stream(struct directory *directory, struct wire *client)
{
	uint8_t query[DNS_MESSAGE_LIMIT], reply[sizeof(uint16_t) + DNS_MESSAGE_LIMIT];
	for (uint16_t length;;) {
		wire_allow(client, directory->server->limits.idle_milliseconds);
		if (!wire_read(client, &length, sizeof(length)) || ntohs(length) > sizeof(query) ||
		    !wire_read(client, query, ntohs(length)))
			return;
		size_t size = answer(directory, (struct bytes){ query, ntohs(length) },
				     reply + sizeof(length));
		length = htons((uint16_t)size);
		memcpy(reply, &length, sizeof(length));
		if (!size || !wire_write(client, reply, sizeof(length) + size))
			return;
	}
}

static bool name_stand_in(struct directory *directory, struct endpoint *target)
{
	struct in_addr address;
	if (inet_pton(AF_INET, target->host, &address) != 1)
		return false;
	uint32_t number = ntohl(address.s_addr) - FIRST_STAND_IN;
	monitor_enter(directory->lock);
	bool given = number < directory->names.count;
	if (given)
		snprintf(target->host, sizeof(target->host), "%s",
			 keyset_text(&directory->names, number));
	monitor_leave(directory->lock);
	target->is_address = !given;
	return given;
}

/* For a name in /etc/hosts the command asked nobody. We connect to the name, as it would have. */
struct endpoint directory_target(struct arena *arena, struct directory *directory,
				 const struct inet_address *address)
{
	const struct network *network = &directory->network;
	struct endpoint target, named;
	endpoint_of_address(address, &target);
	if (name_stand_in(directory, &target) || domain_decide(network, &target).entry)
		return target;
	struct strings names = resolver_names_of(arena, &target);
	for (size_t i = 0; i < names.count; i++) {
		if (!endpoint_parse(names.items[i], &named))
			continue;
		named.port = target.port;
		if (domain_decide(network, &named).allowed)
			return named;
	}
	return target;
}
