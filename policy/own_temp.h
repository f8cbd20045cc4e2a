/* The folders that everybody shares, in which a command may make entries of its own. */
#ifndef LANDSTRIP_POLICY_OWN_TEMP_H
#define LANDSTRIP_POLICY_OWN_TEMP_H

#include "policy/decide.h"

#define OWN_TEMP_KEY "filesystem.allowOwnTempFiles"
/* For an emitter with no supervisor. The result is only narrower, so the gap is an accepted one. */
#define OWN_TEMP_GAP                                                                               \
	OWN_TEMP_KEY " grants nothing: only the Linux supervisor can tell whose a file is"

#define PRIVATE_TEMP_TEMPLATE "landstrip-XXXXXX"

/*
 * The innermost folder on this path that is named like a run's private one, or "". Some run may
 * empty it, with no regard for what this policy protects in it.
 */
const char *private_temp_around(struct arena *arena, const char *path);

/* The real paths of /tmp and /var/tmp, whether or not the policy has the key. */
struct strings own_temp_folders(struct arena *arena, const struct policy *policy);
/* The entry of `folder` that `path` is or lies beneath, or NULL. */
const char *own_temp_entry(struct arena *arena, const char *folder, const char *path);
const char *own_temp_entry_among(struct arena *arena, struct strings folders, const char *path);
/* Whether it leads to home, or is a hidden name in a home that is the temp folder itself. */
bool own_temp_holds_home(const struct policy *policy, const char *entry);
/* Whether the rules leave this entry of a shared folder to whoever makes it. */
bool own_temp_is_open(const struct policy *policy, const char *entry);
/*
 * Every JVM of a user tries to keep its counters in one folder, and does as well without. Were that
 * the command's own, it would take in the files of JVMs outside, so it is refused without a report.
 */
bool own_temp_is_for_counters(const char *path);
/*
 * .NET's processes share their locks in /tmp/.dotnet, whatever TMPDIR says, as files two folders
 * down that they map into memory. A command may make the folders there, and gets no file in them.
 */
bool own_temp_is_for_locks(const struct policy *policy, const char *path);
/* The private file that the command gets in place of such a lock. Any other path is returned. */
const char *own_temp_private_lock(struct arena *arena, const struct policy *policy,
				  const char *path);
/* Whether the key would let the command write this path now: its entry is free, or the project's. */
bool own_temp_could_make(struct arena *arena, const struct policy *policy, const char *path);
/* Whether the path lies in an entry that a command of another project made. */
bool own_temp_is_anothers(struct arena *arena, const struct policy *policy, const char *path);
/* Whether the key could have let an earlier command, of any project, leave this symlink. */
bool own_temp_could_plant(struct arena *arena, const struct policy *policy, const char *link);

#endif
