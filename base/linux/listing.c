#include "base/linux/listing.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
#include "base/path.h"

void listing_open(struct folder_listing *listing, const char *path)
{
	listing->fd = openat(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	listing->at = listing->end = 0;
}

const struct listed *listing_next(struct folder_listing *listing)
{
	for (;;) {
		if (listing->at == listing->end) {
			listing->at = 0;
			listing->end = syscall(SYS_getdents64, listing->fd, listing->buffer,
					       sizeof(listing->buffer));
		}
		if (listing->end <= 0)
			break;
		const struct listed *entry = (const void *)(listing->buffer + listing->at);
		listing->at += entry->size;
		if (!name_is_dots(entry->name))
			return entry;
	}
	fd_close(&listing->fd);
	return NULL;
}

bool is_virtual_console(const char *name)
{
	return !strncmp(name, "vcs", 3) ||
	       (!strncmp(name, "tty", 3) && name[3] >= '0' && name[3] <= '9');
}
