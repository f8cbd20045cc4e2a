/*
 * The proxy of a launch as a `landstrip proxy` child, because the launcher needs the file access
 * that a proxy gives up. A job ends the child with the launcher, which ends with the program.
 */
#include "runtime/proxy/process.h"

#include <cJSON.h>
#include <fcntl.h>
#include <io.h>
#include <string.h>

#include "base/host.h"
#include "base/json.h"
#include "runtime/windows/installation.h"
#include "runtime/windows/win32.h"
#include "targets/windows/path.h"

enum { READ_END, WRITE_END };

struct child {
	struct reporter reporter;
	int output;
};

static void add_parents(struct text *out, const char *entry)
{
	json_begin_object(out, "parentProxy");
	for (const struct member_spec *it = key_text(key_named("network.parentProxy"))->members;
	     it->name; it++) {
		const char *value = member_value(out->arena, entry, it->name);
		if (value)
			json_string(out, it->name, value);
	}
	json_end_object(out);
}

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
		add_parents(&out, network->parent_proxy.items[0]);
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
static bool start_child(struct arena *arena, int input, int output)
{
	wchar_t command[] = L"landstrip proxy --policy-format json -p -";
	STARTUPINFOW startup = { .cb = sizeof(startup),
				 .dwFlags = STARTF_USESTDHANDLES,
				 .hStdInput = inheritable(input),
				 .hStdOutput = inheritable(output),
				 .hStdError = inheritable(output) };
	PROCESS_INFORMATION child;
	void *job;
	if (!CreateProcessW(host_widen(arena, winpath_native(arena, win32_own_path(arena))),
			    command, NULL, NULL, TRUE, CREATE_SUSPENDED | DETACHED_PROCESS, NULL,
			    NULL, &startup, &child))
		return false;
	bool running = os_make_job(&job) == OS_OK &&
		       AssignProcessToJobObject(job, child.hProcess) &&
		       ResumeThread(child.hThread) != (DWORD)-1;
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

/* The first line is the child's address, or the trap for its failure. */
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

static void report_trap(void *reporter, const char *line, size_t length)
{
	struct arena arena = { 0 };
	cJSON *trap = cJSON_ParseWithLength(line, length);
	const char *target = string_of(trap, "target");
	if (target)
		reporter_deny(&arena, reporter, &(struct trap_process){ 0 }, target,
			      "see network.allowedDomains and deniedDomains");
	cJSON_Delete(trap);
	arena_free(&arena);
}

static void report_traps(void *argument)
{
	struct child *child = argument;
	stream_each_line(child->output, report_trap, &child->reporter);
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
	const struct loader loader = { arena, "restrictedUser", failure };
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
	    !proxy_fetch_keys(arena, &launch->artifact->ir, 0, &vault, failure) ||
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
	       (thread_start(report_traps, child) ||
		fail_setup(failure, "proxy", "the proxy cannot start a thread"));
}
