/*
 * A user may have no right to make symlinks here, and no call opens a path without following its
 * junctions. So the home gets only the settings that lie directly in it.
 */
#include "project/home.h"

#include <string.h>

#include "base/console.h"
#include "base/files.h"
#include "base/host.h"
#include "base/text.h"

enum { LARGEST_INVENTORY = 4 << 20 };

/* What a command saved under the name is its user's work. Says whether the name is free. */
static bool save_changes(struct arena *arena, const char *path, const char *inventory)
{
	struct bytes present;
	struct failure ignored;
	if (file_type_of(arena, path) != FILE_IS_REGULAR ||
	    host_read_file(arena, path, LARGEST_INVENTORY, &present))
		return file_type_of(arena, path) == FILE_IS_MISSING;
	if (text_holds(inventory, arena_printf(arena, "\f%s\f", (const char *)present.data)))
		return true;
	const char *aside = path;
	for (unsigned i = 1; file_type_of(arena, aside) != FILE_IS_MISSING; i++)
		aside = arena_printf(arena, "%s.saved-%u", path, i);
	console_warn(arena_printf(
		arena, "%s now follows your own; what a command had saved there is in %s", path,
		aside));
	return file_write_new(arena, aside, present, &ignored);
}

void system_furnish_home(struct arena *arena, const struct policy *policy, const char *owner,
			 struct home_items items)
{
	const char *home = policy->place.private_home;
	const char *inventory = arena_printf(arena, "%s" HOME_INVENTORY, home);
	struct failure ignored;
	struct bytes old;
	if (host_read_file(arena, inventory, LARGEST_INVENTORY, &old)) {
		old = bytes_of("");
		file_replace(arena, arena_printf(arena, "%s" HOME_NOTE, home), bytes_of(owner),
			     &ignored);
	}
	if (policy->place.look(arena, policy->place.cache).type == ENTRY_MISSING)
		folder_make_private(arena, policy->place.cache, &ignored);
	/* Programs take these for granted, and npx stops without its own. */
	if (file_type_of(arena, path_join(arena, home, "AppData")) == FILE_IS_MISSING) {
		folder_make_private(arena, path_join(arena, home, "AppData/Local"), &ignored);
		folder_make_private(arena, path_join(arena, home, "AppData/Roaming/npm"), &ignored);
	}
	struct text now = { .arena = arena };
	for (const struct home_item *item = items.items; item < items.items + items.count; item++) {
		if (!item->text || strchr(item->name, '/'))
			continue;
		const char *path = path_join(arena, home, item->name);
		const char *entry = arena_printf(arena, "\f%s\f%s\f", item->name, item->text);
		text_add(&now, entry);
		if ((!text_holds((const char *)old.data, entry) ||
		     file_type_of(arena, path) == FILE_IS_MISSING) &&
		    save_changes(arena, path, (const char *)old.data))
			file_replace(arena, path, bytes_of(item->text), &ignored);
	}
	if (strcmp(text_string(&now), (const char *)old.data) != 0)
		file_replace(arena, inventory, bytes_of(text_string(&now)), &ignored);
}

const char *system_home_text(struct arena *arena, const char *home, const char *name)
{
	(void)arena, (void)home, (void)name;
	return NULL;
}

void system_home_put(struct arena *arena, const char *home, const char *name, const char *text)
{
	(void)arena, (void)home, (void)name, (void)text;
}

/* Windows itself refuses to remove what a command has open. */
bool system_home_is_in_use(struct arena *arena, const char *home)
{
	(void)arena, (void)home;
	return false;
}
