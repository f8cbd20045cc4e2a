#include "broker/supervisor/files/spares.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/linux/fd.h"
#include "base/linux/landlock.h"
#include "base/text.h"
#include "broker/supervisor/reports/traps.h"

/* A pty costs each launch as much as four files do. */
enum { TERMINALS = 2, FILES = 8, FEW_DESCRIPTORS = 256 };

static struct spares {
	int fds[FILES];
	unsigned count;
	atomic_uint taken;
} terminals, files;
static bool memory_is_closed;

static void keep(struct spares *spares, int ruleset, int fd, int object)
{
	if (object >= 0 && landlock_allow_path(ruleset, object, FS_READ_FILE))
		spares->fds[spares->count++] = fd;
	else
		fd_close(&fd);
}

static int take(struct spares *spares)
{
	unsigned next = spares->taken < spares->count ? spares->taken++ : FILES;
	return next < spares->count ? spares->fds[next] : -1;
}

void spares_make(const struct supervisor *supervisor, int ruleset)
{
	const struct policy *policy = supervisor->policy;
	struct rlimit limit;
	if (supervisor->plan->routes[GROUP_READ_SHARED].action == RET_ALLOW ||
	    supervisor->plan->routes[GROUP_READ_FILE].action != RET_ALLOW)
		return;
	memory_is_closed = !policy_decide(policy, OP_READ, "/dev/shm/-").allowed;
	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur < FEW_DESCRIPTORS)
		return;
	for (int i = 0; i < FILES && memory_is_closed; i++) {
		int fd = open("/dev/shm", O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
		keep(&files, ruleset, fd, fd);
	}
	for (int i = 0; i < TERMINALS && policy_allows_ptys(policy); i++) {
		int master = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);
		AUTO_CLOSE int peer =
			(int)syscall(SYS_ioctl, master, IOCTL_TIOCGPTPEER, O_PATH | O_CLOEXEC);
		keep(&terminals, ruleset, master, peer);
	}
}

int spares_take_terminal(const struct change *opening)
{
	const struct found *found = opening->at;
	bool fits = found->exists && found->path && !strcmp(found->path, "/dev/ptmx") &&
		    (opening->flags & ACCESS_BITS) == O_RDWR && !opening->request->switched;
	int fd = fits ? take(&terminals) : -1;
	if (fd >= 0)
		fcntl(fd, F_SETFL, opening->flags & O_NONBLOCK);
	return fd;
}

/* shm_open is known by O_NOFOLLOW, and each of its opens visits the supervisor. */
static bool may_be_read_in_kernel(const struct change *opening)
{
	const struct found *found = opening->at;
	return memory_is_closed && found->becomes_own && !(opening->flags & O_NOFOLLOW) &&
	       text_starts_with(found->path, "/dev/shm/") &&
	       !text_starts_with(path_leaf(found->path), "sem.");
}

int spares_take_memory(const struct change *opening)
{
	struct call_request *request = opening->request;
	const struct found *at = opening->at;
	if (!may_be_read_in_kernel(opening))
		return -1;
	AUTO_CLOSE int spare = request->switched ? -1 : take(&files);
	if (spare >= 0 && !linkat(request->supervisor->own_fds, fd_number(spare).text, at->parent,
				  at->leaf, AT_SYMLINK_FOLLOW)) {
		int fd = open_exact(at->parent, at->leaf, opening->flags & ~(O_CREAT | O_EXCL), 0);
		fchmod(spare, opening->mode & ~request->status->umask);
		futimens(spare, NULL);
		if (fd >= 0)
			return fd;
		unlinkat(at->parent, at->leaf, 0);
	}
	traps_report_note(request, "SHARED_MEMORY_CLOSED",
			  "the command's further files in /dev/shm cannot be opened for reading "
			  "alone; use $TMPDIR, --traps all or --allow-read /dev/shm");
	return -1;
}

bool spares_cannot_serve(const struct change *opening)
{
	return may_be_read_in_kernel(opening) && (opening->flags & ACCESS_BITS) == O_RDWR &&
	       words_match(".org.chromium. .com.google.Chrome .com.microsoft.Edge",
			   path_leaf(opening->at->path), text_starts_with);
}
