#include "project/home.h"

#include "base/files.h"
#include "base/text.h"
#include "policy/indirect.h"
#include "policy/private_home.h"

bool home_make(struct arena *arena, const struct ir *ir, struct place place,
	       struct failure *failure)
{
	if (!place_make_real(arena, ir, &place, failure))
		return false;
	const char *note = arena_printf(arena, "%s" HOME_NOTE, place.private_home);
	if (file_type_of(arena, note) == FILE_IS_REGULAR &&
	    place.look(arena, place.private_home).type == ENTRY_FOLDER)
		return true;
	const char *owner = arena_printf(arena, "%s\n%s", private_home_profile(arena, ir),
					 project_top(arena, &place));
	return folder_make_private(arena, place.cache, failure) &&
	       file_replace(arena, note, bytes_of(owner), failure);
}
