/* `policy explain`: reads the question, and prints the answer for a person or a program. */
#include "compiler/analysis/explain.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *const operation_names[] = {
	[OP_READ] = "read", [OP_WRITE] = "write", [OP_CONNECT] = "connect", [OP_BIND] = "bind"
};

void answer_add_edit(struct arena *arena, struct answer *answer, struct edit edit)
{
	*arena_push(arena, answer->edits, answer->edit_count) = edit;
}

const char *layer_of(const struct question *question, const char *path)
{
	/* A policy that could not be launched still has verdicts to explain. */
	struct failure ignored;
	struct emission emission;
	backend_preview(question->invocation->arena, *question->binding, &emission, &ignored);
	return emission.emitter->layer(&emission, question->operation, path);
}

static const char *reason_of(const struct answer *answer)
{
	if (answer->allowed)
		return answer->rule.key ? "allow_match" : "default";
	return answer->rule.key ? "deny_match" : "allow_miss";
}

static void add_edit_words(struct text *out, const struct edit *edit)
{
	if (edit->action == EDIT_SET) {
		text_printf(out, "set %s to %s", edit->key, edit->value);
		return;
	}
	text_add(out, edit->action == EDIT_ADD ? "add " : "remove ");
	text_add_json(out, edit->value);
	text_printf(out, edit->action == EDIT_ADD ? " to %s" : " from %s", edit->key);
	if (edit->origin.source)
		text_printf(out, " (%s)", origin_text(out->arena, edit->origin));
}

static const char *fix_summary(struct arena *arena, const struct answer *answer)
{
	struct text out = { .arena = arena };
	for (size_t i = 0; i < answer->edit_count; i++) {
		text_add(&out, i ? ", and " : "");
		add_edit_words(&out, &answer->edits[i]);
	}
	return answer->edit_count ? text_string(&out) : answer->obstacle;
}

static void add_member(struct text *out, const char *before, const char *name, const char *value)
{
	text_printf(out, "%s\"%s\":", before, name);
	text_add_json(out, value);
}

static void add_citation_json(struct text *out, const struct citation *citation)
{
	if (!citation->key) {
		text_add(out, "null");
		return;
	}
	add_member(out, "{", "key", citation->key);
	add_member(out, ",", "entry", citation->entry);
	add_member(out, ",", "origin", origin_text(out->arena, citation->origin));
	text_add(out, "}");
}

static void add_edit_json(struct text *out, const struct edit *edit)
{
	static const char *const actions[] = { "add", "remove", "set" };
	add_member(out, "{", "action", actions[edit->action]);
	add_member(out, ",", "key", edit->key);
	if (edit->action == EDIT_SET)
		text_printf(out, ",\"value\":%s", edit->value);
	else
		add_member(out, ",", "value", edit->value);
	if (edit->origin.source)
		add_member(out, ",", "origin", origin_text(out->arena, edit->origin));
	text_add(out, "}");
}

static void add_answer_json(struct text *out, const char *operation, const struct answer *answer)
{
	text_printf(out, "{\"allowed\":%s", answer->allowed ? "true" : "false");
	add_member(out, ",", "operation", operation);
	add_member(out, ",", answer->path ? "path" : "target",
		   answer->path ? answer->path : answer->target);
	add_member(out, ",", "reason", reason_of(answer));
	text_printf(out, ",\"final\":%s,\"rule\":", answer->final ? "true" : "false");
	add_citation_json(out, &answer->rule);
	text_add(out, ",\"beaten\":[");
	for (size_t i = 0; i < answer->beaten_count; i++) {
		text_add(out, i ? "," : "");
		add_citation_json(out, &answer->beaten[i]);
	}
	add_member(out, "],", "layer", answer->layer);
	add_member(out, ",\"fix\":{", "summary", fix_summary(out->arena, answer));
	text_add(out, ",\"edits\":[");
	for (size_t i = 0; i < answer->edit_count; i++) {
		text_add(out, i ? "," : "");
		add_edit_json(out, &answer->edits[i]);
	}
	text_add(out, "]}}");
}

static void add_line(struct text *out, const char *label, const char *value)
{
	text_printf(out, "  %-10s", label);
	text_add_visible(out, value);
	text_add(out, "\n");
}

static const char *citation_words(struct arena *arena, const struct citation *citation)
{
	return arena_printf(arena, "%s %s (%s)", citation->key, citation->entry,
			    origin_text(arena, citation->origin));
}

static void add_answer_words(struct text *out, const char *operation, const struct answer *answer)
{
	struct arena *arena = out->arena;
	text_printf(out, "%s: %s ", answer->allowed ? "allowed" : "denied", operation);
	text_add_visible(out, answer->path ? answer->path : answer->target);
	text_add(out, "\n");
	const char *none = answer->allowed ? "none denies it" : "none allows it";
	add_line(out, "rule:", answer->rule.key ? citation_words(arena, &answer->rule) : none);
	for (size_t i = 0; i < answer->beaten_count; i++)
		add_line(out, "beats:", citation_words(arena, &answer->beaten[i]));
	add_line(out, "layer:", answer->layer);
	add_line(out, answer->allowed ? "to deny:" : "to allow:", fix_summary(arena, answer));
}

static bool print_answer(struct arena *arena, enum operation operation, const struct answer *answer,
			 struct failure *failure)
{
	struct text out = { .arena = arena };
	if (!isatty(STDOUT_FILENO)) {
		add_answer_json(&out, operation_names[operation], answer);
		return print_document(text_string(&out), failure);
	}
	add_answer_words(&out, operation_names[operation], answer);
	return (fputs(text_string(&out), stdout) >= 0 && fflush(stdout) == 0) ||
	       fail(failure, CODE_INTERNAL_ERROR, "cannot write to standard output");
}

static bool read_question(const struct strings *words, struct question *question,
			  struct failure *failure)
{
	if (words->count != 2 || !*words->items[1])
		return fail(failure, CODE_USAGE_ERROR,
			    "explain takes an operation, then a path or an address");
	question->what = words->items[1];
	for (size_t i = 0; i < COUNT_OF(operation_names); i++) {
		question->operation = (enum operation)i;
		if (operation_names[i] && !strcmp(words->items[0], operation_names[i]))
			return true;
	}
	return fail(failure, CODE_USAGE_ERROR,
		    "cannot explain \"%s\"; use read, write, connect or bind", words->items[0]);
}

/* A socket's path needs a slash only if it could pass for an address. */
static bool names_path(const struct question *question)
{
	const char *what = question->what;
	if (question->operation == OP_READ || question->operation == OP_WRITE)
		return true;
	return *what != '@' && !strstr(what, "://") && strpbrk(what, "/\\");
}

static void lift_sandbox(struct answer *answer)
{
	*answer = (struct answer){
		.allowed = true,
		.path = answer->path,
		.target = answer->target,
		.rule = { "mode", MODE_UNCONFINED, { .source = "--mode" } },
		.layer = "none",
		.obstacle = "choose another mode",
	};
}

int command_explain(const struct invocation *invocation, struct failure *failure)
{
	struct invocation confined = *invocation;
	bool unconfined = is_unconfined(invocation);
	if (unconfined)
		confined.mode = NULL;

	struct loaded loaded;
	struct policy policy;
	struct binding binding = { &loaded.artifact, &policy, &invocation->run };
	struct question question = { .invocation = invocation, .binding = &binding };
	if (!read_question(&invocation->operands, &question, failure) ||
	    !load_policy(&confined, NULL, &loaded, failure) ||
	    !bind_loaded(invocation->arena, &loaded, NULL, &policy, failure))
		return COMMAND_FAILED;

	struct answer answer = { 0 };
	if (!(names_path(&question) ? explain_path : explain_address)(&question, &answer, failure))
		return COMMAND_FAILED;
	if (unconfined)
		lift_sandbox(&answer);
	if (!print_answer(invocation->arena, question.operation, &answer, failure))
		return COMMAND_FAILED;
	return answer.allowed ? 0 : 1;
}
