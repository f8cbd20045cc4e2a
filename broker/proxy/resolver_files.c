#include "broker/proxy/resolver_files.h"

#include <stdlib.h>
#include <string.h>

#include "base/host.h"

#define BLANKS " \t\r"

enum { FILE_LIMIT = 16 * 1024 * 1024 };

/* Empty if it cannot be read. */
static char *file_text(struct arena *arena, const char *path)
{
	struct bytes content;
	bool read = !host_read_file(arena, path, FILE_LIMIT, &content);
	return arena_strdup(arena, read ? (const char *)content.data : "");
}

/* Cuts the next line off the text, and gives its words up to any comment. */
static struct strings next_line(struct arena *arena, char **text)
{
	struct strings words = { 0 };
	char *line = strsep(text, "\n"), *rest = NULL;
	line[strcspn(line, "#;")] = '\0';
	for (char *word; (word = strtok_r(words.count ? NULL : line, BLANKS, &rest));)
		strings_add(arena, &words, word);
	return words;
}

static struct strings all_but_first(struct strings words)
{
	return (struct strings){ words.items + 1, words.count - 1 };
}

struct search_list resolver_search_list(struct arena *arena)
{
	static const char option[] = "ndots:";
	struct search_list list = { .dots = 1 };
	for (char *text = file_text(arena, "/etc/resolv.conf"); text;) {
		struct strings words = next_line(arena, &text);
		const char *keyword = words.count ? words.items[0] : "";
		if (!strcmp(keyword, "search") || !strcmp(keyword, "domain"))
			list.domains = all_but_first(words);
		for (size_t i = 1; !strcmp(keyword, "options") && i < words.count; i++)
			if (!strncmp(words.items[i], option, strlen(option)))
				list.dots = strtol(words.items[i] + strlen(option), NULL, 10);
	}
	return list;
}

struct strings resolver_names_of(struct arena *arena, const struct endpoint *address)
{
	struct strings names = { 0 };
	for (char *text = file_text(arena, "/etc/hosts"); text;) {
		struct strings words = next_line(arena, &text);
		struct endpoint listed;
		if (words.count && endpoint_parse(words.items[0], &listed) &&
		    !strcmp(listed.host, address->host))
			for (size_t i = 1; i < words.count; i++)
				strings_add(arena, &names, words.items[i]);
	}
	return names;
}
