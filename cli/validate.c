#include "cli/document.h"
#include "base/console.h"

static int print_valid(struct arena *arena, const struct strings *warnings, const struct gaps *gaps,
		       struct failure *failure)
{
	struct text out = { .arena = arena };
	text_add(&out, "{\"valid\":true");
	if (warnings->count)
		document_add_strings(&out, "warnings", warnings);
	document_add_enforcement(&out, gaps);
	return document_finish(&out, 0, failure);
}

static int print_invalid(struct arena *arena, struct failure *failure)
{
	struct text out = { .arena = arena };
	text_add(&out, "{\"valid\":false");
	document_add_error(&out, failure);
	return document_finish(&out, STATUS_FAILED, failure);
}

static void add_all(struct arena *arena, struct strings *list, const struct strings *more)
{
	for (size_t i = 0; i < more->count; i++)
		strings_add(arena, list, more->items[i]);
}

int command_validate(const struct invocation *invocation, struct failure *failure)
{
	struct arena *arena = invocation->arena;
	struct strings warnings = { 0 };
	struct inspection inspection = { 0 };
	if (is_unconfined(invocation)) {
		gaps_add(arena, &inspection.emission.gaps, true, MODE_UNCONFINED " applies no sandbox");
	} else if (inspect(invocation, &inspection, failure)) {
		add_all(arena, &warnings, &inspection.loaded.warnings);
		add_all(arena, &warnings, &inspection.policy.warnings);
		lint_policy(arena, &inspection.policy, &warnings);
	} else {
		return failure->code == CODE_USAGE_ERROR ? COMMAND_FAILED
							 : print_invalid(arena, failure);
	}
	return print_valid(arena, &warnings, &inspection.emission.gaps, failure);
}
