/* Prints a file's settings as `git config --list --null` does. With "--includes", follows them. */
#include <stdio.h>
#include <string.h>

#include "policy/git/settings.h"

int main(int argc, char **argv)
{
	struct arena arena = { 0 };
	struct place place = { .cwd = "/" };
	struct git_settings settings = { 0 };
	struct bytes text;
	bool whole = argc > 2 && !strcmp(argv[2], "--includes")
			     ? !git_settings_read(&arena, &place, argv[1], &settings)
			     : argc > 1 && !git_read_file(&arena, argv[1], &text) &&
				       git_settings_parse(&arena, text, &settings);
	for (size_t i = 0; i < settings.count; i++) {
		const char *value = settings.items[i].value;
		printf("%s%s%s%c", settings.items[i].key, value ? "\n" : "", value ? value : "", 0);
	}
	arena_free(&arena);
	return !whole;
}
