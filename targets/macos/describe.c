/* A Seatbelt profile in the forms that people review. */
#include <string.h>

#include "base/json.h"
#include "targets/macos/sbpl.h"
#include "targets/macos/seatbelt.h"

static void describe(struct text *out, const char *key, const struct emission *emission)
{
	const struct seatbelt *seatbelt = emission->plan;
	json_begin_object(out, key);
	json_begin_object(out, "parameters");
	for (const char **pair = seatbelt->parameters; *pair; pair += 2)
		json_string(out, pair[0], pair[1]);
	json_end_object(out);
	if (ir_has_rule(emission->binding.policy->ir, RULE_ALLOW_WRITE))
		json_string(out, "leavesOpen",
			    "other programs' POSIX semaphores and shared memory");
	json_string(out, "profile", seatbelt->profile);
	json_end_object(out);
}

static bool print(struct text *out, const struct emission *emission, const char *form,
		  struct failure *failure)
{
	const struct seatbelt *seatbelt = emission->plan;
	if (strcmp(form, "sbpl") != 0)
		return fail(failure, CODE_USAGE_ERROR,
			    "the macos target emits sbpl; %s needs another --target", form);
	for (const char **pair = seatbelt->parameters; *pair; pair += 2)
		text_printf(out, "; %s = %s\n", pair[0], sbpl_string(out->arena, pair[1]));
	text_add(out, seatbelt->profile);
	return true;
}

const struct describer seatbelt_describer = { describe, print, NULL, "seatbelt" };
