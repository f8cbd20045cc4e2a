#include "broker/proxy/upstream.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "broker/proxy/request.h"
#include "broker/proxy/socks.h"
#include "grammar/http.h"

/* The first of these variables that is set and not empty, or NULL. */
static const char *first_set(const char *const *names)
{
	for (; *names; names++) {
		const char *value = getenv(*names);
		if (value && *value)
			return *names;
	}
	return NULL;
}

static const char *percent_decode(struct arena *arena, const char *text, size_t length)
{
	char *decoded = arena_alloc(arena, length + 1, 1), *out = decoded;
	for (size_t i = 0; i < length; i++) {
		*out++ = text[i];
		if (text[i] != '%' || i + 2 >= length || !isxdigit((unsigned char)text[i + 1]) ||
		    !isxdigit((unsigned char)text[i + 2]))
			continue;
		out[-1] = (char)strtol(arena_strndup(arena, text + i + 1, 2), NULL, 16);
		i += 2;
	}
	return decoded;
}

static bool parse_login(struct arena *arena, struct http_span login, struct upstream *upstream)
{
	upstream->fields = "";
	if (!login.text)
		return true;
	const char *end = login.text + login.length;
	const char *colon = memchr(login.text, ':', login.length);
	upstream->user =
		percent_decode(arena, login.text, (size_t)((colon ? colon : end) - login.text));
	upstream->password =
		colon ? percent_decode(arena, colon + 1, (size_t)(end - colon - 1)) : "";
	upstream->fields =
		arena_printf(arena, "Proxy-Authorization: Basic %s\r\n",
			     basic_credentials(arena, upstream->user, upstream->password));
	return !upstream->socks || (strlen(upstream->user) <= SOCKS_TEXT_LIMIT &&
				    strlen(upstream->password) <= SOCKS_TEXT_LIMIT);
}

static bool parse_upstream(struct arena *arena, const char *text, struct upstream *upstream)
{
	struct http_url url;
	if (!text || !http_scan_url(text, &url))
		return false;
	const char *scheme = arena_strndup(arena, url.scheme.text, url.scheme.length);
	upstream->socks = strcasecmp(scheme, "socks5") == 0 || strcasecmp(scheme, "socks5h") == 0;
	if (*scheme && !upstream->socks && strcasecmp(scheme, "http") != 0)
		return false;
	if (!endpoint_parse(arena_strndup(arena, url.authority.text, url.authority.length),
			    &upstream->endpoint))
		return false;
	if (!upstream->endpoint.port)
		upstream->endpoint.port = upstream->socks ? 1080 : 80;
	return parse_login(arena, url.user_info, upstream);
}

static bool read_upstream(struct arena *arena, const char *const *names,
			  const struct upstream **result, struct failure *failure)
{
	const char *name = first_set(names);
	if (!name)
		return true;
	struct upstream *upstream = arena_new(arena, struct upstream);
	*result = upstream;
	/* The value may hold a password, so the message leaves it out. */
	return parse_upstream(arena, getenv(name), upstream) ||
	       fail_setup(failure, "proxy",
			  "%s names no proxy that landstrip can use; write http://host:port or "
			  "socks5://host:port, or unset it",
			  name);
}

/* A name covers those beneath it. An entry that is no name or address matches nothing. */
static void read_bypass(struct arena *arena, struct strings *bypass)
{
	const char *name = first_set((const char *[]){ "no_proxy", "NO_PROXY", NULL });
	for (const char *at = name ? getenv(name) : NULL; at && *at; at += strspn(at, ", ")) {
		const char *entry = arena_strndup(arena, at, strcspn(at, ", "));
		at += strlen(entry);
		strings_add(arena, bypass, entry);
		strings_add(arena, bypass, arena_printf(arena, "*.%s", entry + (*entry == '.')));
	}
}

bool upstreams_from_environment(struct arena *arena, struct upstreams *upstreams,
				struct failure *failure)
{
	static const char *const plain[] = { "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY",
					     NULL };
	static const char *const secure[] = { "https_proxy", "HTTPS_PROXY", "all_proxy",
					      "ALL_PROXY", NULL };
	*upstreams = (struct upstreams){ 0 };
	read_bypass(arena, &upstreams->bypass);
	return read_upstream(arena, plain, &upstreams->requests, failure) &&
	       read_upstream(arena, secure, &upstreams->tunnels, failure);
}

const struct upstream *upstream_for(const struct upstreams *upstreams,
				    const struct endpoint *target, bool tunnel)
{
	if (domain_is_listed(&upstreams->bypass, target))
		return NULL;
	return tunnel ? upstreams->tunnels : upstreams->requests;
}

bool upstream_open_tunnel(struct arena *arena, const struct upstream *upstream,
			  const struct wire *wire, const struct endpoint *target)
{
	if (upstream->socks)
		return socks_open(arena, wire, upstream->user, upstream->password, target);
	const char *authority = endpoint_text(arena, target);
	const char *request = arena_printf(arena, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n",
					   authority, authority, upstream->fields);
	struct text reply = { .arena = arena };
	return wire_write_text(wire, request) && wire_read_head(wire, &reply) == HEAD_READ &&
	       http_scan_status(text_string(&reply)) / 100 == 2;
}
