/* Size, mode, owner, times, xattrs and inode flags. Landlock covers none but the first. */
#ifndef LANDSTRIP_SUPERVISOR_METADATA_H
#define LANDSTRIP_SUPERVISOR_METADATA_H

#include "broker/supervisor/core/request.h"

call_handler handle_truncate, handle_chmod, handle_chown, handle_times, handle_xattr,
	handle_file_setattr, handle_ioctl;

#endif
