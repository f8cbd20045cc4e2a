#include "runtime/doctor.h"

#include "base/json.h"

static void add_fact(struct arena *arena, struct doctor_report *report, const char *name,
		     const char *json, const char *remedy)
{
	json_raw(&report->facts, name, json);
	if (remedy)
		strings_add(arena, &report->gaps, arena_printf(arena, "%s: %s", name, remedy));
}

void doctor_add_feature(struct arena *arena, struct doctor_report *report, const char *name,
			bool present, const char *remedy)
{
	add_fact(arena, report, name, present ? "true" : "false", present ? NULL : remedy);
}

void doctor_add_number(struct arena *arena, struct doctor_report *report, const char *name,
		       int value, const char *remedy)
{
	add_fact(arena, report, name, arena_printf(arena, "%d", value), remedy);
}
