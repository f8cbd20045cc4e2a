#include "broker/trap.h"

#include "base/json.h"
#include "policy/citation.h"
#include "policy/spelling.h"

const char *trap_operation_name(enum operation operation)
{
	static const char *const names[] = {
		[OP_READ] = "read",       [OP_WRITE] = "write", [OP_ALTER] = "write",
		[OP_CONNECT] = "connect", [OP_BIND] = "bind",
	};
	return names[operation];
}

bool trap_is_network(enum operation operation)
{
	return operation == OP_CONNECT || operation == OP_BIND;
}

static void add_process(struct text *out, const struct trap *trap)
{
	json_begin_object(out, "process");
	json_number(out, "pid", trap->process.pid);
	json_string(out, "exe", trap->process.exe);
	json_string(out, "cwd", trap->process.cwd);
	json_end_object(out);
}

static void add_filesystem(struct text *out, const struct trap *trap)
{
	json_string(out, "path", trap->name);
	json_string(out, "requested_path", trap->requested_path);
	json_string(out, "syscall", trap->call);
	json_string(out, "errno", "EACCES");
	json_strings(out, "flags", trap->flags);
	json_string(out, "reason", trap->rule ? "deny_match" : "allow_miss");
	json_begin_object(out, "suggested_grant");
	json_string(out, trap->operation == OP_READ ? "allowRead" : "allowWrite",
		    path_absolute_entry(out->arena, trap->name));
	json_end_object(out);
	add_process(out, trap);
	json_string(out, "mechanism", trap->mechanism);
	if (trap->rule)
		citation_add_json(out, "rule", cite_rule(trap->rule));
}

static void add_network(struct text *out, const struct trap *trap)
{
	json_string(out, "target", trap->name);
	json_string(out, "syscall", trap->call);
	json_string(out, "errno", "EACCES");
	json_string(out, "mechanism", trap->mechanism);
	add_process(out, trap);
}

const char *trap_json(struct arena *arena, const struct trap *trap)
{
	struct text out = { .arena = arena };
	bool network = trap_is_network(trap->operation);
	json_begin_object(&out, NULL);
	json_string(&out, "kind", network ? "network" : "filesystem");
	json_string(&out, "code", network ? "NETWORK_DENIED" : "FILESYSTEM_DENIED");
	json_string(&out, "state", trap->query_id ? "query" : "info");
	json_string(&out, "query_id", trap->query_id ? trap->query_id : "0");
	json_string(&out, "operation", trap_operation_name(trap->operation));
	(network ? add_network : add_filesystem)(&out, trap);
	json_end_object(&out);
	text_add(&out, "\n");
	return out.data;
}

const char *trap_process_json(struct arena *arena, const struct trap *trap, const char *operation)
{
	struct text out = { .arena = arena };
	json_begin_object(&out, NULL);
	json_string(&out, "kind", "process");
	json_string(&out, "code", "PROCESS_DENIED");
	json_string(&out, "operation", operation);
	json_string(&out, "target", trap->name);
	json_string(&out, "syscall", trap->call);
	add_process(&out, trap);
	json_end_object(&out);
	text_add(&out, "\n");
	return out.data;
}
