/* What common tools take for granted and a confined token may lack. Doctor's child tries each. */
#include "runtime/windows/win32.h"

#define SECURITY_WIN32
#include <sspi.h>

#define PREPARE "Run `landstrip windows install --app-container`, and again after each restart"

/* The child's status is this plus a bit for each ability that it has, which no crash looks like. */
enum { ANSWERED = 64 };

static bool opens(const wchar_t *path, DWORD access)
{
	AUTO_HANDLE HANDLE file = CreateFileW(path, access, FILE_SHARE_READ | FILE_SHARE_WRITE,
					      NULL, OPEN_EXISTING, 0, NULL);
	return file != INVALID_HANDLE_VALUE;
}

static bool opens_null(void)
{
	return opens(L"NUL", GENERIC_READ | GENERIC_WRITE);
}

static bool sees_drive_root(void)
{
	wchar_t path[MAX_PATH];
	if (GetSystemDirectoryW(path, MAX_PATH) < 3)
		return false;
	path[3] = L'\0';
	return GetFileAttributesW(path) != INVALID_FILE_ATTRIBUTES;
}

static bool finds_final_paths(void)
{
	AUTO_HANDLE HANDLE folder = CreateFileW(L".", 0, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
						OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
	return GetFinalPathNameByHandleW(folder, NULL, 0, VOLUME_NAME_DOS) > 0;
}

/* With the default security descriptor, as Ninja and Node make theirs. */
static bool uses_named_pipes(void)
{
	AUTO_ARENA struct arena arena = { 0 };
	const wchar_t *name = host_widen(
		&arena, arena_printf(&arena, "\\\\.\\pipe\\landstrip-%lu", GetCurrentProcessId()));
	AUTO_HANDLE HANDLE server =
		CreateNamedPipeW(name, PIPE_ACCESS_INBOUND, 0, 1, 0, 0, 0, NULL);
	return server != INVALID_HANDLE_VALUE && opens(name, GENERIC_WRITE);
}

static bool has_schannel(void)
{
	ACQUIRE_CREDENTIALS_HANDLE_FN_W acquire =
		win32_function(L"secur32.dll", "AcquireCredentialsHandleW");
	wchar_t package[] = L"Schannel";
	CredHandle credentials;
	return acquire && acquire(NULL, package, SECPKG_CRED_OUTBOUND, NULL, NULL, NULL, NULL,
				  &credentials, NULL) == SEC_E_OK;
}

static const struct {
	const char *name;
	bool (*works)(void);
	struct lack lack;
} abilities[] = {
	{ "nullDevice",
	  opens_null,
	  { "A confined program cannot open NUL", "Git and Python fail", PREPARE } },
	{ "driveRoot",
	  sees_drive_root,
	  { "A confined program cannot look at the drive's root", "Node and cmd fail", PREPARE } },
	{ "finalPaths",
	  finds_final_paths,
	  { "A confined program cannot find a file's path", "Git and Cargo fail", PREPARE } },
	{ "namedPipes",
	  uses_named_pipes,
	  { "A confined program cannot use named pipes",
	    "Node, Cargo and Ninja cannot read their children's output, so --profile dev is "
	    "refused",
	    "Run `landstrip windows install` once, as an administrator" } },
	{ "schannel",
	  has_schannel,
	  { "A confined program cannot use Windows' own TLS",
	    "HTTPS fails in curl.exe, Cargo and .NET", "Download outside the sandbox" } },
};

int win32_probe(struct arena *arena, struct strings paths)
{
	for (size_t i = 0; i < paths.count; i++) {
		HANDLE file = CreateFileW(win32_path(arena, paths.items[i]), GENERIC_WRITE, 0, NULL,
					  CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
		win32_close(&file);
	}
	int status = ANSWERED;
	for (size_t i = 0; i < COUNT_OF(abilities); i++)
		status |= abilities[i].works() << i;
	return status;
}

void win32_report_abilities(struct arena *arena, uint32_t status, struct doctor_report *report)
{
	if (status >> COUNT_OF(abilities) != ANSWERED >> COUNT_OF(abilities))
		return;
	for (size_t i = 0; i < COUNT_OF(abilities); i++)
		doctor_add_feature(arena, report, abilities[i].name, status >> i & 1,
				   &abilities[i].lack);
}
