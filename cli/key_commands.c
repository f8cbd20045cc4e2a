/* A command that prints a key runs outside the sandbox, so a project's file may not just name one. */
#include <string.h>

#include "cli/command.h"
#include "policy/indirect.h"

/* The whole entry counts, or a project could have the same key sent elsewhere. */
static bool is_built_in(const struct invocation *invocation, const char *entry)
{
	struct failure ignored;
	for (const struct profile *at = builtin_profiles; at->name; at++) {
		const char *name = at->name;
		struct compilation own = compilation_new(invocation->arena, NULL);
		if (strstr(at->text, " command: ") &&
		    compilation_add_sources(&own, &(struct sources){ .profiles = { &name, 1 } },
					    &ignored) &&
		    compilation_finish(&own, invocation->target->id, &ignored) &&
		    strings_have(own.artifact.ir.environment.credentials, entry))
			return true;
	}
	return false;
}

static bool is_projects(struct arena *arena, const struct place *place, const char *file)
{
	struct resolution where =
		place_follow(arena, place, place_is_absolute(place, file) ? "/" : place->cwd, file);
	return where.path && where.type != ENTRY_MISSING &&
	       (path_is_projects(arena, place, where.path) ||
		crosses_project_link(arena, place, &where));
}

/* What a short form finds in the project has been approved. An artifact keeps no entry's source. */
static const char *blamed_file(const struct invocation *invocation,
			       const struct compilation *loaded, const struct place *place,
			       const char *entry)
{
	struct arena *arena = invocation->arena;
	const char *source = layers_source(loaded->layers, key_named("network.credentials"),
					   arena_strndup(arena, entry, strcspn(entry, "\n")));
	struct strings files = invocation->short_form ? invocation->sources.files : loaded->in_use;
	if (source && strstr(source, " (attached policy)"))
		return source;
	/* A source is only a base name, which several files may have. */
	size_t namesakes = 0, outside = 0;
	for (size_t i = 0; source && !invocation->artifact && i < loaded->in_use.count; i++)
		if (!strcmp(path_leaf(loaded->in_use.items[i]), source)) {
			namesakes++;
			outside += !is_projects(arena, place, loaded->in_use.items[i]);
		}
	if (namesakes && outside == namesakes)
		return NULL;
	for (size_t i = 0; i < files.count; i++)
		if (is_projects(arena, place, files.items[i]))
			return files.items[i];
	return NULL;
}

/* Entries with one variable have one key, so each of them says where a command's key goes. */
static bool uses_command(struct arena *arena, struct strings entries, const char *entry)
{
	const char *variable = member_value(arena, entry, "variable");
	for (size_t i = 0; variable && i < entries.count; i++)
		if (member_value(arena, entries.items[i], "command") &&
		    strings_have(member_values(arena, entries.items[i], "variable"), variable))
			return true;
	return false;
}

bool check_key_commands(const struct invocation *invocation, const struct compilation *loaded,
			struct failure *failure)
{
	struct arena *arena = invocation->arena;
	struct strings entries = loaded->artifact.ir.environment.credentials;
	for (size_t i = 0; i < entries.count; i++) {
		struct place place = { 0 };
		if (!uses_command(arena, entries, entries.items[i]))
			continue;
		if (!system_place(arena, &place, failure) ||
		    !place_make_real(arena, &loaded->artifact.ir, &place, failure))
			return false;
		const char *file = blamed_file(invocation, loaded, &place, entries.items[i]);
		if (file && !is_built_in(invocation, entries.items[i]))
			return fail_setup(
				failure, "proxy",
				"%s belongs to the project, so the command of network.credentials "
				"is not run; keep that entry in a policy outside the project",
				file);
	}
	return true;
}
