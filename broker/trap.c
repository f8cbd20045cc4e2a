#include "broker/trap.h"

#include <string.h>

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

/* Naming the path lifts only one of the rules of the guard of git. */
static void add_suggestion(struct text *out, const struct trap *trap)
{
	const struct rule *rule = trap->rule ? trap->rule->source : &(struct rule){ 0 };
	const char *setting = rule->git_setting;
	const char *entry = git_setting_entry(out->arena, setting);
	json_begin_object(out, "suggested_grant");
	if (entry)
		json_string(out, "allowGitSettings", entry);
	else if (!rule->git_advice || rule->is_git_unknown)
		json_string(out, trap->operation == OP_READ ? "allowRead" : "allowWrite",
			    path_absolute_entry(out->arena, trap->name));
	json_end_object(out);
	if (!setting)
		return;
	size_t length = strcspn(setting, "\n");
	json_begin_object(out, "git_setting");
	json_string(out, "key", arena_strndup(out->arena, setting, length));
	json_string(out, "value", setting[length] ? setting + length + 1 : NULL);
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
	add_suggestion(out, trap);
	add_process(out, trap);
	json_string(out, "mechanism", trap->mechanism);
	if (trap->rule)
		citation_add_json(out, "rule", cite_rule(trap->rule));
}

static void add_network(struct text *out, const struct trap *trap)
{
	json_string(out, "target", trap->name);
	if (trap->host)
		json_string(out, "host", trap->host);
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
