#include "base/linux/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/linux/fd.h"

enum { USUAL_SIZE = 2048, LARGEST_SIZE = 1 << 21 };

/* Fields are asked for in the kernel's order, so the text is scanned once. */
static bool seek(char **at, const char *label)
{
	char *found = *at ? strstr(*at, label) : NULL;
	*at = found ? found + strlen(label) : NULL;
	return found;
}

static uint64_t number(char **at, int base)
{
	return *at ? strtoull(*at, at, base) : 0;
}

static uint64_t field(char **at, const char *label, int base)
{
	seek(at, label);
	return number(at, base);
}

static void parse_groups(struct arena *arena, char **at, struct status *status)
{
	gid_t *groups = NULL;
	if (!seek(at, "\nGroups:"))
		return;
	while (*at && *(*at += strspn(*at, " \t")) >= '0')
		*arena_push(arena, groups, status->group_count) = (gid_t)number(at, 10);
	status->groups = groups;
}

static int parse(struct arena *arena, char *text, struct status *status)
{
	char *at = text;
	*status = (struct status){ .umask = (mode_t)field(&at, "\nUmask:", 8) };
	/* A zombie has no umask. */
	at = at ? at : text;
	status->stopped = seek(&at, "\nState:\t") && *at == 'T';
	status->tgid = (pid_t)field(&at, "\nTgid:", 10);
	status->parent = (pid_t)field(&at, "\nPPid:", 10);
	status->tracer = (pid_t)field(&at, "\nTracerPid:", 10);
	status->uid = (uid_t)field(&at, "\nUid:", 10);
	status->euid = (uid_t)number(&at, 10);
	number(&at, 10);
	status->fsuid = (uid_t)number(&at, 10);
	status->gid = (gid_t)field(&at, "\nGid:", 10);
	status->egid = (gid_t)number(&at, 10);
	number(&at, 10);
	status->fsgid = (gid_t)number(&at, 10);
	parse_groups(arena, &at, status);
	status->threads = (unsigned)field(&at, "\nThreads:", 10);
	status->pending = field(&at, "\nSigPnd:", 16);
	status->shared_pending = field(&at, "\nShdPnd:", 16);
	status->blocked = field(&at, "\nSigBlk:", 16);
	status->caught = field(&at, "\nSigCgt:", 16);
	status->capabilities = field(&at, "\nCapEff:", 16);
	return at ? 0 : -EIO;
}

int status_read(struct arena *arena, int fd, struct status *status)
{
	for (size_t size = USUAL_SIZE; size <= LARGEST_SIZE; size *= 4) {
		char *text = arena_alloc(arena, size, 1);
		ssize_t length = pread(fd, text, size - 1, 0);
		if (length < 0)
			return -errno;
		if ((size_t)length < size - 1)
			return parse(arena, text, status);
	}
	return -EIO;
}

int status_at(struct arena *arena, int folder, const char *path, struct status *status)
{
	AUTO_CLOSE int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : status_read(arena, fd, status);
}

int status_of(struct arena *arena, pid_t pid, struct status *status)
{
	return status_at(arena, AT_FDCWD, arena_printf(arena, "/proc/%d/status", (int)pid), status);
}

struct proc_text proc_text_read(int fd)
{
	struct proc_text file = { "" };
	if (fd >= 0)
		(void)!read(fd, file.text, sizeof(file.text) - 1);
	fd_close(&fd);
	return file;
}

struct proc_text proc_text_of(pid_t pid, const char *name)
{
	char path[48];
	snprintf(path, sizeof(path), "/proc/%d/%s", (int)pid, name);
	return proc_text_read(open(path, O_RDONLY | O_CLOEXEC));
}

uint64_t proc_text_field(const struct proc_text *file, char mark, int spaces)
{
	const char *at = strrchr(file->text, mark);
	for (int i = 0; at && i < spaces; i++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}
