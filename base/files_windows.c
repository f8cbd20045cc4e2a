#include "base/files.h"

#include <windows.h>

#include <aclapi.h>

#include "base/host_windows.h"

enum { MOVE_ATTEMPTS = 50, MOVE_PAUSE_MS = 20 };

#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)
#define SWAP_RIGHTS                                                                                \
	(FILE_ADD_FILE | FILE_DELETE_CHILD | WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL)

enum file_type file_type_of(struct arena *arena, const char *path)
{
	DWORD attributes = GetFileAttributesW(host_widen(arena, path));
	if (attributes == INVALID_FILE_ATTRIBUTES)
		return FILE_IS_MISSING;
	DWORD other =
		FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT | FILE_ATTRIBUTE_DEVICE;
	return attributes & other ? FILE_IS_OTHER : FILE_IS_REGULAR;
}

static bool identify(const wchar_t *path, BY_HANDLE_FILE_INFORMATION *identity)
{
	HANDLE file = CreateFileW(path, 0, SHARE_ALL, NULL, OPEN_EXISTING, 0, NULL);
	if (file == INVALID_HANDLE_VALUE)
		return false;
	bool known = GetFileInformationByHandle(file, identity);
	CloseHandle(file);
	return known;
}

bool files_are_same(struct arena *arena, const char *first, const char *second)
{
	BY_HANDLE_FILE_INFORMATION one;
	BY_HANDLE_FILE_INFORMATION other;
	return identify(host_widen(arena, first), &one) &&
	       identify(host_widen(arena, second), &other) &&
	       one.dwVolumeSerialNumber == other.dwVolumeSerialNumber &&
	       one.nFileIndexHigh == other.nFileIndexHigh &&
	       one.nFileIndexLow == other.nFileIndexLow;
}

static DWORD write_draft(const wchar_t *draft, struct bytes content)
{
	HANDLE file =
		CreateFileW(draft, GENERIC_WRITE, 0, NULL, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
	if (file == INVALID_HANDLE_VALUE)
		return GetLastError();
	DWORD written = 0;
	DWORD error = ERROR_SUCCESS;
	if (!WriteFile(file, content.data, (DWORD)content.size, &written, NULL) ||
	    !FlushFileBuffers(file))
		error = GetLastError();
	else if (written != content.size)
		error = ERROR_DISK_FULL;
	CloseHandle(file);
	return error;
}

/* Windows refuses to replace a file while a reader or a virus scanner has it open. */
static DWORD move_draft(const wchar_t *draft, const wchar_t *path)
{
	for (int attempt = 1; !MoveFileExW(draft, path, MOVEFILE_REPLACE_EXISTING); attempt++) {
		DWORD error = GetLastError();
		bool busy = error == ERROR_ACCESS_DENIED || error == ERROR_SHARING_VIOLATION;
		if (!busy || attempt == MOVE_ATTEMPTS)
			return error;
		Sleep(MOVE_PAUSE_MS);
	}
	return ERROR_SUCCESS;
}

bool file_replace(struct arena *arena, const char *path, struct bytes content,
		  struct failure *failure)
{
	const wchar_t *draft =
		host_widen(arena, arena_printf(arena, "%s.%lu.tmp", path, GetCurrentProcessId()));
	DeleteFileW(draft);
	DWORD error = write_draft(draft, content);
	if (!error)
		error = move_draft(draft, host_widen(arena, path));
	if (!error)
		return true;
	DeleteFileW(draft);
	return fail(failure, CODE_POLICY_IO_FAILED, "cannot write %s: Windows error %lu", path,
		    error);
}

bool file_write_new(struct arena *arena, const char *path, struct bytes content,
		    struct failure *failure)
{
	DWORD error = file_type_of(arena, path) == FILE_IS_MISSING
			      ? write_draft(host_widen(arena, path), content)
			      : ERROR_FILE_EXISTS;
	if (error == ERROR_FILE_EXISTS)
		return fail(failure, CODE_POLICY_IO_FAILED,
			    "%s exists already, and is left alone; name another file with -o",
			    path);
	return !error || fail(failure, CODE_POLICY_IO_FAILED, "cannot write %s: Windows error %lu",
			      path, error);
}

static void make_folders(wchar_t *path)
{
	for (wchar_t *at = path + 1; *at; at++) {
		wchar_t separator = *at;
		if (separator != L'/' && separator != L'\\')
			continue;
		*at = L'\0';
		CreateDirectoryW(path, NULL);
		*at = separator;
	}
	CreateDirectoryW(path, NULL);
}

static PSID own_user(struct arena *arena)
{
	DWORD size = sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE;
	TOKEN_USER *user = arena_alloc(arena, 1, size);
	HANDLE token;
	if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
		return NULL;
	bool known = GetTokenInformation(token, TokenUser, user, size, &size);
	CloseHandle(token);
	return known ? user->User.Sid : NULL;
}

static bool is_trusted(PSID sid, PSID user)
{
	return EqualSid(sid, user) || IsWellKnownSid(sid, WinLocalSystemSid) ||
	       IsWellKnownSid(sid, WinBuiltinAdministratorsSid) ||
	       IsWellKnownSid(sid, WinCreatorOwnerSid) ||
	       IsWellKnownSid(sid, WinCreatorOwnerRightsSid);
}

static bool only_trusted_write(ACL *list, PSID user)
{
	for (DWORD i = 0; i < list->AceCount; i++) {
		ACCESS_ALLOWED_ACE *entry;
		if (!GetAce(list, i, (void **)&entry))
			return false;
		BYTE type = entry->Header.AceType;
		bool grants =
			type == ACCESS_ALLOWED_ACE_TYPE || type == ACCESS_ALLOWED_CALLBACK_ACE_TYPE;
		if (grants && (entry->Mask & SWAP_RIGHTS) && !is_trusted(&entry->SidStart, user))
			return false;
	}
	return true;
}

static bool is_private(const wchar_t *path, PSID user)
{
	PSID owner;
	ACL *list;
	PSECURITY_DESCRIPTOR descriptor;
	if (GetNamedSecurityInfoW(path, SE_FILE_OBJECT,
				  OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, &owner,
				  NULL, &list, NULL, &descriptor))
		return false;
	/* No list at all grants everything to everyone. */
	bool safe =
		user && owner && list && is_trusted(owner, user) && only_trusted_write(list, user);
	LocalFree(descriptor);
	return safe;
}

bool folder_make_private(struct arena *arena, const char *path, struct failure *failure)
{
	wchar_t *wide = host_widen(arena, path);
	make_folders(wide);
	DWORD attributes = GetFileAttributesW(wide);
	if (attributes == INVALID_FILE_ATTRIBUTES || !(attributes & FILE_ATTRIBUTE_DIRECTORY))
		return fail(failure, CODE_POLICY_IO_FAILED, "cannot create the cache folder %s",
			    path);
	if (!is_private(wide, own_user(arena)))
		return fail(failure, CODE_POLICY_IO_FAILED,
			    "other users can write the cache folder %s and swap its artifacts; use "
			    "one in your profile",
			    path);
	return true;
}
