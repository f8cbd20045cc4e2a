/*
 * Opens to our AppContainers the few objects that most programs use and Windows closes to them. The
 * entries name a capability that only landstrip gives out, so other containers gain nothing.
 */
#include "runtime/windows/win32.h"

#include <winternl.h>

enum object_kind { DEVICE_OR_FOLDER, NAME_FOLDER, NAME_LINK };
enum { LETTERS = 26, QUERY = READ_CONTROL | 0x1, TRAVERSE = 0x2 };

static os_error open_by_name(struct arena *arena, enum object_kind kind, const char *name,
			     HANDLE *handle)
{
	const ACCESS_MASK access = READ_CONTROL | WRITE_DAC;
	UNICODE_STRING text;
	RtlInitUnicodeString(&text, host_widen(arena, name));
	OBJECT_ATTRIBUTES object = { .Length = sizeof(object),
				     .ObjectName = &text,
				     .Attributes = OBJ_CASE_INSENSITIVE };
	IO_STATUS_BLOCK io;
	if (kind == DEVICE_OR_FOLDER)
		return RtlNtStatusToDosError(NtOpenFile(handle, access, &object, &io,
							FILE_SHARE_READ | FILE_SHARE_WRITE, 0));
	NTSTATUS(NTAPI * open)
	(HANDLE *, ACCESS_MASK, OBJECT_ATTRIBUTES *) =
		win32_function(L"ntdll.dll", kind == NAME_FOLDER ? "NtOpenDirectoryObject"
								 : "NtOpenSymbolicLinkObject");
	return open ? RtlNtStatusToDosError(open(handle, access, &object)) : ERROR_PROC_NOT_FOUND;
}

static os_error set_access(struct arena *arena, HANDLE handle, uint32_t mask)
{
	struct bytes sid = sid_binary(arena, sid_of_capability(arena, HOST_CAPABILITY));
	const struct sids capability = { &sid, 1 };
	const struct os_object object = { .handle = handle };
	struct acl_access found, wanted = { .self.allow = mask };
	struct bytes acl;
	os_error error = os_read_acl(arena, &object, &acl);
	if (error != OS_OK || !acl.data)
		return error;
	if (!acl_access(acl, capability, &found))
		return OS_BAD_DATA;
	if (access_equal(&found, &wanted))
		return OS_OK;
	return acl_replace(arena, acl, capability, &wanted, &acl) ? os_write_acl(&object, acl)
								  : OS_BAD_DATA;
}

/* What is missing, such as the global name of one logon session's drive, needs no entry. */
static bool prepare(const struct loader *loader, bool present, enum object_kind kind,
		    const char *name, uint32_t mask)
{
	AUTO_HANDLE HANDLE handle = NULL;
	os_error error = open_by_name(loader->arena, kind, name, &handle);
	return error == OS_MISSING || error == ERROR_PATH_NOT_FOUND ||
	       loader_did(loader,
			  error == OS_OK ? set_access(loader->arena, handle, present ? mask : 0)
					 : error,
			  "change the access list of %s", name);
}

/* A root can then be looked at and crossed, but not listed, and nothing inherits the entry. */
static bool prepare_drive(const struct loader *loader, bool present, char letter)
{
	struct arena *arena = loader->arena;
	const char *link = arena_printf(arena, "\\GLOBAL??\\%c:", letter);
	return GetDriveTypeA(arena_printf(arena, "%c:\\", letter)) != DRIVE_FIXED ||
	       (prepare(loader, present, NAME_LINK, link, QUERY) &&
		prepare(loader, present, DEVICE_OR_FOLDER, arena_printf(arena, "%s\\", link),
			MASK_PASS));
}

bool win32_prepare_host(const struct loader *loader, bool present)
{
	bool done = prepare(loader, present, DEVICE_OR_FOLDER, "\\Device\\Null",
			    MASK_READ | FILE_GENERIC_WRITE);
	for (int i = 0; i < LETTERS; i++)
		done &= prepare_drive(loader, present, (char)('A' + i));
	/* GetFinalPathNameByHandle asks the mount manager for a volume's letter. */
	done &= prepare(loader, present, NAME_FOLDER, "\\GLOBAL??", QUERY | TRAVERSE);
	done &= prepare(loader, present, NAME_LINK, "\\GLOBAL??\\MountPointManager", QUERY);
	done &= prepare(loader, present, DEVICE_OR_FOLDER, "\\Device\\MountPointManager",
			FILE_GENERIC_READ);
	return done;
}
