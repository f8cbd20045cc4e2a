/* Builds the one call that creates a suspended program, with its token and its handles. */
#include "runtime/windows/win32.h"

#include <io.h>
#include <string.h>

#include "targets/windows/path.h"

enum { STANDARD_STREAMS = 3, MOST_ATTRIBUTES = 4 };

/* An attribute list points at its values, so they all live here. */
struct creation {
	struct arena *arena;
	STARTUPINFOEXW startup;
	HANDLE *handles;
	size_t handle_count;
	SECURITY_CAPABILITIES container;
	DWORD packages_policy;
	DWORD64 mitigations;
	HANDLE token;
};

/* An inheritable copy; NULL for a stream that is closed. */
static HANDLE pass_handle(struct creation *creation, HANDLE handle)
{
	HANDLE self = GetCurrentProcess();
	HANDLE copy;
	if (!handle || handle == INVALID_HANDLE_VALUE ||
	    !DuplicateHandle(self, handle, self, &copy, 0, TRUE, DUPLICATE_SAME_ACCESS))
		return NULL;
	*arena_push(creation->arena, creation->handles, creation->handle_count) = copy;
	return copy;
}

static unsigned char descriptor_flags(HANDLE handle)
{
	enum { IS_OPEN = 0x1, IS_PIPE = 0x8, IS_DEVICE = 0x40 };
	DWORD type = GetFileType(handle);
	return IS_OPEN | (type == FILE_TYPE_PIPE ? IS_PIPE : 0) |
	       (type == FILE_TYPE_CHAR ? IS_DEVICE : 0);
}

/* C runtimes find their descriptors in a table: a count, then flags, then handles. */
static os_error pass_descriptors(struct creation *creation, const struct child_request *request)
{
	int count = STANDARD_STREAMS;
	for (size_t i = 0; i < request->inherit_count; i++)
		count = request->inherit[i] >= count ? request->inherit[i] + 1 : count;
	size_t size = sizeof(count) + (size_t)count * (1 + sizeof(HANDLE));
	if (size > UINT16_MAX)
		return ERROR_TOO_MANY_OPEN_FILES;
	unsigned char *table = memcpy(arena_alloc(creation->arena, size, 1), &count, sizeof(count));
	unsigned char *flags = table + sizeof(count);
	unsigned char *handles = memset(flags + count, 0xff, (size_t)count * sizeof(HANDLE));
	for (size_t i = 0; i < request->inherit_count; i++) {
		int fd = request->inherit[i];
		HANDLE handle = pass_handle(creation, (HANDLE)_get_osfhandle(fd));
		if (!handle)
			return ERROR_INVALID_HANDLE;
		flags[fd] = descriptor_flags(handle);
		memcpy(handles + (size_t)fd * sizeof(handle), (const void *)&handle,
		       sizeof(handle));
	}
	creation->startup.StartupInfo.cbReserved2 = (WORD)size;
	creation->startup.StartupInfo.lpReserved2 = table;
	return OS_OK;
}

static BOOL set_attribute(struct creation *creation, DWORD_PTR attribute, void *value, size_t size)
{
	return UpdateProcThreadAttribute(creation->startup.lpAttributeList, 0, attribute, value,
					 size, NULL, NULL);
}

static BOOL set_container(struct creation *creation, const struct run_identity *identity)
{
	struct arena *arena = creation->arena;
	struct strings sids = identity->capabilities;
	SID_AND_ATTRIBUTES *capabilities = arena_array(arena, SID_AND_ATTRIBUTES, sids.count);
	for (size_t i = 0; i < sids.count; i++)
		capabilities[i] =
			(SID_AND_ATTRIBUTES){ win32_sid(arena, sids.items[i]), SE_GROUP_ENABLED };
	creation->container = (SECURITY_CAPABILITIES){
		.AppContainerSid = win32_sid(arena, identity->sid),
		.Capabilities = sids.count ? capabilities : NULL,
		.CapabilityCount = (DWORD)sids.count,
	};
	creation->packages_policy = PROCESS_CREATION_ALL_APPLICATION_PACKAGES_OPT_OUT;
	/* The stricter mitigations stop GUI, MinGW and MSYS tools. */
	creation->mitigations =
		PROCESS_CREATION_MITIGATION_POLICY_EXTENSION_POINT_DISABLE_ALWAYS_ON |
		PROCESS_CREATION_MITIGATION_POLICY_FONT_DISABLE_ALWAYS_ON |
		PROCESS_CREATION_MITIGATION_POLICY_IMAGE_LOAD_NO_REMOTE_ALWAYS_ON;
	return set_attribute(creation, PROC_THREAD_ATTRIBUTE_SECURITY_CAPABILITIES,
			     &creation->container, sizeof(creation->container)) &&
	       set_attribute(creation, PROC_THREAD_ATTRIBUTE_MITIGATION_POLICY,
			     &creation->mitigations, sizeof(creation->mitigations)) &&
	       (!identity->lpac ||
		set_attribute(creation, PROC_THREAD_ATTRIBUTE_ALL_APPLICATION_PACKAGES_POLICY,
			      &creation->packages_policy, sizeof(creation->packages_policy)));
}

static os_error set_attributes(struct creation *creation, const struct child_request *request)
{
	SIZE_T size = 0;
	InitializeProcThreadAttributeList(NULL, MOST_ATTRIBUTES, 0, &size);
	LPPROC_THREAD_ATTRIBUTE_LIST list = arena_alloc(creation->arena, size, 1);
	if (!InitializeProcThreadAttributeList(list, MOST_ATTRIBUTES, 0, &size))
		return win32_result(FALSE);
	creation->startup.lpAttributeList = list;
	return win32_result((!creation->handle_count ||
			     set_attribute(creation, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
					   (void *)creation->handles,
					   creation->handle_count * sizeof(HANDLE))) &&
			    (request->confinement != CONFINE_CONTAINER ||
			     set_container(creation, &request->identity)));
}

static void *environment_block(struct arena *arena, struct strings variables)
{
	struct text block = { .arena = arena };
	winpaths_sort(&variables);
	for (size_t i = 0; i < variables.count; i++) {
		const wchar_t *wide = host_widen(arena, variables.items[i]);
		text_add_bytes(&block, wide, (wcslen(wide) + 1) * sizeof(*wide));
	}
	text_add_bytes(&block, L"\0", sizeof(L"\0"));
	return block.data;
}

/* "station\desktop", or NULL. Loaded late, since a confined copy of us may not have user32. */
static wchar_t *own_desktop(struct arena *arena)
{
	__typeof__(GetProcessWindowStation) *station =
		win32_function(L"user32.dll", "GetProcessWindowStation");
	__typeof__(GetThreadDesktop) *desktop = win32_function(L"user32.dll", "GetThreadDesktop");
	__typeof__(GetUserObjectInformationW) *describe =
		win32_function(L"user32.dll", "GetUserObjectInformationW");
	wchar_t names[2][MAX_PATH];
	if (!station || !desktop || !describe ||
	    !describe(station(), UOI_NAME, names[0], sizeof(names[0]), NULL) ||
	    !describe(desktop(GetCurrentThreadId()), UOI_NAME, names[1], sizeof(names[1]), NULL))
		return NULL;
	return host_widen(arena, arena_printf(arena, "%s\\%s", host_narrow(arena, names[0]),
					      host_narrow(arena, names[1])));
}

static os_error create(struct creation *creation, const struct child_request *request,
		       struct os_child *child)
{
	struct arena *arena = creation->arena;
	const wchar_t *application = host_widen(arena, request->line.application);
	wchar_t *line = host_widen(arena, request->line.text);
	const wchar_t *cwd =
		request->cwd ? host_widen(arena, winpath_native(arena, request->cwd)) : NULL;
	void *environment = environment_block(arena, request->environment);
	const DWORD flags =
		CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
	BOOL inherit = creation->handle_count > 0;
	STARTUPINFOW *startup = &creation->startup.StartupInfo;
	/* Under a restricted token, PowerShell and others fail to start unless it is named. */
	startup->lpDesktop = creation->token ? own_desktop(arena) : NULL;
	PROCESS_INFORMATION made;
	BOOL created = creation->token ? CreateProcessAsUserW(creation->token, application, line,
							      NULL, NULL, inherit, flags,
							      environment, cwd, startup, &made)
				       : CreateProcessW(application, line, NULL, NULL, inherit,
							flags, environment, cwd, startup, &made);
	if (created)
		*child = (struct os_child){ .process = made.hProcess, .thread = made.hThread };
	return win32_result(created);
}

os_error os_spawn(struct arena *arena, const struct child_request *request, struct os_child *child)
{
	if (request->confinement == CONFINE_ACCOUNT)
		return win32_runner_spawn(arena, request, child);
	struct creation creation = { arena, .startup.StartupInfo.cb = sizeof(STARTUPINFOEXW) };
	STARTUPINFOW *startup = &creation.startup.StartupInfo;
	startup->dwFlags = STARTF_USESTDHANDLES;
	startup->hStdInput = pass_handle(&creation, GetStdHandle(STD_INPUT_HANDLE));
	startup->hStdOutput = pass_handle(&creation, GetStdHandle(STD_OUTPUT_HANDLE));
	startup->hStdError = pass_handle(&creation, GetStdHandle(STD_ERROR_HANDLE));
	os_error error = request->inherit_count ? pass_descriptors(&creation, request) : OS_OK;
	if (error == OS_OK && request->confinement == CONFINE_WRITES)
		error = win32_restricted_token(arena, request, &creation.token);
	if (error == OS_OK)
		error = set_attributes(&creation, request);
	if (error == OS_OK)
		error = create(&creation, request, child);

	if (creation.startup.lpAttributeList)
		DeleteProcThreadAttributeList(creation.startup.lpAttributeList);
	for (size_t i = 0; i < creation.handle_count; i++)
		CloseHandle(creation.handles[i]);
	win32_close(&creation.token);
	return error;
}
