#include "cli/proxy/domain.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool parse_port(const char *text, uint16_t *port)
{
	size_t digits = strspn(text, "0123456789");
	unsigned long value = strtoul(text, NULL, 10);
	*port = (uint16_t)value;
	return digits && !text[digits] && value >= 1 && value <= UINT16_MAX;
}

bool authority_parse(const char *text, struct authority *authority)
{
	bool bracketed = *text == '[';
	bool bare_v6 = strchr(text, ':') != strrchr(text, ':');
	const char *host = text + bracketed;
	size_t length = strcspn(host, bracketed ? "]" : bare_v6 ? "" : ":");
	if (bracketed && !host[length])
		return false;
	const char *rest = host + length + bracketed;
	if (length && host[length - 1] == '.')
		length--;
	*authority = (struct authority){ .host = host, .length = length };
	return length && (!*rest || (*rest == ':' && parse_port(rest + 1, &authority->port)));
}

bool domain_matches(const char *entry, const struct authority *target)
{
	struct authority rule;
	if (!authority_parse(entry, &rule) || (rule.port && rule.port != target->port))
		return false;
	if (rule.host[0] != '*' || (rule.length > 1 && rule.host[1] != '.'))
		return rule.length == target->length &&
		       !strncasecmp(rule.host, target->host, rule.length);
	size_t suffix = rule.length - 1;
	return target->length > suffix &&
	       !strncasecmp(rule.host + 1, target->host + target->length - suffix, suffix);
}

static const char *first_match(const struct strings *entries, const struct authority *target)
{
	for (size_t i = 0; i < entries->count; i++)
		if (domain_matches(entries->items[i], target))
			return entries->items[i];
	return NULL;
}

struct domain_verdict domain_decide(const struct network *network, const struct authority *target)
{
	const char *denial = first_match(&network->denied_domains, target);
	if (denial)
		return (struct domain_verdict){ .entry = denial };
	const char *grant = first_match(&network->allowed_domains, target);
	return (struct domain_verdict){ .allowed = grant != NULL, .entry = grant };
}
