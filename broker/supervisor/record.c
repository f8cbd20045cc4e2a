/* A denial as a trap record, or as a line for a person. */
#include <fcntl.h>
#include <string.h>

#include "broker/supervisor/supervisor.h"
#include "policy/citation.h"
#include "policy/spelling.h"

static const char *const operations[] = {
	[OP_READ] = "read",       [OP_WRITE] = "write", [OP_ALTER] = "write",
	[OP_CONNECT] = "connect", [OP_BIND] = "bind",
};

static bool is_network(const struct denial *denial)
{
	return denial->subject.operation == OP_CONNECT || denial->subject.operation == OP_BIND;
}

static void add_member(struct text *out, const char *key, const char *value)
{
	text_printf(out, ",\"%s\":", key);
	if (value)
		text_add_json(out, value);
	else
		text_add(out, "null");
}

static void add_flags(struct text *out, const struct request *request)
{
	static const char *const access[] = { "O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE" };
	static const struct {
		int bits;
		const char *name;
	} flags[] = { { O_CREAT, "O_CREAT" },     { O_EXCL, "O_EXCL" },
		      { O_TRUNC, "O_TRUNC" },     { O_APPEND, "O_APPEND" },
		      { O_TMPFILE, "O_TMPFILE" }, { O_DIRECTORY, "O_DIRECTORY" } };
	text_add(out, ",\"flags\":[");
	if (request->call->action == ACT_OPEN) {
		text_add_json(out, access[request->flags & 3]);
		for (size_t i = 0; i < COUNT_OF(flags); i++)
			if ((request->flags & flags[i].bits) == flags[i].bits)
				text_printf(out, ",\"%s\"", flags[i].name);
	}
	text_add(out, "]");
}

static void add_process(struct text *out, struct request *request)
{
	pid_t pid = caller_status(request) ? request->caller->tid : request->status->tgid;
	text_printf(out, ",\"process\":{\"pid\":%d", (int)pid);
	add_member(out, "exe", caller_link(request, "exe"));
	add_member(out, "cwd", caller_link(request, "cwd"));
	text_add(out, "}");
}

static void add_filesystem(struct text *out, struct request *request)
{
	const struct denial *denial = &request->denial;
	const char *path = denial->subject.name;
	add_member(out, "path", path);
	add_member(out, "requested_path", denial->requested);
	add_member(out, "syscall", request->call->name);
	add_member(out, "errno", "EACCES");
	add_flags(out, request);
	add_member(out, "reason", denial->verdict.rule ? "deny_match" : "allow_miss");
	text_printf(out, ",\"suggested_grant\":{\"%s\":",
		    denial->subject.operation == OP_READ ? "allowRead" : "allowWrite");
	text_add_json(out, path_absolute_entry(out->arena, path));
	text_add(out, "}");
	add_process(out, request);
	add_member(out, "mechanism", "seccomp");
	if (denial->verdict.rule) {
		citation_add_json(out, "rule", cite_rule(denial->verdict.rule));
	}
}

static void add_network(struct text *out, struct request *request)
{
	add_member(out, "target", request->denial.subject.name);
	add_member(out, "syscall", request->call->name);
	add_member(out, "errno", "EACCES");
	add_member(out, "mechanism", "seccomp");
	add_process(out, request);
}

const char *record_json(struct request *request, uint64_t query_id)
{
	struct text out = { .arena = request->arena };
	bool network = is_network(&request->denial);
	text_printf(&out, "{\"kind\":\"%s\",\"code\":\"%s\",\"state\":\"%s\",\"query_id\":\"%llu\"",
		    network ? "network" : "filesystem",
		    network ? "NETWORK_DENIED" : "FILESYSTEM_DENIED", query_id ? "query" : "info",
		    (unsigned long long)query_id);
	add_member(&out, "operation", operations[request->denial.subject.operation]);
	(network ? add_network : add_filesystem)(&out, request);
	text_add(&out, "}\n");
	return out.data;
}

static const char *network_remedy(const char *target)
{
	if (target[0] == '/')
		return "add it to network.allowUnixSockets";
	if (target[0] == '@')
		return "set network.allowAllUnixSockets";
	if (!strncmp(target, "127.", 4) || !strncmp(target, "[::1]", 5))
		return "set network.allowLocalBinding";
	return "use --proxy with --allow-domain, or --allow-network";
}

static const char *remedy(const struct denial *denial)
{
	const struct bound_rule *rule = denial->verdict.rule;
	if (!rule)
		return is_network(denial) ? network_remedy(denial->subject.name)
					  : "add it to filesystem.allowWrite, or use --allow-write";
	if (rule->role == ROLE_IN_USE)
		return "make the change outside the sandbox, or name that file in allowWrite";
	if (rule->role == ROLE_BUILTIN)
		return "do that outside the sandbox";
	if (rule->kind == RULE_DENY_READ && denial->subject.operation == OP_READ)
		return "add it to filesystem.allowRead, or use --allow-read";
	if (rule->kind == RULE_DENY_WRITE && rule->glob)
		return "add it to filesystem.denyWriteExcept";
	return "remove or narrow that rule";
}

const char *record_text(struct request *request)
{
	const struct denial *denial = &request->denial;
	const char *program = caller_link(request, "exe");
	struct text raw = { .arena = request->arena };
	text_printf(&raw, "denied %s %s (%s by %s): ", operations[denial->subject.operation],
		    denial->subject.name, request->call->name,
		    program && strchr(program, '/') ? strrchr(program, '/') + 1 : "the command");
	if (denial->verdict.rule)
		text_add(&raw, citation_text(raw.arena, cite_rule(denial->verdict.rule)));
	else
		text_add(&raw, "no rule allows it");
	text_printf(&raw, "; to allow it, %s", remedy(denial));

	struct text line = { .arena = request->arena };
	text_add(&line, "landstrip: ");
	text_add_visible(&line, raw.data);
	text_add(&line, "\n");
	return line.data;
}
