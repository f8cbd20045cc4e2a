#include "base/files.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/posix/descriptors.h"

/* Opening a folder for writing fails, which leads to the named draft. */
#ifndef O_TMPFILE
#define O_TMPFILE O_DIRECTORY
#endif

enum { FILE_MODE = 0644, FOLDER_MODE = 0700, DRAFT_ATTEMPTS = 100 };

enum file_type file_type_of(struct arena *arena, const char *path)
{
	(void)arena;
	struct stat status;
	if (lstat(path, &status) < 0)
		return FILE_IS_MISSING;
	return S_ISREG(status.st_mode) ? FILE_IS_REGULAR : FILE_IS_OTHER;
}

bool files_are_same(struct arena *arena, const char *first, const char *second)
{
	(void)arena;
	struct stat one;
	struct stat other;
	return stat(first, &one) == 0 && stat(second, &other) == 0 && one.st_dev == other.st_dev &&
	       one.st_ino == other.st_ino;
}

/* Without the flush, a crash could leave the new name on a file whose data never arrived. */
static int fill(int fd, struct bytes content)
{
	int error = host_write(fd, content.data, content.size);
	return error || fsync(fd) == 0 || errno == EINVAL ? error : errno;
}

/* The file has no name until it is whole, so a kill leaves nothing behind. */
static int draft_unnamed(struct arena *arena, const char *folder, const char *draft,
			 struct bytes content)
{
	AUTO_CLOSE int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, FILE_MODE);
	if (fd < 0)
		return ENOTSUP;
	int error = fill(fd, content);
	const char *link = arena_printf(arena, "/proc/self/fd/%d", fd);
	if (!error && linkat(AT_FDCWD, link, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) < 0)
		return ENOTSUP;
	return error;
}

static int draft_named(const char *draft, struct bytes content)
{
	int fd = open(draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, FILE_MODE);
	if (fd < 0)
		return errno;
	int error = fill(fd, content);
	if (close(fd) < 0 && !error)
		error = errno;
	if (error)
		unlink(draft);
	return error;
}

static int replace(struct arena *arena, const char *path, struct bytes content)
{
	const char *slash = strrchr(path, '/');
	const char *folder = slash ? arena_strndup(arena, path, (size_t)(slash - path) + 1) : "./";
	const char *draft = NULL;
	int error = EEXIST;
	/* Containers that share a folder can share a process id too. */
	for (int attempt = 0; error == EEXIST && attempt < DRAFT_ATTEMPTS; attempt++) {
		draft = arena_printf(arena, "%s.landstrip-%ld-%d.tmp", folder, (long)getpid(),
				     attempt);
		error = draft_unnamed(arena, folder, draft, content);
		if (error == ENOTSUP)
			error = draft_named(draft, content);
	}
	if (!error && rename(draft, path) < 0) {
		error = errno;
		unlink(draft);
	}
	return error;
}

bool file_replace(struct arena *arena, const char *path, struct bytes content,
		  struct failure *failure)
{
	/* A file size limit then gives an error. The program inherits what our caller chose. */
	struct sigaction before;
	sigaction(SIGXFSZ, &(struct sigaction){ .sa_handler = SIG_IGN }, &before);
	int error = replace(arena, path, content);
	sigaction(SIGXFSZ, &before, NULL);
	return !error ||
	       fail(failure, CODE_POLICY_IO_FAILED, "cannot write %s: %s", path, strerror(error));
}

bool file_write_new(struct arena *arena, const char *path, struct bytes content,
		    struct failure *failure)
{
	(void)arena;
	int error = draft_named(path, content);
	if (error == EEXIST)
		return fail(failure, CODE_POLICY_IO_FAILED,
			    "%s exists already, and is left alone; name another file with -o",
			    path);
	return !error ||
	       fail(failure, CODE_POLICY_IO_FAILED, "cannot write %s: %s", path, strerror(error));
}

/* Returns 0 or an errno value. Others may be making the same folders. */
static int make_folders(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		int error = mkdir(path, FOLDER_MODE) < 0 ? errno : 0;
		bool there = !error || access(path, F_OK) == 0;
		*slash = '/';
		if (!there)
			return error;
	}
	return mkdir(path, FOLDER_MODE) == 0 || errno == EEXIST ? 0 : errno;
}

bool folder_make_private(struct arena *arena, const char *path, struct failure *failure)
{
	struct stat status;
	int error = stat(path, &status) == 0 ? 0 : make_folders(arena_strdup(arena, path));
	if (!error && stat(path, &status) < 0)
		error = errno;
	if (error || !S_ISDIR(status.st_mode))
		return fail(failure, CODE_POLICY_IO_FAILED, "cannot use %s as a private folder: %s",
			    path, strerror(error ? error : ENOTDIR));
	if (status.st_uid != geteuid() && status.st_uid != 0)
		return fail(failure, CODE_POLICY_IO_FAILED,
			    "the folder %s belongs to another user, who could swap what is in "
			    "it; use a folder of your own",
			    path);
	/* The group bits also bound what an access control list grants. */
	if (status.st_mode & (S_IWGRP | S_IWOTH))
		return fail(failure, CODE_POLICY_IO_FAILED,
			    "other users can write the folder %s and swap what is in it; run "
			    "'chmod go-w' on it, or use another",
			    path);
	return true;
}
