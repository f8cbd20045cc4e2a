/* What the commands ask of macOS before a launch. */
#include <errno.h>
#include <string.h>

#include "base/macos/libsystem.h"
#include "base/macos/ports.h"
#include "runtime/posix/posix.h"

enum { LARGEST_POLICY = 8 * 1024 * 1024 };

enum target_id system_target(void)
{
	return TARGET_MACOS;
}

bool system_place(struct arena *arena, struct place *place, struct failure *failure)
{
	if (!posix_place(arena, place, failure))
		return false;
	place->fold_case = true;
	place->busy_ports = busy_ports_find;
	return true;
}

bool system_attached_policy(struct arena *arena, const char *program, struct bytes *policy,
			    struct failure *failure)
{
	*policy = (struct bytes){ 0 };
	ssize_t size = getxattr(program, POLICY_XATTR, NULL, 0, 0, 0);
	if (size > LARGEST_POLICY)
		return fail(failure, CODE_POLICY_LIMIT_EXCEEDED,
			    "%s: the attached policy is over the limit of 8 MiB", program);
	if (size >= 0) {
		unsigned char *data = arena_alloc(arena, (size_t)size + 2, 1);
		const char *real = posix_policy_bearer(arena, program, failure);
		if (!real)
			return false;
		size = getxattr(real, POLICY_XATTR, data, (size_t)size + 1, 0, 0);
		*policy = size < 0 ? *policy : (struct bytes){ data, (size_t)size };
	}
	if (size >= 0 || errno == ENOATTR || errno == ENOTSUP)
		return true;
	return fail(failure, CODE_POLICY_IO_FAILED,
		    "%s: cannot read its %s attribute: %s; make the program readable", program,
		    POLICY_XATTR, strerror(errno));
}

/* Seatbelt hides a temp folder anywhere, and Apple's tools take one only inside the user's own. */
const char *temp_hidden_parent(struct arena *arena, const struct ir *ir, const struct place *place)
{
	(void)arena, (void)ir, (void)place;
	return NULL;
}
