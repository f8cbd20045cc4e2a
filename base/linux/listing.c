#include "base/linux/listing.h"

#include <errno.h>

#include "base/path.h"

static const struct dirent *next_entry(DIR *folder)
{
	errno = 0;
	return readdir(folder);
}

int listing_read(struct arena *arena, const char *path, struct folder_listing *listing)
{
	struct folder_listing found = { 0 };
	*listing = found;
	DIR *folder = opendir(path);
	if (!folder)
		return errno;
	for (const struct dirent *entry; (entry = next_entry(folder));)
		if (!name_is_dots(entry->d_name))
			*arena_push(arena, found.items, found.count) =
				(struct listed){ arena_strdup(arena, entry->d_name),
						 entry->d_type };
	int error = errno;
	closedir(folder);
	if (!error)
		*listing = found;
	return error;
}
