/* Lists a folder without allocating: musl's opendir maps and unmaps memory, which a launch feels. */
#ifndef LANDSTRIP_LINUX_LISTING_H
#define LANDSTRIP_LINUX_LISTING_H

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>

/* The kernel's record. */
struct listed {
	uint64_t inode, offset;
	unsigned short size;
	unsigned char type; /* DT_ */
	char name[];
};

struct folder_listing {
	int fd;
	long at, end;
	_Alignas(struct listed) char buffer[4096];
};

/* A folder that cannot be opened lists as empty. The listing must be read to its end. */
void listing_open(struct folder_listing *listing, const char *path);
/* Leaves out "." and "..". NULL at the end. */
const struct listed *listing_next(struct folder_listing *listing);
/* Most of /dev, and no use to a confined command: leaving them out shortens root's launch. */
bool is_virtual_console(const char *name);

#endif
