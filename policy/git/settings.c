#include "policy/git/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/host.h"
#include "grammar/git_config.h"
#include "policy/spelling.h"

/* Git gives up at this depth too. The count of files bounds a file that includes itself often. */
enum { INCLUDE_DEPTH = 10, MOST_FILES = 1024 };
/* Each key repeats its section, so a text could otherwise take memory in the square of its size. */
enum { MOST_KEY_BYTES = 8 * GIT_FILE_LIMIT };

bool git_settings_parse(struct arena *arena, struct bytes text, struct git_settings *settings)
{
	char *copy = arena_alloc(arena, text.size + 1, 1);
	if (text.size)
		memcpy(copy, text.data, text.size);
	struct git_scanner scanner = { .cursor = copy,
				       .key = arena_alloc(arena, text.size + 1, 1),
				       .value = arena_alloc(arena, text.size + 1, 1) };
	enum git_scan scan;
	size_t key_bytes = 0;
	while ((scan = git_config_scan(&scanner)) == GIT_SCAN_SETTING &&
	       (key_bytes += strlen(scanner.key)) < MOST_KEY_BYTES)
		*arena_push(arena, settings->items, settings->count) = (struct git_setting){
			.key = arena_strdup(arena, scanner.key),
			.value = scanner.has_value ? arena_strdup(arena, scanner.value) : NULL,
		};
	/* Git reads on past a NUL, so what follows one would go unseen. */
	return scan == GIT_SCAN_END && strlen(copy) == text.size;
}

bool git_key_is(const char *key, const char *form)
{
	const char *star = strchr(form, '*');
	if (!star)
		return !strcmp(key, form);
	size_t length = strlen(key), head = (size_t)(star - form), tail = strlen(star + 1);
	return length >= head + tail && !strncmp(key, form, head) &&
	       !strcmp(key + length - tail, star + 1);
}

const char *git_path(struct arena *arena, const struct place *place, const char *base,
		     const char *value)
{
	if (!value || !*value)
		return NULL;
	if (path_within(value, "~"))
		return place->home ? arena_printf(arena, "%s%s", place->home, value + 1) : NULL;
	/* Another user's home is beyond a command's reach. */
	const char *own = place->home ? arena_printf(arena, "~%s", path_leaf(place->home)) : NULL;
	if (own && path_within(value, own))
		return arena_printf(arena, "%s%s", place->home, value + strlen(own));
	return place_is_absolute(place, value) ? value : path_join(arena, base, value);
}

int git_read_file(struct arena *arena, const char *path, struct bytes *content)
{
	struct stat status;
	*content = (struct bytes){ (const unsigned char *)"", 0 };
	if (stat(path, &status) < 0)
		return errno == ENOENT || errno == ENOTDIR ? 0 : errno;
	struct bytes whole = *content;
	/* Opening a file that is being drafted would wait for that draft's thread. */
	int error = S_ISREG(status.st_mode) && status.st_size
			    ? host_read_file(arena, path, GIT_FILE_LIMIT, &whole)
			    : 0;
	if (!error)
		*content = whole;
	return error;
}

static bool is_include(const char *key)
{
	return git_key_is(key, "include.path") || git_key_is(key, "includeif.*.path");
}

/* NOLINTNEXTLINE(misc-no-recursion): INCLUDE_DEPTH bounds it */
static int read_at_depth(struct arena *arena, const struct place *place, const char *path,
			 int depth, struct git_settings *settings)
{
	struct bytes text;
	struct git_settings own = { 0 };
	strings_add(arena, &settings->files, path);
	int error = git_read_file(arena, path, &text);
	git_settings_parse(arena, text, &own);
	for (size_t i = 0; i < own.count; i++) {
		own.items[i].file = path;
		*arena_push(arena, settings->items, settings->count) = own.items[i];
		if (!is_include(own.items[i].key) || depth == INCLUDE_DEPTH)
			continue;
		const char *included =
			git_path(arena, place, path_folder(arena, path), own.items[i].value);
		if (included && settings->files.count < MOST_FILES)
			read_at_depth(arena, place, included, depth + 1, settings);
	}
	return error;
}

int git_settings_read(struct arena *arena, const struct place *place, const char *path,
		      struct git_settings *settings)
{
	int error = read_at_depth(arena, place, path, 0, settings);
	return !error && settings->files.count >= MOST_FILES ? ELOOP : error;
}

static const char *from_environment(struct arena *arena, const struct place *place,
				    const char *variable)
{
	return git_path(arena, place, place->cwd, getenv(variable));
}

const char *git_user_file(struct arena *arena, const struct place *place, const char *name)
{
	const char *folder = from_environment(arena, place, "XDG_CONFIG_HOME");
	if (!folder)
		folder = git_path(arena, place, "/", "~/.config");
	return folder ? arena_printf(arena, "%s/git/%s", folder, name) : NULL;
}

/* The usual files count even when a variable replaces them: the next git may not have it set. */
struct git_settings git_settings_of_user(struct arena *arena, const struct place *place)
{
	const char *const files[] = {
		place->windows ? "C:/Program Files/Git/etc/gitconfig" : "/etc/gitconfig",
		from_environment(arena, place, "GIT_CONFIG_SYSTEM"),
		git_user_file(arena, place, "config"),
		git_path(arena, place, "/", "~/.gitconfig"),
		from_environment(arena, place, "GIT_CONFIG_GLOBAL"),
	};
	struct git_settings settings = { 0 };
	for (size_t i = 0; i < COUNT_OF(files); i++)
		if (files[i])
			git_settings_read(arena, place, files[i], &settings);
	return settings;
}
