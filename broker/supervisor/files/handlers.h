/* The handlers of the calls that open or change a file, and the checks of names that they share. */
#ifndef LANDSTRIP_FILES_HANDLERS_H
#define LANDSTRIP_FILES_HANDLERS_H

#include "broker/supervisor/files/change.h"

call_handler handle_open, handle_openat2;
call_handler handle_mkdir_or_mknod, handle_symlink, handle_unlink;
call_handler handle_link, handle_rename;
call_handler handle_truncate, handle_chmod, handle_chown, handle_times, handle_xattr,
	handle_getxattr, handle_file_setattr, handle_ioctl;

/* By the rules alone, apart from approvals and what is the command's own. */
bool name_is_writable(const struct call_request *request, const struct found *found);
/* The error that the kernel would give if an entry cannot be made there. */
int name_check_vacant(struct found *found, bool for_folder);
/* Moving such a folder, or putting a symlink in its place, would take the path from its rule. */
int name_check_no_denial_beneath(struct call_request *request, const struct found *found);
int permit_rename(struct change *change);

#endif
