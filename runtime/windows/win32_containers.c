/* AppContainer profiles, and the machine's list of those that may reach loopback. */
#include "runtime/windows/win32.h"

typedef HRESULT WINAPI create_profile_fn(PCWSTR, PCWSTR, PCWSTR, PSID_AND_ATTRIBUTES, DWORD,
					 PSID *);
typedef HRESULT WINAPI delete_profile_fn(PCWSTR);
typedef DWORD WINAPI get_exemptions_fn(DWORD *, PSID_AND_ATTRIBUTES *);
typedef DWORD WINAPI set_exemptions_fn(DWORD, PSID_AND_ATTRIBUTES);

static os_error from_hresult(HRESULT result)
{
	if (SUCCEEDED(result))
		return OS_OK;
	return (os_error)(HRESULT_FACILITY(result) == FACILITY_WIN32 ? HRESULT_CODE(result)
								     : result);
}

os_error os_create_container(struct arena *arena, const char *name, const char **sid)
{
	create_profile_fn *create = win32_function(L"userenv.dll", "CreateAppContainerProfile");
	if (!create)
		return ERROR_CALL_NOT_IMPLEMENTED;
	const wchar_t *wide = host_widen(arena, name);
	PSID made;
	os_error error = from_hresult(create(wide, wide, L"A landstrip sandbox", NULL, 0, &made));
	if (error != OS_OK)
		return error;
	*sid = win32_sid_text(arena, made);
	FreeSid(made);
	return OS_OK;
}

os_error os_remove_container(const char *name)
{
	AUTO_ARENA struct arena arena = { 0 };
	delete_profile_fn *remove = win32_function(L"userenv.dll", "DeleteAppContainerProfile");
	os_error error = remove ? from_hresult(remove(host_widen(&arena, name))) : OS_OK;
	return error == OS_MISSING || error == ERROR_NOT_FOUND ? OS_OK : error;
}

static os_error edit_exemptions(struct arena *arena, PSID sid, bool exempt)
{
	static const wchar_t library[] = L"FirewallAPI.dll";
	get_exemptions_fn *get = win32_function(library, "NetworkIsolationGetAppContainerConfig");
	set_exemptions_fn *set = win32_function(library, "NetworkIsolationSetAppContainerConfig");
	if (!get || !set)
		return exempt ? ERROR_CALL_NOT_IMPLEMENTED : OS_OK;
	SID_AND_ATTRIBUTES *old = NULL;
	DWORD old_count = 0;
	os_error error = get(&old_count, &old);
	if (error != OS_OK)
		return error;

	SID_AND_ATTRIBUTES *list = arena_array(arena, SID_AND_ATTRIBUTES, old_count + 1);
	DWORD count = 0;
	for (DWORD i = 0; i < old_count; i++)
		if (!EqualSid(old[i].Sid, sid))
			list[count++] = old[i];
	if (exempt)
		list[count++].Sid = sid;
	if (count != old_count)
		error = set(count, list);
	for (DWORD i = 0; i < old_count; i++)
		HeapFree(GetProcessHeap(), 0, old[i].Sid);
	HeapFree(GetProcessHeap(), 0, old);
	return error;
}

/* The list is replaced whole, so two users' runs must not edit it at once. */
os_error os_exempt_loopback(const char *sid, bool exempt)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_HANDLE HANDLE mutex = CreateMutexW(NULL, FALSE, L"Global\\landstrip-loopback");
	if (!mutex || WaitForSingleObject(mutex, INFINITE) == WAIT_FAILED)
		return win32_result(FALSE);
	os_error error = edit_exemptions(&arena, win32_sid(&arena, sid), exempt);
	ReleaseMutex(mutex);
	return error;
}
