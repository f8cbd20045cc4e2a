/*
 * Applies the steps. The new root is built on top of the old one, which absolute paths still reach,
 * and then takes its place. No symlink is followed, so a name swapped since planning stops the launch.
 */
#include <fcntl.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/linux/fd.h"
#include "base/linux/namespaces.h"
#include "runtime/linux/mounts/inside.h"

enum { PLAIN = MOUNT_NO_SETUID | MOUNT_NO_DEVICES };

static int open_path(int folder, const char *path)
{
	int fd = open_exact(folder, path, O_PATH | O_NOFOLLOW, 0);
	if (fd < 0)
		errno = -fd;
	return fd < 0 ? -1 : fd;
}

static const char *from_root(const char *path)
{
	return path[1] ? path + 1 : ".";
}

static int copy_source(const struct mount_step *step)
{
	AUTO_CLOSE int source = open_path(AT_FDCWD, step->source);
	return source < 0 ? -1 : mount_copy(source);
}

static int make_mount(const struct mount_step *step)
{
	if (step->source)
		return copy_source(step);
	return step->kind == STEP_PROC ? mount_make("proc", NULL, NULL)
				       : mount_make("tmpfs", "mode", "755");
}

static unsigned restrictions_of(enum step_kind kind)
{
	/* A device can be written on a read-only mount, but its mode and owner cannot be changed. */
	if (kind == STEP_DEVICE)
		return MOUNT_NO_SETUID | MOUNT_READ_ONLY;
	bool read_only = kind == STEP_READ_ONLY || kind == STEP_MASK || kind == STEP_PIN_LINK;
	return read_only ? PLAIN | MOUNT_READ_ONLY : PLAIN;
}

static bool make_mount_point(int root, const char *path, const struct stat *mounted)
{
	return !(S_ISDIR(mounted->st_mode) ? mkdirat(root, path, 0755)
					   : mknodat(root, path, S_IFREG | 0444, 0)) ||
	       errno == EEXIST;
}

static bool attach(int root, int mount, const struct mount_step *step)
{
	struct stat status;
	if (fstat(mount, &status) < 0 ||
	    (step->in_memory && !make_mount_point(root, from_root(step->path), &status)))
		return false;
	errno = ELOOP;
	if (S_ISLNK(status.st_mode) != (step->kind == STEP_PIN_LINK))
		return false;
	AUTO_CLOSE int target =
		root < 0 ? open_path(AT_FDCWD, "/") : open_path(root, from_root(step->path));
	return target >= 0 && mount_attach(mount, target);
}

/* The first mount becomes the root that the others go in. */
static bool add_mount(int *root, const struct mount_step *step)
{
	AUTO_CLOSE int mount = make_mount(step);
	if (mount < 0 || !mount_restrict(mount, restrictions_of(step->kind), true) ||
	    !attach(*root, mount, step))
		return false;
	if (*root < 0)
		*root = fd_take(&mount);
	return true;
}

/* The same as bwrap's --dev makes. */
static bool fill_dev(int root)
{
	static const char *const devices[] = { "/dev/null",   "/dev/zero",    "/dev/full",
					       "/dev/random", "/dev/urandom", "/dev/tty" };
	static const char *const links[][2] = {
		{ "/proc/self/fd", "dev/fd" },       { "/proc/self/fd/0", "dev/stdin" },
		{ "/proc/self/fd/1", "dev/stdout" }, { "/proc/self/fd/2", "dev/stderr" },
		{ "pts/ptmx", "dev/ptmx" },
	};
	for (size_t i = 0; i < COUNT_OF(devices); i++)
		if (!add_mount(&root, &(struct mount_step){ STEP_DEVICE, devices[i], devices[i], 0,
							    true }))
			return false;
	for (size_t i = 0; i < COUNT_OF(links); i++)
		if (symlinkat(links[i][0], root, links[i][1]) < 0)
			return false;
	AUTO_CLOSE int terminals = mount_make("devpts", "ptmxmode", "666");
	return terminals >= 0 && !mkdirat(root, "dev/shm", 0755) &&
	       attach(root, terminals,
		      &(struct mount_step){
			      .kind = STEP_DEV, .path = "/dev/pts", .in_memory = true });
}

static bool seal(int root, const char *path)
{
	AUTO_CLOSE int mount = open_path(root, path);
	return mount >= 0 && mount_restrict(mount, MOUNT_READ_ONLY, false);
}

static bool apply_step(int *root, const struct mount_step *step)
{
	const char *path = from_root(step->path);
	switch (step->kind) {
	case STEP_FOLDER:
		return !mkdirat(*root, path, 0755) || errno == EEXIST;
	case STEP_LINK:
		return !symlinkat(step->source, *root, path);
	case STEP_MODE:
		return !fchmodat(*root, path, step->mode, 0);
	case STEP_SEAL:
		return seal(*root, path);
	default:
		return add_mount(root, step) && (step->kind != STEP_DEV || fill_dev(*root));
	}
}

static bool raise_loopback(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	AUTO_CLOSE int any = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	return any >= 0 && !ioctl(any, SIOCSIFFLAGS, &request);
}

bool mounts_apply(const struct mounts_plan *plan, const char *cwd, struct failure *failure)
{
	AUTO_CLOSE int root = -1;
	mode_t users_mask = umask(0);
	for (size_t i = 0; i < plan->steps.count; i++)
		if (!apply_step(&root, &plan->steps.items[i]))
			return fail_setup(failure, "mounts", "cannot mount %s: %s",
					  plan->steps.items[i].path, strerror(errno));
	umask(users_mask);
	if (fchdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
	    umount2(".", MNT_DETACH) < 0 || chdir(cwd) < 0)
		return fail_setup(failure, "mounts", "cannot enter %s under the new mounts: %s",
				  cwd, strerror(errno));
	return !plan->own_network || raise_loopback() ||
	       fail_setup(failure, "mounts", "cannot bring loopback up: %s", strerror(errno));
}
