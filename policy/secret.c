#include "policy/secret.h"

#include <string.h>
#include <strings.h>

#include "base/sha256.h"
#include "base/text.h"
#include "grammar/secret_scan.h"

/* A user's name in an address is taken for a token if it is this long, with a digit and no dot. */
enum { SHORTEST_TOKEN = 16 };
/* No name that is judged, and no value that is a mere setting, is longer. */
enum { LONGEST_WORDS = 200 };

struct search {
	struct arena *arena;
	const char *text, *name;
	struct secret_spans found;
	bool in_curl, in_netrc;
};

static const char *words_of(char words[static LONGEST_WORDS + 1], struct extent extent)
{
	size_t length = (size_t)(extent.end - extent.start);
	length = length < LONGEST_WORDS ? length : LONGEST_WORDS;
	words[length] = '\0';
	return memcpy(words, extent.start, length);
}

/* These say nothing in words. Bundler names a host's login BUNDLE_GEMS__EXAMPLE__COM. */
static bool is_known_by_name(const char *name)
{
	static const char bundler_settings[] = "BUNDLE_BUILD__ BUNDLE_LOCAL__ BUNDLE_MIRROR__ "
					       "BUNDLE_GEM__ BUNDLE_PATH__";
	return words_match("OP_SESSION BW_SESSION", name, text_starts_with) ||
	       words_match("_AUTH_CONFIG extraHeader ExtraHeader", name, text_holds) ||
	       (text_starts_with(name, "BUNDLE_") && strstr(name, "__") &&
		!words_match(bundler_settings, name, text_starts_with));
}

/* The strongest word of a name, or WORD_PLAIN. */
static enum name_word meaning_of_name(const char *name)
{
	if (is_known_by_name(name))
		return WORD_KEY;
	enum name_word meaning = WORD_PLAIN, last = WORD_NONE;
	/* What comes before a colon is a registry's address. */
	const char *at = strrchr(name, ':') ? strrchr(name, ':') : name;
	for (enum name_word word; (word = scan_name_word(&at)) != WORD_NONE; last = word)
		if (word == WORD_STAGE && (last == WORD_LAST || last == WORD_PASSWORD))
			word = last;
		else if (word == WORD_PASSWORD || (word == WORD_KEY && last != WORD_PUBLIC) ||
			 (word == WORD_HOOK && meaning == WORD_PLAIN))
			meaning = word;
	if (last == WORD_LAST && strcmp(name, "PWD") != 0)
		return WORD_PASSWORD;
	if (last == WORD_SETTING && meaning != WORD_HOOK)
		return WORD_PLAIN;
	return meaning == WORD_PASSWORD && last != WORD_PASSWORD ? WORD_KEY : meaning;
}

static void add(struct search *search, struct extent secret)
{
	char words[LONGEST_WORDS + 1];
	if (scan_value_form(words_of(words, secret)) == VALUE_SETTING)
		return;
	secret.start += scan_secret_label(words) - words;
	/* Base64's padding follows from the length, and a key does not decode without it. */
	for (int i = 0; i < 2 && secret.end > secret.start && secret.end[-1] == '='; i++)
		secret.end--;
	if (secret.end > secret.start)
		*arena_push(search->arena, search->found.items, search->found.count) =
			(struct secret_span){ (size_t)(secret.start - search->text),
					      (size_t)(secret.end - secret.start), search->name };
}

/* A login with no scheme. Where a connection's parts can be told apart, only its password counts. */
static bool is_whole_login(const char *name, const char *value)
{
	size_t length = strlen(name), end = strlen("proxy");
	bool has_user = strchr(value, '@');
	if (length >= end && !strcasecmp(name + length - end, "proxy"))
		return has_user;
	return !strpbrk(value, "=(") &&
	       (strstr(name, "_CONNECTION_STRING") || (has_user && strstr(name, "DSN")));
}

/* Adds a value that is secret by its name. An address keeps its host, and a key its armour. */
static bool add_by_name(struct search *search, const char *name, struct extent value)
{
	char words[LONGEST_WORDS + 1];
	enum name_word meaning = meaning_of_name(name);
	enum value_form form = scan_value_form(words_of(words, value));
	if (meaning == WORD_PLAIN && form != VALUE_ADDRESS && is_whole_login(name, words))
		meaning = WORD_KEY;
	if (meaning == WORD_PLAIN || form == VALUE_SETTING ||
	    (form == VALUE_NUMBER && meaning != WORD_PASSWORD) ||
	    (text_starts_with(words, "-----BEGIN ") && strstr(words, "PRIVATE KEY")))
		return false;
	/* Git's setting names a key. Gradle's holds one, which is far longer. */
	if (!strcmp(name, "signingKey") && strlen(words) < LONGEST_WORDS)
		return false;
	if (meaning == WORD_HOOK) {
		const char *host = form == VALUE_ADDRESS ? strstr(words, "://") + 3 : "";
		if (!strchr(host, '/') || strchr(host, '@') ||
		    words_match("localhost 127.0.0.1", host, text_starts_with))
			return false;
		value.start += strchr(host, '/') + 1 - words;
	}
	add(search, value);
	return true;
}

static void add_login(struct search *search, struct sighting login)
{
	char words[LONGEST_WORDS + 1];
	const char *user = words_of(words, login.name);
	if (strlen(user) >= SHORTEST_TOKEN && strpbrk(user, "0123456789") && !strchr(user, '.'))
		add(search, login.name);
	add(search, login.value);
}

static const char *name_of(const struct search *search, char *words, struct sighting seen)
{
	bool is_password = (seen.kind == SIGHTED_USER_OPTION && search->in_curl) ||
			   (seen.kind == SIGHTED_AFTER_PASSWORD && search->in_netrc);
	return is_password ? "password" : words_of(words, seen.name);
}

/* Adds what is secret by its value in the rest of a line, and gives the line's end. */
static const char *add_by_value(struct search *search, const char *at)
{
	char words[LONGEST_WORDS + 1];
	for (struct sighting seen; (seen = scan_sighting(&at)).kind != SIGHTED_END;) {
		if (seen.kind == SIGHTED_TOKEN)
			add(search, seen.value);
		else if (seen.kind == SIGHTED_LOGIN)
			add_login(search, seen);
		else if (seen.kind == SIGHTED_PRIVATE_KEY)
			for (struct extent run; run = scan_key_body(&at), run.end > run.start;)
				add(search, run);
		else if (seen.kind == SIGHTED_CURL)
			search->in_curl = true;
		else if (add_by_name(search, name_of(search, words, seen), seen.value))
			at = seen.value.end;
	}
	search->in_curl = search->in_curl && at[-1] == '\\';
	return at;
}

struct secret_spans secrets_of_value(struct arena *arena, const char *name, const char *value)
{
	struct search search = { .arena = arena, .text = value, .name = name };
	if (!add_by_name(&search, name, (struct extent){ value, value + strlen(value) }))
		while (*(value = add_by_value(&search, value)))
			value++;
	return search.found;
}

bool setting_is_secret(struct arena *arena, const char *name, const char *value)
{
	return secrets_of_value(arena, "", name).count ||
	       (value && secrets_of_value(arena, name, value).count);
}

bool text_has_token(const char *text)
{
	for (; *text; text += *text != '\0')
		for (struct sighting seen; (seen = scan_sighting(&text)).kind != SIGHTED_END;)
			if (seen.kind == SIGHTED_TOKEN || seen.kind == SIGHTED_PRIVATE_KEY)
				return true;
	return false;
}

/* A backslash continues the line, and a blank before "#" starts a comment. */
static struct extent bare_value(const char *start, const char *from, bool one_line)
{
	const char *end = from;
	for (; *end && *end != '\n' && !(*end == '#' && strchr(" \t", end[-1])); end++)
		if (*end == '\\' && !one_line && end[1 + (end[1] == '\r')] == '\n')
			end += 1 + (end[1] == '\r');
	while (end > start && strchr(" \t\r", end[-1]))
		end--;
	return (struct extent){ start, end };
}

/* Readers disagree on quotes that are not closed, or that more text follows: all of that counts. */
static struct extent value_at(const char *start, bool one_line)
{
	const char *end = start + 1;
	if (!*start || !strchr("\"'`", *start))
		return bare_value(start, start, one_line);
	bool tripled = end[0] == *start && end[1] == *start;
	const char *closing = tripled ? strstr(start + 3, *start == '"' ? "\"\"\"" : "'''") : NULL;
	if (closing && !one_line)
		return (struct extent){ start + 3, closing };
	for (; *end && *end != *start && !(one_line && *end == '\n'); end++)
		end += *end == '\\' && *start == '"' && end[1] && end[1] != '\n';
	if (*end != *start)
		return bare_value(start, start, one_line);
	return strchr("\r\n#", end[1 + strspn(end + 1, " \t,;")])
		       ? (struct extent){ start + 1, end }
		       : bare_value(start, end, one_line);
}

struct secret_spans secrets_of_text(struct arena *arena, struct bytes text)
{
	char *copy = arena_alloc(arena, text.size + 1, 1), words[LONGEST_WORDS + 1];
	/* Neither a NUL nor a lone carriage return may hide the lines that follow it. */
	for (size_t i = 0; i < text.size; i++) {
		bool lone = text.data[i] == '\r' && i + 1 < text.size && text.data[i + 1] != '\n';
		copy[i] = (char)(text.data[i] && !lone ? text.data[i] : '\n');
	}
	struct search search = { .arena = arena, .text = copy };
	for (const char *at = copy, *start; *at; at += *at == '\n') {
		struct extent name;
		bool commented;
		search.name = "";
		search.in_netrc |= scan_netrc_entry(at);
		if (scan_assignment(at, &name, &start, &commented)) {
			search.name = arena_strdup(arena, words_of(words, name));
			struct extent value = value_at(start, commented);
			if (add_by_name(&search, search.name, value))
				at = value.end;
		}
		at = add_by_value(&search, at);
	}
	return search.found;
}

void secret_overwrite(struct arena *arena, struct secret_span span, char *text)
{
	const char *digits = "";
	for (size_t i = 0; i < span.length; i++, digits++) {
		if (!*digits) {
			unsigned char digest[SHA256_SIZE];
			const char *seed = arena_printf(arena, "%s\n%zu", span.name, i);
			sha256(seed, strlen(seed), digest);
			digits = hex_of(arena, digest, sizeof(digest));
		}
		/* Hexadecimal digits pass for most kinds of key, and need no quoting anywhere. */
		char *at = text + span.start + i;
		if (*at != '\r' && *at != '\n' &&
		    !(*at == '\\' && i + 1 < span.length && strchr("\r\n", at[1])))
			*at = *digits;
	}
}
