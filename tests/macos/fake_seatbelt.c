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

/* The user's temp folder is $FAKE_USER_TEMP. */
size_t confstr(int name, char *buf, size_t len)
{
	const char *folder = name == _CS_DARWIN_USER_TEMP_DIR ? getenv("FAKE_USER_TEMP") : NULL;
	return folder ? (size_t)snprintf(buf, len, "%s/", folder) + 1 : 0;
}
