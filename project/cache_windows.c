#include "project/cache.h"

#include <string.h>

#include "base/files.h"
#include "policy/spelling.h"

bool system_make_cache(struct arena *arena, const char *cache, const char *project,
		       struct failure *failure)
{
	return folder_make_private(arena, cache, failure) &&
	       file_replace(arena, path_join(arena, path_folder(arena, cache), PROJECT_NOTE),
			    bytes_of(project), failure);
}

/* No seed is ever due on Windows, where a user may have no right to make symlinks. */
void seed_prepare(struct arena *arena, const struct policy *policy, const struct seed *seed)
{
	(void)arena;
	(void)policy;
	(void)seed;
}
