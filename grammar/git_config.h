/* The files of git's configuration, read as git reads them. */
#ifndef LANDSTRIP_GRAMMAR_GIT_CONFIG_H
#define LANDSTRIP_GRAMMAR_GIT_CONFIG_H

#include <stdbool.h>
#include <stddef.h>

/* Start with `cursor`, and with `key` and `value` each as large as the text and its NUL. */
struct git_scanner {
	const char *cursor;
	char *key; /* "section.Subsection.name", as `git config --list` spells it */
	char *value;
	bool has_value; /* a key alone on its line means true */
	bool started;
	size_t section_length;
};

enum git_scan { GIT_SCAN_SETTING, GIT_SCAN_END, GIT_SCAN_MALFORMED };

/* Reads the next setting. The text ends at its first NUL. */
enum git_scan git_config_scan(struct git_scanner *scanner);

#endif
