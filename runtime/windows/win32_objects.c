/* Files by handle. Children are opened from their folder's handle, which Win32 cannot do. */
#include "runtime/windows/win32.h"

#include <string.h>
#include <winioctl.h>
#include <winternl.h>

#include "targets/windows/path.h"

enum { LIST_BUFFER = 16 * 1024, DEEPEST = 2048 };

static os_error open_handle(HANDLE parent, const char *name, ACCESS_MASK access, HANDLE *handle)
{
	AUTO_ARENA struct arena arena = { 0 };
	if (!parent)
		name = arena_printf(&arena, "\\??\\%s", winpath_native(&arena, name));
	wchar_t *wide = host_widen(&arena, name);
	size_t size = wcslen(wide) * sizeof(*wide);
	if (size > UINT16_MAX)
		return ERROR_FILENAME_EXCED_RANGE;
	UNICODE_STRING text = { (USHORT)size, (USHORT)size, wide };
	OBJECT_ATTRIBUTES attributes = { .Length = sizeof(attributes),
					 .RootDirectory = parent,
					 .ObjectName = &text,
					 .Attributes = OBJ_CASE_INSENSITIVE };
	IO_STATUS_BLOCK io;
	NTSTATUS status =
		NtOpenFile(handle, access | SYNCHRONIZE | FILE_READ_ATTRIBUTES, &attributes, &io,
			   FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
			   FILE_OPEN_REPARSE_POINT | FILE_SYNCHRONOUS_IO_NONALERT);
	if (NT_SUCCESS(status))
		return OS_OK;
	*handle = NULL;
	ULONG error = RtlNtStatusToDosError(status);
	bool absent = error == ERROR_PATH_NOT_FOUND || error == ERROR_INVALID_NAME;
	return absent ? OS_MISSING : error;
}

/* Other reparse points, such as a cloud folder's, stay where they are. */
static enum entry_type type_of(DWORD attributes, DWORD tag)
{
	if ((attributes & FILE_ATTRIBUTE_REPARSE_POINT) && IsReparseTagNameSurrogate(tag))
		return ENTRY_LINK;
	return attributes & FILE_ATTRIBUTE_DIRECTORY ? ENTRY_FOLDER : ENTRY_OTHER;
}

static os_error open_with(HANDLE parent, const char *name, ACCESS_MASK access,
			  struct os_object *object)
{
	BY_HANDLE_FILE_INFORMATION about;
	FILE_ATTRIBUTE_TAG_INFO tag = { 0 };
	*object = (struct os_object){ 0 };
	os_error error = open_handle(parent, name, access, &object->handle);
	if (error != OS_OK)
		return error;
	error = win32_result(GetFileInformationByHandle(object->handle, &about));
	if (error == OS_OK && (about.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT))
		error = win32_result(GetFileInformationByHandleEx(
			object->handle, FileAttributeTagInfo, &tag, sizeof(tag)));
	if (error != OS_OK) {
		win32_close(&object->handle);
		return error;
	}
	object->type = type_of(about.dwFileAttributes, tag.ReparseTag);
	object->linked = object->type != ENTRY_FOLDER && about.nNumberOfLinks > 1;
	return OS_OK;
}

static const char *real_path(struct arena *arena, HANDLE handle)
{
	DWORD capacity = GetFinalPathNameByHandleW(handle, NULL, 0, FILE_NAME_NORMALIZED) + 1;
	wchar_t *path = arena_array(arena, wchar_t, capacity + 1);
	GetFinalPathNameByHandleW(handle, path, capacity, FILE_NAME_NORMALIZED);
	return winpath_from_native(arena, host_narrow(arena, path));
}

os_error os_open_object(const struct os_object *parent, const char *name, bool edit,
			struct os_object *object)
{
	AUTO_ARENA struct arena arena = { 0 };
	os_error error = open_with(parent ? parent->handle : NULL, name,
				   READ_CONTROL | (edit ? WRITE_DAC : 0), object);
	/* A folder on the way may have become a link since the policy was bound. */
	if (error != OS_OK || parent || winpath_equal(real_path(&arena, object->handle), name))
		return error;
	win32_close(&object->handle);
	return ERROR_CANT_RESOLVE_FILENAME;
}

void os_close_object(const struct os_object *object)
{
	CloseHandle(object->handle);
}

static void add_entries(struct arena *arena, const unsigned char *at, struct listing *listing)
{
	for (ULONG next = 1; next; at += next) {
		const FILE_ID_BOTH_DIR_INFO *entry = (const void *)at;
		wchar_t *wide = arena_alloc(arena, entry->FileNameLength + sizeof(wchar_t), 1);
		memcpy(wide, at + offsetof(FILE_ID_BOTH_DIR_INFO, FileName), entry->FileNameLength);
		const char *name = host_narrow(arena, wide);
		/* A reparse point has its tag in the place of EaSize. */
		if (!name_is_dots(name))
			*arena_push(arena, listing->items, listing->count) =
				(struct child_entry){ name, type_of(entry->FileAttributes,
								    entry->EaSize) };
		next = entry->NextEntryOffset;
	}
}

os_error os_list_folder(struct arena *arena, const struct os_object *folder,
			struct listing *listing)
{
	AUTO_HANDLE HANDLE handle = NULL;
	unsigned char *buffer = arena_alloc(arena, LIST_BUFFER, 1);
	os_error error = open_handle(folder->handle, "", FILE_LIST_DIRECTORY, &handle);
	while (error == OS_OK) {
		error = win32_result(GetFileInformationByHandleEx(handle, FileIdBothDirectoryInfo,
								  buffer, LIST_BUFFER));
		if (error == OS_OK)
			add_entries(arena, buffer, listing);
	}
	return error == ERROR_NO_MORE_FILES ? OS_OK : error;
}

static os_error read_descriptor(struct arena *arena, HANDLE handle,
				PSECURITY_DESCRIPTOR *descriptor)
{
	os_error error = ERROR_INSUFFICIENT_BUFFER;
	for (DWORD size = 1024; error == ERROR_INSUFFICIENT_BUFFER;) {
		*descriptor = arena_alloc(arena, size, 1);
		error = win32_result(GetKernelObjectSecurity(handle, DACL_SECURITY_INFORMATION,
							     *descriptor, size, &size));
	}
	return error;
}

os_error os_read_acl(struct arena *arena, const struct os_object *object, struct bytes *acl)
{
	PSECURITY_DESCRIPTOR descriptor;
	PACL dacl = NULL;
	BOOL present = FALSE;
	BOOL defaulted;
	os_error error = read_descriptor(arena, object->handle, &descriptor);
	if (error == OS_OK)
		error = win32_result(
			GetSecurityDescriptorDacl(descriptor, &present, &dacl, &defaulted));
	*acl = (struct bytes){ 0 };
	if (present && dacl)
		*acl = (struct bytes){ (const unsigned char *)dacl, dacl->AclSize };
	return error;
}

os_error os_write_acl(const struct os_object *object, struct bytes acl)
{
	AUTO_ARENA struct arena arena = { 0 };
	PSECURITY_DESCRIPTOR old;
	SECURITY_DESCRIPTOR_CONTROL control;
	DWORD revision;
	os_error error = read_descriptor(&arena, object->handle, &old);
	if (error == OS_OK)
		error = win32_result(GetSecurityDescriptorControl(old, &control, &revision));
	if (error != OS_OK)
		return error;

	SECURITY_DESCRIPTOR changed = {
		.Revision = SECURITY_DESCRIPTOR_REVISION,
		.Control =
			SE_DACL_PRESENT | (control & (SE_DACL_PROTECTED | SE_DACL_AUTO_INHERITED)),
		.Dacl = (PACL)acl.data,
	};
	/* The kernel clears the first of these flags unless it is given the second too. */
	if (control & SE_DACL_AUTO_INHERITED)
		changed.Control |= SE_DACL_AUTO_INHERIT_REQ;
	return win32_result(
		SetKernelObjectSecurity(object->handle, DACL_SECURITY_INFORMATION, &changed));
}

/* NULL unless it is a symlink or junction that stays on local drives. */
static const char *link_target(struct arena *arena, HANDLE link, const char *path)
{
	enum { NAME_OFFSET = 8, NAME_SIZE = 10, JUNCTION_NAMES = 16, SYMLINK_NAMES = 20 };
	unsigned char *data = arena_alloc(arena, MAXIMUM_REPARSE_DATA_BUFFER_SIZE, 1);
	DWORD size;
	if (!DeviceIoControl(link, FSCTL_GET_REPARSE_POINT, NULL, 0, data,
			     MAXIMUM_REPARSE_DATA_BUFFER_SIZE, &size, NULL))
		return NULL;
	uint32_t tag = word_load(data, 4);
	size_t start = word_load(data + NAME_OFFSET, 2) +
		       (tag == IO_REPARSE_TAG_SYMLINK ? SYMLINK_NAMES : JUNCTION_NAMES);
	size_t length = word_load(data + NAME_SIZE, 2);
	if ((tag != IO_REPARSE_TAG_SYMLINK && tag != IO_REPARSE_TAG_MOUNT_POINT) || !length ||
	    start + length > size)
		return NULL;

	wchar_t *wide =
		memcpy(arena_alloc(arena, length + 2 * sizeof(*wide), 1), data + start, length);
	const char *target = winpath_from_native(arena, host_narrow(arena, wide));
	if (target[0] != '/')
		return target;
	return target[1] == '/' || target[1] == '?' ? NULL
						    : arena_printf(arena, "%.2s%s", path, target);
}

static struct entry alias_of(const char *path)
{
	return (struct entry){ .type = ENTRY_LINK, .target = path, .fixed = true };
}

/* Short names, substituted drives and other spellings are shown as links to the real one. */
struct entry os_look(struct arena *arena, const char *path)
{
	if (!winpath_has_drive(path)) {
		/* "/x" is on the drive of the starting directory. */
		const char *here = win32_full_path(arena, ".");
		if (!winpath_has_drive(here) || path[0] != '/')
			return (struct entry){ .type = ENTRY_MISSING };
		return alias_of(arena_printf(arena, "%.2s%s", here, path));
	}
	struct os_object object;
	os_error error = open_with(NULL, path, 0, &object);
	if (error != OS_OK)
		return (struct entry){ .type = error == OS_MISSING ? ENTRY_MISSING : ENTRY_OTHER };

	struct entry entry = { .type = object.type };
	const char *real = real_path(arena, object.handle);
	if (winpath_has_drive(real) && !winpath_equal(real, path))
		entry = alias_of(real);
	else if (entry.type == ENTRY_LINK &&
		 !(entry.target = link_target(arena, object.handle, path)))
		entry.type = ENTRY_OTHER;
	os_close_object(&object);
	return entry;
}

static os_error dispose(HANDLE handle)
{
	/* FileDispositionInfoEx: delete, at once even if it is open, and even if it is read-only. */
	enum { DISPOSITION_EX = 21 };
	DWORD flags = 0x13;
	FILE_DISPOSITION_INFO plain = { TRUE };
	return win32_result(
		SetFileInformationByHandle(handle, (FILE_INFO_BY_HANDLE_CLASS)DISPOSITION_EX,
					   &flags, sizeof(flags)) ||
		SetFileInformationByHandle(handle, FileDispositionInfo, &plain, sizeof(plain)));
}

static os_error remove_at(HANDLE parent, const char *name, unsigned depth)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct os_object object;
	struct listing children = { 0 };
	if (depth > DEEPEST)
		return ERROR_FILENAME_EXCED_RANGE;
	os_error error = open_with(parent, name, DELETE, &object);
	if (error != OS_OK)
		return error == OS_MISSING ? OS_OK : error;
	if (object.type == ENTRY_FOLDER)
		error = os_list_folder(&arena, &object, &children);
	for (size_t i = 0; error == OS_OK && i < children.count; i++)
		error = remove_at(object.handle, children.items[i].name, depth + 1);
	if (error == OS_OK)
		error = dispose(object.handle);
	os_close_object(&object);
	return error;
}

os_error os_remove_tree(const char *path)
{
	return remove_at(NULL, path, 0);
}
