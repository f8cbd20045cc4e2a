#include "runtime/linux/supervised/record.h"

#include <poll.h>
#include <string.h>

#include "project/journal/outcomes.h"
#include "broker/supervisor/files/recording.h"
#include "policy/state_folder.h"

/* The program is killed along with the supervisor, but may be in the middle of a write. */
enum { DYING_MS = 50 };

bool record_begin(struct session *session, struct failure *failure)
{
	const struct run_options *options = &session->launch->options;
	if (IN_LOADER || !options->record)
		return true;
	if (!session->plan.supervised || !session->plan.kernel.landlock_abi)
		return fail(failure, CODE_PLATFORM_UNSUPPORTED,
			    "--record needs Landlock and a supervisor; landstrip doctor says which "
			    "is missing here");
	const char *store = store_needed(session->arena, &session->policy.place, failure);
	struct journal_heading heading = { session->policy.place.cwd, options->tag, NULL,
					   session->launch->argv };
	struct journal *journal = arena_new(session->arena, struct journal);
	/* The supervisor uses the session's arena under another lock. */
	struct arena *own = arena_new(session->arena, struct arena);
	int error = journal_begin(journal, own, store, &heading);
	if (error)
		return fail_setup(failure, "record", "cannot begin a journal in %s: %s", store,
				  strerror(-error));
	journal->budget = options->record_budget;
	outcomes_begin(journal);
	session->journal = journal;
	return recording_inherited(session->arena, journal, &session->policy, options, failure);
}

static bool is_on(const struct session *session)
{
	return !IN_LOADER && session->journal;
}

void record_alive(const struct session *session)
{
	if (is_on(session))
		outcomes_tick(session->journal);
}

void record_status(const struct session *session, int status, bool alone)
{
	struct journal_entry entry = { .kind = JOURNAL_STATUS, .value = (uint32_t)status };
	if (!is_on(session))
		return;
	journal_add(session->journal, entry, "", 0);
	if (alone)
		record_end(session);
	else
		journal_flush(session->journal);
}

void record_end(const struct session *session)
{
	if (!is_on(session))
		return;
	outcomes_end(session->journal);
	journal_end(session->journal, false);
}

void record_cut_short(const struct session *session)
{
	if (!is_on(session))
		return;
	poll(NULL, 0, DYING_MS);
	journal_end(session->journal, true);
	arena_free(&session->journal->scratch);
	arena_free(session->journal->arena);
}
