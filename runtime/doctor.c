#include "runtime/doctor.h"

#include "base/json.h"

static void add_fact(struct arena *arena, struct doctor_report *report, const char *name,
		     const char *json, const struct lack *lack)
{
	json_raw(&report->facts, name, json);
	strings_add(arena, &report->found, arena_printf(arena, "%s=%s", name, json));
	if (!lack)
		return;
	*arena_push(arena, report->lacks, report->lack_count) = *lack;
	strings_add(
		arena, &report->gaps,
		arena_printf(arena, "%s: %s. %s. %s", name, lack->what, lack->cost, lack->remedy));
}

void doctor_add_feature(struct arena *arena, struct doctor_report *report, const char *name,
			bool present, const struct lack *lack)
{
	add_fact(arena, report, name, present ? "true" : "false", present ? NULL : lack);
}

void doctor_add_number(struct arena *arena, struct doctor_report *report, const char *name,
		       int value, const struct lack *lack)
{
	add_fact(arena, report, name, arena_printf(arena, "%d", value), lack);
}
