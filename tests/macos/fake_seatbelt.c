/* Writes what it is given to $FAKE_SEATBELT_LOG, and fails with $FAKE_SEATBELT_ERROR. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macos/libsystem.h"

int sandbox_init_with_parameters(const char *profile, uint64_t flags,
				 const char *const parameters[], char **error)
{
	const char *path = getenv("FAKE_SEATBELT_LOG"), *message = getenv("FAKE_SEATBELT_ERROR");
	FILE *log = path ? fopen(path, "w") : NULL;
	if (log) {
		for (; *parameters; parameters += 2)
			fprintf(log, "; %s = \"%s\"\n", parameters[0], parameters[1]);
		fputs(profile, log);
		fclose(log);
	}
	*error = message ? strdup(message) : NULL;
	return message || flags ? -1 : 0;
}

void sandbox_free_error(char *error)
{
	free(error);
}
