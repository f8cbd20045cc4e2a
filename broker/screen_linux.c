#include "broker/denial_lines.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>

#include "base/linux/fd.h"
#include "base/linux/kernel.h"

enum { PTMX_MAJOR = 5, PTMX_MINOR = 2 };

/* The flags of stderr itself are shared with the command, so it cannot be made non-blocking. */
int screen_open(void)
{
	struct stat status;
	/* Opening the master side of a pty again would make a new one. */
	if (!isatty(STDERR_FILENO) || fstat(STDERR_FILENO, &status) ||
	    status.st_rdev == makedev(PTMX_MAJOR, PTMX_MINOR))
		return -1;
	return open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* An editor or an agent that takes keys one by one draws the screen itself. */
static bool takes_lines(int screen)
{
	struct termios modes = { 0 };
	return fd_control(screen, IOCTL_TCGETS, &modes) >= 0 && (modes.c_lflag & ICANON) &&
	       (modes.c_oflag & OPOST);
}

const char *screen_show(int screen, const char *text)
{
	if (screen < 0 || !*text || !takes_lines(screen))
		return text;
	ssize_t written = write(screen, text, strlen(text));
	return written > 0 ? text + written : text;
}
