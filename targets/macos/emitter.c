/* The macos target, as the inspection commands show it. */
#include "targets/macos/baseline.h"

#include <string.h>

#include "targets/macos/sbpl.h"
#include "targets/macos/seatbelt.h"

static bool check(struct arena *arena, const struct binding *binding, struct gaps *gaps,
		  struct failure *failure)
{
	struct seatbelt seatbelt;
	if (!seatbelt_bind(arena, binding->artifact, binding->policy, &seatbelt, failure))
		return false;
	for (size_t i = 0; i < seatbelt.gaps.count; i++)
		gaps_add(arena, gaps, seatbelt.gaps.items[i].accepted, seatbelt.gaps.items[i].text);
	return true;
}

static bool describe(struct text *out, const struct binding *binding, struct failure *failure)
{
	struct seatbelt seatbelt;
	if (!seatbelt_bind(out->arena, binding->artifact, binding->policy, &seatbelt, failure))
		return false;
	text_add(out, "{\"parameters\":{");
	for (size_t i = 0; i < seatbelt.parameters.count; i += 2) {
		text_printf(out, "%s\"%s\":", i ? "," : "", seatbelt.parameters.items[i]);
		text_add_json(out, seatbelt.parameters.items[i + 1]);
	}
	text_add(out, "},\"profile\":");
	text_add_json(out, seatbelt.profile);
	text_add(out, "}");
	return true;
}

static bool print(struct text *out, const struct binding *binding, const char *form,
		  struct failure *failure)
{
	if (strcmp(form, "sbpl") != 0)
		return fail(failure, CODE_USAGE_ERROR,
			    "the macos target emits sbpl; %s needs another --target", form);
	struct seatbelt seatbelt;
	if (!seatbelt_bind(out->arena, binding->artifact, binding->policy, &seatbelt, failure))
		return false;
	for (const char **pair = seatbelt.parameters.items; *pair; pair += 2)
		text_printf(out, "; %s = %s\n", pair[0], sbpl_string(out->arena, pair[1]));
	text_add(out, seatbelt.profile);
	return true;
}

static const char *layer(struct arena *arena, const struct binding *binding,
			 enum operation operation, const char *path)
{
	(void)arena;
	(void)binding;
	(void)operation;
	(void)path;
	return "seatbelt";
}

const struct target macos_target = {
	.name = "macos",
	.id = TARGET_MACOS,
	.emit = macos_emit,
	.check = check,
	.describe = describe,
	.print = print,
	.layer = layer,
};
