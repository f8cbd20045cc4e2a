#include "cli/document.h"

#include "base/console.h"
#include "base/host.h"
#include "runtime/limits/limits.h"

bool inspect(const struct invocation *invocation, struct inspection *inspection,
	     struct failure *failure)
{
	struct arena *arena = invocation->arena;
	const char *tool = NULL;
	*inspection = (struct inspection){ 0 };
	if ((invocation->tool && !system_find_program(arena, invocation->tool, &tool, failure)) ||
	    !load_policy(invocation, tool, &inspection->loaded, failure) ||
	    !bind_loaded(&inspection->loaded, tool, &inspection->policy, failure))
		return false;
	inspection->target = target_of(inspection->loaded.artifact.target);
	struct binding binding = { &inspection->loaded.artifact, &inspection->policy,
				   &invocation->run };
	if (!backend_preview(arena, binding, &inspection->emission, failure))
		return false;
	if (binding.artifact->target == system_target())
		limits_preview(arena, &binding.artifact->ir, &inspection->emission.gaps);
	return true;
}

void document_add_enforcement(struct text *out, const struct gaps *gaps)
{
	json_begin_object(out, "enforcement");
	json_string(out, "level", gaps->count ? "partial" : "full");
	json_begin_array(out, "gaps");
	for (size_t i = 0; i < gaps->count; i++)
		json_string(out, NULL, gaps->items[i].text);
	json_end_array(out);
	json_end_object(out);
}

struct text document_begin(struct arena *arena)
{
	struct text out = { .arena = arena };
	json_begin_object(&out, NULL);
	return out;
}

int document_finish(struct text *out, int status, struct failure *failure)
{
	json_end_object(out);
	return print_document(out, failure) ? status : COMMAND_FAILED;
}

bool print_document(const struct text *json, struct failure *failure)
{
	const char *shown =
		host_is_terminal(HOST_STDOUT) ? json_indented(json->arena, json->data) : json->data;
	return console_print(arena_printf(json->arena, "%s\n", shown), failure);
}
