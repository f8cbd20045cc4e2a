/*
 * The proxy of a launch as a `landstrip proxy` child, because the launcher needs the file access
 * that a proxy gives up. A job ends the child with the launcher, which ends with the program.
 */
#include "cli/proxy.h"

#include <cJSON.h>
#include <fcntl.h>
#include <io.h>
#include <string.h>

#include "base/host.h"
#include "base/json.h"
#include "compiler/values.h"
#include "runtime/windows/installation.h"
#include "runtime/windows/win32.h"

enum { READ_END, WRITE_END, LONGEST_PATH = 32768 };

struct child {
	struct reporter reporter;
	int output;
};

static const char *child_policy(struct arena *arena, const struct network *network, unsigned port)
{
	struct text out = { .arena = arena };
	json_begin_object(&out, NULL);
	json_begin_object(&out, "network");
	json_boolean(&out, "allowNetwork", network->allow_all);
	if (port)
		json_number(&out, "httpProxyPort", port);
	json_strings(&out, "allowedDomains", network->allowed_domains);
	json_strings(&out, "deniedDomains", network->denied_domains);
	if (network->parent_proxy.count)
		entries_add_json(&out, "parentProxy", key_named("network.parentProxy"),
				 network->parent_proxy);
	json_end_object(&out);
	json_end_object(&out);
	return text_string(&out);
}

static HANDLE inheritable(int fd)
{
	HANDLE handle = (HANDLE)_get_osfhandle(fd);
	SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
	return handle;
}

/* The job's handle stays open on purpose, until this process ends. */
static bool tie_to_launcher(HANDLE process)
{
	JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = { 0 };
	limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
	HANDLE job = CreateJobObjectW(NULL, NULL);
	return job &&
	       SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits,
				       sizeof(limits)) &&
	       AssignProcessToJobObject(job, process);
}

static bool start_child(struct arena *arena, int input, int output)
{
	wchar_t command[] = L"landstrip proxy --policy-format json -p -";
	wchar_t *self = arena_array(arena, wchar_t, LONGEST_PATH);
	STARTUPINFOW startup = { .cb = sizeof(startup),
				 .dwFlags = STARTF_USESTDHANDLES,
				 .hStdInput = inheritable(input),
				 .hStdOutput = inheritable(output),
				 .hStdError = inheritable(output) };
	PROCESS_INFORMATION child;
	if (!GetModuleFileNameW(NULL, self, LONGEST_PATH) ||
	    !CreateProcessW(self, command, NULL, NULL, TRUE, CREATE_SUSPENDED | DETACHED_PROCESS,
			    NULL, NULL, &startup, &child))
		return false;
	bool running = tie_to_launcher(child.hProcess) && ResumeThread(child.hThread) != (DWORD)-1;
	if (!running)
		TerminateProcess(child.hProcess, 1);
	CloseHandle(child.hThread);
	CloseHandle(child.hProcess);
	return running;
}

static const char *string_of(const cJSON *object, const char *key)
{
	return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
}

/* The first line is the child's address, or the record of its failure. */
static bool read_address(struct arena *arena, int output, struct proxy_address *address,
			 struct failure *failure)
{
	struct text line = { .arena = arena };
	for (char c; stream_read(output, &c, 1) == 1 && c != '\n';)
		text_add_bytes(&line, &c, 1);
	cJSON *first = cJSON_Parse(text_string(&line));
	const cJSON *port = cJSON_GetObjectItemCaseSensitive(first, "port");
	const char *token = string_of(first, "token"), *message = string_of(first, "message");
	bool ready = token && cJSON_IsNumber(port);
	if (ready)
		*address = (struct proxy_address){ .port = (uint16_t)port->valueint,
						   .token = arena_strdup(arena, token) };
	else
		fail_setup(failure, "proxy", "%s",
			   message ? message : "the proxy ended before it was ready");
	cJSON_Delete(first);
	return ready;
}

static void report_record(void *reporter, const char *line, size_t length)
{
	struct arena arena = { 0 };
	cJSON *record = cJSON_ParseWithLength(line, length);
	const char *target = string_of(record, "target");
	if (target)
		reporter_deny(&arena, reporter, &(struct client_process){ 0 }, target,
			      "see network.allowedDomains and deniedDomains");
	cJSON_Delete(record);
	arena_free(&arena);
}

static void report_records(void *argument)
{
	struct child *child = argument;
	stream_each_line(child->output, report_record, &child->reporter);
}

/* Gives the child's output, or -1. */
static int spawn_with(struct arena *arena, const char *policy, struct proxy_address *address,
		      struct failure *failure)
{
	int input[2], output[2];
	if (_pipe(input, 0, _O_BINARY | _O_NOINHERIT) < 0 ||
	    _pipe(output, 0, _O_BINARY | _O_NOINHERIT) < 0 ||
	    !start_child(arena, input[READ_END], output[WRITE_END])) {
		fail_setup(failure, "proxy", "cannot start the proxy: error %lu", GetLastError());
		return -1;
	}
	_close(input[READ_END]);
	_close(output[WRITE_END]);
	host_write(input[WRITE_END], policy, strlen(policy));
	_close(input[WRITE_END]);
	if (read_address(arena, output[READ_END], address, failure))
		return output[READ_END];
	_close(output[READ_END]);
	return -1;
}

/* A restricted account's filters open only the installed ports. Otherwise 0, for any. */
static bool find_ports(struct arena *arena, enum target_id target, struct pool_options *ports,
		       struct failure *failure)
{
	const struct loader loader = { arena, &win32_os, "restrictedUser", failure };
	struct installation installation = { 0 };
	struct state state;
	if (target == TARGET_WINDOWS_RESTRICTED_USER &&
	    !(state_find(&loader, &state) && installation_load(&loader, &state, &installation)))
		return false;
	*ports = installation.options;
	return true;
}

bool proxy_spawn(struct arena *arena, struct launch *launch, struct proxy_address *address,
		 struct failure *failure)
{
	struct pool_options ports;
	struct vault vault;
	/* With no TLS here, this refuses any credential whose variable is set. */
	if (!vault_open(arena, &launch->artifact->ir.environment, &vault, failure) ||
	    !vault_fill(arena, &vault, failure) ||
	    !find_ports(arena, launch->artifact->target, &ports, failure))
		return false;
	struct child *child = arena_new(arena, struct child);
	*child = (struct child){ reporter_of_launch(arena, launch), -1 };
	for (unsigned port = ports.port_low; child->output < 0 && port <= ports.port_high; port++)
		child->output =
			spawn_with(arena, child_policy(arena, &launch->artifact->ir.network, port),
				   address, failure);
	reporter_prepare(arena, &child->reporter);
	return child->output >= 0 &&
	       (thread_start(report_records, child) ||
		fail_setup(failure, "proxy", "the proxy cannot start a thread"));
}
