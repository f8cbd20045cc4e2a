/* What makes a path, a domain or a variable name acceptable on every target. */
#include "compiler/layers.h"

#include <stdlib.h>
#include <string.h>

#include "grammar/words.h"
#include "policy/credential.h"
#include "policy/parameters.h"
#include "policy/spelling.h"

enum { LONGEST_HOST = 255 };

bool refuse_entry(const struct report *report, enum failure_code code, const struct key *key,
		  const struct list_entry *entry, const char *problem)
{
	return refuse_as(report, code, entry->where, "%s entry %s %s", key->name,
			 quoted(report->arena, entry->text), problem);
}

static bool is_blank(const char *text)
{
	return text[strspn(text, " \t\r\n")] == '\0';
}

static bool check_path(const struct report *report, const struct key *key,
		       const struct list_entry *entry)
{
	if (is_blank(entry->text))
		return refuse_entry(report, CODE_POLICY_EMPTY_PATH, key, entry,
				    "is an empty path; remove it, or write \".\" for the starting "
				    "directory");
	if (entry->literal)
		return true;
	struct parameter parameter = parameter_at(report->arena, entry->text);
	if (parameter.anchor == ANCHOR_TEMP)
		return refuse_entry(report, CODE_POLICY_PARSE_FAILED, key, entry,
				    "names the private temp folder, which starts empty and is "
				    "always open to the command; remove the entry");
	if (parameter.rest && *parameter.rest && *parameter.rest != '/')
		return refuse_entry(report, CODE_POLICY_PARSE_FAILED, key, entry,
				    "has text right after its parameter; put / between them");
	if (scan_has_variable(parameter.rest ? parameter.rest : entry->text))
		return refuse_entry(
			report, CODE_POLICY_PARSE_FAILED, key, entry,
			"has a variable, and none is expanded; write ~/ for the home "
			"folder or spell the path out ([$] and [%] are the plain signs)");
	return true;
}

static const char *domain_remedy(const char *text)
{
	if (strchr(text, '/'))
		return "is not a host name; leave out the scheme, path or prefix length, as in "
		       "example.com";
	for (const char *at = text; *at; at++)
		if (*at & 0x80)
			return "is not ASCII; write the name in its xn-- form";
	if (text[0] == '.' || strchr(text, '*'))
		return "is not a domain pattern; a wildcard stands alone or first, as in "
		       "*.example.com";
	return "is not a host name; write one name an entry, as in example.com, *.example.com, "
	       "example.com:443 or [::1]";
}

static bool is_port(const char *text)
{
	return scan_plain_word(text) == PLAIN_INTEGER && text[0] != '0' &&
	       strtoul(text, NULL, 10) <= UINT16_MAX;
}

/* The normal form is lower case, has no trailing dot, and has IPv6 addresses in brackets. */
static bool check_domain(const struct report *report, const struct key *key,
			 struct list_entry *entry)
{
	const char *text = fold_name(report->arena, entry->text, true), *port = text;
	enum host_form form = scan_host(text, &port);
	if (form == HOST_INVALID || strchr(text, '/') || port - text > LONGEST_HOST)
		return refuse_entry(report, CODE_POLICY_PARSE_FAILED, key, entry,
				    domain_remedy(text));
	if (*port && !is_port(port + 1))
		return refuse_entry(report, CODE_POLICY_INVALID_PORT, key, entry,
				    "has a bad port; use one from 1 to 65535, or none for all");
	int length = (int)(port - text) - (port[-1] == '.');
	entry->text = form == HOST_BARE_IPV6
			      ? arena_printf(report->arena, "[%s]", text)
			      : arena_printf(report->arena, "%.*s%s", length, text, port);
	return true;
}

static bool check_name(const struct report *report, const struct key *key,
		       const struct list_entry *entry)
{
	if (is_blank(entry->text) || entry->text[0] == '$' || strchr(entry->text, '='))
		return refuse_entry(report, CODE_POLICY_PARSE_FAILED, key, entry,
				    "is not the name of a variable; write it as in GITHUB_TOKEN or "
				    "AWS_*, without $ or =");
	return true;
}

static bool check_guarded_name(const struct report *report, const struct key *key,
			       const struct list_entry *entry)
{
	const char *path = entry->text + (*entry->text == '!');
	const char *fenced = arena_printf(report->arena, "/%s/", path);
	if (is_blank(path) || *path == '~' || strpbrk(path, "{[\\") || strstr(path, "**") ||
	    strstr(fenced, "//") || strstr(fenced, "/./") || strstr(fenced, "/../"))
		return refuse_entry(report, CODE_POLICY_PARSE_FAILED, key, entry,
				    "is not a name inside a folder; write it as in .envrc, "
				    ".github/hooks or *.code-workspace, with no other wildcard");
	return true;
}

static bool check_variable(const struct report *report, const struct key *key,
			   const struct list_entry *entry)
{
	/* The value may be a secret, so it stays out of the message. */
	if (entry->text[0] == '=' || !strchr(entry->text, '='))
		return refuse(report, entry->where,
			      "%s has a variable that lacks a name or a value; give it both",
			      key->name);
	return true;
}

static bool check_object(const struct report *report, const struct key *key,
			 const struct list_entry *entry)
{
	for (const struct member_spec *member = key_text(key)->members; member->name; member++)
		if (member->required && !member_value(report->arena, entry->text, member->name))
			return refuse(report, entry->where, "an entry of %s lacks \"%s\"; add it",
				      key->name, member->name);
	struct credential_rule rule;
	const char *problem = key == key_named("network.credentials")
				      ? credential_parse(report->arena, entry->text, &rule)
				      : NULL;
	return !problem ||
	       refuse(report, entry->where, "in an entry of %s, %s", key->name, problem);
}

bool check_entry(const struct report *report, const struct key *key, struct list_entry *entry)
{
	if (key->type == TYPE_VARIABLES)
		return check_variable(report, key, entry);
	if (key->type == TYPE_LISTS)
		return strchr(entry->text, '\n') ||
		       refuse_entry(report, CODE_POLICY_PARSE_FAILED, key, entry,
				    "lacks a newline between its command and its path");
	if (key->type == TYPE_OBJECTS)
		return check_object(report, key, entry);
	if (key->type == TYPE_PORTS)
		return is_port(entry->text) ||
		       refuse_entry(report, CODE_POLICY_INVALID_PORT, key, entry,
				    "is not a port; use one from 1 to 65535");
	if (strlen(entry->text) > LIMIT_PATH_BYTES)
		return refuse_entry(report, CODE_POLICY_LIMIT_EXCEEDED, key, entry,
				    "is over the limit of 4,096 bytes; shorten it");
	/* In YAML these are no syntax error, and the entry would silently match nothing. */
	if (scan_looks_pasted(entry->text))
		return refuse_entry(
			report, CODE_POLICY_PARSE_FAILED, key, entry,
			"has a curly quote or an invisible character at its edge; retype it, "
			"or if the name has one, put ./ before or / after it");
	if (key->type == TYPE_DOMAINS)
		return check_domain(report, key, entry);
	if (key == key_named("filesystem.guardFiles"))
		return check_guarded_name(report, key, entry);
	if (key->type == TYPE_TEXTS)
		return !is_blank(entry->text) || refuse_entry(report, CODE_POLICY_PARSE_FAILED, key,
							      entry, "is empty; remove it");
	return key->type == TYPE_NAMES ? check_name(report, key, entry)
				       : check_path(report, key, entry);
}
