#include "runtime/doctor.h"

#include "base/host.h"
#include "runtime/posix/posix.h"

const char *posix_own_program(struct arena *arena)
{
	return host_sibling_program(arena, "landstrip");
}

bool system_doctor(struct arena *arena, struct doctor_report *report, struct failure *failure)
{
	report->platform = "macos";
	report->implementation = "seatbelt";
	return posix_own_program(arena)
		       ? posix_try_sandbox(arena, "auto", "seatbelt", failure)
		       : fail_setup(
				 failure, "seatbelt",
				 "cannot try the sandbox unless this program is named landstrip");
}
