#include "compiler/init/init.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "grammar/words.h"

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789.-"
#define AFTER_AUTHORITY "/?#\\\"'<>,|)} \t\r\n"

/* A marker's span is limited, which keeps the time linear in a file that is one long line. */
enum { LONGEST_HOST = 253, LONGEST_SPAN = 2048 };

/* A name without a dot is more likely a piece of a password than a host. */
static bool is_host(const char *host)
{
	const char *port = host;
	unsigned number;
	size_t length = strspn(host, HOST_CHARACTERS);
	if (!length || length > LONGEST_HOST || scan_host(host, &port) == HOST_INVALID ||
	    port != host + length || host[length - 1] == '.')
		return false;
	return (memchr(host, '.', length) || host_is_local(host)) &&
	       (!*port || (port[1] != '0' && parse_bounded(port + 1, 1, UINT16_MAX, &number)));
}

bool host_is_local(const char *host)
{
	size_t length = strcspn(host, ":"), last = length;
	while (last && host[last - 1] != '.')
		last--;
	return isdigit((unsigned char)host[last]) ||
	       (length - last == strlen("localhost") &&
		!strncmp(host + last, "localhost", length - last));
}

static void add_urls(struct keyset *hosts, struct arena *scratch, const char *at)
{
	while ((at = strstr(at, "://"))) {
		at += strlen("://");
		char *host = arena_strndup(scratch, at, strcspn(at, AFTER_AUTHORITY));
		if (strrchr(host, '@'))
			host = strrchr(host, '@') + 1;
		for (char *letter = host; *letter; letter++)
			*letter = (char)tolower((unsigned char)*letter);
		if (is_host(host))
			keyset_add_text(hosts, host);
	}
}

static bool is_commented_out(const char *text, const char *at)
{
	const char *line = at;
	while (line > text && line[-1] != '\n' && at - line < LONGEST_SPAN)
		line--;
	while (line < at && (*line == ' ' || *line == '\t'))
		line++;
	return *line == '#' || *line == ';' || !strncmp(line, "//", 2) || !strncmp(line, "<!--", 4);
}

static const char *span_of(struct arena *scratch, const char *marker, const char *after)
{
	char *span = arena_strndup(scratch, after, strnlen(after, LONGEST_SPAN));
	const char *end = *marker == '<' ? arena_printf(scratch, "</%s", marker + 1)
			  : marker[strlen(marker) - 1] == '{' ? "}"
			  : *marker == '"'                    ? ","
							      : "\n";
	char *stop = strstr(span, end);
	if (stop)
		*stop = '\0';
	/* A name that was cut short would be another host. */
	return stop || !after[strlen(span)] ? span : "";
}

void hosts_collect(struct keyset *hosts, const char *text, const char *markers)
{
	struct arena scratch = { 0 };
	struct strings all = text_split(hosts->arena, markers, "|");
	for (size_t i = 0; i < all.count; i++) {
		const char *marker = all.items[i];
		size_t length = strlen(marker);
		for (const char *at = text; (at = strstr(at, marker)); at += length) {
			arena_reset(&scratch);
			if (!is_commented_out(text, at + (*marker == '\n')))
				add_urls(hosts, &scratch, span_of(&scratch, marker, at + length));
		}
	}
	arena_free(&scratch);
}
