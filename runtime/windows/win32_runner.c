/*
 * Without privileges, another account's process can only be started with a plain token and a short
 * command line. So that process is our runner, which reads the real request from a pipe.
 */
#include "runtime/windows/win32.h"

#include <shlobj.h>

#include "runtime/windows/child.h"
#include "targets/windows/path.h"
#include "targets/windows/pairs.h"

enum { INPUT_STREAM, OUTPUT_STREAM, ERROR_STREAM, STREAMS, DRAIN_MILLISECONDS = 5000 };

struct pump {
	HANDLE from, to;
};

struct relay {
	HANDLE streams[STREAMS]; /* the runner's ends */
	HANDLE pumps[STREAMS];
	HANDLE request_pipe;
	struct bytes request;
	struct pump ends[STREAMS];
};

static DWORD WINAPI run_pump(void *argument)
{
	struct pump pump = *(struct pump *)argument;
	unsigned char chunk[4096];
	DWORD count;
	while (ReadFile(pump.from, chunk, sizeof(chunk), &count, NULL) && count &&
	       win32_write_all(pump.to, (struct bytes){ chunk, count }) == OS_OK)
		;
	CloseHandle(pump.from);
	CloseHandle(pump.to);
	return 0;
}

/* A console cannot be handed to another account, so a thread copies between it and a pipe. */
static os_error pump_console(struct relay *relay, int stream, HANDLE console)
{
	HANDLE reader;
	HANDLE writer;
	struct pump *pump = &relay->ends[stream];
	if (!CreatePipe(&reader, &writer, NULL, 0))
		return win32_result(FALSE);
	bool input = stream == INPUT_STREAM;
	*pump = input ? (struct pump){ console, writer } : (struct pump){ reader, console };
	relay->streams[stream] = input ? reader : writer;
	relay->pumps[stream] = CreateThread(NULL, 0, run_pump, pump, 0, NULL);
	return win32_result(relay->pumps[stream] != NULL);
}

static os_error open_stream(struct relay *relay, int stream)
{
	static const DWORD names[] = { STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE };
	HANDLE self = GetCurrentProcess();
	HANDLE own = GetStdHandle(names[stream]);
	HANDLE copy;
	DWORD mode;
	if (!own || own == INVALID_HANDLE_VALUE)
		return OS_OK;
	if (!DuplicateHandle(self, own, self, &copy, 0, TRUE, DUPLICATE_SAME_ACCESS))
		return win32_result(FALSE);
	if (GetConsoleMode(copy, &mode))
		return pump_console(relay, stream, copy);
	relay->streams[stream] = copy;
	return OS_OK;
}

static os_error log_on(struct arena *arena, const struct child_request *request,
		       const struct relay *relay, HANDLE request_reader, struct os_child *child)
{
	STARTUPINFOW startup = { .cb = sizeof(startup),
				 .dwFlags = STARTF_USESTDHANDLES | STARTF_USESHOWWINDOW,
				 .wShowWindow = SW_HIDE,
				 .hStdInput = request_reader,
				 .hStdOutput = relay->streams[OUTPUT_STREAM],
				 .hStdError = relay->streams[ERROR_STREAM] };
	const char *system;
	os_error error = win32_known_folder(arena, CSIDL_SYSTEM, &system);
	if (error != OS_OK)
		return error;
	/* No profile is loaded, so the account keeps nothing from one run to the next. */
	PROCESS_INFORMATION made;
	if (!CreateProcessWithLogonW(
		    host_widen(arena, request->account), L".", host_widen(arena, request->password),
		    0, host_widen(arena, winpath_native(arena, request->runner)),
		    host_widen(arena, "landstrip windows runner"),
		    CREATE_SUSPENDED | CREATE_NO_WINDOW, NULL,
		    host_widen(arena, winpath_native(arena, system)), &startup, &made))
		return win32_result(FALSE);
	child->process = made.hProcess;
	child->thread = made.hThread;
	return OS_OK;
}

/* The runner's own input is the request, so the program's goes by number. */
static os_error write_request(struct arena *arena, const struct child_request *request,
			      struct relay *relay, HANDLE runner)
{
	HANDLE input = NULL;
	if (relay->streams[INPUT_STREAM] &&
	    !DuplicateHandle(GetCurrentProcess(), relay->streams[INPUT_STREAM], runner, &input, 0,
			     FALSE, DUPLICATE_SAME_ACCESS))
		return win32_result(FALSE);
	struct text out = { .arena = arena };
	struct bytes rest = runner_request_write(arena, request);
	pair_add(&out, "input", arena_printf(arena, "%lu", HandleToULong(input)));
	text_add_bytes(&out, rest.data, rest.size);
	relay->request = pairs_bytes(&out);
	return OS_OK;
}

os_error win32_runner_spawn(struct arena *arena, const struct child_request *request,
			    struct os_child *child)
{
	struct relay *relay = arena_new(arena, struct relay);
	AUTO_HANDLE HANDLE reader = NULL;
	os_error error = win32_result(CreatePipe(&reader, &relay->request_pipe, NULL, 0));
	*child = (struct os_child){ .relay = relay };
	for (int stream = 0; error == OS_OK && stream < STREAMS; stream++)
		error = open_stream(relay, stream);
	if (error == OS_OK)
		error = log_on(arena, request, relay, reader, child);
	if (error == OS_OK)
		error = write_request(arena, request, relay, child->process);
	for (int stream = 0; stream < STREAMS; stream++)
		win32_close(&relay->streams[stream]);
	if (!child->process)
		win32_runner_close(child);
	return error;
}

os_error win32_runner_send(const struct os_child *child)
{
	struct relay *relay = child->relay;
	os_error error = win32_write_all(relay->request_pipe, relay->request);
	win32_close(&relay->request_pipe);
	return error;
}

void win32_runner_close(const struct os_child *child)
{
	struct relay *relay = child->relay;
	win32_close(&relay->request_pipe);
	for (int stream = 0; stream < STREAMS; stream++) {
		if (stream != INPUT_STREAM && relay->pumps[stream])
			WaitForSingleObject(relay->pumps[stream], DRAIN_MILLISECONDS);
		win32_close(&relay->pumps[stream]);
	}
}

static bool receive_request(const struct loader *loader, struct child_request *request)
{
	struct bytes bytes;
	unsigned input;
	if (!loader_did(loader,
			win32_read_all(loader->arena, GetStdHandle(STD_INPUT_HANDLE), &bytes),
			"read the runner's request") ||
	    !runner_request_read(loader, bytes, request))
		return false;
	const char *number = pairs_find(pairs_parse(loader->arena, bytes), "input");
	SetStdHandle(STD_INPUT_HANDLE,
		     parse_bounded(number, 0, UINT32_MAX, &input) ? ULongToHandle(input) : NULL);
	return true;
}

bool win32_runner_main(struct arena *arena, uint32_t *status, struct failure *failure)
{
	const struct loader loader = { arena, windows_mechanism(TARGET_WINDOWS_RESTRICTED_USER),
				       failure };
	struct child_request request;
	struct windows_child child = { 0 };
	/* The runner has the account's whole token, which the program must not borrow. */
	bool ran = receive_request(&loader, &request) && child_prepare(&loader, &request, &child) &&
		   loader_did(&loader, win32_shield_self(), "protect the runner") &&
		   child_resume(&loader, &child) && child_wait(&loader, &child, status);
	struct failure ignored; /* our parent's job ends whatever this one does not */
	child_end(&(struct loader){ arena, loader.mechanism, &ignored }, &child);
	return ran;
}
