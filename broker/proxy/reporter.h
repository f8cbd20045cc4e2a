/* The proxy's side of the trap stream: its traps, its queries and the host's answers. */
#ifndef LANDSTRIP_PROXY_REPORTER_H
#define LANDSTRIP_PROXY_REPORTER_H

#include "broker/denial_lines.h"
#include "broker/lines.h"
#include "broker/pending.h"
#include "broker/proxy/wire.h"
#include "broker/trap.h"
#include "policy/ir.h"

struct reporter {
	int stream;    /* gets every trap; -1 if there is none */
	bool echo;     /* stderr gets each denied target once */
	bool readable; /* as text */
	bool answers;  /* somebody is listening for queries */
	int events;
	struct strings mends; /* both as in struct run_options */
	/* Its screen is from screen_open if `echo` is on, or -1. */
	struct denial_lines lines;
	/* What ignoreViolations is matched with; both are NULL if nothing is ignored. */
	const struct ir *ir;
	const char *command;

	/* Two locks, so that a host that is slow to read can still answer. */
	struct monitor *writing, *asking;
	struct pending_table waiting;
	int others;          /* as reporter_read_answers was given it */
	struct arena memory; /* for the lines */
};

/* Call it with the first group of fields set. */
void reporter_prepare(struct arena *arena, struct reporter *reporter);
/* Waits for the answer. False also when nobody listens, or when the client has left. */
bool reporter_ask(struct arena *arena, struct reporter *reporter,
		  const struct trap_process *process, const char *target,
		  const struct wire *client);
/* `reason` is for people. */
void reporter_deny(struct arena *arena, struct reporter *reporter,
		   const struct trap_process *process, const char *target, const char *reason);
void reporter_reached(struct arena *arena, const struct reporter *reporter,
		      const struct trap_process *process, const char *target);
/* For when the program has ended: writes what the screen has not taken, and stops using it. */
void reporter_release(struct reporter *reporter);

/* Settles queries until the stream ends. Lines that are not for us go to `others`, unless -1. */
void reporter_read_answers(struct reporter *reporter, int stream, int others);
/* Passes whole lines on to the host until the stream ends. */
void reporter_relay_traps(struct reporter *reporter, int stream);

/* Calls back with each line and its newline until the stream ends. Drops any over 1 MiB. */
void stream_each_line(int stream, line_handler *handle, void *context);

#endif
