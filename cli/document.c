#include "cli/document.h"

#include <string.h>

#include "base/console.h"
#include "base/host.h"
#include "base/json.h"

bool inspect(const struct invocation *invocation, struct inspection *inspection,
	     struct failure *failure)
{
	struct arena *arena = invocation->arena;
	const char *tool = NULL;
	*inspection = (struct inspection){ 0 };
	if ((invocation->tool && !system_find_program(arena, invocation->tool, &tool, failure)) ||
	    !load_policy(invocation, tool, &inspection->loaded, failure) ||
	    !bind_loaded(arena, &inspection->loaded, tool, &inspection->policy, failure))
		return false;
	inspection->target = target_of(inspection->loaded.artifact.target);
	struct binding binding = { &inspection->loaded.artifact, &inspection->policy,
				   &invocation->run };
	return backend_preview(arena, binding, &inspection->emission, failure);
}

void document_add_strings(struct text *out, const char *key, const struct strings *list)
{
	text_printf(out, ",\"%s\":", key);
	text_add_json_list(out, list);
}

void document_add_enforcement(struct text *out, const struct gaps *gaps)
{
	struct strings texts = { 0 };
	for (size_t i = 0; i < gaps->count; i++)
		strings_add(out->arena, &texts, gaps->items[i].text);
	text_printf(out, ",\"enforcement\":{\"level\":\"%s\"", gaps->count ? "partial" : "full");
	document_add_strings(out, "gaps", &texts);
	text_add(out, "}");
}

void document_add_error(struct text *out, const struct failure *failure)
{
	text_printf(out,
		    ",\"error\":{\"code\":\"%s\",\"message\":", failure_code_name(failure->code));
	text_add_json(out, failure->message);
	text_add(out, "}");
}

int document_finish(struct text *out, int status, struct failure *failure)
{
	text_add(out, "}");
	return print_document(text_string(out), failure) ? status : COMMAND_FAILED;
}

bool print_document(const char *json, struct failure *failure)
{
	struct arena arena = { 0 };
	struct text out = { .arena = &arena };
	if (host_is_terminal(HOST_STDOUT))
		text_add(&out, json_indented(&arena, json));
	else
		text_add(&out, json);
	text_add(&out, "\n");
	bool printed = console_print(text_string(&out), failure);
	arena_free(&arena);
	return printed;
}
