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

static void add_process(struct text *out, const struct trap *record)
{
	json_begin_object(out, "process");
	json_number(out, "pid", record->pid);
	json_string(out, "exe", record->exe);
	json_string(out, "cwd", record->cwd);
	json_end_object(out);
}

static void add_filesystem(struct text *out, const struct trap *record)
{
	json_string(out, "path", record->name);
	json_string(out, "requested_path", record->requested_path);
	json_string(out, "syscall", record->call);
	json_string(out, "errno", "EACCES");
	json_strings(out, "flags", record->flags);
	json_string(out, "reason", record->rule ? "deny_match" : "allow_miss");
	json_begin_object(out, "suggested_grant");
	json_string(out, record->operation == OP_READ ? "allowRead" : "allowWrite",
		    path_absolute_entry(out->arena, record->name));
	json_end_object(out);
	add_process(out, record);
	json_string(out, "mechanism", record->mechanism);
	if (record->rule)
		citation_add_json(out, "rule", cite_rule(record->rule));
}

static void add_network(struct text *out, const struct trap *record)
{
	json_string(out, "target", record->name);
	json_string(out, "syscall", record->call);
	json_string(out, "errno", "EACCES");
	json_string(out, "mechanism", record->mechanism);
	add_process(out, record);
}

const char *trap_json(struct arena *arena, const struct trap *record)
{
	struct text out = { .arena = arena };
	bool network = trap_is_network(record->operation);
	json_begin_object(&out, NULL);
	json_string(&out, "kind", network ? "network" : "filesystem");
	json_string(&out, "code", network ? "NETWORK_DENIED" : "FILESYSTEM_DENIED");
	json_string(&out, "state", record->query_id ? "query" : "info");
	json_string(&out, "query_id", record->query_id ? record->query_id : "0");
	json_string(&out, "operation", trap_operation_name(record->operation));
	(network ? add_network : add_filesystem)(&out, record);
	json_end_object(&out);
	text_add(&out, "\n");
	return out.data;
}
