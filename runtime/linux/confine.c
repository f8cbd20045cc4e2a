/* Applies a plan. Every step is checked. */
#include "runtime/linux/confine.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/linux/capabilities.h"
#include "base/linux/fd.h"
#include "base/linux/landlock.h"

/* What root needs to build and install. None of these reaches past the rules. */
static uint64_t kept_capabilities(const struct policy *policy)
{
	return CAPABILITY_BIT(CHOWN) | CAPABILITY_BIT(DAC_OVERRIDE) |
	       CAPABILITY_BIT(DAC_READ_SEARCH) | CAPABILITY_BIT(FOWNER) | CAPABILITY_BIT(FSETID) |
	       CAPABILITY_BIT(KILL) | CAPABILITY_BIT(SETGID) | CAPABILITY_BIT(SETUID) |
	       CAPABILITY_BIT(SETPCAP) | CAPABILITY_BIT(LINUX_IMMUTABLE) |
	       CAPABILITY_BIT(NET_BIND_SERVICE) | CAPABILITY_BIT(IPC_LOCK) |
	       CAPABILITY_BIT(SYS_CHROOT) | CAPABILITY_BIT(LEASE) | CAPABILITY_BIT(SETFCAP) |
	       (policy->ir->network.allow_all ? CAPABILITY_BIT(NET_RAW) : 0);
}

/* With no_new_privs set, exec gives root none of the others back. */
static bool drop_privileges(uint64_t kept, struct failure *failure)
{
	struct capabilities sets;
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || !capabilities_get(0, &sets))
		return fail_setup(failure, "seccomp", "cannot give up new privileges: %s",
				  strerror(errno));
	struct capabilities fewer = { sets.effective & kept, sets.permitted & kept,
				      sets.inheritable & kept };
	if (((sets.permitted | sets.inheritable) & ~kept) && !capabilities_set(&fewer))
		return fail_setup(failure, "seccomp", "cannot drop capabilities: %s",
				  strerror(errno));
	return true;
}

/* A path that has gone or changed since it was listed gets no rule, and so stays closed. */
static bool add_grant(int ruleset, const struct grant *grant)
{
	AUTO_CLOSE int fd =
		open_exact(AT_FDCWD, grant->path, O_PATH | (grant->folder ? O_DIRECTORY : 0), 0);
	if (fd < 0) {
		errno = -fd;
		return fd != -EMFILE && fd != -ENFILE && fd != -ENOMEM;
	}
	return landlock_allow_path(ruleset, fd, grant->rights) || errno == EBADFD;
}

/* Lets /dev/stdin and its like be opened again. Pipes and sockets take no rule, and need none. */
static void add_descriptor(int ruleset, const struct plan *plan, int fd)
{
	struct stat status;
	int flags = fcntl(fd, F_GETFL);
	if (flags < 0 || (flags & O_PATH) || fstat(fd, &status) < 0 || S_ISDIR(status.st_mode))
		return;
	int access = flags & O_ACCMODE;
	uint64_t rights = access == O_RDONLY || access == O_RDWR ? FS_READ_FILE : 0;
	if (!plan->supervised && (access == O_WRONLY || access == O_RDWR))
		rights |= FS_WRITE_FILE | FS_TRUNCATE | FS_IOCTL_DEV;
	if (rights & plan->handled_fs)
		landlock_allow_path(ruleset, fd, rights & plan->handled_fs);
}

static bool ruleset_failed(struct failure *failure, const char *what)
{
	return fail_setup(failure, "landlock", "cannot make the Landlock rule for %s: %s%s", what,
			  strerror(errno),
			  errno == EMFILE ? "; raise the limit with ulimit -n" : "");
}

static bool ruleset_fill(int ruleset, const struct plan *plan, const struct run_options *options,
			 struct failure *failure)
{
	for (size_t i = 0; i < plan->grant_count; i++)
		if (!add_grant(ruleset, &plan->grants[i]))
			return ruleset_failed(failure, plan->grants[i].path);
	for (size_t i = 0; i < plan->connect_port_count; i++)
		if (!landlock_allow_port(ruleset, plan->connect_ports[i], NET_CONNECT_TCP))
			return ruleset_failed(failure, "a proxy port");
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		add_descriptor(ruleset, plan, fd);
	for (size_t i = 0; i < options->inherit_count; i++)
		add_descriptor(ruleset, plan, options->inherit[i]);
	return true;
}

int landlock_ruleset(const struct plan *plan, const struct run_options *options,
		     struct failure *failure)
{
	AUTO_CLOSE int ruleset = landlock_create(
		(struct ruleset_attr){ plan->handled_fs, plan->handled_net, plan->scoped });
	if (ruleset < 0)
		ruleset_failed(failure, "the sandbox");
	return ruleset >= 0 && ruleset_fill(ruleset, plan, options, failure) ? fd_take(&ruleset)
									     : -1;
}

static bool confine_paths(int ruleset, struct failure *failure)
{
	return ruleset < 0 || landlock_restrict(ruleset) ||
	       fail_setup(failure, "landlock", "cannot apply the Landlock rules: %s",
			  errno == E2BIG ? "too many sandboxes are nested" : strerror(errno));
}

static int load_filter(const struct plan *plan, struct failure *failure)
{
	struct bytes filter = plan->filter;
	struct bpf_program program = {
		(unsigned short)(filter.size / sizeof(struct bpf_instruction)), filter.data
	};
	unsigned flags = plan->supervised ? FILTER_NEW_LISTENER | plan->kernel.wait_flags : 0;
	long result = syscall(SYS_seccomp, SECCOMP_LOAD_FILTER, flags, &program);
	if (result < 0 && errno == EBUSY)
		fail_setup(
			failure, "seccomp",
			"a seccomp listener is already present (an outer sandbox, or WSL2), and "
			"there can be only one; run outside it, or use --enforcement best-effort");
	else if (result < 0)
		fail_setup(failure, "seccomp", "cannot load the seccomp filter: %s%s",
			   strerror(errno),
			   errno == EMFILE ? "; raise the limit with ulimit -n" : "");
	return result < 0 ? -1 : (int)result;
}

int confine_thread(const struct policy *policy, const struct plan *plan, int ruleset,
		   struct failure *failure)
{
	if (!drop_privileges(kept_capabilities(policy), failure) ||
	    !confine_paths(ruleset, failure))
		return -1;
	return load_filter(plan, failure);
}

/*
 * The domain limits no path. It is there because Landlock then keeps the supervisor, as it keeps
 * the command, out of other processes' /proc entries. On ABI 1 any domain would forbid renames.
 */
bool confine_supervisor(const struct policy *policy, const struct plan *plan,
			struct failure *failure)
{
	if (!drop_privileges(kept_capabilities(policy) | CAPABILITY_BIT(SYS_PTRACE), failure))
		return false;
	if (plan->kernel.landlock_abi < ABI_REFER)
		return true;
	AUTO_CLOSE int ruleset =
		landlock_create((struct ruleset_attr){ .handled_fs = FS_MAKE_BLOCK | FS_REFER });
	if (ruleset < 0 || !add_grant(ruleset, &(struct grant){ "/", FS_REFER, true }))
		return ruleset_failed(failure, "the supervisor");
	return confine_paths(ruleset, failure);
}
