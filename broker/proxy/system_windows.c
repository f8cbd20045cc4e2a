#include "broker/proxy/system.h"

#include <fcntl.h>
#include <io.h>
#include <ntsecapi.h>
#include <process.h>
#include <sddl.h>
#include <string.h>

struct monitor {
	SRWLOCK lock;
	CONDITION_VARIABLE condition;
};

bool sockets_start(struct failure *failure)
{
	WSADATA data;
	int error = WSAStartup(MAKEWORD(2, 2), &data);
	return error == 0 || fail_setup(failure, "proxy", "cannot start Winsock: error %d", error);
}

void server_process_prepare(void)
{
	_setmode(0, _O_BINARY);
	_setmode(1, _O_BINARY);
}

static bool lower_integrity(HANDLE token)
{
	TOKEN_MANDATORY_LABEL label = { .Label.Attributes = SE_GROUP_INTEGRITY };
	if (!ConvertStringSidToSidW(L"S-1-16-4096", &label.Label.Sid))
		return false;
	bool lowered = SetTokenInformation(token, TokenIntegrityLevel, &label,
					   sizeof(label) + GetLengthSid(label.Label.Sid));
	LocalFree(label.Label.Sid);
	return lowered;
}

/* Low integrity takes writing away for good. A running process cannot give up reading. */
bool server_process_confine(int agent, struct failure *failure)
{
	(void)agent;
	HANDLE token = NULL;
	bool lowered = OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_DEFAULT, &token) &&
		       lower_integrity(token);
	DWORD error = GetLastError();
	if (token)
		CloseHandle(token);
	return lowered ||
	       fail_setup(failure, "proxy", "cannot lower the proxy's integrity: error %lu", error);
}

/* No build for Windows holds keys. */
bool server_process_hide(void)
{
	return false;
}

int server_descriptor_limit(void)
{
	return INT16_MAX;
}

char *memory_find(char *bytes, size_t size, struct bytes sought)
{
	for (; size >= sought.size; size--, bytes++)
		if (!memcmp(bytes, sought.data, sought.size))
			return bytes;
	return NULL;
}

void socket_close(socket_fd socket)
{
	closesocket(socket);
}

bool socket_set_nonblocking(socket_fd socket)
{
	u_long on = 1;
	return ioctlsocket(socket, (long)FIONBIO, &on) == 0;
}

void socket_claim_port(socket_fd socket)
{
	BOOL on = TRUE;
	setsockopt(socket, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, (const char *)&on, sizeof(on));
}

bool socket_must_wait(void)
{
	return WSAGetLastError() == WSAEWOULDBLOCK;
}

bool socket_ran_out(void)
{
	return WSAGetLastError() == WSAEMFILE || WSAGetLastError() == WSAENOBUFS;
}

long stream_read(int stream, void *bytes, size_t size)
{
	return _read(stream, bytes, (unsigned)size);
}

bool stream_has_peer(int stream)
{
	return GetFileType((HANDLE)_get_osfhandle(stream)) == FILE_TYPE_PIPE;
}

bool random_fill(void *bytes, size_t size)
{
	return RtlGenRandom(bytes, (ULONG)size);
}

void sleep_milliseconds(int milliseconds)
{
	Sleep((DWORD)milliseconds);
}

bool thread_start(void (*run)(void *argument), void *argument)
{
	return _beginthread(run, 0, argument) != (uintptr_t)-1;
}

struct monitor *monitor_new(struct arena *arena)
{
	struct monitor *monitor = arena_new(arena, struct monitor);
	InitializeSRWLock(&monitor->lock);
	InitializeConditionVariable(&monitor->condition);
	return monitor;
}

void monitor_enter(struct monitor *monitor)
{
	AcquireSRWLockExclusive(&monitor->lock);
}

void monitor_leave(struct monitor *monitor)
{
	ReleaseSRWLockExclusive(&monitor->lock);
}

void monitor_wait(struct monitor *monitor)
{
	SleepConditionVariableSRW(&monitor->condition, &monitor->lock, 1000, 0);
}

void monitor_wake_all(struct monitor *monitor)
{
	WakeAllConditionVariable(&monitor->condition);
}
