#include "base/host.h"
#include "base/host_windows.h"

#include <windows.h>

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { LONGEST_PATH = 32768, CHUNK = 16 * 1024 };

wchar_t *host_widen(struct arena *arena, const char *text)
{
	int count = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
	wchar_t *wide = arena_array(arena, wchar_t, (size_t)count + 1);
	MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
	return wide;
}

char *host_narrow(struct arena *arena, const wchar_t *text)
{
	int count = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
	char *narrow = arena_array(arena, char, (size_t)count + 1);
	WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, count, NULL, NULL);
	return narrow;
}

char **host_start(struct arena *arena, char **argv)
{
	for (int fd = 0; fd <= HOST_STDERR; fd++)
		_setmode(fd, _O_BINARY);

	/* main's arguments went through the ANSI code page, which can turn letters into quotes. */
	int count = 0;
	wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), &count);
	argv = arena_array(arena, char *, (size_t)count + 1);
	for (int i = 0; i < count; i++)
		argv[i] = host_narrow(arena, wide[i]);
	LocalFree((void *)wide);
	return argv;
}

char **host_environment(struct arena *arena)
{
	char **entries = NULL;
	size_t count = 0;
	wchar_t *block = GetEnvironmentStringsW();
	for (const wchar_t *entry = block; entry && *entry; entry += wcslen(entry) + 1)
		*arena_push(arena, entries, count) = host_narrow(arena, entry);
	*arena_push(arena, entries, count) = NULL;
	FreeEnvironmentStringsW(block);
	return entries;
}

const char *host_sibling_program(struct arena *arena, const char *name)
{
	wchar_t *self = arena_array(arena, wchar_t, LONGEST_PATH);
	DWORD length = GetModuleFileNameW(NULL, self, LONGEST_PATH);
	wchar_t *slash = length < LONGEST_PATH ? wcsrchr(self, L'\\') : NULL;
	if (!slash)
		return NULL;
	*slash = L'\0';
	const char *path = arena_printf(arena, "%s\\%s.exe", host_narrow(arena, self), name);
	return GetFileAttributesW(host_widen(arena, path)) != INVALID_FILE_ATTRIBUTES ? path : NULL;
}

int host_read_file(struct arena *arena, const char *path, size_t limit, struct bytes *content)
{
	FILE *file = path ? _wfopen(host_widen(arena, path), L"rbN") : stdin;
	if (!file)
		return errno;
	struct text text = { .arena = arena };
	char chunk[CHUNK];
	while (text.length <= limit && !feof(file) && !ferror(file))
		text_add_bytes(&text, chunk, fread(chunk, 1, sizeof(chunk), file));
	int error = ferror(file) ? EIO : 0;
	if (path)
		fclose(file);
	*content = (struct bytes){ (const unsigned char *)text_string(&text), text.length };
	return text.length > limit ? EFBIG : error;
}

int host_first_byte(const char *path)
{
	struct arena arena = { 0 };
	FILE *file = _wfopen(host_widen(&arena, path), L"rbN");
	int byte = file ? getc(file) : -1;
	if (file)
		fclose(file);
	arena_free(&arena);
	return byte;
}

/* A console would read bytes in its own code page. */
static int write_console(int fd, const char *data, size_t size)
{
	struct arena arena = { 0 };
	const wchar_t *wide = host_widen(&arena, arena_strndup(&arena, data, size));
	DWORD written;
	bool done = WriteConsoleW((HANDLE)_get_osfhandle(fd), wide, (DWORD)wcslen(wide), &written,
				  NULL);
	arena_free(&arena);
	return done ? 0 : EIO;
}

int host_write(int fd, const void *data, size_t size)
{
	if (host_is_terminal(fd))
		return write_console(fd, data, size);
	for (size_t done = 0; done < size;) {
		size_t part = size - done < CHUNK ? size - done : CHUNK;
		int count = _write(fd, (const char *)data + done, (unsigned)part);
		if (count <= 0)
			return count < 0 ? errno : EIO;
		done += (size_t)count;
	}
	return 0;
}

void host_ignore_broken_pipes(void)
{
	/* Windows has no SIGPIPE. */
}

/* _isatty is also true of NUL. */
int64_t host_now_ms(void)
{
	return (int64_t)GetTickCount64();
}

bool host_is_terminal(int fd)
{
	DWORD mode;
	return GetConsoleMode((HANDLE)_get_osfhandle(fd), &mode);
}

bool host_is_open(int fd)
{
	return _get_osfhandle(fd) >= 0;
}

/* The C runtime does not tell; a write that fails later is only a lost report. */
bool host_is_writable(int fd)
{
	return host_is_open(fd);
}
