#include "policy/credential.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "grammar/http.h"
#include "policy/keys.h"

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

enum { HTTP_PORT = 80, HTTPS_PORT = 443, MOST_DECODINGS = 4 };

static bool made_of(const char *text, const char *characters)
{
	return !text[strspn(text, characters)];
}

/* Some servers decode twice, take "\" for "/", or fold other alphabets' dots into ours. */
static bool stays_beneath_its_prefix(struct arena *arena, const char *path)
{
	char *decoded = arena_strdup(arena, path);
	for (int round = 0; round < MOST_DECODINGS; round++)
		if (!http_percent_decode(decoded))
			return false;
	for (const char *at = decoded; *at; at++)
		if (*at < ' ' || *at > '~' || *at == '%')
			return false;
	return !strstr(decoded, "/..") && !strstr(decoded, "\\..");
}

static bool is_plain_path(struct arena *arena, const char *path)
{
	return *path == '/' && !strpbrk(path, "?#* ") && stays_beneath_its_prefix(arena, path);
}

/* By whole names, so that "/v1/chat" does not open "/v1/chat-admin". */
static bool has_prefix(const char *path, const char *prefix)
{
	size_t length = strlen(prefix);
	while (length && prefix[length - 1] == '/')
		length--;
	return !strncmp(path, prefix, length) && (!path[length] || path[length] == '/');
}

static const char *parse_upstream(struct arena *arena, char *text, struct credential_rule *rule)
{
	struct http_url url;
	if (text[strlen(text) - 1] == '/')
		text[strlen(text) - 1] = '\0';
	rule->upstream = text;
	rule->secure = text_starts_with(text, "https://");
	if ((!rule->secure && !text_starts_with(text, "http://")) || !http_scan_url(text, &url) ||
	    url.user_info.text)
		return "upstream must be a URL such as https://api.example.com, without a login";
	rule->authority = arena_strndup(arena, url.authority.text, url.authority.length);
	rule->base = url.path.text;
	if (!endpoint_parse(rule->authority, &rule->endpoint) ||
	    (*rule->base && !is_plain_path(arena, rule->base)))
		return "upstream must be a host, perhaps with a port and a plain path";
	if (!rule->endpoint.port)
		rule->endpoint.port = rule->secure ? HTTPS_PORT : HTTP_PORT;
	if (!rule->secure && !endpoint_is_loopback(&rule->endpoint))
		return "upstream must be https://, since plain HTTP carries a key only to loopback";
	if (!rule->secure && !rule->url_variable)
		return "upstream must be https://, unless urlVariable leads the client to it";
	return NULL;
}

static const char *check_lists(struct arena *arena, const struct credential_rule *rule)
{
	for (size_t i = 0; i < rule->methods.count; i++)
		if (!made_of(rule->methods.items[i], "ABCDEFGHIJKLMNOPQRSTUVWXYZ-"))
			return "each of methods must be one word in capitals, such as POST";
	for (size_t i = 0; i < rule->paths.count; i++) {
		if (!is_plain_path(arena, rule->paths.items[i]))
			return "each of paths must be a prefix such as /v1/messages, with no "
			       "wildcard, query or \"..\"";
		if (!has_prefix(rule->paths.items[i], rule->base))
			return "each of paths must start with the path that upstream has";
	}
	return NULL;
}

const char *credential_parse(struct arena *arena, const char *object, struct credential_rule *rule)
{
	const char *header = member_value(arena, object, "header");
	const char *upstream = member_value(arena, object, "upstream");
	*rule = (struct credential_rule){
		.name = member_value(arena, object, "name"),
		.variable = member_value(arena, object, "variable"),
		.url_variable = member_value(arena, object, "urlVariable"),
		.header = header ? header : "Authorization",
		.methods = member_values(arena, object, "methods"),
		.paths = member_values(arena, object, "paths"),
	};
	if (!rule->name)
		rule->name = rule->variable ? rule->variable : upstream;
	if (!upstream || !*upstream)
		return "upstream is needed";
	if (!rule->variable && (rule->url_variable || header))
		return "urlVariable and header are for a key, so variable is needed";
	if (!rule->variable && !rule->methods.count && !rule->paths.count)
		return "variable is needed, or else methods or paths to limit the host";
	if ((rule->variable && !made_of(rule->variable, ALPHANUMERIC "_")) ||
	    (rule->url_variable && (!made_of(rule->url_variable, ALPHANUMERIC "_") ||
				    !strcasecmp(rule->variable, rule->url_variable))))
		return "variable and urlVariable must be the names of two variables, without $";
	if (!made_of(rule->header, ALPHANUMERIC "-_"))
		return "header must be the name of a header, such as x-api-key";
	const char *problem = parse_upstream(arena, arena_strdup(arena, upstream), rule);
	return problem ? problem : check_lists(arena, rule);
}

const char *credential_refusal(struct arena *arena, const struct credential_rule *rule,
			       const char *method, const char *target)
{
	const char *path = arena_strndup(arena, target, strcspn(target, "?"));
	bool path_listed = !rule->paths.count && has_prefix(path, rule->base);
	for (size_t i = 0; i < rule->paths.count; i++)
		path_listed |= has_prefix(path, rule->paths.items[i]);
	if (rule->methods.count && !strings_have(rule->methods, method))
		return "its methods do not list this one";
	if (!path_listed)
		return "its upstream and paths do not cover this path";
	if ((*rule->base || rule->paths.count) && !stays_beneath_its_prefix(arena, path))
		return "a server could read this path as one that its paths do not cover";
	return NULL;
}
