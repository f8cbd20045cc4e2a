#include "lib/library.h"

#include <unistd.h>

int landstrip_landlock_abi(void)
{
	return 0;
}

int landstrip_seatbelt_available(void)
{
	return access("/usr/bin/sandbox-exec", X_OK) == 0;
}

bool library_confine(struct arena *arena, const struct artifact *artifact,
		     const struct policy *bound, struct strings *open, struct failure *failure)
{
	(void)arena;
	(void)artifact;
	(void)bound;
	(void)open;
	return fail(failure, CODE_PLATFORM_UNSUPPORTED,
		    "Seatbelt confines whole processes only; use landstrip_spawn or "
		    "landstrip_seatbelt_arguments");
}
