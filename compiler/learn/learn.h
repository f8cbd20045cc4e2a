/* What a watched command asked for beyond its policy. */
#ifndef LANDSTRIP_LEARN_H
#define LANDSTRIP_LEARN_H

#include "base/keyset.h"
#include "cli/command.h"

/* A real path that the policy missed. */
struct miss {
	const char *path;
	bool existed; /* when it was first asked for */
};

struct misses {
	struct keyset paths; /* numbered as the items are */
	struct miss *items;
	size_t count;
};

struct lesson {
	struct arena *arena;
	const struct policy *policy;  /* the given one */
	const struct policy *secrets; /* that profile, bound; NULL if its files are not watched */
	const char *temp;             /* the user's temp folder, real */
	const char *stand_in;         /* the command's TMPDIR, in place of a private one; or NULL */
	const char *command;          /* its words, joined by spaces */
	struct strings profiles;      /* all that the given policy has merged */
	struct keyset process_files;  /* the entries for what it wrote in /proc/PID */
	struct misses writes, reads, sockets;
	bool used_temp; /* or anything else that comes with the first write grant */
	bool read_secret;
	bool own_sockets, whole_network;
	/* Loopback ports in decimal, and abstract names. */
	struct keyset bound, connected;
	size_t unknown_ports;     /* how many the kernel chose, and no listen has shown */
	struct keyset own_memory; /* the shared memory that the command created */
	struct keyset own_temp;   /* the entries that it made in /tmp and /var/tmp */
	struct keyset refused;    /* what stayed denied, in words */
};

/* The fields of a query record that matter here. */
struct request_seen {
	const char *operation, *subject, *reason;
};

/* Whether the user's own rule denies it, which learning never lifts. */
bool denial_is_explicit(const struct verdict *verdict);
/* Whether to let it through; if so it is recorded. */
bool lesson_take(struct lesson *lesson, const struct request_seen *request);

bool lesson_take_address(struct lesson *lesson, enum operation operation, const char *target);
/* The ports and abstract names that the command connected to, and did not bind. */
struct strings lesson_outside_peers(const struct lesson *lesson);

/* Runs the program as a query host, and yields its status as a shell would report it. */
bool learn_watch(const struct launch *launch, struct lesson *lesson, int *status,
		 struct failure *failure);

/* Policy entries that cover the misses: `wanted` or fewer, if that opens no shared folder. */
struct strings learn_entries(struct lesson *lesson, const struct misses *misses, size_t wanted);
/* Makes each read of a file that `secrets` hides come as a query, to show whether `dev` would do. */
void learn_watch_secrets(struct lesson *lesson, struct run_facts *facts);
/* The toolchains' profiles to add. The misses that they stand for are taken out of the lesson. */
struct strings learn_toolchains(struct lesson *lesson);
/* "dev", "project" or NULL, for a command that needs the whole starting folder. */
const char *learn_project_profile(const struct lesson *lesson, bool uses_toolchain);
/* The given policy with what was learned, as the text of a file. NULL on failure. */
const char *learn_policy_text(struct lesson *lesson, const struct artifact *given,
			      struct failure *failure);

#endif
