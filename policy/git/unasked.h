/*
 * The addresses that git contacts without being asked to. Any command, even `git status`, fetches a
 * missing object from a promisor remote, and `git maintenance` fetches every remote each hour. A
 * confined command must not choose them, since that git runs outside, with the user's logins.
 */
#ifndef LANDSTRIP_POLICY_GIT_UNASKED_H
#define LANDSTRIP_POLICY_GIT_UNASKED_H

#include "base/keyset.h"
#include "policy/git/guard.h"
#include "policy/git/settings.h"

/* The names of the remotes that these settings make promisors. */
struct strings git_promisors(struct arena *arena, const struct git_settings *settings);
/* Adds the addresses of a repository that was found at launch to the guard's sources. */
void git_note_sources(struct arena *arena, struct git_guard *guard,
		      const struct git_settings *settings);
/*
 * The keys by which a change adds an address that is not among those sources. A repository other
 * than the user's may also have any address that the policy lets the command itself reach.
 */
struct keyset git_new_sources(struct arena *arena, const struct policy *policy,
			      const char *repository, const struct git_settings *before,
			      const struct git_settings *after);

#endif
