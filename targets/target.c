#include "targets/target.h"

#include <string.h>

#define TARGET(id, name, compile, way)                                                             \
	[id] = { name, id, compile, &way##_emitter, &way##_describer }

static const struct target targets[TARGET_COUNT] = {
	TARGET(TARGET_LINUX, "linux", linux_emit, landlock),
	TARGET(TARGET_MACOS, "macos", macos_emit, seatbelt),
	TARGET(TARGET_WINDOWS, "windows", windows_emit, acl),
	TARGET(TARGET_WINDOWS_RESTRICTED_USER, "windows-restricted-user", windows_emit, acl),
	TARGET(TARGET_WINDOWS_WRITE_RESTRICTED, "windows-write-restricted", windows_emit, acl),
};

const struct target *target_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(targets); i++)
		if (targets[i].name && !strcmp(targets[i].name, name))
			return &targets[i];
	return NULL;
}

const struct target *target_of(enum target_id id)
{
	return &targets[id];
}

bool target_compile(struct arena *arena, struct artifact *artifact, struct failure *failure)
{
	artifact->architecture = "";
	return target_of(artifact->target)->compile(arena, artifact, failure);
}
