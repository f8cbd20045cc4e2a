#include "base/run_options.h"

#include <limits.h>
#include <string.h>

#include "base/host.h"

enum { FIRST_FREE_FD = 3, DEFAULT_BUDGET_MIB = 2048 };

#ifdef __linux__
static const bool can_record = true;
#else
static const bool can_record = false;
#endif

/* In the order of enum trap_level. */
#define TRAP_LEVELS "none|writes|all"
#define FIELD(name) offsetof(struct shared_words, name)

const struct option_row shared_options[] = {
	{ "--trap-fd", "--trap", OPTION_VALUE, FIELD(trap_fd), "FD",
	  "Also send traps to this descriptor (or --trap)", OPTIONS_RUN | OPTIONS_PLAIN },
	{ "--traps", NULL, OPTION_VALUE, FIELD(traps), TRAP_LEVELS,
	  "Denials to report (writes; all with --trap-fd)",
	  OPTIONS_RUN | OPTIONS_TRAPS | OPTIONS_PLAIN },
	{ "--trap-format", NULL, OPTION_VALUE, FIELD(trap_format), "json|text",
	  "How stderr gets traps (text on a terminal)", OPTIONS_RUN | OPTIONS_PLAIN },
	{ "--inherit", NULL, OPTION_LIST, FIELD(inherit), "FD[,FD...]",
	  "Leave these descriptors open for the program", OPTIONS_RUN | OPTIONS_PLAIN },
	{ "--enforcement", NULL, OPTION_VALUE, FIELD(enforcement), "strict|default|best-effort",
	  "What to do if a rule cannot be enforced", OPTIONS_RUN | OPTIONS_PLAIN },
	{ "--backend", NULL, OPTION_VALUE, FIELD(backend), "auto|landlock|mounts",
	  "How to confine on Linux (auto)", OPTIONS_RUN | OPTIONS_BACKEND | OPTIONS_PLAIN },
	{ "--session", NULL, OPTION_VALUE, FIELD(session), "NAME",
	  "Share temp files, sockets and signals with its runs", OPTIONS_RUN },
	{ "--session-owner", NULL, OPTION_VALUE, FIELD(session_owner), "PID",
	  "End a new session when this process ends", OPTIONS_RUN },
	{ "--session-idle", NULL, OPTION_VALUE, FIELD(session_idle), "SECONDS",
	  "End a new session once it is empty so long", OPTIONS_RUN },
	{ "--record", NULL, OPTION_SWITCH, FIELD(record), NULL,
	  "Save what changes, for landstrip undo", OPTIONS_RUN },
	{ "--try-record", NULL, OPTION_SWITCH, FIELD(record_by_default), NULL,
	  "The same, but never fail for it", OPTIONS_RUN },
	{ "--record-budget", NULL, OPTION_VALUE, FIELD(record_budget), "MIB",
	  "The most that --record may copy (2048)", OPTIONS_RUN },
	{ "--tag", NULL, OPTION_VALUE, FIELD(tag), "TEXT", "A name for a group of recorded runs",
	  OPTIONS_RUN | OPTIONS_TAG },
	{ "--debug", NULL, OPTION_SWITCH, FIELD(debug), NULL, "Say on stderr what is being done",
	  OPTIONS_GENERAL | OPTIONS_PLAIN },
	{ "--help", "-h", OPTION_SWITCH, FIELD(help), NULL, "Show this help", OPTIONS_GENERAL },
	{ "--version", "-V", OPTION_SWITCH, FIELD(version), NULL, "Show the version",
	  OPTIONS_GENERAL },
	{ 0 },
};

/* -1 unless the text is all digits and fits. */
static int parse_number(const char *text)
{
	unsigned number;
	return parse_bounded(text, 0, INT_MAX - 1, &number) ? (int)number : -1;
}

static bool parse_fd(const char *option, const char *text, const char *digits, int *fd,
		     struct failure *failure)
{
	*fd = parse_number(digits);
	if (*fd < FIRST_FREE_FD)
		return fail(failure, CODE_USAGE_ERROR,
			    "%s takes descriptors of 3 or higher, not '%.200s'", option, text);
	if (!host_is_open(*fd))
		return fail(failure, CODE_USAGE_ERROR, "%s: descriptor %d is not open", option,
			    *fd);
	return true;
}

static bool settle_trap_fd(const char *text, struct run_options *options, struct failure *failure)
{
	int fd;
	if (!parse_fd("--trap-fd", text, text, &fd, failure))
		return false;
	if (!host_is_writable(fd))
		return fail(failure, CODE_USAGE_ERROR,
			    "--trap-fd: descriptor %d is not open for writing", fd);
	options->trap_fd = fd;
	return true;
}

static bool is_inherited(const struct run_options *options, int fd)
{
	for (size_t i = 0; i < options->inherit_count; i++)
		if (options->inherit[i] == fd)
			return true;
	return false;
}

static bool settle_inherit(struct arena *arena, const char *list, struct run_options *options,
			   struct failure *failure)
{
	for (;;) {
		size_t length = strcspn(list, ",");
		int fd;
		if (!parse_fd("--inherit", list, arena_strndup(arena, list, length), &fd, failure))
			return false;
		/* With it the program could forge traps, and answer its own queries. */
		if (fd == options->trap_fd)
			return fail(failure, CODE_USAGE_ERROR,
				    "--inherit cannot hand the program the trap descriptor, %d",
				    fd);
		if (!is_inherited(options, fd))
			*arena_push(arena, options->inherit, options->inherit_count) = fd;
		if (!list[length])
			return true;
		list += length + 1;
	}
}

bool session_name_is_valid(const char *name)
{
	size_t length =
		strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-");
	return length && length <= LONGEST_SESSION_NAME && !name[length];
}

bool session_name_check(const char *name, struct failure *failure)
{
	return session_name_is_valid(name) ||
	       fail(failure, CODE_USAGE_ERROR,
		    "a session's name is 1 to %d letters, digits, dots, hyphens and underscores",
		    LONGEST_SESSION_NAME);
}

static bool settle_session(const struct shared_words *words, struct session_options *session,
			   struct failure *failure)
{
	const char *owner = words->session_owner;
	const char *idle = words->session_idle;
	*session = (struct session_options){ .name = words->session,
					     .owner = owner ? parse_number(owner) : 0,
					     .idle = idle ? parse_number(idle) : 0 };
	if ((owner && session->owner <= 0) || (idle && session->idle <= 0) ||
	    ((owner || idle) && !session->name))
		return fail(failure, CODE_USAGE_ERROR,
			    "--session-owner and --session-idle take a number above 0, and need "
			    "--session");
	return !session->name || session_name_check(session->name, failure);
}

static enum trap_level settle_traps(const struct shared_words *words)
{
	if (words->traps)
		return (enum trap_level)option_choice(TRAP_LEVELS, words->traps);
	return words->trap_fd ? TRAPS_ALL : TRAPS_WRITES;
}

static enum enforcement_mode settle_enforcement(const char *word)
{
	if (!word || !strcmp(word, "default"))
		return ENFORCE_DEFAULT;
	return strcmp(word, "strict") == 0 ? ENFORCE_STRICT : ENFORCE_BEST_EFFORT;
}

static bool settle_record(const struct shared_words *words, struct run_options *options,
			  struct failure *failure)
{
	const char *text = words->record_budget;
	int budget = text ? parse_number(text) : DEFAULT_BUDGET_MIB;
	if (budget < 0 || (text && !words->record && !words->record_by_default))
		return fail(failure, CODE_USAGE_ERROR,
			    "--record-budget goes with --record, and takes a number of MiB");
	if (words->tag && !*words->tag)
		return fail(failure, CODE_USAGE_ERROR, "--tag cannot be empty");
	options->record_by_default = words->record_by_default && !words->record;
	options->record = words->record || (words->record_by_default && can_record);
	options->tag = words->tag;
	options->record_budget = (uint64_t)budget << 20;
	return !words->record || can_record ||
	       fail(failure, CODE_PLATFORM_UNSUPPORTED, "only Linux can record a run");
}

bool run_options_readable(const struct shared_words *words)
{
	return words->trap_format ? !strcmp(words->trap_format, "text")
				  : host_is_terminal(HOST_STDERR);
}

bool run_options_settle_plain(struct arena *arena, const struct shared_words *words,
			      struct run_options *options, struct failure *failure)
{
	*options = (struct run_options){
		.trap_fd = -1,
		.traps = settle_traps(words),
		.readable = run_options_readable(words),
		.enforcement = settle_enforcement(words->enforcement),
		.backend = words->backend && strcmp(words->backend, "auto") != 0 ? words->backend
										 : NULL,
		.debug = words->debug,
	};
	if (words->trap_fd && !settle_trap_fd(words->trap_fd, options, failure))
		return false;
	for (size_t i = 0; i < words->inherit.count; i++)
		if (!settle_inherit(arena, words->inherit.items[i], options, failure))
			return false;
	return true;
}

bool run_options_settle(struct arena *arena, const struct shared_words *words,
			struct run_options *options, struct failure *failure)
{
	return run_options_settle_plain(arena, words, options, failure) &&
	       settle_session(words, &options->session, failure) &&
	       settle_record(words, options, failure);
}
