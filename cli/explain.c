/* `policy explain`: reads the question, and prints the answer for a person or a program. */
#include "compiler/analysis/explain.h"

#include <string.h>

#include "base/console.h"
#include "base/host.h"
#include "broker/trap.h"
#include "cli/document.h"
#include "compiler/analysis/offer.h"
#include "policy/query.h"

static const char *layer_of(const struct question *question, struct binding binding,
			    const char *path)
{
	/* A policy that could not be launched still has verdicts to explain. */
	struct failure ignored;
	struct emission emission;
	backend_preview(question->arena, binding, &emission, &ignored);
	const char *only = emission.describer->only_layer;
	return only ? only : emission.describer->layer(&emission, question->operation, path);
}

static const char *reason_of(const struct explanation *answer)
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
	struct text entry = { .arena = out->arena };
	json_string(&entry, NULL, edit->value);
	text_printf(out, edit->action == EDIT_ADD ? "add %s to %s" : "remove %s from %s",
		    entry.data, edit->key);
	if (edit->origin.source)
		text_printf(out, " (%s)", origin_text(out->arena, edit->origin));
}

static const char *fix_summary(struct arena *arena, const struct explanation *answer)
{
	struct text out = { .arena = arena };
	for (size_t i = 0; i < answer->edit_count; i++) {
		text_add(&out, i ? ", and " : "");
		add_edit_words(&out, &answer->edits[i]);
	}
	return answer->edit_count ? text_string(&out) : answer->obstacle;
}

static void add_edits_json(struct text *out, const struct edit *edits, size_t count)
{
	static const char *const actions[] = { "add", "remove", "set" };
	json_begin_array(out, "edits");
	for (const struct edit *edit = edits; count--; edit++) {
		json_begin_object(out, NULL);
		json_string(out, "action", actions[edit->action]);
		json_string(out, "key", edit->key);
		const struct key *key = key_named(edit->key);
		bool is_text = edit->action != EDIT_SET && !(key && key->type == TYPE_PORTS);
		(is_text ? json_string : json_raw)(out, "value", edit->value);
		if (edit->origin.source)
			json_string(out, "origin", origin_text(out->arena, edit->origin));
		json_end_object(out);
	}
	json_end_array(out);
}

static void add_grant_json(struct text *out, const char *name, const struct grant *grant)
{
	if (!grant->what)
		return;
	json_begin_object(out, name);
	json_string(out, "covers", grant->what);
	add_edits_json(out, grant->edits, grant->edit_count);
	json_boolean(out, "throwaway", grant->throwaway);
	json_end_object(out);
}

static void add_answer_json(struct text *out, const struct question *question,
			    const struct explanation *answer)
{
	json_begin_object(out, NULL);
	json_boolean(out, "allowed", answer->allowed);
	json_string(out, "operation", trap_operation_name(question->operation));
	json_string(out, answer->path ? "path" : "target",
		    answer->path ? answer->path : answer->target);
	json_string(out, "reason", reason_of(answer));
	json_boolean(out, "final", answer->final);
	if (answer->masked)
		json_boolean(out, "masked", true);
	citation_add_json(out, "rule", answer->rule);
	json_begin_array(out, "beaten");
	for (size_t i = 0; i < answer->beaten_count; i++)
		citation_add_json(out, NULL, answer->beaten[i]);
	json_end_array(out);
	json_string(out, "layer", answer->layer);

	json_begin_object(out, "fix");
	json_string(out, "summary", fix_summary(out->arena, answer));
	add_edits_json(out, answer->edits, answer->edit_count);
	json_end_object(out);

	struct grants offer = offer_for(question, answer);
	json_begin_object(out, "offer");
	add_grant_json(out, "exact", &offer.exact);
	add_grant_json(out, "folder", &offer.folder);
	add_grant_json(out, "proxied", &offer.proxied);
	json_end_object(out);
	json_end_object(out);
}

static void add_line(struct text *out, const char *label, const char *value)
{
	text_printf(out, "  %-10s%s\n", label, text_visible(out->arena, value));
}

static void add_answer_words(struct text *out, const char *operation,
			     const struct explanation *answer)
{
	struct arena *arena = out->arena;
	text_printf(out, "%s: %s %s\n",
		    answer->allowed  ? "allowed"
		    : answer->masked ? "masked"
				     : "denied",
		    operation, text_visible(arena, answer->path ? answer->path : answer->target));
	const char *none = answer->allowed ? "none denies it" : "none allows it";
	add_line(out, "rule:", answer->rule.key ? citation_text(arena, answer->rule) : none);
	for (size_t i = 0; i < answer->beaten_count; i++)
		add_line(out, "beats:", citation_text(arena, answer->beaten[i]));
	add_line(out, "layer:", answer->layer);
	add_line(out, answer->allowed ? "to deny:" : "to allow:", fix_summary(arena, answer));
}

static bool print_answer(const struct question *question, const struct explanation *answer,
			 struct failure *failure)
{
	struct text out = { .arena = question->arena };
	if (!host_is_terminal(HOST_STDOUT)) {
		add_answer_json(&out, question, answer);
		return print_document(&out, failure);
	}
	add_answer_words(&out, trap_operation_name(question->operation), answer);
	return console_print(text_string(&out), failure);
}

static bool read_question(const struct strings *words, struct question *question,
			  struct failure *failure)
{
	if (!*words->items[1])
		return fail(failure, CODE_USAGE_ERROR,
			    "explain takes an operation, then a path or an address");
	question->what = words->items[1];
	question->operation = query_operation(&(struct query){ .operation = words->items[0] });
	return !strcmp(words->items[0], trap_operation_name(question->operation)) ||
	       fail(failure, CODE_USAGE_ERROR,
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

static void lift_sandbox(struct explanation *answer)
{
	*answer = (struct explanation){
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
		confined.sources.mode = NULL;

	struct compilation loaded;
	struct policy policy;
	struct binding binding = { &loaded.artifact, &policy, &invocation->run };
	struct question question = { .arena = invocation->arena,
				     .compilation = &loaded,
				     .policy = &policy };
	if (!read_question(&invocation->operands, &question, failure) ||
	    !load_policy(&confined, NULL, &loaded, failure) ||
	    !bind_loaded(&loaded, NULL, &policy, failure))
		return COMMAND_FAILED;

	struct explanation answer = { 0 };
	if (!(names_path(&question) ? explain_path : explain_address)(&question, &answer, failure))
		return COMMAND_FAILED;
	if (!answer.layer)
		answer.layer = layer_of(&question, binding, answer.path);
	if (unconfined)
		lift_sandbox(&answer);
	if (!print_answer(&question, &answer, failure))
		return COMMAND_FAILED;
	return answer.allowed ? 0 : 1;
}
