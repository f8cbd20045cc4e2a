/* The real side of os.h. Only Windows builds have these files. */
#ifndef LANDSTRIP_WINDOWS_WIN32_H
#define LANDSTRIP_WINDOWS_WIN32_H

#include <windows.h>

#include "base/host_windows.h"
#include "runtime/doctor.h"
#include "runtime/windows/run.h"

enum { LONGEST_PATH = 32768 };

#define AUTO_HANDLE __attribute__((cleanup(win32_close)))
#define AUTO_LOCAL __attribute__((cleanup(win32_free)))
#define AUTO_ARENA __attribute__((cleanup(arena_free)))

/* Never OS_OK for a call that failed, though some set no error. */
os_error win32_result(BOOL succeeded);
void win32_close(HANDLE *handle);
/* Takes the address of a pointer that needs LocalFree. */
void win32_free(void *address);
/* From a DLL of the system folder, or NULL. Wine and old releases lack some functions. */
void *win32_function(const wchar_t *library, const char *name);

/* With the prefix that lifts the limit on length, and keeps Windows from reinterpreting names. */
wchar_t *win32_path(struct arena *arena, const char *path);
os_error win32_known_folder(struct arena *arena, int csidl, const char **path);
const char *win32_full_path(struct arena *arena, const char *path);
const char *win32_own_path(struct arena *arena);
os_error win32_read_all(struct arena *arena, HANDLE file, struct bytes *content);
os_error win32_write_all(HANDLE file, struct bytes content);

PSID win32_sid(struct arena *arena, const char *text);
const char *win32_sid_text(struct arena *arena, PSID sid);
/* For LocalFree. */
os_error win32_descriptor(const char *sddl, PSECURITY_DESCRIPTOR *descriptor, ULONG *size);

os_error win32_restricted_token(struct arena *arena, const struct child_request *request,
				HANDLE *token);
bool win32_is_elevated(void);
/* Closes this process to others of its logon session, except to wait for it or end it. */
os_error win32_shield_self(void);

os_error win32_runner_spawn(struct arena *arena, const struct child_request *request,
			    struct os_child *child);
os_error win32_runner_send(const struct os_child *child);
void win32_runner_close(const struct os_child *child);
/* What the installed runner does. */
bool win32_runner_main(struct arena *arena, uint32_t *status, struct failure *failure);

bool win32_surroundings(struct arena *arena, struct surroundings *surroundings,
			struct failure *failure);
/* Doctor's child tries to create each file. Its exit status says what else it could do. */
int win32_probe(struct arena *arena, struct strings paths);
void win32_report_abilities(struct arena *arena, uint32_t status, struct doctor_report *report);
/* Adds or removes the entries for HOST_CAPABILITY. It goes on past a failure. */
bool win32_prepare_host(const struct loader *loader, bool present);

#endif
