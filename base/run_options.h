/* The RUN options that landstrip and landstrip-exec share. */
#ifndef LANDSTRIP_BASE_RUN_OPTIONS_H
#define LANDSTRIP_BASE_RUN_OPTIONS_H

#include "base/options.h"

enum trap_level { TRAPS_NONE, TRAPS_WRITES, TRAPS_ALL };
enum enforcement_mode { ENFORCE_DEFAULT, ENFORCE_STRICT, ENFORCE_BEST_EFFORT };

enum { LONGEST_SESSION_NAME = 64 };

struct session_options {
	const char *name; /* NULL outside a session */
	int owner, idle;  /* a process and seconds, or 0 */
	/* Filled in on joining: the session file or 0, and the temp folder or NULL. */
	int file;
	const char *temp;
};

/* The RUN options, with their defaults already settled. */
struct run_options {
	int trap_fd; /* -1 if none */
	enum trap_level traps;
	bool readable; /* stderr gets text, not JSON */
	/* Only landstrip sets these three: see broker/event.h. */
	int events;          /* 0, or the socket to the front's collector */
	bool summed_up;      /* by the front, so a line that no screen takes at once is dropped */
	int64_t quiet_until; /* as in struct denial_lines */
	struct strings mends;
	enum enforcement_mode enforcement;
	const char *backend; /* NULL leaves the choice to landstrip */
	int *inherit;
	size_t inherit_count;
	struct session_options session;
	bool record;
	bool record_by_default; /* nobody asked for it, so it must never fail a command */
	/* Whether it is divided into steps, and then whether the program is a shell or an agent. */
	enum { STEPS_NONE, STEPS_OF_COMMAND, STEPS_OF_PROGRAM } record_steps;
	const char *tag;        /* names a group of recorded runs; or NULL */
	uint64_t record_budget; /* in bytes */
	bool debug;
};

/* The bits of shared_options. A program numbers its own from OPTIONS_OWN. */
enum {
	OPTIONS_GENERAL = 1,
	OPTIONS_RUN = 2,
	OPTIONS_TRAPS = 4,
	OPTIONS_BACKEND = 8,
	OPTIONS_TAG = 16,
	OPTIONS_PLAIN = 32, /* the loader serves it, and hands over a run with any other */
	OPTIONS_OWN = 64
};

struct shared_words {
	bool debug, help, version;
	bool record, record_by_default;
	const char *tag, *record_budget;
	const char *trap_fd, *traps, *trap_format, *enforcement, *backend;
	const char *session, *session_owner, *session_idle;
	struct strings inherit;
};

/* Fills a struct shared_words. */
extern const struct option_row shared_options[];

/* Checks the descriptors, so call it before opening any. */
bool run_options_settle(struct arena *arena, const struct shared_words *words,
			struct run_options *options, struct failure *failure);
/* The same for the options with OPTIONS_PLAIN alone. */
bool run_options_settle_plain(struct arena *arena, const struct shared_words *words,
			      struct run_options *options, struct failure *failure);
bool session_name_is_valid(const char *name);
bool session_name_check(const char *name, struct failure *failure);
/* Whether stderr gets text rather than JSON. */
bool run_options_readable(const struct shared_words *words);

#endif
