/* Relays the command's terminal, and stops doing so to put its queries to the user in turn. */
#include "cli/collector.h"
#include "cli/command.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/console.h"
#include "base/host.h"
#include "cli/dialog.h"
#include "compiler/ask/answers.h"
#include "compiler/found.h"
#include "policy/ignored.h"
#include "policy/secret_variables.h"
#include "runtime/backend.h"
#include "runtime/system.h"

/* A wrong size makes a program repaint. Some take no notice of one that does not last. */
enum { REPAINT_MS = 500 };
enum { FOREGROUND_MS = 100 };

struct asking {
	const struct invocation *invocation;
	const struct compilation *loaded;
	struct place place;
	struct watch watch;
	struct relay relay;
	struct answers answers;
	struct policy_file file;
	struct arena scratch; /* of the waiting queries; emptied when none is left */
	struct query *waiting;
	size_t waiting_count, next;
	bool wiped;        /* a question has covered a full-screen program */
	int64_t resize_at; /* when the pty gets its true size back, or 0 */
};

static void start(void *context, struct launch launch, struct failure *failure)
{
	struct asking *asking = context;
	if (relay_enter(&asking->relay, &launch, failure))
		launch_loaded(asking->invocation, launch, failure);
}

/* Most runs of a short form meet no new host, and so need not bind the policy a second time. */
static bool may_ask(struct asking *asking, const struct query *query)
{
	struct failure ignored;
	return !(asking->answers.hosts_only && *query->subject == '/') &&
	       (asking->answers.given ||
		answers_start(&asking->answers, asking->loaded, asking->place, &ignored));
}

static bool is_settled(struct asking *asking, const struct query *query)
{
	enum ruling ruling =
		may_ask(asking, query) ? answers_rule(&asking->answers, query) : RULING_DENY;
	if (ruling != RULING_ASK)
		watch_answer(&asking->watch, query->id, ruling == RULING_ALLOW);
	return ruling != RULING_ASK;
}

static void take(struct watch *watch, const struct query *query)
{
	struct asking *asking = watch->context;
	if (is_settled(asking, query))
		return;
	struct query *copy = arena_push(&asking->scratch, asking->waiting, asking->waiting_count);
	*copy = *query;
	const char **members[] = { &copy->id,      &copy->operation, &copy->subject,
				   &copy->reason,  &copy->mechanism, &copy->exe,
				   &copy->git_key, &copy->git_value };
	for (size_t i = 0; i < COUNT_OF(members); i++)
		if (*members[i])
			*members[i] = arena_strdup(&asking->scratch, *members[i]);
}

/* Nothing is relayed in either direction here. REPLY_NONE if the command has ended. */
static enum reply await_reply(struct asking *asking, struct dialog *dialog)
{
	enum reply reply = REPLY_NONE;
	if (asking->relay.in_background)
		relay_make_raw(&asking->relay);
	relay_drain(&asking->relay);
	dialog_show(dialog, &asking->relay);
	while (!reply && asking->relay.terminal >= 0) {
		struct pollfd keys = { asking->relay.terminal, POLLIN, 0 };
		if (!watch_step(&asking->watch, &keys, 1, dialog_timeout(dialog)))
			break;
		reply = dialog_step(dialog, &asking->relay, keys.revents);
	}
	dialog_hide(&asking->relay);
	return asking->relay.terminal < 0 && !reply ? REPLY_REJECT_ALL : reply;
}

static void save(struct asking *asking, const struct grant *grant)
{
	struct failure failure;
	struct policy_file file = asking->file;
	if (asking->invocation->short_form)
		file.name = file.path =
			own_policy_make(&asking->scratch, &asking->answers.policy.place, &failure);
	if (file.path && policy_file_add(&asking->scratch, &file, grant, &failure))
		return;
	const char *line = arena_printf(&asking->scratch, "landstrip: %s\r\n",
					text_visible(&asking->scratch, failure.message));
	(void)host_write(asking->relay.terminal, line, strlen(line));
}

/* Returns whether the query is allowed. */
static bool obey(struct asking *asking, const struct query *query, const struct choices *offer,
		 enum reply reply)
{
	bool folder = reply == REPLY_FOLDER || reply == REPLY_SAVE_FOLDER;
	const struct grant *grant = folder ? &offer->folder : &offer->exact;
	if (reply == REPLY_SAVE || reply == REPLY_SAVE_FOLDER)
		save(asking, grant);
	if (folder || reply == REPLY_RUN || reply == REPLY_SAVE) {
		answers_allow(&asking->answers, query, grant);
		return true;
	}
	if (reply == REPLY_INTERRUPT)
		(void)host_write(asking->relay.master, &asking->relay.modes.c_cc[VINTR], 1);
	if (reply == REPLY_REJECT)
		answers_reject(&asking->answers, query);
	if (reply == REPLY_REJECT_ALL)
		asking->answers.reject_all = true;
	return reply == REPLY_ONCE;
}

/* Changes the size after a question, and again if that left it wrong. Returns how long to wait. */
static int have_repainted(struct asking *asking)
{
	int64_t now = host_now_ms();
	if (asking->wiped || (asking->resize_at && asking->resize_at <= now)) {
		relay_resize(&asking->relay, asking->resize_at ? 0 : -1);
		asking->resize_at = asking->resize_at ? 0 : now + REPAINT_MS;
	}
	asking->wiped = false;
	if (asking->resize_at)
		return (int)(asking->resize_at - now);
	/* A shell brings a running job to the foreground with no signal. */
	return asking->relay.in_background ? FOREGROUND_MS : -1;
}

/* False if the command has ended. */
static bool put_question(struct asking *asking, const struct query *query)
{
	struct choices offer = answers_offer(&asking->scratch, &asking->answers, query);
	struct dialog dialog = dialog_new(&asking->scratch, query, &offer, asking->file.name);
	enum reply reply = offer.final ? REPLY_REJECT : await_reply(asking, &dialog);
	if (!reply)
		return false;
	if ((reply == REPLY_REJECT || reply == REPLY_REJECT_ALL) && !offer.final && !query->git_key)
		collector_reject(asking->watch.front.collector, query->operation, query->subject);
	watch_answer(&asking->watch, query->id, obey(asking, query, &offer, reply));
	/* Ctrl-C is for the whole command, so what waits behind this question is refused too. */
	while (reply == REPLY_INTERRUPT && asking->next < asking->waiting_count)
		watch_answer(&asking->watch, asking->waiting[asking->next++].id, false);
	if (!offer.final && asking->relay.full_screen)
		asking->wiped = true;
	return true;
}

static bool ask_all(struct asking *asking)
{
	bool running = true;
	while (running && asking->next < asking->waiting_count) {
		struct query query = asking->waiting[asking->next++];
		running = is_settled(asking, &query) || put_question(asking, &query);
	}
	arena_free(&asking->scratch);
	asking->waiting = NULL;
	asking->waiting_count = asking->next = 0;
	return running;
}

static void serve(struct asking *asking)
{
	struct relay *relay = &asking->relay;
	relay_make_raw(relay);
	do {
		struct pollfd events[2];
		relay_follow(relay, &asking->watch.front);
		relay_events(relay, events);
		if (!watch_step(&asking->watch, events, COUNT_OF(events), have_repainted(asking)))
			break;
		relay_move(relay, events);
	} while (ask_all(asking));
	arena_free(&asking->scratch);
	relay_drain(relay);
	relay_restore(relay);
	if (asking->watch.front.ending.type == MESSAGE_EXITED)
		relay_outlast(relay);
}

/* By the terminal's name the command could read the answer, or draw over the question. */
static void close_terminals(struct arena *arena, const struct relay *relay, struct run_facts *facts)
{
	struct strings names = relay_terminal_names(arena, relay);
	facts_close(arena, facts, RULE_DENY_READ, "/dev/pts", "--ask");
	for (size_t i = 0; i < names.count; i++) {
		facts_close(arena, facts, RULE_DENY_READ_ALWAYS, names.items[i], "--ask");
		facts_close(arena, facts, RULE_DENY_WRITE_ALWAYS, names.items[i], "--ask");
	}
}

static bool is_piped(int fd)
{
	struct stat status;
	return !fstat(fd, &status) && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

/* The rest of a pipeline has the real terminal, and we cannot hold back what it prints there. */
static bool check_output(struct arena *arena, const struct run_options *options,
			 struct failure *failure)
{
	struct gaps gaps = { 0 };
	if (is_piped(STDOUT_FILENO) || is_piped(STDERR_FILENO))
		gaps_tell(arena, &gaps,
			  "the command's output goes to a pipe, whose reader could print it over a "
			  "question of --ask; a file would prevent that");
	return gaps_check(&gaps, options->enforcement, "terminal", failure);
}

static void launch_asking(struct asking *asking, struct compilation *loaded, struct launch *launch,
			  struct failure *failure)
{
	/* A short form's file is made only once there is something to save. */
	asking->file = asking->invocation->short_form
			       ? (struct policy_file){ .name = "your own policy for this project",
						       .yaml = true }
			       : policy_file_of(loaded->arena, &asking->invocation->sources);
	asking->watch = (struct watch){
		.arena = loaded->arena, .context = asking, .start = start, .take = take
	};
	if (!system_place(loaded->arena, &asking->place, failure))
		return;
	close_terminals(loaded->arena, &asking->relay, &launch->facts);
	asking->place.program = launch->program;
	asking->place.run = launch->facts;
	asking->answers.hosts_only = asking->invocation->ask_by_default;
	if (!check_output(loaded->arena, &launch->options, failure) ||
	    (!asking->answers.hosts_only &&
	     !answers_start(&asking->answers, loaded, asking->place, failure)) ||
	    !relay_open_pty(&asking->relay, failure) ||
	    !watch_start(&asking->watch, launch, failure))
		return;
	asking->answers.command = violation_command(loaded->arena, launch->argv);
	variables_erase_secrets(loaded->arena, &launch->artifact->ir, launch->envp);
	serve(asking);
	if (asking->watch.front.ending.type != MESSAGE_FAILED)
		front_end(&asking->watch.front);
}

void ask_launch(const struct invocation *invocation, struct compilation *loaded,
		struct launch launch, struct failure *failure)
{
	struct asking asking = { .invocation = invocation, .loaded = loaded };
	launch.queried = true;
	if (!backend_can_serve(invocation->arena, &launch, failure))
		return;
	if (relay_find_terminal(&asking.relay)) {
		launch_asking(&asking, loaded, &launch, failure);
		return;
	}
	if (!invocation->ask_by_default)
		console_warn("--ask has no terminal to ask on, so all that the policy does not "
			     "allow is denied");
	launch_loaded(invocation, launch, failure);
}
