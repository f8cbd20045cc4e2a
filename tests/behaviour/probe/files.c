/* Verbs on files. Those without a path use the descriptor that was opened last. */
#include "probe.h"

#include <fcntl.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/linux/kernel.h"

/* <linux/fs.h> clashes with some C libraries' headers. */
#define GET_INODE_FLAGS _IOR('f', 1, long)
#define SET_INODE_FLAGS _IOW('f', 2, long)
enum { INODE_NODUMP = 0x40 };

static const struct constant open_flags[] = {
	{ "O_RDONLY", O_RDONLY },     { "O_WRONLY", O_WRONLY },   { "O_RDWR", O_RDWR },
	{ "O_CREAT", O_CREAT },       { "O_EXCL", O_EXCL },       { "O_TRUNC", O_TRUNC },
	{ "O_APPEND", O_APPEND },     { "O_PATH", O_PATH },       { "O_DIRECTORY", O_DIRECTORY },
	{ "O_NOFOLLOW", O_NOFOLLOW }, { "O_CLOEXEC", O_CLOEXEC }, { "O_NONBLOCK", O_NONBLOCK },
	{ "O_TMPFILE", O_TMPFILE },   { "O_NOCTTY", O_NOCTTY },   { NULL, 0 },
};

static int current = -1;

static long do_open(char **words)
{
	return current = open(words[0], constants(open_flags, words[1]), 0666);
}

static const char *current_link(void)
{
	static char link[32];

	snprintf(link, sizeof link, "/proc/self/fd/%d", current);
	return link;
}

static long do_reopen(char **words)
{
	return current = open(current_link(), constants(open_flags, words[0]), 0666);
}

static long do_name(char **words)
{
	return linkat(AT_FDCWD, current_link(), AT_FDCWD, words[0], AT_SYMLINK_FOLLOW);
}

static long do_describe(char **words)
{
	int flags = fcntl(current, F_GETFL);

	(void)words;
	return printf("%d%s%s%s\n", current, flags & O_APPEND ? " O_APPEND" : "",
		      flags & O_NONBLOCK ? " O_NONBLOCK" : "",
		      fcntl(current, F_GETFD) & FD_CLOEXEC ? " O_CLOEXEC" : "");
}

static long do_read(char **words)
{
	char buffer[256];
	ssize_t length = read(current, buffer, sizeof buffer);

	(void)words;
	return length < 0 ? -1 : write(STDOUT_FILENO, buffer, length);
}

static long do_write(char **words)
{
	return write(current, words[0], strlen(words[0]));
}

static long do_fchmod(char **words)
{
	return fchmod(current, number(words[0]));
}

static long do_nodump(char **words)
{
	long flags = 0;

	(void)words;
	if (ioctl(current, GET_INODE_FLAGS, &flags) < 0)
		return -1;
	flags |= INODE_NODUMP;
	return ioctl(current, SET_INODE_FLAGS, &flags);
}

static long do_rename(char **words)
{
	return rename(words[0], words[1]);
}

static long do_exchange(char **words)
{
	return syscall(SYS_renameat2, AT_FDCWD, words[0], AT_FDCWD, words[1], RENAME_SWAP);
}

static long do_link(char **words)
{
	return link(words[0], words[1]);
}

static long do_mkdir(char **words)
{
	return mkdir(words[0], 0777);
}

static long do_rmdir(char **words)
{
	return rmdir(words[0]);
}

static long do_unlink(char **words)
{
	return unlink(words[0]);
}

static long do_truncate(char **words)
{
	return truncate(words[0], 0);
}

static long do_setxattr(char **words)
{
	return setxattr(words[0], words[1], words[2], strlen(words[2]), 0);
}

static long do_fsetxattr(char **words)
{
	return fsetxattr(current, words[0], words[1], strlen(words[1]), 0);
}

static long do_removexattr(char **words)
{
	return removexattr(words[0], words[1]);
}

static long do_memfd(char **words)
{
	return current = memfd_create(words[0], 0);
}

static long do_shm(char **words)
{
	return current = shm_open(words[0], constants(open_flags, words[1]), 0666);
}

static long do_shm_unlink(char **words)
{
	return shm_unlink(words[0]);
}

static long do_semaphore(char **words)
{
	sem_t *semaphore = sem_open(words[0], O_CREAT | O_EXCL, 0600, 0);

	if (semaphore == SEM_FAILED || sem_post(semaphore) < 0)
		return -1;
	return sem_unlink(words[0]);
}

/* Opens a new terminal's other end by its name, as most libraries do. */
static long do_pty(char **words)
{
	int master = posix_openpt(O_RDWR | O_NOCTTY);

	(void)words;
	if (master < 0 || grantpt(master) < 0 || unlockpt(master) < 0)
		return -1;
	return current = open(ptsname(master), O_RDWR | O_NOCTTY);
}

const struct verb file_verbs[] = {
	{ "open", 2, do_open },
	{ "reopen", 1, do_reopen },
	{ "name", 1, do_name },
	{ "describe", 0, do_describe },
	{ "read", 0, do_read },
	{ "write", 1, do_write },
	{ "fchmod", 1, do_fchmod },
	{ "nodump", 0, do_nodump },
	{ "rename", 2, do_rename },
	{ "exchange", 2, do_exchange },
	{ "link", 2, do_link },
	{ "mkdir", 1, do_mkdir },
	{ "rmdir", 1, do_rmdir },
	{ "unlink", 1, do_unlink },
	{ "truncate", 1, do_truncate },
	{ "setxattr", 3, do_setxattr },
	{ "fsetxattr", 2, do_fsetxattr },
	{ "removexattr", 2, do_removexattr },
	{ "memfd", 1, do_memfd },
	{ "shm", 2, do_shm },
	{ "shm-unlink", 1, do_shm_unlink },
	{ "semaphore", 1, do_semaphore },
	{ "pty", 0, do_pty },
	{ NULL, 0, NULL },
};
