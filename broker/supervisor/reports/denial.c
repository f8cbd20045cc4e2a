#include "broker/supervisor/reports/denial.h"

#include <fcntl.h>
#include <string.h>

#include "base/json.h"
#include "base/path.h"
#include "broker/denial_lines.h"
#include "broker/event.h"
#include "broker/supervisor/core/caller.h"
#include "policy/citation.h"
#include "policy/matcher.h"
#include "policy/own_temp.h"

static struct strings open_flags(const struct call_request *request)
{
	static const char *const access[] = { "O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE" };
	static const struct {
		int bits;
		const char *name;
	} flags[] = { { O_CREAT, "O_CREAT" },     { O_EXCL, "O_EXCL" },
		      { O_TRUNC, "O_TRUNC" },     { O_APPEND, "O_APPEND" },
		      { O_TMPFILE, "O_TMPFILE" }, { O_DIRECTORY, "O_DIRECTORY" } };
	struct strings names = { 0 };
	if (request->call->action != ACT_OPEN && request->call->action != ACT_OPENAT2)
		return names;
	strings_add(request->arena, &names, access[request->flags & 3]);
	for (size_t i = 0; i < COUNT_OF(flags); i++)
		if ((request->flags & flags[i].bits) == flags[i].bits)
			strings_add(request->arena, &names, flags[i].name);
	return names;
}

struct trap_process denial_process(struct call_request *request)
{
	if (!request->process.exe)
		request->process = caller_process(request);
	return request->process;
}

const char *denial_json(struct call_request *request, const char *query_id)
{
	const struct denial *denial = &request->denial;
	struct trap trap = { .query_id = query_id,
			     .operation = denial->subject.operation,
			     .name = denial->subject.name,
			     .host = denial->looked_up,
			     .call = request->call->name,
			     .mechanism = "seccomp",
			     .requested_path = denial->requested,
			     .flags = open_flags(request),
			     .process = denial_process(request),
			     .rule = denial->verdict.rule };
	return trap_json(request->arena, &trap);
}

static const char *network_remedy(const struct call_request *request)
{
	static const char own[] = "set network.allowOwnSockets, or use --allow-own-sockets";
	const char *target = request->denial.subject.name;
	bool binds = request->denial.subject.operation == OP_BIND;
	if (target[0] == '/')
		return binds && policy_decide(request->supervisor->policy, OP_ALTER, target).allowed
			       ? own
			       : "add it to network.allowUnixSockets, or use --allow-unix-socket";
	if (target[0] == '@')
		return binds ? own : "set network.allowAllUnixSockets";
	bool loopback = text_starts_with(target, "127.") || text_starts_with(target, "[::1]") ||
			text_starts_with(target, "[::ffff:127.");
	bool wildcard = text_starts_with(target, "0.0.0.0:") || text_starts_with(target, "[::]");
	if (binds)
		return loopback || wildcard ? own : "use --allow-network";
	if (text_starts_with(target, "address family"))
		return "use --allow-network";
	if (!loopback || request->denial.is_lookup)
		return "use --proxy with --allow-domain, or --allow-network";
	const char *port = strrchr(target, ':') + 1;
	if (!strcmp(port, "0"))
		return own;
	return arena_printf(request->arena,
			    "add %s to network.allowLocalPorts, or use --allow-local-port %s", port,
			    port);
}

/* Whether an entry of this kind for the denied path would turn the verdict, as explain finds out. */
static bool entry_would_allow(const struct call_request *request, enum rule_kind kind)
{
	struct arena *arena = request->arena;
	const struct subject *subject = &request->denial.subject;
	const struct policy *policy = request->supervisor->policy;
	struct policy trial = *policy;
	trial.rules = NULL;
	trial.rule_count = 0;
	for (size_t i = 0; i < policy->rule_count; i++)
		*arena_push(arena, trial.rules, trial.rule_count) = policy->rules[i];
	bind_resolved(arena, &trial, builtin_rule(arena, kind, subject->name, ""), ROLE_POLICY,
		      &(struct resolution){ .path = subject->name });
	policy_rebuild(arena, &trial);
	return !policy_decide(policy, subject->operation, subject->name).allowed &&
	       policy_decide(&trial, subject->operation, subject->name).allowed;
}

/* The command chose this text, and the user may paste it into a shell. */
static const char *shell_word(struct arena *arena, const char *text)
{
	struct text word = { .arena = arena };
	for (; *text; text++)
		text_printf(&word, *text == '\'' ? "'\\%c'" : "%c", *text);
	return arena_printf(arena, "'%s'", text_string(&word));
}

static const char *remedy(const struct call_request *request)
{
	const struct denial *denial = &request->denial;
	const struct bound_rule *rule = denial->verdict.rule;
	if (!rule)
		return trap_is_network(denial->subject.operation)
			       ? network_remedy(request)
			       : "add it to filesystem.allowWrite, or use --allow-write";
	if (rule->role == ROLE_IN_USE)
		return "make the change outside the sandbox, or name that file in allowWrite";
	const char *setting = git_setting_entry(request->arena, rule->source->git_setting);
	if (setting)
		return arena_printf(request->arena,
				    "add it to filesystem.allowGitSettings, or use "
				    "--allow-git-setting %s",
				    shell_word(request->arena, setting));
	if (rule->source->is_git_config)
		return "do that outside the sandbox, or set filesystem.allowGitConfig "
		       "(--allow-git-config)";
	if (rule->source->is_git_unknown)
		return "name it in filesystem.allowWrite, or use --allow-write";
	if (rule->liftable && entry_would_allow(request, RULE_ALLOW_WRITE))
		return rule->source->removable
			       ? "name it in filesystem.allowWrite or --allow-write, where a glob "
				 "such as 'tests/**/NAME' covers a project's test fixtures"
			       : "name it in filesystem.allowWrite, or use --allow-write";
	if (rule->source->mask)
		return "use --allow-read on that file, which shows its secrets";
	if (denial->subject.operation == OP_READ && entry_would_allow(request, RULE_ALLOW_READ))
		return "add it to filesystem.allowRead, or use --allow-read";
	if (rule->role == ROLE_BUILTIN)
		return "do that outside the sandbox";
	if (rule->glob && entry_would_allow(request, RULE_DENY_WRITE_EXCEPT))
		return "add it to filesystem.denyWriteExcept";
	return rule_profile(rule->source) ? "do that outside the sandbox"
					  : "remove or narrow that rule";
}

static bool is_new_temp_file(struct call_request *request)
{
	const struct policy *policy = request->supervisor->policy;
	const struct subject *subject = &request->denial.subject;
	return subject->operation == OP_WRITE && !policy->ir->allow_own_temp_files &&
	       own_temp_could_make(request->arena, policy, subject->name);
}

const char *denial_program(struct call_request *request)
{
	const char *program = denial_process(request).exe;
	return program && strchr(program, '/') ? path_leaf(program) : "the command";
}

const char *denial_reason(struct call_request *request)
{
	const struct denial *denial = &request->denial;
	struct text raw = { .arena = request->arena };
	if (denial->subject.operation == OP_CONNECT &&
	    socket_runs_commands(request->arena, request->supervisor->policy, denial->subject.name))
		return RUNS_COMMANDS;
	if (denial->verdict.rule)
		text_add(&raw, citation_text(raw.arena, cite_rule(denial->verdict.rule)));
	else
		text_add(&raw, "no rule allows it");
	/* Reading a login would give its secret away, and the profile does not. */
	const char *mend = mending_clause(raw.arena, request->supervisor->options->mends,
					  denial->subject.name);
	if (*mend && denial->subject.operation == OP_READ)
		return arena_printf(raw.arena, "%s%s", raw.data, mend);
	text_printf(&raw, "; to allow it, %s", remedy(request));
	if (denial->verdict.rule && denial->verdict.rule->source->git_advice)
		text_add(&raw, denial->verdict.rule->source->git_advice);
	if (is_new_temp_file(request))
		text_add(&raw, "; for any new name in that folder, set " OWN_TEMP_KEY);
	else if (!denial->verdict.rule &&
		 own_temp_is_anothers(request->arena, request->supervisor->policy,
				      denial->subject.name))
		text_add(&raw,
			 "; a command of another project made it, so use another name or $TMPDIR");
	text_add(&raw, denial->subject.operation == OP_CONNECT ? mend : "");
	return raw.data;
}

/* A program that takes each line of JSON for a denial must not meet another kind unawares. */
const char *note_line(struct locked_state *state, const char *code, const char *message)
{
	if (state->supervisor->options->readable)
		return denial_line_text(state->lasting, message);
	if (!ir_uses_profile(state->supervisor->policy->ir))
		return "";
	struct text line = { .arena = state->lasting };
	json_begin_object(&line, NULL);
	json_string(&line, "kind", "note");
	json_string(&line, "code", code);
	json_string(&line, "message", message);
	json_end_object(&line);
	text_add(&line, "\n");
	return line.data;
}

const char *note_reads(struct locked_state *state, bool read_denied)
{
	const struct ir *ir = state->supervisor->policy->ir;
	bool all_seen = state->supervisor->plan->reads == READS_SUPERVISED;
	if (state->supervisor->options->traps != TRAPS_WRITES || !ir_limits_reads(ir) ||
	    (all_seen && !read_denied))
		return "";
	return note_line(state, "READS_NOT_REPORTED",
			 read_denied
				 ? "the command failed after a denied read; --traps all shows which"
				 : "the command failed, and denied reads were not being reported; "
				   "--traps all shows any");
}
