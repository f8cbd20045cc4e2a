/*
 * The registries in the user's settings of npm, pip, Cargo and Maven, each with its login. The
 * proxy adds that to downloads by itself, so the command's copy of the settings needs none.
 */
#include "broker/proxy/key_sources.h"

#include <ctype.h>
#include <string.h>

#include "broker/proxy/request.h"
#include "policy/environment.h"
#include "policy/pattern.h"

#define BLANKS " \t\r\n"

struct reading {
	struct arena *arena;
	struct vault found;
	char **envp;
	struct strings settings; /* NAME=value */
};

static const char *trimmed(struct arena *arena, const char *text, size_t length)
{
	while (length && strchr(BLANKS "\"'", text[length - 1]))
		length--;
	size_t skipped = strspn(text, BLANKS "\"'");
	return skipped < length ? arena_strndup(arena, text + skipped, length - skipped) : "";
}

/* npm writes a variable as ${NAME}, and Maven as ${env.NAME}. */
static void set(struct reading *self, const char *name, const char *value)
{
	struct text out = { .arena = self->arena };
	const char *slash = strstr(name, "/:") || *name != '/' ? NULL : strrchr(name, ':');
	/* npm takes an address with or without its last slash. */
	text_printf(&out, "%.*s%s%s=", (int)(slash ? (size_t)(slash - name) : 0), name,
		    slash ? "/" : "", slash ? slash : name);
	for (const char *start, *end; (start = strstr(value, "${")) && (end = strchr(start, '}'));
	     value = end + 1) {
		text_add_bytes(&out, value, (size_t)(start - value));
		start += strlen(text_starts_with(start, "${env.") ? "${env." : "${");
		const char *filled = environment_value(
			self->envp, arena_strndup(self->arena, start, strcspn(start, "?}")));
		text_add(&out, filled ? filled : "");
	}
	text_add(&out, value);
	strings_add(self->arena, &self->settings, text_string(&out));
}

/* The last one that is not empty counts. */
static const char *get(const struct reading *self, const char *start, const char *rest)
{
	const char *sought = arena_printf(self->arena, "%s%s=", start, rest);
	for (size_t i = self->settings.count; i--;)
		if (text_starts_with(self->settings.items[i], sought) &&
		    self->settings.items[i][strlen(sought)])
			return self->settings.items[i] + strlen(sought);
	return NULL;
}

/* INI and TOML. An address on a line of its own continues pip's list. */
/* NOLINTNEXTLINE(misc-no-recursion): the parts of a table on one line hold no brace */
static void read_lines(struct reading *self, const char *section, struct strings lines)
{
	struct arena *arena = self->arena;
	const char *name = "";
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.items[i], *comment = strstr(line, " #");
		line = trimmed(arena, line, comment ? (size_t)(comment - line) : strlen(line));
		const char *value = strchr(line, '=') ? strchr(line, '=') : strstr(line, ": ");
		if (*line == '[') {
			section =
				arena_printf(arena, "%.*s.", (int)strcspn(line + 1, "]"), line + 1);
		} else if (text_starts_with(line, "https://")) {
			set(self, name, line);
		} else if (value && !strchr("#;", *line)) {
			name = arena_printf(arena, "%s%s", section,
					    trimmed(arena, line, (size_t)(value - line)));
			value = trimmed(arena, value + 1, strlen(value + 1));
			if (*value == '{')
				read_lines(self, arena_printf(arena, "%s.", name),
					   text_split(arena, value, "{,}"));
			else
				set(self, name, value);
		}
	}
}

static const char *xml_text(struct arena *arena, const char *text)
{
	static const char *const entities[] = { "&&amp;", "<&lt;", ">&gt;", "\"&quot;", "'&apos;" };
	struct text out = { .arena = arena };
	if (text_starts_with(text, "<![CDATA[") && strstr(text, "]]>"))
		return arena_strndup(arena, text + 9, (size_t)(strstr(text, "]]>") - text - 9));
	for (text = trimmed(arena, text, strcspn(text, "<")); *text;) {
		size_t i = 0;
		while (i < COUNT_OF(entities) && !text_starts_with(text, entities[i] + 1))
			i++;
		text_add_bytes(&out, i < COUNT_OF(entities) ? entities[i] : text, 1);
		text += i < COUNT_OF(entities) ? strlen(entities[i] + 1) : 1;
	}
	return text_string(&out);
}

/* Names each leaf of a server, a mirror or a repository by the id, which joins login and address. */
static void read_xml(struct reading *self, const char *at)
{
	static const char holders[] = "server mirror repository pluginRepository";
	const char *id = "";
	struct strings leaves = { 0 };
	while (at && (at = strchr(at, '<'))) {
		const char *tag = arena_strndup(self->arena, at + 1, strcspn(at + 1, "<>"));
		at = text_starts_with(tag, "!--") ? strstr(at, "-->") : at + 1 + strlen(tag);
		if (!at || *at != '>')
			continue;
		if (words_match(holders, tag + (*tag == '/'), text_equals)) {
			for (size_t i = 0; *tag == '/' && i < leaves.count; i += 2)
				if (text_equals(tag, "/server") !=
				    text_equals(leaves.items[i], "url"))
					set(self,
					    arena_printf(self->arena, "%s.%s", id, leaves.items[i]),
					    leaves.items[i + 1]);
			leaves = (struct strings){ 0 };
			id = "default";
		} else if (!strcmp(tag, "id")) {
			id = xml_text(self->arena, at + 1);
		} else if (words_match("url username password name value", tag, text_equals)) {
			strings_add(self->arena, &leaves, tag);
			strings_add(self->arena, &leaves, xml_text(self->arena, at + 1));
		}
	}
}

/* pip takes the login of an address that has none from .netrc. */
static void read_netrc(struct reading *self, const char *text)
{
	struct strings words = text_split(self->arena, text, BLANKS);
	const char *host = "";
	for (size_t i = 1; i < words.count; i++)
		if (words_match("machine default", words.items[i - 1], text_equals))
			host = *words.items[i - 1] == 'm' ? words.items[i++] : "";
		else if (words_match("login password", words.items[i - 1], text_equals))
			set(self, arena_printf(self->arena, "%s %s", host, words.items[i - 1]),
			    words.items[i]),
				i++;
}

static void log_in(struct arena *arena, struct credential *made, const char *user,
		   const char *password)
{
	if (!user || !password)
		return;
	made->scheme = "Basic ";
	made->key = basic_credentials(arena, user, password);
	made->password = *password ? password : user;
}

/* Each tool keeps the login under a name that starts as `own` does, or as the address. */
static void find_login(const struct reading *self, const char *own, struct credential *made)
{
	struct arena *arena = self->arena;
	const char *host = made->rule.endpoint.host, *found;
	const char *address =
		arena_printf(arena, "//%s%s/:", made->rule.authority, made->rule.base);
	const char *encoded = get(self, address, "_password");
	log_in(arena, made, get(self, host, " login"), get(self, host, " password"));
	log_in(arena, made, get(self, own, "username"), get(self, own, "password"));
	log_in(arena, made, get(self, address, "username"),
	       encoded ? base64_text(arena, encoded) : NULL);
	if ((found = get(self, address, "_auth")))
		made->scheme = "Basic ", made->key = found;
	if ((found = get(self, address, "_authToken")))
		made->scheme = "Bearer ", made->key = found;
	if (get(self, own, "name") && !strpbrk(get(self, own, "name"), BLANKS ":") &&
	    (found = get(self, own, "value")))
		made->rule.header = get(self, own, "name"), made->scheme = "", made->key = found;
	if (!text_starts_with(own, "registries."))
		return;
	char *variable = arena_printf(arena, "CARGO_%sTOKEN", own);
	for (char *at = variable; *at; at++)
		*at = (char)(isalnum((unsigned char)*at) ? toupper((unsigned char)*at) : '_');
	if ((found = environment_value(self->envp, variable)) ||
	    (found = get(self, own, "token"))) {
		made->scheme = "", made->key = found;
		/* Cargo asks for nothing until it has some token. */
		made->assignment = arena_printf(arena, "%s=landstrip", variable);
	}
}

/*
 * A login may be good for the whole host, as GitLab's is, so it goes only beneath the registry's
 * path. The files lie beside pip's and Cargo's index.
 */
static void add_registry(struct reading *self, const char *own, const char *address)
{
	struct arena *arena = self->arena;
	struct credential made = { 0 };
	struct http_url url;
	/* Cargo's other indexes are git repositories, and its token is not for their hosts. */
	if (text_starts_with(address, "sparse+"))
		address += strlen("sparse+");
	else if (words_match("registries. source.", own, text_starts_with))
		return;
	if (!text_starts_with(address, "https://") || !http_scan_url(address, &url))
		return;
	char *base = arena_strdup(arena, url.path.text), *last;
	while ((last = strrchr(base, '/')) &&
	       words_match("/ /simple /+simple /index", last, text_equals))
		*last = '\0';
	const char *upstream = arena_printf(arena, "upstream=https://%s%s\n",
					    span_text(arena, url.authority), base);
	if (credential_parse(arena, arena_printf(arena, "%smethods=GET\nmethods=HEAD\n", upstream),
			     &made.rule))
		return;
	find_login(self, own, &made);
	if (url.user_info.text) {
		char *user = arena_strndup(arena, url.user_info.text, url.user_info.length),
		     *password = user + strcspn(user, ":");
		if (*password)
			*password++ = '\0';
		if (http_percent_decode(user) && http_percent_decode(password))
			log_in(arena, &made, user, password);
	}
	/* With no login, the entry only opens the path: no header can hold this stand-in. */
	if (!made.key)
		made.stand_in = "\n";
	*arena_push(arena, self->found.items, self->found.count) = made;
	/* npm asks about known faults with a POST. */
	made.rule.methods = text_split(arena, "POST", " ");
	made.rule.paths = text_split(arena, arena_printf(arena, "%s/-/npm/v1/security", base), " ");
	if (!*own)
		*arena_push(arena, self->found.items, self->found.count) = made;
}

static bool names(const char *name, const char *pattern)
{
	return pattern_matches_name(pattern, name, strlen(name), true);
}

static int deepest_first(const void *a, const void *b)
{
	return (int)strlen(((const struct credential *)b)->rule.base) -
	       (int)strlen(((const struct credential *)a)->rule.base);
}

struct vault registries_read(struct arena *arena, struct strings texts, char **envp)
{
	static const char addresses[] =
		"registry @*:registry *index?url registries.*.index source.*.registry *.url";
	struct reading self = { .arena = arena, .envp = envp };
	for (size_t i = 0; i < texts.count; i++) {
		const char *text = texts.items[i] + strspn(texts.items[i], BLANKS "\xef\xbb\xbf");
		if (*text == '<') {
			read_xml(&self, text);
		} else {
			read_lines(&self, "", text_split(arena, text, "\r\n"));
			read_netrc(&self, text);
		}
	}
	for (char **at = envp; *at; at++)
		if (words_match("PIP_INDEX_URL= PIP_EXTRA_INDEX_URL=", *at, text_starts_with))
			strings_add(arena, &self.settings, *at);
	for (size_t at = 0; at < self.settings.count; at++) {
		const char *setting = self.settings.items[at];
		char *name = arena_strndup(arena, setting, strcspn(setting, "="));
		struct strings values = text_split(arena, setting + strlen(name) + 1, BLANKS);
		const char *dot = strchr("@/", *name) ? NULL : strrchr(name, '.');
		const char *own = !dot ? (*name == 'P' ? name : "")
				       : arena_strndup(arena, name, (size_t)(dot + 1 - name));
		if (words_match("//*:_auth* //*:_password", name, names))
			add_registry(&self, own,
				     arena_printf(arena, "https:%.*s",
						  (int)(strrchr(name, ':') - name), name));
		for (size_t i = 0; words_match(addresses, name, names) && i < values.count; i++)
			add_registry(&self, own, values.items[i]);
	}
	sort_items(self.found.items, self.found.count, sizeof(*self.found.items), deepest_first);
	return self.found;
}
