#include "runtime/loader/plain.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/host.h"

bool system_copy_artifact(struct arena *arena, const char *file, struct bytes content,
			  const char **copy, struct failure *failure)
{
	struct stat status;
	*copy = NULL;
	/* On macOS a name in /dev shares the descriptor's position, which is at the end by now. */
	if (!stat(file, &status) && S_ISREG(status.st_mode) && !text_starts_with(file, "/dev/"))
		return true;
	int fd = host_copy_for_child(content);
	*copy = arena_printf(arena, "/dev/fd/%d", fd);
	return (fd >= 0 && !fcntl(fd, F_SETFD, 0)) ||
	       fail_setup(failure, "loader", "cannot pass %s on to landstrip: %s", file,
			  strerror(errno));
}

/* Every descriptor stays open: landstrip closes those that the program must not get. */
void system_hand_over(struct arena *arena, struct launch launch, struct failure *failure)
{
	(void)arena;
	execve(launch.program, launch.argv, launch.envp);
	fail_setup(failure, "loader", "cannot hand over to %s: %s", launch.program,
		   strerror(errno));
}
