#include "policy/credential.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "grammar/http.h"
#include "grammar/secret_scan.h"
#include "policy/keys.h"
#include "policy/secret.h"

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define REMOTE "${remote}"

enum { HTTP_PORT = 80, HTTPS_PORT = 443, MOST_DECODINGS = 4, SHORTEST_SALTED = 16 };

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

/* A wildcard is a whole name, and a prefix needs none at its end. */
static bool is_plain_prefix(struct arena *arena, const char *prefix)
{
	char *path = arena_strdup(arena, prefix), *last = path + strlen(path) - (*path != '\0');
	for (char *at = path; (at = strstr(at, "/*")); at++)
		if (at[2] == '/' || at[2] == '?')
			at[1] = 'x';
	if (*last == '?')
		*last = '\0';
	return is_plain_path(arena, path);
}

/* By whole names, so that "/v1/chat" does not open "/v1/chat-admin". `remote` may be NULL. */
static bool has_prefix(const char *path, const char *prefix, const char *remote)
{
	while (prefix[strspn(prefix, "/")] && *prefix != '?') {
		size_t length = 1;
		if (*prefix == '*') {
			length = strcspn(path, "/%;\\");
			/* A server drops the name ".", and the names after it would move up. */
			length -= length == 1 && *path == '.';
		} else if (text_starts_with(prefix, REMOTE)) {
			/* Code hosts ignore case here, and take a name with ".git" for the same. */
			length = remote && !strncasecmp(path, remote, strlen(remote))
					 ? strlen(remote)
					 : 0;
			length += length && text_starts_with(path + length, ".git") ? strlen(".git")
										    : 0;
			prefix += strlen(REMOTE) - 1;
		} else if (*prefix != *path) {
			return false;
		}
		if (!length)
			return false;
		path += length;
		prefix++;
	}
	return !*path || (*path == '/' && *prefix != '?');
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
		if (!is_plain_prefix(arena, rule->paths.items[i]))
			return "each of paths must be a prefix such as /v1/messages or /*/issues, "
			       "with no "
			       "wildcard at its end or within a name, and no query or \"..\"";
		if (strstr(rule->paths.items[i], REMOTE) && !rule->remotes_host)
			return "a path with " REMOTE " needs remotes, as in remotes: github.com";
		if (!has_prefix(rule->paths.items[i], rule->base, NULL))
			return "each of paths must start with the path that upstream has";
	}
	return NULL;
}

static const char *check_key(const struct credential_rule *rule, bool has_header)
{
	if (!rule->variable && (rule->url_variable || has_header || rule->file || rule->command ||
				rule->mutations.count))
		return "urlVariable, header, file, command and mutations are for a key, so "
		       "variable is needed";
	if (!rule->variable)
		return rule->methods.count || rule->paths.count
			       ? NULL
			       : "variable is needed, or else methods or paths to limit the host";
	if (rule->file && (rule->url_variable || strchr("/~$", *rule->file)))
		return "file must be a path from the project's top, such as .env, without "
		       "urlVariable";
	if (rule->denied_fields.count && !rule->mutations.count)
		return "deniedFields needs mutations";
	/* A setting in a file may have a name such as //npm.example/:_authToken. */
	if ((!rule->file && !made_of(rule->variable, ALPHANUMERIC "_")) ||
	    (rule->url_variable && (!made_of(rule->url_variable, ALPHANUMERIC "_") ||
				    !strcasecmp(rule->variable, rule->url_variable))))
		return "variable and urlVariable must be the names of two variables, without $";
	return made_of(rule->header, ALPHANUMERIC "-_")
		       ? NULL
		       : "header must be the name of a header, such as x-api-key";
}

const char *credential_parse(struct arena *arena, const char *object, struct credential_rule *rule)
{
	const char *header = member_value(arena, object, "header");
	const char *upstream = member_value(arena, object, "upstream");
	size_t files = member_values(arena, object, "from").count;
	*rule = (struct credential_rule){
		.name = member_value(arena, object, "name"),
		.variable = member_value(arena, object, "variable"),
		.url_variable = member_value(arena, object, "urlVariable"),
		.header = header ? header : "Authorization",
		.file = member_value(arena, object, "file"),
		.command = member_value(arena, object, "command"),
		.methods = member_values(arena, object, "methods"),
		.paths = member_values(arena, object, "paths"),
		.remotes_host = member_value(arena, object, "remotes"),
		.mutations = member_values(arena, object, "mutations"),
		.denied_fields = member_values(arena, object, "deniedFields"),
		.registries = files ? object : NULL,
	};
	if (files)
		return rule->name && text_split(arena, object, "\n").count == files + 1
			       ? NULL
			       : "from goes with a name, and with nothing else";
	if (!upstream || !*upstream)
		return "upstream is needed";
	if (!rule->name)
		rule->name = rule->variable ? rule->variable : upstream;
	const char *problem = check_key(rule, header);
	problem = problem ? problem : parse_upstream(arena, arena_strdup(arena, upstream), rule);
	return problem ? problem : check_lists(arena, rule);
}

const char *credential_stand_in(struct arena *arena, const char *name, const char *key,
				const char *salt)
{
	size_t label = (size_t)(scan_secret_label(key) - key), end = strlen(key);
	while (end > label && end + 2 > strlen(key) && key[end - 1] == '=')
		end--;
	struct secret_span span = { label, end - label, name };
	if (salt) {
		span.name = arena_printf(arena, "%s\n%s", name, salt);
		span.length = span.length < SHORTEST_SALTED ? SHORTEST_SALTED : span.length;
	}
	char *text =
		arena_printf(arena, "%.*s%*s%s", (int)label, key, (int)span.length, "", key + end);
	secret_overwrite(arena, span, text);
	return text;
}

const char *credential_refusal(struct arena *arena, const struct credential_rule *rule,
			       const char *method, const char *target)
{
	const char *path = arena_strndup(arena, target, strcspn(target, "?"));
	bool path_listed = !rule->paths.count && has_prefix(path, rule->base, NULL);
	for (size_t i = 0; i < rule->paths.count; i++)
		for (size_t r = 0; r <= rule->remotes.count; r++)
			path_listed |=
				has_prefix(path, rule->paths.items[i],
					   r < rule->remotes.count ? rule->remotes.items[r] : NULL);
	if (rule->methods.count && !strings_have(rule->methods, method))
		return "its methods do not list this one";
	if (!path_listed)
		return "its upstream and paths do not cover this path";
	if ((*rule->base || rule->paths.count) && !stays_beneath_its_prefix(arena, path))
		return "a server could read this path as one that its paths do not cover";
	return NULL;
}
