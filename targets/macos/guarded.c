/*
 * filesystem.guardFiles in a project's subfolders. Seatbelt cannot tell who made a folder, so the
 * names are denied beneath each first-level folder that is there at launch.
 */
#include <dirent.h>
#include <string.h>

#include "policy/guarded.h"
#include "policy/indirect.h"
#include "policy/matcher.h"
#include "targets/macos/sbpl.h"

/* With more, the rule would be too long for Seatbelt, so it holds in new folders too. */
enum { MOST_FOLDERS = 200 };

static struct strings first_level(struct sbpl *sbpl, const char *top)
{
	const struct place *place = &sbpl->policy->place;
	struct strings paths = { 0 }, filters = { 0 };
	DIR *listing = place->look ? opendir(top) : NULL;
	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		const char *path = path_join(sbpl->arena, top, entry->d_name);
		if (!name_is_dots(entry->d_name) && strcmp(entry->d_name, ".git") != 0 &&
		    place->look(sbpl->arena, path).type == ENTRY_FOLDER)
			strings_add(sbpl->arena, &paths, path);
	}
	if (listing)
		closedir(listing);
	paths = strings_sorted_once(sbpl->arena, paths);
	if (paths.count > MOST_FOLDERS)
		paths = (struct strings){ (const char **)&top, 1 };
	for (size_t i = 0; i < paths.count; i++)
		sbpl_add_filter(sbpl, &filters, (struct area){ .path = paths.items[i] });
	return filters;
}

static void add_name(struct sbpl *sbpl, struct strings *filters, const char *above,
		     const char *name)
{
	struct bound_rule *rule = arena_new(sbpl->arena, struct bound_rule);
	*rule = sbpl->policy->guarded->items[0].rule;
	rule->pattern = arena_printf(sbpl->arena, "%s/%s", above, name);
	sbpl_add_filter(sbpl, filters, area_of(rule));
}

/* An entry for a whole folder of the project lifts nothing in it. */
static bool names_guarded_path(struct arena *arena, const struct policy *policy, const char *path)
{
	struct policy unlifted = *policy;
	unlifted.matcher = matcher_build(arena, NULL, 0, true);
	return guarded_denial(&unlifted, path);
}

static const char *any_of(struct arena *arena, struct strings filters)
{
	struct text any = { .arena = arena };
	text_add(&any, "(require-any");
	for (size_t i = 0; i < filters.count; i++)
		text_printf(&any, "\n    %s", filters.items[i]);
	text_add(&any, ")");
	return any.data;
}

void sbpl_add_guarded(struct sbpl *sbpl)
{
	struct arena *arena = sbpl->arena;
	const struct policy *policy = sbpl->policy;
	const struct guarded_files *guarded = policy->guarded;
	if (!guarded || !guarded->count)
		return;
	gaps_add(arena, &sbpl->gaps, true,
		 "in a project's subfolders, a name in guardFiles can be removed, and can be put "
		 "in place by moving a folder that holds it");
	struct strings folders = first_level(sbpl, guarded->top), names = { 0 }, open = { 0 };
	struct strings dependencies = text_split(arena, DEPENDENCY_FOLDERS, " ");
	for (size_t i = 0; i < dependencies.count; i++)
		add_name(sbpl, &open, "**", dependencies.items[i]);
	for (size_t i = 0; i < guarded->count; i++) {
		const struct guarded_name *entry = &guarded->items[i];
		add_name(sbpl, entry->frees ? &open : &names, entry->frees ? "**" : "*/**",
			 entry->source.text + entry->frees);
	}
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *lift = &policy->rules[i];
		if (lift->kind == RULE_LIFT && !lift->pattern && !lift->source->guards_file &&
		    names_guarded_path(arena, policy, lift->path))
			sbpl_add_filter(sbpl, &open, area_of(lift));
	}
	if (!folders.count || !names.count)
		return;
	text_printf(
		&sbpl->out,
		"(deny file-write-create file-write-data file-write-mode file-link (require-all\n"
		"  %s\n  %s\n  (require-not %s)))\n",
		any_of(arena, folders), any_of(arena, names), any_of(arena, open));
}
