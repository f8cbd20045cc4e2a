/* What `landstrip doctor` finds out. The build picks the system that answers. */
#ifndef LANDSTRIP_RUNTIME_DOCTOR_H
#define LANDSTRIP_RUNTIME_DOCTOR_H

#include "base/failure.h"

struct doctor_report {
	const char *backend; /* set by the caller: the one to try, or NULL for a run's choice */
	const char *platform, *implementation;
	struct text facts; /* as members of a JSON object */
	struct strings gaps;
};

/* The remedy counts only if the feature is absent. */
void doctor_add_feature(struct arena *arena, struct doctor_report *report, const char *name,
			bool present, const char *remedy);
void doctor_add_number(struct arena *arena, struct doctor_report *report, const char *name,
		       int value, const char *remedy);

/* Fills the report either way; true if a confined child's forbidden write was seen to fail. */
bool system_doctor(struct arena *arena, struct doctor_report *report, struct failure *failure);

#endif
