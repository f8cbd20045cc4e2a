#include "policy/ignored.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"

/* Tools look for their settings in each folder above the one that they start in, or lie in. */
static bool is_above(struct arena *arena, const char *name, struct violation violation)
{
	size_t length = strlen(violation.subject), tail = name[1] ? strlen(name) : 0;
	if (!violation.cwd || length < tail ||
	    strncmp(violation.subject + length - tail, name, tail) != 0)
		return false;
	const char *folder = arena_strndup(arena, violation.subject, length - tail);
	folder = arena_printf(arena, "%s/", folder);
	const char *homes =
		arena_printf(arena, "%s/.landstrip/homes/", violation.home ? violation.home : "");
	return text_starts_with(violation.cwd, folder) || text_starts_with(homes, folder) ||
	       (violation.program && text_starts_with(violation.program, folder));
}

static bool names_subject(struct arena *arena, const char *part, struct violation violation)
{
	if (text_starts_with(part, ".../"))
		return is_above(arena, part + 3, violation);
	if (strncmp(part, "~/", 2) != 0)
		return strstr(violation.subject, part);
	size_t home = violation.home ? strlen(violation.home) : 0;
	return home && !strncmp(violation.subject, violation.home, home) &&
	       !strncmp(violation.subject + home, part + 1, strlen(part + 1));
}

bool violation_is_ignored(struct arena *arena, const struct ir *ir, struct violation violation)
{
	for (size_t i = 0; i < ir->ignored_violations.count; i++) {
		const char *entry = ir->ignored_violations.items[i];
		size_t length = strcspn(entry, "\n");
		if (!entry[length] || !names_subject(arena, entry + length + 1, violation))
			continue;
		const char *command = arena_strndup(arena, entry, length);
		if (!strcmp(command, "*") || strstr(violation.command, command) ||
		    (violation.program && text_starts_with(command, "program:") &&
		     text_starts_with(path_leaf(violation.program), strchr(command, ':') + 1)))
			return true;
	}
	return false;
}

const char *violation_command(struct arena *arena, char *const *argv)
{
	struct text command = { .arena = arena };
	for (char *const *word = argv; *word; word++) {
		text_add(&command, word == argv ? "" : " ");
		text_add(&command, *word);
	}
	return text_string(&command);
}
