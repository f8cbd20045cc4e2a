#include "runtime/limits/tree.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "base/linux/proc.h"
#include "base/posix/helpers.h"
#include "base/text.h"

/* Each level holds a descriptor. Deeper processes move up as their ancestors die. */
enum { DEEPEST = 128, MOST_STOP_PASSES = 16, LONGEST_LIST = 64 << 20 };

struct pass {
	struct arena arena;
	struct process_id spared;
	bool killing; /* or else stopping */
	bool found_running;
};

static void visit_children(struct pass *pass, pid_t parent, int held, int depth);

/* While the parent lives, its number is its own, so a process that names it is its child. */
static void visit(struct pass *pass, pid_t pid, pid_t parent, int held, int depth)
{
	if (is_helper(pid))
		return;
	AUTO_CLOSE int process = proc_open(pid);
	struct proc_stat stat = proc_stat_parse(proc_text_at(process, "stat"));
	if (stat.parent != parent || (depth && proc_signal(held, 0, NULL))) {
		/* hidepid can hide a process, but our own child keeps its number until we reap it. */
		if (!depth && pass->killing)
			kill(pid, SIGKILL);
		return;
	}
	bool spared = pid == pass->spared.pid && stat.started == pass->spared.started;
	if (!spared && !pass->killing) {
		proc_signal(process, SIGSTOP, NULL);
		pass->found_running |= !strchr("TtZX", stat.state);
	}
	if (depth < DEEPEST)
		visit_children(pass, pid, process, depth + 1);
	if (pass->killing)
		proc_signal(process, spared ? SIGCONT : SIGKILL, NULL);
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
	const char *folder = arena_printf(&pass->arena, "/proc/%d/task", (int)parent);
	struct folder_listing threads;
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

static int open_own_children(void)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/self/task/%d/children", (int)getpid());
	return open(path, O_RDONLY | O_CLOEXEC);
}

bool tree_is_empty(void)
{
	int list = open_own_children();
	struct proc_text children = proc_text_read(list);
	for (char *at = children.text; at[strspn(at, " ")];)
		if (!is_helper((pid_t)strtol(at, &at, 10)))
			return false;
	return list >= 0;
}

bool tree_end(struct process_id spared)
{
	for (int64_t until = host_now_ms() + PATIENCE_MS; host_now_ms() < until;) {
		pid_t reaped = waitpid(-1, NULL, WNOHANG | __WALL);
		if (tree_is_empty())
			return true;
		tree_kill(spared);
		poll(NULL, 0, reaped ? 0 : AGAIN_MS);
	}
	tree_kill((struct process_id){ 0 });
	return false;
}

bool tree_is_visible(void)
{
	AUTO_CLOSE int list = open_own_children();
	AUTO_CLOSE int self = proc_open(getpid());
	return list >= 0 && !proc_signal(self, 0, NULL);
}

struct process_id tree_identify(pid_t pid)
{
	struct proc_stat stat = proc_stat_of(pid);
	return (struct process_id){ stat.state ? pid : 0, stat.started };
}

uint64_t user_thread_count(void)
{
	AUTO_CLOSE_LIST DIR *all = proc_list_all();
	uint64_t count = 0;
	for (pid_t pid; (pid = proc_next(all)) >= 0;) {
		struct stat status;
		AUTO_CLOSE int process = proc_open(pid);
		if (!fstat(process, &status) && status.st_uid == getuid())
			count += proc_stat_parse(proc_text_at(process, "stat")).threads;
	}
	return count;
}
