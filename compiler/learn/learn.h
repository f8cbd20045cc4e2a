/* What a watched command asked for beyond its policy. */
#ifndef LANDSTRIP_LEARN_H
#define LANDSTRIP_LEARN_H

#include "base/keyset.h"
#include "compiler/driver.h"
#include "policy/query.h"

/* A real path that the policy missed. */
struct miss {
	const char *path;
	bool existed; /* when it was first asked for */
};

struct learning {
	struct arena *arena;
	const struct policy *policy;  /* the given one */
	const struct policy *secrets; /* that profile, bound; NULL if its files are not watched */
	const struct policy *dev;     /* the same for that profile, which hides home */
	const char *temp;             /* the user's temp folder, real */
	const char *tmpdir;           /* the command's TMPDIR, in place of a private one; or NULL */
	const char *command;          /* its words, joined by spaces */
	struct strings profiles;      /* all that the given policy has merged */
	struct keyset process_files;  /* the entries for what it wrote in /proc/PID */
	struct keyset writes, reads, sockets; /* a struct miss for each path */
	bool used_temp; /* or anything else that comes with the first write grant */
	bool read_secret;
	bool read_home; /* something there that a private home would lack */
	bool own_sockets, whole_network;
	bool proxied;
	struct keyset domains; /* the entries for what it reached through that proxy */
	/* Loopback ports in decimal, and abstract names. */
	struct keyset bound, connected;
	size_t unknown_ports;     /* how many the kernel chose, and no listen has shown */
	struct keyset own_memory; /* the shared memory that the command created */
	struct keyset own_temp;   /* the entries that it made in /tmp and /var/tmp */
	struct keyset refused;    /* what stayed denied, in words */
};

struct learning learning_new(struct arena *arena, const struct policy *policy);
/* Whether the user's own rule denies it, which learning never lifts. */
bool denial_is_explicit(const struct verdict *verdict);
/* Whether to let it through; if so it is noted. */
bool learn_take(struct learning *learning, const struct query *query);

/* Policy entries that cover the misses: `wanted` or fewer, if that opens no shared folder. */
struct strings learn_entries(struct learning *learning, const struct keyset *misses, size_t wanted);
/* Makes each read of a file that `dev` hides come as a query, to show whether `dev` would do. */
void learn_watch_secrets(struct learning *learning, struct run_facts *facts);
/* Notes such a read, and says whether the given policy allows it, so that it is no miss. */
bool learn_take_watched(struct learning *learning, const char *path);
/* The toolchains' profiles to add. The misses that they stand for are taken out. */
struct strings learn_toolchains(struct learning *learning);
/* "dev", "project" or NULL, for a command that needs the whole starting folder. */
const char *learn_project_profile(const struct learning *learning, bool uses_toolchain);
/* The given policy with what was learned, as the text of a file. NULL on failure. */
const char *learn_policy_text(struct learning *learning, const struct artifact *given,
			      struct failure *failure);

#endif
