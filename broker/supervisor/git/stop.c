#include "broker/supervisor/git/stop.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "base/linux/fd.h"
#include "base/linux/listing.h"
#include "broker/denial_lines.h"
#include "broker/event.h"
#include "broker/supervisor/core/claims.h"
#include "broker/supervisor/core/identity.h"
#include "broker/supervisor/git/commands.h"
#include "broker/supervisor/git/put_back.h"
#include "broker/supervisor/reports/traps.h"

enum { MOST_LISTED = 20 };

/* Git creates a work tree's files with O_EXCL. Other opens are for traces, which it does without. */
static bool spoils_command(struct call_request *request, long result, const char *verb)
{
	const struct subject *denied = &request->denial.subject;
	enum action action = request->call->action;
	if (result == -EXDEV)
		return action == ACT_RENAME;
	if (action == ACT_OPEN)
		return request->flags & O_EXCL;
	if (action != ACT_UNLINK || !(request->flags & AT_REMOVEDIR))
		return action == ACT_UNLINK || action == ACT_RENAME || action == ACT_MKDIR ||
		       action == ACT_SYMLINK;
	/* After each file, git tries to remove the folders above it. */
	struct folder_listing listing;
	return words_match("clean worktree", verb, text_equals) &&
	       !listing_read(request->arena, denied->name, &listing) && !listing.count;
}

/* The outermost goes first, so that it does not report the death of its child. */
static void kill_command(struct call_request *request, const struct git_command *command)
{
	int *members = NULL;
	size_t count = 0;
	AUTO_CLOSE_LIST DIR *all = proc_list_all();
	for (pid_t pid; (pid = proc_next(all)) >= 0;) {
		AUTO_CLOSE int process = proc_open(pid);
		struct git_lineage lineage = git_lineage_of(request, pid);
		if (process >= 0 && git_process_equal(&lineage.top, &command->top))
			*arena_push(request->arena, members, count) = fd_take(&process);
	}
	LOCKED struct locked_state *state = supervisor_lock(request->supervisor);
	state->killed_git = true;
	proc_signal(command->pidfd, SIGKILL, NULL);
	while (count--) {
		proc_signal(members[count], SIGKILL, NULL);
		close(members[count]);
	}
}

static void report(struct call_request *request, const struct git_command *command,
		   const char *denied, const char *edited, struct strings left)
{
	struct text line = { .arena = request->arena };
	struct denial_line *denial = request->withheld;
	text_printf(&line, "git %s was stopped and its changes were put back", command->top.verb);
	if (!denied)
		text_add(&line,
			 ", because a folder that it would move falls under other rules in its "
			 "new place; move it with mv, which copies");
	else if (!denial)
		text_printf(&line, ", because it may not write %s", denied);
	if (edited)
		text_printf(&line, "; what you wrote in its editor is in commit %s", edited);
	for (size_t i = 0; i < left.count && i < MOST_LISTED; i++)
		text_printf(&line, "%s%s", i ? ", " : "; not put back: ", left.items[i]);
	if (left.count > MOST_LISTED)
		text_printf(&line, ", and %zu more", left.count - MOST_LISTED);
	if (denial)
		traps_tell_front(request, EVENT_NOTE, line.data, NULL);
	if (denial)
		denial->text =
			arena_printf(request->arena, "%.*s; %s\n", (int)strlen(denial->text) - 1,
				     denial->text, text_visible(request->arena, line.data));
	else
		traps_report_note(request, "GIT_PUT_BACK", line.data);
	/* The run may end with git. */
	traps_release(request);
}

void git_expect_query(struct call_request *request)
{
	struct git_lineage lineage = git_lineage_of_caller(request);
	BORROWED struct git_command *command =
		lineage.top.pid ? git_command_of(&lineage.top) : NULL;
	if (command)
		originals_settle(&command->originals, request->tid);
}

void git_stop_if_refused(struct call_request *request, long result)
{
	const struct subject *subject = &request->denial.subject;
	const char *denied =
		result == -EACCES && subject->operation == OP_WRITE ? subject->name : NULL;
	if (!request->call || (!denied && result != -EXDEV))
		return;
	struct git_lineage lineage = git_lineage_of_caller(request);
	if (!*lineage.self.verb || !spoils_command(request, result, lineage.self.verb))
		return;
	BORROWED struct git_command *command = git_command_of(&lineage.top);
	const struct call_request *nobody = NULL;
	if (!command)
		return;
	if (command->stopped ||
	    !atomic_compare_exchange_strong(&command->undoer, &nobody, request)) {
		git_await_kill(request, command);
		return;
	}
	claims_end_turn(request);
	pthread_rwlock_wrlock(&command->changing);
	/* Git fails by itself if it cannot make its first file, but not if it cannot remove one. */
	if (command->originals.latest || request->call->action == ACT_UNLINK) {
		command->stopped = true;
		claims_begin_turn(request);
		const char *edited = git_edited_commit(request, &command->originals);
		struct strings left = git_put_back(request, &command->originals);
		identity_pause(request);
		report(request, command, denied, edited, left);
		kill_command(request, command);
	}
	pthread_rwlock_unlock(&command->changing);
	command->undoer = NULL;
}
