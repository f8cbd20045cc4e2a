/* What `landstrip doctor` finds out. The build picks the system that answers. */
#ifndef LANDSTRIP_RUNTIME_DOCTOR_H
#define LANDSTRIP_RUNTIME_DOCTOR_H

#include "base/failure.h"

struct doctor_fact {
	const char *name;   /* a JSON key */
	const char *value;  /* JSON text */
	const char *remedy; /* NULL unless this is a gap */
};

struct doctor_report {
	const char *platform, *implementation;
	struct doctor_fact *facts;
	size_t fact_count;
};

/* Fills the report either way; true if a confined child's forbidden write was seen to fail. */
bool system_doctor(struct arena *arena, struct doctor_report *report, struct failure *failure);

#endif
