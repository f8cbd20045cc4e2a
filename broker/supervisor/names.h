/* Making, removing, linking and renaming. No new name may give an object more access. */
#ifndef LANDSTRIP_SUPERVISOR_NAMES_H
#define LANDSTRIP_SUPERVISOR_NAMES_H

#include "broker/supervisor/request.h"

call_handler handle_mkdir, handle_mknod, handle_symlink, handle_link, handle_unlink, handle_rename;

#endif
