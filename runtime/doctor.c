#include "runtime/doctor.h"

void doctor_add_feature(struct arena *arena, struct doctor_report *report, const char *name,
			bool present, const char *remedy)
{
	*arena_push(arena, report->facts, report->fact_count) =
		(struct doctor_fact){ name, false, present, present ? NULL : remedy };
}

void doctor_add_number(struct arena *arena, struct doctor_report *report, const char *name,
		       int value, const char *remedy)
{
	*arena_push(arena, report->facts, report->fact_count) =
		(struct doctor_fact){ name, true, value, remedy };
}
