/* Writes what it is given to $FAKE_SEATBELT_LOG, and fails with $FAKE_SEATBELT_ERROR. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macos/libsystem.h"
#include "base/macos/ports.h"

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

/* Each value is the file of its name in the folder $FAKE_SYSCTL. */
int sysctlbyname(const char *name, void *value, size_t *size, void *new_value, size_t new_size)
{
	char path[4096], content[4096];
	const char *folder = getenv("FAKE_SYSCTL");
	snprintf(path, sizeof(path), "%s/%s", folder ? folder : "", name);
	FILE *file = new_value || new_size ? NULL : fopen(path, "r");
	if (!file)
		return -1;
	*size = fread(value ? value : content, 1, value ? *size : sizeof(content), file);
	return fclose(file);
}

/* The user's processes listen on the TCP port $FAKE_OWN_PORT. If that is 0, they are hidden. */
bool busy_ports_add_own(struct arena *arena, struct busy_ports *busy)
{
	(void)arena;
	const char *given = getenv("FAKE_OWN_PORT");
	uint16_t port = (uint16_t)strtoul(given ? given : "0", NULL, 10);
	busy->tcp[port] = true;
	errno = EPERM;
	return port || !given;
}
