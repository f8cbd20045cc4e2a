#include "policy/domain.h"

#include <string.h>

static bool is_within(const char *name, const char *domain)
{
	size_t length = strlen(name), domain_length = strlen(domain);
	if (length <= domain_length)
		return strcmp(name, domain) == 0;
	const char *tail = name + length - domain_length;
	return tail[-1] == '.' && strcmp(tail, domain) == 0;
}

bool domain_matches(const char *entry, const struct endpoint *target, bool wildcards)
{
	struct endpoint pattern;
	if (!endpoint_parse_pattern(entry, &pattern) ||
	    (pattern.port && pattern.port != target->port))
		return false;
	if (!strcmp(pattern.host, "localhost"))
		return endpoint_is_loopback(target);
	if (pattern.host[0] != '*')
		return strcmp(pattern.host, target->host) == 0;
	return wildcards && (!pattern.host[1] || is_within(target->host, pattern.host + 2));
}

static const char *first_match(const struct strings *entries, const struct endpoint *target,
			       bool wildcards)
{
	for (size_t i = 0; i < entries->count; i++)
		if (domain_matches(entries->items[i], target, wildcards))
			return entries->items[i];
	return NULL;
}

static const char *first_denial(const struct network *network, const struct endpoint *target,
				bool wildcards)
{
	struct endpoint v4;
	const char *denial = first_match(&network->denied_domains, target, wildcards);
	if (!denial && endpoint_untranslate(target, &v4))
		return first_match(&network->denied_domains, &v4, wildcards);
	return denial;
}

bool domain_is_listed(const struct strings *entries, const struct endpoint *target)
{
	return first_match(entries, target, true);
}

struct domain_verdict domain_decide(const struct network *network, const struct endpoint *target)
{
	const char *denial = first_denial(network, target, true);
	if (denial)
		return (struct domain_verdict){ .entry = denial };
	/* "*" means the Internet, not this machine's services or its neighbours'. */
	const char *grant =
		first_match(&network->allowed_domains, target, !endpoint_is_private(target));
	return (struct domain_verdict){ .allowed = grant != NULL, .entry = grant };
}

bool domain_allows_some_port(const struct network *network, const struct endpoint *name)
{
	struct endpoint pattern, target = *name;
	for (size_t i = 0; i < network->allowed_domains.count; i++) {
		const char *entry = network->allowed_domains.items[i];
		if (!endpoint_parse_pattern(entry, &pattern))
			continue;
		target.port = pattern.port;
		if (domain_matches(entry, &target, true) && !first_denial(network, &target, true))
			return true;
	}
	return false;
}

bool domain_accepts_answer(const struct network *network, const struct inet_address *answer,
			   bool trusted)
{
	struct endpoint endpoint;
	endpoint_of_address(answer, &endpoint);
	if (first_denial(network, &endpoint, false))
		return false;
	return trusted || network->allow_all || address_is_public(answer) ||
	       first_match(&network->allowed_domains, &endpoint, false);
}

static bool check_list(const char *key, const struct strings *entries, struct failure *failure)
{
	struct endpoint pattern;
	for (size_t i = 0; i < entries->count; i++)
		if (!endpoint_parse_pattern(entries->items[i], &pattern))
			return fail(failure, CODE_POLICY_PARSE_FAILED,
				    "network.%s has \"%s\"; write a name, *.name, * or a whole "
				    "address, with :port if you need one",
				    key, entries->items[i]);
	return true;
}

bool domain_check_entries(const struct network *network, struct failure *failure)
{
	return check_list("allowedDomains", &network->allowed_domains, failure) &&
	       check_list("deniedDomains", &network->denied_domains, failure);
}
