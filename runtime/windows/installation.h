/* One user's pool of sandbox accounts, with their network filters and their runner. */
#ifndef LANDSTRIP_WINDOWS_INSTALLATION_H
#define LANDSTRIP_WINDOWS_INSTALLATION_H

#include "runtime/windows/journal.h"

enum { INSTALLATION_VERSION = 1, MOST_ACCOUNTS = 64, MOST_PROXY_PORTS = 65 };

struct pool_options {
	unsigned restricted, unrestricted; /* accounts without and with the network */
	unsigned port_low, port_high;
};

struct account {
	const char *name, *sid, *sealed_password;
	bool restricted;
};

struct installation {
	bool installed, complete;
	struct pool_options options;
	const char *id; /* derived from the user, so that removal needs no state */
	const char *runner;
	struct account *accounts;
	size_t account_count;
};

struct health {
	bool runner, accounts, filters;
	bool healthy; /* true also when nothing is installed */
};

/* The words after `windows install`. */
bool pool_options_parse(struct arena *arena, struct strings words, struct pool_options *options,
			struct failure *failure);

/* True also if that cannot be told, since the other answer would pick another sandbox. */
bool installation_exists(const struct loader *loader);
/* A damaged one is installed, and not complete. */
bool installation_load(const struct loader *loader, const struct state *state,
		       struct installation *installation);
struct health installation_health(const struct loader *loader,
				  const struct installation *installation);
/* What `windows status` prints. */
void installation_report(struct text *out, const struct installation *installation,
			 struct health health);

/* Needs elevation. Removes what was there; given options, it then makes all of one or nothing. */
bool installation_set(const struct loader *loader, const struct pool_options *options);

/* For the files that implement this header. */

const char *installation_path(struct arena *arena, const struct state *state);
/* Fills in the id, the runner, and the names of the accounts that the options call for. */
bool installation_name(const struct loader *loader, struct installation *installation);
bool installation_save(const struct loader *loader, const struct state *state,
		       const struct installation *installation);
struct net_rules installation_net_rules(struct arena *arena,
					const struct installation *installation);

#endif
