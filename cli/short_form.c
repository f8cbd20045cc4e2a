/* `landstrip AGENT` and `landstrip dev`: a profile and its program, behind one word. */
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "cli/command.h"
#include "policy/indirect.h"
#include "policy/private_home.h"
#include "policy/state_folder.h"

#ifdef _WIN32
#define SHELL_VARIABLE "COMSPEC"
#define PLAIN_SHELL "cmd.exe"
#else
#define SHELL_VARIABLE "SHELL"
#define PLAIN_SHELL "/bin/sh"
#endif

/* No variable but HOME moves the folder, since direnv lets a project set the others. */
static const char *own_profile(struct arena *arena, const char *word)
{
	struct place place = { 0 };
	struct failure ignored;
	if (strpbrk(word, "./\\:") || !system_place(arena, &place, &ignored) || !place.home)
		return NULL;
	const char *path = arena_printf(arena, "%s/" OWN_PROFILES "/%s.yaml", place.home, word);
	return file_type_of(arena, path) == FILE_IS_MISSING ? NULL : path;
}

/* A built-in profile answers to its own name and to its program's. */
static const char *builtin_profile(struct arena *arena, const char *word, struct strings *program)
{
	struct failure ignored;
	if (!strcmp(word, "dev"))
		return word;
	for (const struct profile *each = builtin_profiles; each->name; each++) {
		struct strings named = { 0 };
		if (strstr(each->text, "\n" KEY_PROGRAM ":") &&
		    document_program(arena, each->name, bytes_of(each->text), &named, &ignored) &&
		    (!strcmp(word, each->name) || !strcmp(word, named.items[0]))) {
			*program = named;
			return each->name;
		}
	}
	return NULL;
}

/* Whether a command can have filled this folder of PATH, or aimed a link on the way to it. */
static bool is_projects(struct arena *arena, const struct place *place, const char *folder)
{
	struct resolution where =
		place_follow(arena, place, *folder == '/' ? "/" : place->cwd, folder);
	for (size_t i = 0; i < where.crossing_count; i++)
		if (path_is_projects(arena, place, where.crossings[i].link))
			return true;
	return where.path && path_is_projects(arena, place, where.path);
}

const char *program_outside_project(struct arena *arena, struct place place, const char *name)
{
	struct failure ignored;
	const char *found, *path = getenv("PATH");
	struct strings folders = text_split(arena, path ? path : "", ":");
	place.home = place.home ? place_resolve(arena, &place, place.home) : NULL;
	for (const char **at = folders.items; at < folders.items + folders.count; at++)
		if (system_find_program(arena, path_join(arena, *at, name), &found, &ignored) &&
		    !is_projects(arena, &place, *at))
			return found;
	return NULL;
}

bool short_form_find(struct arena *arena, const char *name, const char **path,
		     struct failure *failure)
{
	struct place place;
	if (!system_place(arena, &place, failure))
		return false;
	if (place.windows || strchr(name, '/') || !getenv("PATH"))
		return true;
	const char *first = *path;
	return (*path = program_outside_project(arena, place, name)) ||
	       fail(failure, CODE_LAUNCH_FAILED,
		    "%s is in the project, where any command could have put it; install %s "
		    "elsewhere, or give this path as `" KEY_PROGRAM "` in ~/" OWN_PROFILES
		    "/%s.yaml",
		    first, name, getenv(SHORT_FORM_VARIABLE));
}

struct strings short_forms_of_user(struct arena *arena)
{
	struct place place = { 0 };
	struct failure ignored;
	struct strings names = { 0 }, words = { 0 };
	if (system_place(arena, &place, &ignored) && place.home)
		names = system_folder_names(arena, path_join(arena, place.home, OWN_PROFILES));
	for (size_t i = 0; i < names.count; i++) {
		size_t length = strcspn(names.items[i], ".");
		if (length && !strcmp(names.items[i] + length, ".yaml"))
			strings_add(
				arena, &words,
				text_visible(arena, arena_strndup(arena, names.items[i], length)));
	}
	return strings_sorted_once(arena, words);
}

static void put_first(struct arena *arena, struct strings *list, const char *item)
{
	struct strings joined = { 0 };
	if (item)
		strings_add(arena, &joined, item);
	strings_add_all(arena, &joined, *list);
	*list = joined;
}

bool short_form_expand(struct invocation *invocation, struct failure *failure)
{
	struct arena *arena = invocation->arena;
	const char *word = invocation->short_form, *shell = getenv(SHELL_VARIABLE);
	struct strings program = { 0 };
	const char *profile = builtin_profile(arena, word, &program);
	const char *file = own_profile(arena, word);
	if (!profile && !file)
		return fail(failure, CODE_USAGE_ERROR, "unknown command '%.200s'", word);
	if (file && !document_program(arena, file, (struct bytes){ 0 }, &program, failure))
		return false;
	bool is_dev = !strcmp(word, "dev");
	if (!is_dev && !program.count)
		return fail(failure, CODE_USAGE_ERROR,
			    "%s names no program; add a line such as `" KEY_PROGRAM ": %s`", file,
			    word);
	if (is_dev && invocation->program && *invocation->program)
		program.count = 0;
	else if (!program.count)
		strings_add(arena, &program, shell && *shell ? shell : PLAIN_SHELL);
	invocation->starts_commands = program.count > 0;
	for (char **argument = invocation->program; argument && *argument; argument++)
		strings_add(arena, &program, *argument);
	strings_add(arena, &program, NULL);
	invocation->program = (char **)program.items;
	put_first(arena, &invocation->sources.profiles, profile);
	put_first(arena, &invocation->sources.files, file);
	return true;
}
