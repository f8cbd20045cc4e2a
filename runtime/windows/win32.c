/* The conversions that the real calls share. */
#include "runtime/windows/win32.h"

#include <ntsecapi.h>
#include <sddl.h>
#include <shlobj.h>
#include <string.h>

#include "targets/windows/path.h"

os_error win32_result(BOOL succeeded)
{
	if (succeeded)
		return OS_OK;
	DWORD error = GetLastError();
	if (error == ERROR_PATH_NOT_FOUND)
		return OS_MISSING;
	return error ? error : ERROR_GEN_FAILURE;
}

void win32_close(HANDLE *handle)
{
	if (*handle && *handle != INVALID_HANDLE_VALUE)
		CloseHandle(*handle);
	*handle = NULL;
}

void win32_free(void *address)
{
	void *memory;
	memcpy((void *)&memory, address, sizeof(memory));
	LocalFree(memory);
}

void *win32_function(const wchar_t *library, const char *name)
{
	HMODULE module = LoadLibraryExW(library, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
	return module ? (void *)GetProcAddress(module, name) : NULL;
}

wchar_t *win32_path(struct arena *arena, const char *path)
{
	const char *prefix = winpath_has_drive(path) ? "\\\\?\\" : "";
	return host_widen(arena, arena_printf(arena, "%s%s", prefix, winpath_native(arena, path)));
}

os_error win32_known_folder(struct arena *arena, int csidl, const char **path)
{
	wchar_t folder[MAX_PATH];
	if (SHGetFolderPathW(NULL, csidl | CSIDL_FLAG_CREATE, NULL, SHGFP_TYPE_CURRENT, folder) !=
	    S_OK)
		return OS_MISSING;
	*path = winpath_from_native(arena, host_narrow(arena, folder));
	return OS_OK;
}

const char *win32_full_path(struct arena *arena, const char *path)
{
	const wchar_t *wide = host_widen(arena, winpath_native(arena, path));
	DWORD capacity = GetFullPathNameW(wide, 0, NULL, NULL) + 1;
	wchar_t *full = arena_array(arena, wchar_t, capacity);
	GetFullPathNameW(wide, capacity, full, NULL);
	return winpath_from_native(arena, host_narrow(arena, full));
}

const char *win32_own_path(struct arena *arena)
{
	wchar_t *path = arena_array(arena, wchar_t, LONGEST_PATH);
	GetModuleFileNameW(NULL, path, LONGEST_PATH - 1);
	return winpath_from_native(arena, host_narrow(arena, path));
}

PSID win32_sid(struct arena *arena, const char *text)
{
	return (PSID)sid_binary(arena, text).data;
}

const char *win32_sid_text(struct arena *arena, PSID sid)
{
	AUTO_LOCAL char *text = NULL;
	return sid && ConvertSidToStringSidA(sid, &text) ? arena_strdup(arena, text) : "";
}

os_error win32_descriptor(const char *sddl, PSECURITY_DESCRIPTOR *descriptor, ULONG *size)
{
	return win32_result(ConvertStringSecurityDescriptorToSecurityDescriptorA(
		sddl, SDDL_REVISION_1, descriptor, size));
}

os_error os_random(unsigned char *bytes, size_t size)
{
	return win32_result(RtlGenRandom(bytes, (ULONG)size));
}

const char *os_explain(struct arena *arena, os_error error)
{
	wchar_t text[512] = { 0 };
	DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS,
				      NULL, error, 0, text, COUNT_OF(text), NULL);
	while (length && wcschr(L". \r\n", text[length - 1]))
		text[--length] = L'\0';
	return arena_printf(arena, error > UINT16_MAX ? "%s (error 0x%x)" : "%s (error %u)",
			    length ? host_narrow(arena, text) : "failed", (unsigned)error);
}
