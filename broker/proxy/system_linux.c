#include "broker/proxy/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/linux/capabilities.h"
#include "base/linux/fd.h"
#include "base/linux/landlock.h"

/* What the C library opens to resolve a name: settings, NSS modules and their daemons' sockets. */
static const char *const resolver_paths[] = {
	"/etc/gai.conf",      "/etc/host.conf",       "/etc/hosts", "/etc/ld.so.cache",
	"/etc/nsswitch.conf", "/etc/resolv.conf",     "/lib",       "/lib64",
	"/usr/lib",           "/usr/lib64",           "/nix/store", "/run/avahi-daemon",
	"/run/nscd",          "/run/systemd/resolve",
};

static void grant(int ruleset, const char *path, uint64_t rights)
{
	AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
	if (fd >= 0)
		landlock_allow_path(ruleset, fd, rights);
}

/* Network managers replace the file when the network changes, and a rule stays with the old one. */
static void grant_managed_settings(int ruleset)
{
	char path[PATH_MAX];
	if (!realpath("/etc/resolv.conf", path) || strncmp(path, "/run/", 5) != 0)
		return;
	*strrchr(path, '/') = '\0';
	if (strcmp(path, "/run") != 0)
		grant(ruleset, path, FS_READ_FILE);
}

static int resolver_ruleset(int agent)
{
	long abi = syscall(NR_LANDLOCK_CREATE_RULESET, NULL, 0, LANDLOCK_ASK_VERSION);
	uint64_t handled = FS_ABI_1 | (abi >= ABI_TRUNCATE ? FS_TRUNCATE : 0) |
			   (abi >= ABI_UNIX ? FS_RESOLVE_UNIX : 0);
	struct ruleset_attr attributes = { .handled_fs = handled,
					   .scoped = abi >= ABI_SCOPES ? SCOPE_SIGNAL : 0 };
	int ruleset = landlock_create(attributes);
	if (ruleset < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(resolver_paths); i++)
		grant(ruleset, resolver_paths[i], handled & (FS_READ_FILE | FS_RESOLVE_UNIX));
	grant_managed_settings(ruleset);
	if (agent >= 0 && (handled & FS_RESOLVE_UNIX))
		landlock_allow_path(ruleset, agent, FS_RESOLVE_UNIX);
	return ruleset;
}

bool server_process_confine(int agent, struct failure *failure)
{
	bool dropped = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
		       capabilities_set(&(struct capabilities){ 0 });
	AUTO_CLOSE int ruleset = dropped ? resolver_ruleset(agent) : -1;
	if (ruleset >= 0 && landlock_restrict(ruleset))
		return true;
	int error = errno;
	fail_setup(failure, "proxy",
		   "the proxy cannot give up its file access with Landlock: %s; see "
		   "`landstrip doctor`",
		   strerror(error));
	errno = error == EOPNOTSUPP ? ENOSYS : error;
	return false;
}

bool server_process_hide(void)
{
	/* Inside another landstrip the first call does nothing. */
	errno = EPERM;
	return !prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) && !prctl(PR_GET_DUMPABLE, 0, 0, 0, 0);
}

bool random_fill(void *bytes, size_t size)
{
	return getrandom(bytes, size, 0) == (ssize_t)size;
}
