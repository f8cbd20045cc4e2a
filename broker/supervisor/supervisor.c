#include "broker/supervisor/supervisor.h"

#include <string.h>

#include "base/linux/fd.h"

void supervisor_wake(const struct supervisor *supervisor)
{
	uint64_t one = 1;
	while (write(supervisor->wake, &one, sizeof(one)) < 0 && errno == EINTR)
		continue;
}

_Noreturn void supervisor_fail(const struct supervisor *supervisor, const char *action, int error)
{
	struct failure failure;
	fail(&failure, CODE_SUPERVISE_FAILED,
	     "the supervisor cannot %s: %s; the program was killed, and whatever it started is "
	     "still confined, and can no longer write or connect",
	     action, strerror(error));
	supervisor->report_failure(supervisor->context, &failure);
	_exit(1);
}
