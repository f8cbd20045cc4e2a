#include "broker/proxy/upstream.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "broker/proxy/request.h"
#include "broker/proxy/socks.h"
#include "policy/keys.h"

struct setting {
	const char *name, *value; /* both NULL if it is not given */
};

/* A member of network.parentProxy, or else the first of these variables that is not empty. */
static struct setting find_setting(struct arena *arena, const char *parent, const char *member,
				   const char *variables)
{
	const char *value = member_value(arena, parent, member);
	if (value)
		return (struct setting){ arena_printf(arena, "network.parentProxy.%s", member),
					 value };
	struct strings names = text_split(arena, variables, " ");
	for (size_t i = 0; i < names.count; i++) {
		value = getenv(names.items[i]);
		if (value && *value)
			return (struct setting){ names.items[i], value };
	}
	return (struct setting){ 0 };
}

static const char *percent_decode(struct arena *arena, const char *text, size_t length)
{
	char *decoded = arena_strndup(arena, text, length);
	http_percent_decode(decoded);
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
	const char *scheme = span_text(arena, url.scheme);
	upstream->socks = strcasecmp(scheme, "socks5") == 0 || strcasecmp(scheme, "socks5h") == 0;
	if (*scheme && !upstream->socks && strcasecmp(scheme, "http") != 0)
		return false;
	if (!endpoint_parse(span_text(arena, url.authority), &upstream->endpoint))
		return false;
	if (!upstream->endpoint.port)
		upstream->endpoint.port = upstream->socks ? 1080 : 80;
	return parse_login(arena, url.user_info, upstream);
}

static bool read_upstream(struct arena *arena, struct setting setting,
			  const struct upstream **result, struct failure *failure)
{
	if (!setting.value)
		return true;
	struct upstream *upstream = arena_new(arena, struct upstream);
	*result = upstream;
	/* The value may hold a password, so the message leaves it out. */
	return parse_upstream(arena, setting.value, upstream) ||
	       fail_setup(failure, "proxy",
			  "%s names no proxy that landstrip can use; write http://host:port or "
			  "socks5://host:port, or unset it",
			  setting.name);
}

/* A name covers those beneath it. An entry that is no name or address matches nothing. */
static void read_bypass(struct arena *arena, const char *list, struct upstreams *upstreams)
{
	struct strings entries = text_split(arena, list ? list : "", ", ");
	for (size_t i = 0; i < entries.count; i++) {
		const char *entry = entries.items[i];
		strings_add(arena,
			    strchr(entry, '/') ? &upstreams->bypass_networks : &upstreams->bypass,
			    entry);
		strings_add(arena, &upstreams->bypass,
			    arena_printf(arena, "*.%s", entry + (*entry == '.')));
	}
}

bool upstreams_find(struct arena *arena, const char *parent, struct upstreams *upstreams,
		    struct failure *failure)
{
	static const char plain[] = "http_proxy HTTP_PROXY all_proxy ALL_PROXY";
	static const char secure[] = "https_proxy HTTPS_PROXY all_proxy ALL_PROXY";
	static const char direct[] = "no_proxy NO_PROXY";
	*upstreams = (struct upstreams){ 0 };
	read_bypass(arena, find_setting(arena, parent, "noProxy", direct).value, upstreams);
	if (!read_upstream(arena, find_setting(arena, parent, "http", plain), &upstreams->requests,
			   failure) ||
	    !read_upstream(arena, find_setting(arena, parent, "https", secure), &upstreams->tunnels,
			   failure))
		return false;
	/* These two are as in Anthropic's sandbox-runtime, whose key this is. */
	if (*parent)
		strings_add(arena, &upstreams->bypass, "localhost");
	if (*parent && !upstreams->tunnels)
		upstreams->tunnels = upstreams->requests;
	return true;
}

const struct upstream *upstream_for(const struct upstreams *upstreams,
				    const struct endpoint *target, bool tunnel)
{
	/* To another proxy, "localhost" would mean its own machine. */
	bool direct =
		!strcmp(target->host, "localhost") || domain_is_listed(&upstreams->bypass, target);
	for (size_t i = 0; i < upstreams->bypass_networks.count; i++)
		direct |= endpoint_in_network(target, upstreams->bypass_networks.items[i]);
	if (direct)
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
