#include "runtime/doctor.h"

#include "base/host.h"
#include "runtime/posix/posix.h"

bool system_doctor(struct arena *arena, struct doctor_report *report, struct failure *failure)
{
	report->platform = "macos";
	report->implementation = "seatbelt";
	const char *landstrip = host_sibling_program(arena, "landstrip");
	return landstrip ? posix_try_sandbox(arena, landstrip, "auto", "seatbelt", failure)
			 : fail_setup(
				   failure, "seatbelt",
				   "cannot try the sandbox unless this program is named landstrip");
}
