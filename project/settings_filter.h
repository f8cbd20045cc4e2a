/*
 * A settings file without its secrets. Only a setting whose name is listed as safe is kept, and
 * then only if nothing in it is secret by the rule of policy/secret.h. Comments are left out.
 */
#ifndef LANDSTRIP_PROJECT_SETTINGS_FILTER_H
#define LANDSTRIP_PROJECT_SETTINGS_FILTER_H

#include "base/arena.h"

struct settings_filter {
	struct arena *arena;
	struct strings keep;  /* patterns for names, whose parts dots join: "global.index-url" */
	struct strings files; /* the same, for settings that name a further file */
	/* The path at which the command finds that file, or NULL. */
	const char *(*bring)(struct settings_filter *filter, const char *path);
	char **envp; /* the variables that reach the command */
};

/* A name and a value on each line, under [sections] or indented parents: INI, TOML, YAML and such. */
const char *settings_filter_lines(struct settings_filter *filter, const char *text);
const char *settings_filter_xml(struct settings_filter *filter, const char *text);
/* A script cannot be filtered. This gives it whole, or NULL if any word speaks of a secret. */
const char *settings_filter_script(struct arena *arena, const char *text);

/* The parts of that judgement. */
bool settings_name_is_among(struct strings patterns, const char *name);
/* The text with the user and password taken out of each web address, so that a mirror is kept. */
const char *settings_without_logins(struct arena *arena, const char *text);

#endif
