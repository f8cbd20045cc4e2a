/* The verdict on a file or a Unix socket, and the rules that lost. */
#include "compiler/analysis/explain.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/path.h"
#include "policy/git/guard.h"
#include "policy/masks.h"
#include "policy/own_temp.h"
#include "policy/spelling.h"
#include "policy/matcher.h"

static unsigned opposing_kinds(enum operation operation, bool allowed)
{
	if (operation == OP_READ)
		return allowed ? KIND_BIT(RULE_DENY_READ) | KIND_BIT(RULE_HIDE_CONTENT)
			       : KIND_BIT(RULE_ALLOW_READ);
	if (operation == OP_WRITE)
		return allowed ? KIND_BIT(RULE_DENY_WRITE)
			       : KIND_BIT(RULE_ALLOW_WRITE) | KIND_BIT(RULE_DENY_WRITE_EXCEPT);
	return allowed ? KIND_BIT(RULE_DENY_SOCKET) : KIND_BIT(RULE_ALLOW_SOCKET);
}

static bool covers(struct arena *arena, const struct policy *policy, const struct bound_rule *rule,
		   const char *path)
{
	if (strncasecmp(path, rule->path, strlen(rule->path)) != 0)
		return false;
	struct matcher *alone = matcher_build(arena, rule, 1, policy->place.fold_case);
	return cursor_at(arena, alone, path).covering[rule->kind] != NULL;
}

/* One entry can give several rules. */
static bool is_cited(const struct explanation *answer, const struct citation *citation)
{
	for (size_t i = 0; i < answer->beaten_count; i++)
		if (!strcmp(answer->beaten[i].key, citation->key) &&
		    !strcmp(answer->beaten[i].entry, citation->entry))
			return true;
	return false;
}

static void find_beaten(const struct question *question, struct explanation *answer)
{
	struct arena *arena = question->arena;
	const struct policy *policy = question->policy;
	unsigned kinds = opposing_kinds(question->operation, answer->allowed);
	struct arena scratch = { 0 };
	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct bound_rule *rule = &policy->rules[i];
		struct citation citation = cite_rule(rule);
		if ((kinds & KIND_BIT(rule->kind)) &&
		    covers(&scratch, policy, rule, answer->path) && !is_cited(answer, &citation))
			*arena_push(arena, answer->beaten, answer->beaten_count) = citation;
		arena_reset(&scratch);
	}
	arena_free(&scratch);
}

static const char *absolute(struct arena *arena, const struct place *place, const char *what)
{
	char *path = arena_strdup(arena, what);
	for (char *at = path; place->windows && (at = strchr(at, '\\'));)
		*at = '/';
	if (place->home && path_is_in(path, "~"))
		return path[1] ? path_join(arena, place->home, path + 2) : place->home;
	return path;
}

/* These paths lead to whatever the command is given, not to what `explain` was. */
static bool is_own_stream(const char *path)
{
	static const char *const streams[] = {
		"/dev/stdin", "/dev/stdout",     "/dev/stderr",     "/dev/fd/0",       "/dev/fd/1",
		"/dev/fd/2",  "/proc/self/fd/0", "/proc/self/fd/1", "/proc/self/fd/2",
	};
	return strings_have(STRINGS_OF(streams), path);
}

static bool is_outside_process(struct arena *arena, const char *path)
{
	if (!path_is_in(path, "/proc") || !path[strlen("/proc")] ||
	    path_is_in(path, arena_printf(arena, "/proc/%ld", (long)getpid())))
		return false;
	const char *name = path_leaf(path);
	return strspn(path + strlen("/proc/"), "0123456789") &&
	       (!strcmp(name, "mem") || !strcmp(name, "environ"));
}

/* A policy that allows any write gets the terminals and shared memory that the command makes. */
static bool comes_with_writing(const struct question *question, const char *path)
{
	struct arena *arena = question->arena;
	const struct policy *policy = question->policy;
	if (question->operation != OP_WRITE || !ir_has_rule(policy->ir, RULE_ALLOW_WRITE) ||
	    policy_decide(policy, OP_WRITE, path).rule)
		return false;
	return !strcmp(path, "/dev/ptmx") || !strcmp(path, "/dev/pts/ptmx") ||
	       (question->compilation->artifact.target == TARGET_LINUX &&
		!strcmp(path_folder(arena, path), "/dev/shm") &&
		policy->place.look(arena, path).type == ENTRY_MISSING);
}

static void answer_built_in(struct explanation *answer, bool allowed, const char *key,
			    const char *why)
{
	answer->allowed = allowed;
	answer->final = !allowed;
	answer->rule =
		(struct citation){ key, answer->path, { .source = "built-in", .built_in = true } };
	answer->layer = "kernel";
	answer->obstacle = why;
}

static bool is_own_temp_file(const struct question *question, const char *path)
{
	return question->operation == OP_WRITE && question->policy->ir->allow_own_temp_files &&
	       question->compilation->artifact.target == TARGET_LINUX &&
	       own_temp_could_make(question->arena, question->policy, path);
}

static const char *socket_switch(const struct network *network)
{
	if (network->allow_all)
		return "network.allowNetwork";
	return network->allow_all_unix_sockets ? "network.allowAllUnixSockets"
					       : "network.allowOwnSockets";
}

static void answer_by_rules(struct question question, struct explanation *answer)
{
	/* On Linux, a policy that allows a write has a supervisor, and with it git's whole guard. */
	struct policy policy = *question.policy;
	if (question.compilation->artifact.target == TARGET_LINUX && policy.place.look)
		policy = policy_with_git_guard(question.arena, &policy);
	if (policy.ir->mask_secrets && policy.masks && policy.place.look &&
	    question.compilation->artifact.target == TARGET_LINUX &&
	    (policy.ir->mask_new_secrets || policy.masks->awaited || policy.masks->count) &&
	    mask_comes(question.arena, &policy, answer->path))
		mask_add(question.arena, &policy, answer->path, NULL, NULL);
	question.policy = &policy;
	struct verdict verdict =
		policy_decide_here(question.arena, &policy, question.operation, answer->path);
	answer->allowed = verdict.allowed;
	answer->final = verdict.final;
	answer->masked = question.operation == OP_READ && mask_at(&policy, answer->path) &&
			 question.compilation->artifact.target == TARGET_LINUX;
	if (verdict.rule)
		answer->rule = cite_rule(verdict.rule);
	else if (verdict.allowed && question.operation != OP_READ)
		answer->rule = cite_key(&question, socket_switch(&policy.ir->network), "true");
	find_beaten(&question, answer);
	explain_path_fix(&question, answer);
	explain_launcher(&question, answer, answer->path);
}

bool explain_path(const struct question *question, struct explanation *answer,
		  struct failure *failure)
{
	struct arena *arena = question->arena;
	const struct place *place = &question->policy->place;
	answer->path = absolute(arena, place, question->what);
	if (!place->windows && is_own_stream(answer->path)) {
		answer_built_in(answer, true, rule_kind_name(RULE_DEVICE),
				"no edit can: a command keeps the descriptors that it is given");
		return true;
	}
	answer->path = path_real(arena, place, answer->path);
	if (!answer->path)
		return fail(failure, CODE_POLICY_TRAVERSAL_DEPTH,
			    "%s leads nowhere: its symbolic links loop", question->what);
	if (is_outside_process(arena, answer->path)) {
		answer_built_in(answer, false, "denyProcess",
				"no edit can: processes outside the sandbox are closed to it");
	} else if (comes_with_writing(question, answer->path)) {
		answer_built_in(answer, true, rule_kind_name(RULE_ALLOW_WRITE), NULL);
		answer->layer = NULL;
		suggest(question, answer, EDIT_ADD, "filesystem.denyWrite", answer->path);
	} else if (is_own_temp_file(question, answer->path)) {
		answer->allowed = true;
		answer->rule = cite_key(question, OWN_TEMP_KEY, "true");
		suggest(question, answer, EDIT_ADD, "filesystem.denyWrite", answer->path);
	} else {
		answer_by_rules(*question, answer);
	}
	return true;
}
