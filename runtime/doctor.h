/* What `landstrip doctor` finds out. The build picks the system that answers. */
#ifndef LANDSTRIP_RUNTIME_DOCTOR_H
#define LANDSTRIP_RUNTIME_DOCTOR_H

#include "base/failure.h"

struct doctor_fact {
	const char *name; /* a JSON key */
	bool is_number;   /* otherwise the value is true or false */
	int value;
	const char *remedy; /* NULL unless this is a gap */
};

struct doctor_report {
	const char
		*backend; /* the one to try, which the caller sets; NULL for the one a run picks */
	const char *platform, *implementation;
	struct doctor_fact *facts;
	size_t fact_count;
};

/* The remedy counts only if the feature is absent. */
void doctor_add_feature(struct arena *arena, struct doctor_report *report, const char *name,
			bool present, const char *remedy);
void doctor_add_number(struct arena *arena, struct doctor_report *report, const char *name,
		       int value, const char *remedy);

/* Fills the report either way; true if a confined child's forbidden write was seen to fail. */
bool system_doctor(struct arena *arena, struct doctor_report *report, struct failure *failure);

#endif
