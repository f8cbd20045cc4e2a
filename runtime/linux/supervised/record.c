#include "runtime/linux/supervised/record.h"

#include <poll.h>
#include <string.h>

#include "project/journal/outcomes.h"
#include "broker/supervisor/files/recording.h"
#include "policy/state_folder.h"

/* The program is killed along with the supervisor, but may be in the middle of a write. */
enum { DYING_MS = 50 };

bool record_begin(struct run *run, struct failure *failure)
{
	const struct run_options *options = &run->launch->options;
	if (IN_LOADER || !options->record)
		return true;
	if (!run->plan.supervised || !run->plan.kernel.landlock_abi)
		return fail(failure, CODE_PLATFORM_UNSUPPORTED,
			    "--record needs Landlock and a supervisor; landstrip doctor says which "
			    "is missing here");
	const char *store = store_needed(run->arena, &run->policy.place, failure);
	struct journal_heading heading = { run->policy.place.cwd, options->tag, NULL,
					   run->launch->argv };
	struct journal *journal = arena_new(run->arena, struct journal);
	/* The supervisor uses the session's arena under another lock. */
	struct arena *own = arena_new(run->arena, struct arena);
	int error = journal_begin(journal, own, store, &heading);
	if (error)
		return fail_setup(failure, "record", "cannot begin a journal in %s: %s", store,
				  strerror(-error));
	journal->budget = options->record_budget;
	outcomes_begin(journal);
	run->journal = journal;
	return recording_inherited(run->arena, journal, &run->policy, options, failure);
}

static bool is_on(const struct run *run)
{
	return !IN_LOADER && run->journal;
}

void record_alive(const struct run *run)
{
	if (is_on(run))
		outcomes_tick(run->journal);
}

void record_status(const struct run *run, int status, bool alone)
{
	struct journal_entry entry = { .kind = JOURNAL_STATUS, .value = (uint32_t)status };
	if (!is_on(run))
		return;
	journal_add(run->journal, entry, "", 0);
	if (alone)
		record_end(run);
	else
		journal_flush(run->journal);
}

void record_end(const struct run *run)
{
	if (!is_on(run))
		return;
	outcomes_end(run->journal);
	journal_end(run->journal, false);
}

void record_cut_short(const struct run *run)
{
	if (!is_on(run))
		return;
	poll(NULL, 0, DYING_MS);
	journal_end(run->journal, true);
	arena_free(&run->journal->scratch);
	arena_free(run->journal->arena);
}
