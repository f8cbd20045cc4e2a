/* The program that the Windows tests confine. It does one thing, and exits 0 if that worked. */
#include <winsock2.h>

#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

enum { REFUSED = 10, BAD_USE = 11 };

static BOOL opens(const wchar_t *path, DWORD access, DWORD disposition)
{
	HANDLE file = CreateFileW(path, access, FILE_SHARE_READ, NULL, disposition,
				  FILE_FLAG_BACKUP_SEMANTICS, NULL);
	DWORD count;
	if (file == INVALID_HANDLE_VALUE)
		return FALSE;
	BOOL done = access != GENERIC_WRITE || WriteFile(file, "changed", 7, &count, NULL);
	return CloseHandle(file) && done;
}

static BOOL read_file(wchar_t **words)
{
	return opens(words[0], GENERIC_READ, OPEN_EXISTING);
}

static BOOL write_file(wchar_t **words)
{
	return opens(words[0], GENERIC_WRITE, OPEN_ALWAYS);
}

static BOOL edit_dacl(wchar_t **words)
{
	return opens(words[0], WRITE_DAC, OPEN_EXISTING);
}

static BOOL delete_file(wchar_t **words)
{
	return DeleteFileW(words[0]);
}

static BOOL rename_file(wchar_t **words)
{
	return MoveFileW(words[0], words[1]);
}

static BOOL connect_loopback(wchar_t **words)
{
	WSADATA about;
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons((u_short)_wtoi(words[0])),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	return WSAStartup(MAKEWORD(2, 2), &about) == 0 &&
	       connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address,
		       sizeof(address)) == 0;
}

/* In UTF-8, each followed by a NUL. */
static BOOL print_words(wchar_t **words)
{
	static char text[0x20000];
	for (; *words; words++)
		fwrite(text, 1,
		       WideCharToMultiByte(CP_UTF8, 0, *words, -1, text, sizeof(text), NULL, NULL),
		       stdout);
	return fflush(stdout) == 0;
}

static BOOL print_variable(wchar_t **words)
{
	wchar_t *value[] = { _wgetenv(words[0]), NULL };
	return value[0] && print_words(value);
}

static BOOL write_descriptor(wchar_t **words)
{
	return _write(_wtoi(words[0]), "passed", 6) == 6;
}

static BOOL exit_with(wchar_t **words)
{
	exit(_wtoi(words[0]));
}

/* Says that it runs, and goes on with the next words once its input ends. */
static BOOL perform(wchar_t **words);
static BOOL pause_then(wchar_t **words)
{
	puts("running");
	fflush(stdout);
	while (getchar() != EOF)
		;
	return !*words || perform(words);
}

static BOOL sleep_forever(wchar_t **words)
{
	(void)words;
	Sleep(INFINITE);
	return FALSE;
}

/* Leaves a process behind that holds this one's output open. */
static BOOL leave_child(wchar_t **words)
{
	(void)words;
	wchar_t self[MAX_PATH];
	wchar_t line[] = L"probe sleep";
	STARTUPINFOW startup = { .cb = sizeof(startup) };
	PROCESS_INFORMATION made;
	return GetModuleFileNameW(NULL, self, MAX_PATH) &&
	       CreateProcessW(self, line, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &made) &&
	       printf("%lu", made.dwProcessId) > 0;
}

static BOOL perform(wchar_t **words)
{
	static const struct {
		const wchar_t *name;
		BOOL (*run)(wchar_t **words);
	} actions[] = {
		{ L"read", read_file },      { L"write", write_file },
		{ L"dacl", edit_dacl },      { L"delete", delete_file },
		{ L"rename", rename_file },  { L"connect", connect_loopback },
		{ L"print", print_words },   { L"env", print_variable },
		{ L"fd", write_descriptor }, { L"exit", exit_with },
		{ L"pause", pause_then },    { L"sleep", sleep_forever },
		{ L"leave", leave_child },
	};
	for (size_t i = 0; *words && i < sizeof(actions) / sizeof(*actions); i++)
		if (wcscmp(actions[i].name, *words) == 0)
			return actions[i].run(words + 1);
	exit(BAD_USE);
}

int wmain(int count, wchar_t **words);
int wmain(int count, wchar_t **words)
{
	(void)count;
	_setmode(_fileno(stdout), _O_BINARY);
	return perform(words + 1) ? 0 : REFUSED;
}
