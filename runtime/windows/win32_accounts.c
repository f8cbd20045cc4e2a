/* Local accounts, their sealed passwords, and the runner's file. */
#include "runtime/windows/win32.h"

#include <lm.h>
#include <shlobj.h>
#include <string.h>
#include <wincrypt.h>

#define USERS_GROUP "S-1-5-32-545"

typedef BOOL WINAPI delete_profile_fn(LPCWSTR, LPCWSTR, LPCWSTR);

/* Accounts listed here stay off the sign-in screen. */
static const wchar_t hidden_accounts[] =
	L"SOFTWARE\\Microsoft\\Windows NT\\CurrentVersion\\Winlogon\\SpecialAccounts\\UserList";

os_error os_current_user(struct arena *arena, const char **sid)
{
	struct token_facts facts;
	os_error error = os_inspect(arena, GetCurrentProcess(), &facts);
	*sid = facts.user;
	return error;
}

/* The group's name depends on the system's language. */
static os_error join_users(struct arena *arena, wchar_t *account)
{
	wchar_t group[GNLEN + 1];
	wchar_t domain[GNLEN + 1];
	DWORD group_capacity = COUNT_OF(group);
	DWORD domain_capacity = COUNT_OF(domain);
	SID_NAME_USE use;
	if (!LookupAccountSidW(NULL, win32_sid(arena, USERS_GROUP), group, &group_capacity, domain,
			       &domain_capacity, &use))
		return win32_result(FALSE);
	LOCALGROUP_MEMBERS_INFO_3 member = { account };
	os_error error = NetLocalGroupAddMembers(NULL, group, 3, (BYTE *)&member, 1);
	return error == ERROR_MEMBER_IN_ALIAS ? OS_OK : error;
}

os_error os_create_account(const char *name, const char *password)
{
	AUTO_ARENA struct arena arena = { 0 };
	USER_INFO_1 user = {
		.usri1_name = host_widen(&arena, name),
		.usri1_password = host_widen(&arena, password),
		.usri1_priv = USER_PRIV_USER,
		.usri1_comment = host_widen(&arena, "Runs landstrip's sandboxed commands"),
		.usri1_flags = UF_SCRIPT | UF_DONT_EXPIRE_PASSWD | UF_PASSWD_CANT_CHANGE,
	};
	const DWORD shown = 0;
	os_error error = NetUserAdd(NULL, 1, (BYTE *)&user, NULL);
	if (error == OS_OK)
		error = join_users(&arena, user.usri1_name);
	if (error != OS_OK)
		return error;
	return (os_error)RegSetKeyValueW(HKEY_LOCAL_MACHINE, hidden_accounts, user.usri1_name,
					 REG_DWORD, &shown, sizeof(shown));
}

os_error os_find_account(struct arena *arena, const char *name, const char **sid)
{
	BYTE *answer = NULL;
	os_error error = NetUserGetInfo(NULL, host_widen(arena, name), 23, &answer);
	if (error != OS_OK)
		return error == NERR_UserNotFound ? OS_MISSING : error;
	*sid = win32_sid_text(arena, ((const USER_INFO_23 *)(void *)answer)->usri23_user_sid);
	NetApiBufferFree(answer);
	return **sid ? OS_OK : OS_BAD_DATA;
}

os_error os_remove_account(const char *name)
{
	AUTO_ARENA struct arena arena = { 0 };
	const wchar_t *wide = host_widen(&arena, name);
	delete_profile_fn *delete_profile = win32_function(L"userenv.dll", "DeleteProfileW");
	const char *sid;
	/* Usually there is no profile to delete. */
	if (delete_profile && os_find_account(&arena, name, &sid) == OS_OK)
		delete_profile(host_widen(&arena, sid), NULL, NULL);
	os_error error = NetUserDel(NULL, wide);
	if (error != OS_OK && error != NERR_UserNotFound)
		return error;
	RegDeleteKeyValueW(HKEY_LOCAL_MACHINE, hidden_accounts, wide);
	return OS_OK;
}

os_error os_seal(struct arena *arena, const char *secret, const char **sealed)
{
	DATA_BLOB plain = { (DWORD)strlen(secret), (BYTE *)arena_strdup(arena, secret) };
	DATA_BLOB closed;
	if (!CryptProtectData(&plain, NULL, NULL, NULL, NULL, CRYPTPROTECT_UI_FORBIDDEN, &closed))
		return win32_result(FALSE);
	*sealed = hex_of(arena, closed.pbData, closed.cbData);
	LocalFree(closed.pbData);
	return OS_OK;
}

os_error os_unseal(struct arena *arena, const char *sealed, const char **secret)
{
	struct bytes bytes = hex_bytes(arena, sealed);
	DATA_BLOB closed = { (DWORD)bytes.size, (BYTE *)bytes.data };
	DATA_BLOB plain;
	if (!CryptUnprotectData(&closed, NULL, NULL, NULL, NULL, CRYPTPROTECT_UI_FORBIDDEN, &plain))
		return win32_result(FALSE);
	*secret = arena_strndup(arena, (const char *)plain.pbData, plain.cbData);
	LocalFree(plain.pbData);
	return OS_OK;
}

os_error os_programs_folder(struct arena *arena, const char **path)
{
	return win32_known_folder(arena, CSIDL_PROGRAM_FILES, path);
}

/* Only the content is copied: the DACL must be the new folder's, and streams must stay behind. */
os_error os_copy_self(const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct bytes program;
	os_error error = os_load_file(&arena, win32_own_path(&arena), &program);
	return error == OS_OK ? os_replace_file(path, program) : error;
}
