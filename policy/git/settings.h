/* Git's settings: from one text, and from a file with all that it includes. */
#ifndef LANDSTRIP_POLICY_GIT_SETTINGS_H
#define LANDSTRIP_POLICY_GIT_SETTINGS_H

#include "policy/place.h"

/* The largest file of git's that is read or judged. */
enum { GIT_FILE_LIMIT = 1 << 20 };

struct git_setting {
	const char *key;   /* as `git config --list` spells it */
	const char *value; /* NULL for a key that stands alone */
	const char *file;  /* NULL if it came from a text */
};

struct git_settings {
	struct git_setting *items;
	size_t count;
	struct strings files; /* each file that was asked for or included, even if it is missing */
};

/* Appends the settings. False if the text is malformed, with those before the fault appended. */
bool git_settings_parse(struct arena *arena, struct bytes text, struct git_settings *settings);
/*
 * Appends the file's settings and those of its includes, whatever their conditions, since a
 * command can make a condition true. Returns 0, or an errno value for the file itself.
 */
int git_settings_read(struct arena *arena, const struct place *place, const char *path,
		      struct git_settings *settings);
/* The system's settings and the user's, from where git would look in this environment. */
struct git_settings git_settings_of_user(struct arena *arena, const struct place *place);

/* Whether a key has this form, in which one "*" stands for any subsection: "remote.*.url". */
bool git_key_is(const char *key, const char *form);
/* A path in a setting, made absolute and not resolved. NULL if it names nothing. */
const char *git_path(struct arena *arena, const struct place *place, const char *base,
		     const char *value);
/* A file of the user's under XDG_CONFIG_HOME, such as "ignore". NULL without a home. */
const char *git_user_file(struct arena *arena, const struct place *place, const char *name);
/* Returns 0 or an errno value. Anything but a regular file is empty: a FIFO must not hang us. */
int git_read_file(struct arena *arena, const char *path, struct bytes *content);

#endif
