#include "base/linux/proc.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/format.h"
#include "base/linux/fd.h"
#include "base/linux/kernel.h"
#include "base/text.h"

enum { USUAL_SIZE = 2048, LARGEST_SIZE = 1 << 21 };
/* As proc_pid_stat(5) numbers them. */
enum { STATE = 3, PARENT, GROUP, SESSION, TERMINAL, FOREGROUND, FLAGS };
enum { THREADS = 20, STARTED = 22, STACK = 28, EXIT_SIGNAL = 38, FORKED_WITHOUT_EXEC = 0x40 };

int proc_open(pid_t pid)
{
	char path[sizeof("/proc/-2147483648")];
	format_into(path, sizeof(path), "/proc/%d", (int)pid);
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

long proc_signal(int process, int number, const void *info)
{
	return result_of(syscall(NR_PIDFD_SEND_SIGNAL, process, number, info, 0));
}

DIR *proc_list_all(void)
{
	return opendir("/proc");
}

DIR *proc_list(int process, const char *name)
{
	AUTO_CLOSE int fd = openat(process, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *list = fd < 0 ? NULL : fdopendir(fd);
	if (list)
		fd_take(&fd);
	return list;
}

int proc_next(DIR *list)
{
	for (const struct dirent *entry; list && (entry = readdir(list));)
		if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
			return (int)number_at(entry->d_name, 10, NULL);
	return -1;
}

void proc_list_close(DIR **list)
{
	if (*list)
		closedir(*list);
}

/* Fields are asked for in the kernel's order, so the text is scanned once. */
static bool seek(char **at, const char *label)
{
	char *found = *at ? strstr(*at, label) : NULL;
	*at = found ? found + strlen(label) : NULL;
	return found;
}

static uint64_t number(char **at, unsigned base)
{
	return *at ? number_at(*at, base, (const char **)at) : 0;
}

static uint64_t field(char **at, const char *label, unsigned base)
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

int proc_status_read(struct arena *arena, int fd, struct status *status)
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

int proc_status_at(struct arena *arena, int folder, const char *path, struct status *status)
{
	AUTO_CLOSE int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : proc_status_read(arena, fd, status);
}

int proc_status_of(struct arena *arena, pid_t pid, struct status *status)
{
	return proc_status_at(arena, AT_FDCWD, arena_printf(arena, "/proc/%d/status", (int)pid),
			      status);
}

struct proc_text proc_text_read(int fd)
{
	struct proc_text file = { "" };
	if (fd >= 0)
		(void)!read(fd, file.text, sizeof(file.text) - 1);
	fd_close(&fd);
	return file;
}

struct proc_text proc_text_at(int process, const char *name)
{
	return proc_text_read(openat(process, name, O_RDONLY | O_CLOEXEC));
}

struct proc_text proc_text_of(pid_t pid, const char *name)
{
	char path[48];
	format_into(path, sizeof(path), "/proc/%d/%s", (int)pid, name);
	return proc_text_at(AT_FDCWD, path);
}

struct proc_stat proc_stat_parse(struct proc_text file)
{
	/* The name before the state is the command's to choose, and may hold brackets too. */
	char *at = strrchr(file.text, ')');
	if (!at || strlen(at) < strlen(") S "))
		return (struct proc_stat){ 0 };
	char state = at[2];
	uint64_t fields[EXIT_SIGNAL + 1];
	at += strlen(") S");
	for (int i = STATE + 1; i <= EXIT_SIGNAL; i++)
		fields[i] = number(&at, 10);
	return (struct proc_stat){ .state = state,
				   .parent = (pid_t)fields[PARENT],
				   .group = (pid_t)fields[GROUP],
				   .session = (pid_t)fields[SESSION],
				   .foreground = (pid_t)fields[FOREGROUND],
				   .is_fork = fields[FLAGS] & FORKED_WITHOUT_EXEC,
				   .terminal = (dev_t)fields[TERMINAL],
				   .threads = fields[THREADS],
				   .started = fields[STARTED],
				   .stack = fields[STACK],
				   .is_thread = (int)fields[EXIT_SIGNAL] < 0 };
}

struct proc_stat proc_stat_of(pid_t pid)
{
	return proc_stat_parse(proc_text_of(pid, "stat"));
}

struct strings proc_words_of(struct arena *arena, pid_t pid)
{
	enum { MOST_READ = 1 << 17 };
	struct strings words = { 0 };
	char *line = arena_alloc(arena, MOST_READ + 1, 1);
	AUTO_CLOSE int fd =
		open(arena_printf(arena, "/proc/%d/cmdline", pid), O_RDONLY | O_CLOEXEC);
	ssize_t size = read(fd, line, MOST_READ);
	for (ssize_t at = 0; at < size; at += (ssize_t)strlen(line + at) + 1)
		strings_add(arena, &words, line + at);
	return words;
}
