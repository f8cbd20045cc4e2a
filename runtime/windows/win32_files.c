/* Our own files: journals, the lock and the installation's state. */
#include "runtime/windows/win32.h"

#include <shlobj.h>

#include "targets/windows/path.h"

enum { LARGEST_FILE = 64 * 1024 * 1024 };

os_error win32_read_all(struct arena *arena, HANDLE file, struct bytes *content)
{
	struct text text = { .arena = arena };
	os_error error = OS_OK;
	char chunk[4096];
	for (DWORD count = 1; error == OS_OK && count;) {
		error = win32_result(ReadFile(file, chunk, sizeof(chunk), &count, NULL));
		text_add_bytes(&text, chunk, count);
		if (text.length > LARGEST_FILE)
			error = ERROR_FILE_TOO_LARGE;
	}
	*content = (struct bytes){ (const unsigned char *)text_string(&text), text.length };
	return error == ERROR_BROKEN_PIPE ? OS_OK : error;
}

os_error win32_write_all(HANDLE file, struct bytes content)
{
	os_error error = OS_OK;
	for (DWORD done = 0, count = 0; error == OS_OK && done < content.size; done += count)
		error = win32_result(WriteFile(file, content.data + done,
					       (DWORD)content.size - done, &count, NULL));
	return error;
}

static os_error open_file(const char *path, DWORD access, DWORD sharing, DWORD disposition,
			  HANDLE *file)
{
	AUTO_ARENA struct arena arena = { 0 };
	HANDLE opened = CreateFileW(win32_path(&arena, path), access, sharing, NULL, disposition,
				    FILE_ATTRIBUTE_NORMAL, NULL);
	*file = opened == INVALID_HANDLE_VALUE ? NULL : opened;
	return win32_result(*file != NULL);
}

os_error os_make_folder(const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	return win32_result(CreateDirectoryW(win32_path(&arena, path), NULL));
}

/* It inherits the profile's DACL, which admits only the user, administrators and the system. */
os_error os_state_folder(struct arena *arena, const char **path)
{
	const struct place place = { .cwd = "/", .windows = true, .look = os_look };
	const char *data;
	os_error error = win32_known_folder(arena, CSIDL_LOCAL_APPDATA, &data);
	if (error != OS_OK)
		return error;
	*path = place_resolve(arena, &place, winpath_join(arena, data, "landstrip"));
	error = *path ? os_make_folder(*path) : ERROR_CANT_RESOLVE_FILENAME;
	return error == ERROR_ALREADY_EXISTS ? OS_OK : error;
}

os_error os_load_file(struct arena *arena, const char *path, struct bytes *content)
{
	AUTO_HANDLE HANDLE file = NULL;
	os_error error = open_file(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE,
				   OPEN_EXISTING, &file);
	return error == OS_OK ? win32_read_all(arena, file, content) : error;
}

os_error os_append_file(void *file, struct bytes content)
{
	os_error error = win32_write_all(file, content);
	return error == OS_OK ? win32_result(FlushFileBuffers(file)) : error;
}

os_error os_replace_file(const char *path, struct bytes content)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *draft = arena_printf(&arena, "%s.new", path);
	HANDLE file;
	os_error error = open_file(draft, GENERIC_WRITE, 0, CREATE_ALWAYS, &file);
	if (error == OS_OK)
		error = os_append_file(file, content);
	win32_close(&file);
	if (error != OS_OK)
		return error;
	return win32_result(MoveFileExW(win32_path(&arena, draft), win32_path(&arena, path),
					MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH));
}

os_error os_lock_file(const char *path, void **file)
{
	OVERLAPPED start = { 0 };
	os_error error = open_file(path, GENERIC_READ | GENERIC_WRITE,
				   FILE_SHARE_READ | FILE_SHARE_WRITE, OPEN_ALWAYS, file);
	if (error == OS_OK)
		error = win32_result(LockFileEx(*file, LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &start));
	if (error != OS_OK)
		win32_close(file);
	return error;
}

os_error os_hold_file(struct arena *arena, const char *path, void **file, struct bytes *content)
{
	os_error error =
		open_file(path, GENERIC_READ | GENERIC_WRITE | DELETE, 0, OPEN_ALWAYS, file);
	if (error == OS_OK)
		error = win32_read_all(arena, *file, content);
	if (error != OS_OK)
		win32_close(file);
	return error;
}

/* A journal that outlives this is undone once more, which does no harm. */
void os_release_file(void *held, bool remove)
{
	FILE_DISPOSITION_INFO disposition = { TRUE };
	if (remove)
		SetFileInformationByHandle(held, FileDispositionInfo, &disposition,
					   sizeof(disposition));
	CloseHandle(held);
}
