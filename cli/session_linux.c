/* `session list`, `session end`, and what `run --session` changes in a launch. */
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/linux/fd.h"
#include "base/posix/detach.h"
#include "broker/supervisor/core/signals.h"
#include "cli/document.h"
#include "project/session/client.h"
#include "runtime/backend.h"

enum { RETRY_MS = 2, MOST_TRIES = 2500 };

/* Whoever binds the name first starts the keeper, and the others try again until it listens. */
static bool enter(struct arena *arena, const struct launch *launch, struct visit *visit,
		  struct failure *failure)
{
	const char *name = launch->options.session.name;
	for (int tries = 0; tries < MOST_TRIES; tries++) {
		enum visit_result result = visit_session(arena, name, visit, failure);
		if (result == VISIT_FAILED)
			return false;
		if (result == VISIT_MADE && session_lock(visit->store, F_RDLCK) &&
		    visit_refresh(visit))
			return true;
		visit_leave(visit);
		AUTO_CLOSE int listener = session_claim_name(name);
		if (listener >= 0 && !session_server_start(arena, launch, listener, failure))
			return false;
		poll(NULL, 0, RETRY_MS);
	}
	return fail_setup(failure, "session",
			  "something else holds the name of the session %s; choose another", name);
}

bool session_join(struct arena *arena, struct launch *launch, struct failure *failure)
{
	struct run_options *options = &launch->options;
	struct visit visit;
	if (!backend_can_serve(arena, launch, failure) || !enter(arena, launch, &visit, failure))
		return false;
	close(visit.keeper);
	futimens(visit.store, NULL);
	launch->facts.in_session = true;
	options->session.store = visit.store;
	options->session.temp = *visit.header.temp ? arena_strdup(arena, visit.header.temp) : NULL;
	options->session.handle_signal = handle_signal;
	return true;
}

static void describe_member(void *out, pid_t pid, int member)
{
	(void)member;
	json_number(out, NULL, pid);
}

static void describe(struct text *out, const struct visit *visit)
{
	const struct session_header *header = &visit->header;
	json_begin_object(out, NULL);
	json_string(out, "name", header->name);
	json_string(out, "temp", *header->temp ? header->temp : NULL);
	json_number(out, "started", header->started);
	if (header->owner)
		json_number(out, "owner", header->owner);
	else
		json_string(out, "owner", NULL);
	json_begin_array(out, "processes");
	session_file_each_member(visit->store, describe_member, out);
	json_end_array(out);
	json_end_object(out);
}

int command_session_list(const struct invocation *invocation, struct failure *failure)
{
	struct arena *arena = invocation->arena;
	struct strings names = session_names(arena);
	struct text out = document_begin(arena);
	json_begin_array(&out, "sessions");
	for (size_t i = 0; i < names.count; i++) {
		struct visit visit;
		if (visit_session(arena, names.items[i], &visit, failure) == VISIT_MADE)
			describe(&out, &visit);
		visit_leave(&visit);
	}
	json_end_array(&out);
	return document_finish(&out, 0, failure);
}

static bool end(const struct visit *visit, struct failure *failure)
{
	long error = proc_signal(visit->keeper, SIGTERM, NULL);
	if (error && error != -ESRCH)
		return fail_setup(failure, "session", "cannot end the session %s: %s",
				  visit->header.name, strerror((int)-error));
	await_readable(visit->keeper);
	return session_lock(visit->store, F_WRLCK) || !session_lock(visit->store, F_RDLCK) ||
	       fail_setup(failure, "session",
			  "the session %s has ended, but one of its runs could not be stopped",
			  visit->header.name);
}

int command_session_end(const struct invocation *invocation, struct failure *failure)
{
	const char *name = invocation->operands.items[0];
	struct visit visit;
	if (!session_name_check(name, failure))
		return COMMAND_FAILED;
	enum visit_result result = visit_session(invocation->arena, name, &visit, failure);
	struct text out = document_begin(invocation->arena);
	json_begin_array(&out, "ended");
	if (result == VISIT_MADE)
		describe(&out, &visit);
	json_end_array(&out);
	bool ended = result == VISIT_NOBODY || (result == VISIT_MADE && end(&visit, failure));
	visit_leave(&visit);
	return ended ? document_finish(&out, 0, failure) : COMMAND_FAILED;
}
