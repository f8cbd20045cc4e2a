#include "cli/document.h"
#include "base/console.h"
#include "compiler/analysis/lint.h"

static int print_invalid(struct arena *arena, struct failure *failure)
{
	struct text out = document_begin(arena);
	json_boolean(&out, "valid", false);
	json_begin_object(&out, "error");
	json_string(&out, "code", failure_code_name(failure->code));
	json_string(&out, "message", failure->message);
	json_end_object(&out);
	return document_finish(&out, STATUS_FAILED, failure);
}

int command_validate(const struct invocation *invocation, struct failure *failure)
{
	struct arena *arena = invocation->arena;
	struct strings warnings = { 0 };
	struct inspection inspection = { 0 };
	if (is_unconfined(invocation)) {
		gaps_add(arena, &inspection.emission.gaps, true,
			 MODE_UNCONFINED " applies no sandbox");
	} else if (inspect(invocation, &inspection, failure)) {
		warnings = layers_warnings(inspection.loaded.layers);
		strings_add_all(arena, &warnings, inspection.policy.warnings);
		lint_policy(arena, &inspection.policy, &warnings);
	} else {
		return failure->code == CODE_USAGE_ERROR ? COMMAND_FAILED
							 : print_invalid(arena, failure);
	}
	struct text out = document_begin(arena);
	json_boolean(&out, "valid", true);
	if (warnings.count)
		json_strings(&out, "warnings", warnings);
	document_add_enforcement(&out, &inspection.emission.gaps);
	return document_finish(&out, 0, failure);
}
