/* Running a program under an artifact. The build picks one implementation. */
#ifndef LANDSTRIP_LAUNCH_H
#define LANDSTRIP_LAUNCH_H

#include "base/run_options.h"
#include "policy/artifact.h"
#include "policy/policy.h"

/* Where a launch finds itself once its back end is chosen. */
struct launch_site {
	struct place place;
	const struct backend *backend; /* NULL on Windows, where none has a trait */
	const char *lacking;           /* from emission_lacks */
};

/* What a front knows of the record that it keeps of a run's events (cli/collector.h). */
struct collector {
	int socket;
	void (*take)(struct collector *self); /* all that has arrived */
	/* Once, with a wait status or a failure. Gives the wait status to end with. */
	int (*end)(struct collector *self, int status, bool others_remain,
		   const struct failure *failure);
};

struct launch;
/* Binds the launch's policy. No earlier step of a launch prints anything or leaves any change. */
typedef bool launch_binder(struct arena *arena, const struct launch *launch,
			   const struct launch_site *site, struct policy *policy,
			   struct failure *failure);

struct launch {
	const struct artifact *artifact;
	struct run_options options;
	const char *program; /* from system_find_program */
	char **argv;
	char **envp;           /* before the policy's environment keys are applied */
	struct strings in_use; /* see struct place */
	struct run_facts facts;
	launch_binder *bind; /* landstrip's makes what the project lacks; the loader's cannot */
	/* NULL, or for after the run; and for each second of it, until it returns false. */
	bool (*finish)(struct arena *arena, struct policy *policy);
	bool queried; /* a host in this program answers its queries */
	/* 0, or a socket to the proxy, to hold until the last confined process has ended. */
	int proxy_socket;
	/* NULL, or waits until the proxy is ready. One without keys starts while the launch binds. */
	bool (*await_proxy)(struct arena *arena, const struct launch *launch,
			    struct failure *failure);
	struct recorder *recorder;   /* NULL unless the run is recorded */
	struct collector *collector; /* NULL but in a short form, and under --report */
	struct run_limits *limits;   /* NULL unless the policy sets one */
	int host_channel;  /* 0, or the channel to a host of queries, which is the front */
	bool own_terminal; /* the program is to be the foreground job of the host's pty */
};

/* The binder for a policy that needs nothing to be made. */
static inline bool launch_bind_plain(struct arena *arena, const struct launch *launch,
				     const struct launch_site *site, struct policy *policy,
				     struct failure *failure)
{
	return policy_bind(arena, &launch->artifact->ir, &site->place, policy, failure);
}

/*
 * Erases the keys of network.credentials from the launch's variables, which must be this process's
 * own, since /proc/PID/environ and every later fork would show them. Without a proxy, it warns.
 */
void launch_withhold_keys(struct arena *arena, const struct launch *launch, bool proxied);

/* Ends this process as the program ends. Returns only if the program has not run. */
void system_launch(struct arena *arena, const struct launch *launch, struct failure *failure);
/* The same with no sandbox, for danger-full-access. Uses only program, argv, envp and options. */
void system_launch_unconfined(struct arena *arena, const struct launch *launch,
			      struct failure *failure);
/* Carries on a launch that came through bwrap. Returns if landstrip's words are not that call. */
void system_resume(struct arena *arena, char **words);

#endif
