/* The emitter for Seatbelt. Its plan is a struct seatbelt. */
#include "targets/emitter.h"

#include <string.h>

#include "base/json.h"
#include "targets/macos/sbpl.h"
#include "targets/macos/seatbelt.h"

static bool make_plan(struct arena *arena, struct emission *emission, struct failure *failure)
{
	struct seatbelt *seatbelt = arena_new(arena, struct seatbelt);
	if (!seatbelt_bind(arena, emission->binding.artifact, emission->binding.policy, seatbelt,
			   failure))
		return false;
	emission->plan = seatbelt;
	emission->gaps = seatbelt->gaps;
	emission->summary = arena_printf(arena, "applying a Seatbelt profile of %zu bytes",
					 strlen(seatbelt->profile));
	return true;
}

static void describe(struct text *out, const char *key, const struct emission *emission)
{
	const struct seatbelt *seatbelt = emission->plan;
	json_begin_object(out, key);
	json_begin_object(out, "parameters");
	for (const char **pair = seatbelt->parameters.items; *pair; pair += 2)
		json_string(out, pair[0], pair[1]);
	json_end_object(out);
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
	for (const char **pair = seatbelt->parameters.items; *pair; pair += 2)
		text_printf(out, "; %s = %s\n", pair[0], sbpl_string(out->arena, pair[1]));
	text_add(out, seatbelt->profile);
	return true;
}

static const char *layer(const struct emission *emission, enum operation operation,
			 const char *path)
{
	(void)emission;
	(void)operation;
	(void)path;
	return "seatbelt";
}

const struct emitter seatbelt_emitter = { NULL, make_plan, describe, print, layer };
