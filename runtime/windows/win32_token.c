/* Makes write-restricted tokens, and reads any token back. */
#include "runtime/windows/win32.h"

/* NULL on failure. */
static void *token_part(struct arena *arena, HANDLE token, TOKEN_INFORMATION_CLASS part)
{
	DWORD size = 256;
	for (int attempt = 0; attempt < 2; attempt++) {
		void *answer = arena_alloc(arena, size, 1);
		if (GetTokenInformation(token, part, answer, size, &size))
			return answer;
	}
	return NULL;
}

/* Those with all the attributes given. */
static struct strings group_sids(struct arena *arena, const TOKEN_GROUPS *groups, DWORD attributes)
{
	struct strings sids = { 0 };
	for (DWORD i = 0; groups && i < groups->GroupCount; i++) {
		const SID_AND_ATTRIBUTES *group = groups->Groups + i;
		if ((group->Attributes & attributes) == attributes)
			strings_add(arena, &sids, win32_sid_text(arena, group->Sid));
	}
	return sids;
}

/* No query tells an LPAC on every release; but it alone is not one of "all packages". */
static bool is_less_privileged(HANDLE token)
{
	AUTO_LOCAL PSECURITY_DESCRIPTOR descriptor = NULL;
	AUTO_HANDLE HANDLE copy = NULL;
	GENERIC_MAPPING mapping = { 0 };
	PRIVILEGE_SET privileges;
	DWORD size = sizeof(privileges);
	DWORD granted = 0;
	BOOL allowed = FALSE;
	return win32_descriptor("O:SYG:SYD:(A;;0x3;;;WD)(A;;0x1;;;" SID_ALL_PACKAGES
				")(A;;0x2;;;" SID_ALL_RESTRICTED_PACKAGES ")",
				&descriptor, NULL) == OS_OK &&
	       DuplicateToken(token, SecurityIdentification, &copy) &&
	       AccessCheck(descriptor, copy, MAXIMUM_ALLOWED, &mapping, &privileges, &size,
			   &granted, &allowed) &&
	       allowed && granted == 0x2;
}

os_error os_inspect(struct arena *arena, void *process, struct token_facts *facts)
{
	AUTO_HANDLE HANDLE token = NULL;
	const TOKEN_USER *user = NULL;
	DWORD contained = 0;
	DWORD size;
	*facts = (struct token_facts){ 0 };
	if (!OpenProcessToken(process, TOKEN_QUERY, &token) ||
	    !(user = token_part(arena, token, TokenUser)))
		return win32_result(FALSE);
	facts->user = win32_sid_text(arena, user->User.Sid);
	if (IsTokenRestricted(token))
		facts->restricting =
			group_sids(arena, token_part(arena, token, TokenRestrictedSids), 0);
	if (!GetTokenInformation(token, TokenIsAppContainer, &contained, sizeof(contained),
				 &size) ||
	    !contained)
		return OS_OK;
	win32_close(&token);
	if (!OpenProcessToken(process, TOKEN_QUERY | TOKEN_DUPLICATE, &token))
		return win32_result(FALSE);
	const TOKEN_APPCONTAINER_INFORMATION *package =
		token_part(arena, token, TokenAppContainerSid);
	const TOKEN_GROUPS *capabilities = token_part(arena, token, TokenCapabilities);
	if (!package || !capabilities)
		return win32_result(FALSE);
	facts->package = win32_sid_text(arena, package->TokenAppContainer);
	facts->capabilities = group_sids(arena, capabilities, 0);
	facts->lpac = is_less_privileged(token);
	return OS_OK;
}

/* The program's own pipes and processes must pass the second check too. */
static os_error set_default_dacl(struct arena *arena, HANDLE token, const char *sid)
{
	AUTO_LOCAL PSECURITY_DESCRIPTOR descriptor = NULL;
	const TOKEN_USER *user = token_part(arena, token, TokenUser);
	if (!user)
		return win32_result(FALSE);
	os_error error =
		win32_descriptor(arena_printf(arena, "D:(A;;GA;;;SY)(A;;GA;;;%s)(A;;GA;;;%s)",
					      win32_sid_text(arena, user->User.Sid), sid),
				 &descriptor, NULL);
	TOKEN_DEFAULT_DACL dacl;
	BOOL present;
	BOOL defaulted;
	if (error != OS_OK)
		return error;
	return win32_result(
		GetSecurityDescriptorDacl(descriptor, &present, &dacl.DefaultDacl, &defaulted) &&
		SetTokenInformation(token, TokenDefaultDacl, &dacl, sizeof(dacl)));
}

os_error win32_restricted_token(struct arena *arena, const struct child_request *request,
				HANDLE *token)
{
	const struct run_identity *identity = &request->identity;
	AUTO_HANDLE HANDLE own = NULL;
	if (!OpenProcessToken(GetCurrentProcess(),
			      TOKEN_QUERY | TOKEN_DUPLICATE | TOKEN_ASSIGN_PRIMARY |
				      TOKEN_ADJUST_DEFAULT,
			      &own))
		return win32_result(FALSE);
	/* The desktop admits the logon SID, and NUL and the system's services admit Everyone. */
	struct strings sids =
		group_sids(arena, token_part(arena, own, TokenGroups), SE_GROUP_LOGON_ID);
	strings_add(arena, &sids, SID_EVERYONE);
	strings_add(arena, &sids, identity->sid);
	/*
	 * By default only its owner can write to a named pipe. This also gives the account an owner's
	 * rights over its old files; for the user's own SID it would undo the whole restriction.
	 */
	if (request->named_pipes && identity->account_sid)
		strings_add(arena, &sids, identity->account_sid);
	SID_AND_ATTRIBUTES *restricting = arena_array(arena, SID_AND_ATTRIBUTES, sids.count);
	for (size_t i = 0; i < sids.count; i++)
		restricting[i].Sid = win32_sid(arena, sids.items[i]);
	if (!CreateRestrictedToken(own, DISABLE_MAX_PRIVILEGE | LUA_TOKEN | WRITE_RESTRICTED, 0,
				   NULL, 0, NULL, (DWORD)sids.count, restricting, token))
		return win32_result(FALSE);
	return set_default_dacl(arena, *token, identity->sid);
}

bool win32_is_elevated(void)
{
	AUTO_HANDLE HANDLE token = NULL;
	TOKEN_ELEVATION elevation;
	DWORD size;
	return OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token) &&
	       GetTokenInformation(token, TokenElevation, &elevation, sizeof(elevation), &size) &&
	       elevation.TokenIsElevated;
}

os_error win32_shield_self(void)
{
	/* An ACE for OWNER RIGHTS also takes away the owner's right to change the DACL. */
	AUTO_LOCAL PSECURITY_DESCRIPTOR descriptor = NULL;
	os_error error = win32_descriptor("D:P(A;;GA;;;SY)(A;;GA;;;BA)(A;;0x101001;;;S-1-3-4)",
					  &descriptor, NULL);
	if (error != OS_OK)
		return error;
	return win32_result(
		SetKernelObjectSecurity(GetCurrentProcess(), DACL_SECURITY_INFORMATION,
					descriptor) &&
		SetKernelObjectSecurity(GetCurrentThread(), DACL_SECURITY_INFORMATION, descriptor));
}
