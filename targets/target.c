#include "targets/target.h"

#include <string.h>

static const struct target *const targets[TARGET_COUNT] = {
	[TARGET_LINUX] = &linux_target,
	[TARGET_MACOS] = &macos_target,
	[TARGET_WINDOWS] = &windows_target,
	[TARGET_WINDOWS_RESTRICTED_USER] = &windows_restricted_user_target,
	[TARGET_WINDOWS_WRITE_RESTRICTED] = &windows_write_restricted_target,
};

const struct target *target_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(targets); i++)
		if (targets[i] && !strcmp(targets[i]->name, name))
			return targets[i];
	return NULL;
}

const struct target *target_of(enum target_id id)
{
	return targets[id];
}

bool target_compile(struct arena *arena, struct artifact *artifact, struct failure *failure)
{
	artifact->architecture = "";
	return target_of(artifact->target)->emit(arena, artifact, failure);
}
