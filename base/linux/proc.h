/* Finds processes in /proc, and reads what it says of them. */
#ifndef LANDSTRIP_LINUX_PROC_H
#define LANDSTRIP_LINUX_PROC_H

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"

/* A process's folder, which stands for that process whoever gets its number later; or -1. */
int proc_open(pid_t pid);
/* Takes such a folder, or a pidfd, and a siginfo or NULL. Gives a negative errno. */
long proc_signal(int process, int number, const void *info);

/* A folder that is listed by number: processes, threads or descriptors. NULL lists nothing. */
DIR *proc_list_all(void);
DIR *proc_list(int process, const char *name);
/* The next number, or -1. */
int proc_next(DIR *list);
void proc_list_close(DIR **list);
#define AUTO_CLOSE_LIST __attribute__((cleanup(proc_list_close)))

/* From /proc/PID/status. The kernel escapes newlines in the name, so no line can be forged. */
struct status {
	bool stopped;
	pid_t tgid, parent, tracer;
	mode_t umask;
	uid_t uid, euid, fsuid;
	gid_t gid, egid, fsgid;
	const gid_t *groups;
	size_t group_count;
	uint64_t capabilities;
	uint64_t pending, shared_pending, blocked, caught;
	unsigned threads;
};

/* Each gives 0 or a negative errno. */
int proc_status_read(struct arena *arena, int fd, struct status *status);
int proc_status_at(struct arena *arena, int folder, const char *path, struct status *status);
int proc_status_of(struct arena *arena, pid_t pid, struct status *status);

/* The start of a file of /proc, which is empty if that cannot be read. */
struct proc_text {
	char text[1024];
};

/* Closes the descriptor, which may be negative. */
struct proc_text proc_text_read(int fd);
struct proc_text proc_text_of(pid_t pid, const char *name);
struct proc_text proc_text_at(int process, const char *name);

/* From /proc/PID/stat; all zero if that could not be read. */
struct proc_stat {
	char state;
	pid_t parent, group, session;
	pid_t foreground; /* the group that has its terminal */
	dev_t terminal;
	uint64_t threads;
	uint64_t started; /* which tells two holders of one number apart */
	uint64_t stack;   /* where it starts */
	bool is_thread;   /* and not the first of its process */
	bool is_fork;     /* it has executed no program yet */
};

struct proc_stat proc_stat_parse(struct proc_text file);
struct proc_stat proc_stat_of(pid_t pid);
/* The start of its command line. */
struct strings proc_words_of(struct arena *arena, pid_t pid);

#endif
