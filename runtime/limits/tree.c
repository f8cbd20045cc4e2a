#include "runtime/limits/tree.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "base/text.h"

/* Each level holds a descriptor. Deeper processes move up as their ancestors die. */
enum { DEEPEST = 128, MOST_STOP_PASSES = 16, LONGEST_LIST = 64 << 20 };
/* As proc_pid_stat(5) numbers them. */
enum { FIELD_STATE = 3, FIELD_PARENT = 4, FIELD_THREADS = 20, FIELD_STARTED = 22 };

struct facts {
	char state;
	uint64_t field[FIELD_STARTED + 1];
};

struct pass {
	struct arena arena;
	struct process_id spared;
	bool killing; /* or else stopping */
	bool found_running;
};

/* The folder stands for that one process, whoever gets its number later. */
static int open_process(pid_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d", (int)pid);
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool read_facts(int process, struct facts *facts)
{
	char line[1024] = "";
	AUTO_CLOSE int fd = openat(process, "stat", O_RDONLY | O_CLOEXEC);
	/* The name before it is the command's to choose, and may hold brackets too. */
	char *at = fd >= 0 && read(fd, line, sizeof(line) - 1) > 0 ? strrchr(line, ')') : NULL;
	if (!at || strlen(at) < strlen(") S "))
		return false;
	facts->state = at[2];
	at += strlen(") S");
	for (int i = FIELD_STATE + 1; i <= FIELD_STARTED; i++)
		facts->field[i] = strtoull(at, &at, 10);
	return true;
}

static bool send_signal(int process, int number)
{
	return !syscall(SYS_pidfd_send_signal, process, number, NULL, 0);
}

static void visit_children(struct pass *pass, pid_t parent, int held, int depth);

/* While the parent lives, its number is its own, so a process that names it is its child. */
static void visit(struct pass *pass, pid_t pid, pid_t parent, int held, int depth)
{
	struct facts facts;
	AUTO_CLOSE int process = open_process(pid);
	if (process < 0 || !read_facts(process, &facts) ||
	    facts.field[FIELD_PARENT] != (uint64_t)parent || (depth && !send_signal(held, 0))) {
		/* hidepid can hide a process, but our own child keeps its number until we reap it. */
		if (!depth && pass->killing)
			kill(pid, SIGKILL);
		return;
	}
	bool spared = pid == pass->spared.pid && facts.field[FIELD_STARTED] == pass->spared.started;
	if (!spared && !pass->killing) {
		send_signal(process, SIGSTOP);
		pass->found_running |= !strchr("TtZX", facts.state);
	}
	if (depth < DEEPEST)
		visit_children(pass, pid, process, depth + 1);
	if (pass->killing)
		send_signal(process, spared ? SIGCONT : SIGKILL);
}

/* The newest come first, since a process that forks and exits in a loop is soon gone. */
static void visit_listed(struct pass *pass, const char *list, pid_t parent, int held, int depth)
{
	struct bytes content;
	if (host_read_file(&pass->arena, list, LONGEST_LIST, &content))
		return;
	const char *text = (const char *)content.data;
	for (size_t i = content.size; i--;)
		if (text[i] != ' ' && (!i || text[i - 1] == ' '))
			visit(pass, (pid_t)strtol(text + i, NULL, 10), parent, held, depth);
}

static void visit_children(struct pass *pass, pid_t parent, int held, int depth)
{
	struct folder_listing threads;
	const char *folder = arena_printf(&pass->arena, "/proc/%d/task", (int)parent);
	listing_read(&pass->arena, folder, &threads);
	for (size_t i = 0; i < threads.count; i++)
		visit_listed(
			pass,
			arena_printf(&pass->arena, "%s/%s/children", folder, threads.items[i].name),
			parent, held, depth);
}

static bool make_pass(struct process_id spared, bool killing)
{
	struct pass pass = { .spared = spared, .killing = killing };
	visit_children(&pass, getpid(), -1, 0);
	arena_free(&pass.arena);
	return pass.found_running;
}

/* All are stopped first, or a fork loop would fill each place as we freed it. */
void tree_kill(struct process_id spared)
{
	for (int i = 0; i < MOST_STOP_PASSES && make_pass(spared, false); i++)
		continue;
	make_pass(spared, true);
}

bool tree_end(struct process_id spared)
{
	for (int64_t until = host_now_ms() + PATIENCE_MS; host_now_ms() < until;) {
		pid_t reaped = waitpid(-1, NULL, WNOHANG | __WALL);
		if (reaped < 0)
			return true;
		tree_kill(spared);
		poll(NULL, 0, reaped ? 0 : AGAIN_MS);
	}
	tree_kill((struct process_id){ 0 });
	return false;
}

bool tree_is_visible(void)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/self/task/%d/children", (int)getpid());
	AUTO_CLOSE int list = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int self = open_process(getpid());
	return list >= 0 && send_signal(self, 0);
}

struct process_id tree_identify(pid_t pid)
{
	struct facts facts;
	AUTO_CLOSE int process = open_process(pid);
	return read_facts(process, &facts) ? (struct process_id){ pid, facts.field[FIELD_STARTED] }
					   : (struct process_id){ 0 };
}

uint64_t user_thread_count(void)
{
	struct arena arena = { 0 };
	struct folder_listing all;
	uint64_t count = 0;
	listing_read(&arena, "/proc", &all);
	for (size_t i = 0; i < all.count; i++) {
		struct stat status;
		struct facts facts;
		AUTO_CLOSE int process = open_process((pid_t)strtol(all.items[i].name, NULL, 10));
		if (process >= 0 && !fstat(process, &status) && status.st_uid == getuid() &&
		    read_facts(process, &facts))
			count += facts.field[FIELD_THREADS];
	}
	arena_free(&arena);
	return count;
}
