/* Where a policy is bound, and following a path through the symlinks there. */
#ifndef LANDSTRIP_POLICY_PLACE_H
#define LANDSTRIP_POLICY_PLACE_H

#include "base/path.h"
#include "policy/facts.h"

#ifdef _WIN32
#define lstat stat /* never reached: Windows has no supervisor, and its project is no work tree */
#endif

enum entry_type { ENTRY_MISSING, ENTRY_FOLDER, ENTRY_LINK, ENTRY_OTHER };

struct entry {
	enum entry_type type;
	const char *target; /* of a link */
	bool fixed; /* a link that this user could not have made, whatever the policy says */
};

struct busy_ports;
struct failure;
struct folder_listing;
struct keyset;
struct policy;

enum maker { MAKER_UNKNOWN, MAKER_OTHER_PROJECT, MAKER_THIS_PROJECT };

struct child_entry {
	const char *name;
	enum entry_type type;
};

struct listing {
	struct child_entry *items;
	size_t count;
};

/*
 * Where a policy is bound. Paths are absolute, use "/" and have no trailing one; on Windows they
 * start with a drive ("C:/Users/me").
 */
struct place {
	const char *cwd;
	const char *home;         /* NULL if unknown; an error only if a rule needs it */
	const char *cache;        /* the project's; binding fills it in */
	const char *private_home; /* NULL unless the policy has one; binding fills it in */
	const char *private_temp; /* a fresh folder to grant, or NULL */
	const char *temp_name;    /* a shorter name of that folder, for TMPDIR; or NULL */
	const char *program;      /* kept readable, or NULL */
	struct run_facts run;
	/* The policy files, artifact and cache folder in use; relative ones start at cwd. */
	struct strings in_use;
	/* Sockets that the environment names and that start processes outside. */
	struct strings launchers;
	/* Linux only: fills in the next two, which only binding needs. Binding calls it once. */
	bool (*find_disks)(struct arena *arena, struct place *place, struct failure *failure);
	/* Devices that expose whole filesystems to this user. */
	struct strings disks;
	/*
	 * Linux only: the listing of /dev that the disks were found in. A disk that appeared before a
	 * second listing would pass for any other device.
	 */
	const struct folder_listing *devices;
	/* Real folders that ignore case, on a system whose other folders do not. */
	struct strings caseless;
	bool windows;   /* drive letters, and no /dev */
	bool fold_case; /* names compare without regard to ASCII case */
	/* The value of one of the caller's variables, or NULL. If this is NULL, none is set. */
	const char *(*variable)(struct arena *arena, const char *name);
	/* Looks at one path without following its last name. NULL binds by spelling alone. */
	struct entry (*look)(struct arena *arena, const char *path);
	struct keyset *seen; /* see place_remember */
	/* Linux only: who made the entry of /tmp or /var/tmp that is there, by the temp owners. */
	enum maker (*temp_maker)(struct arena *arena, const struct policy *policy,
				 const char *path);
	/* macOS only: as in base/macos/ports.h. If this is NULL, no port is in use. */
	struct busy_ports *(*busy_ports)(struct arena *arena);
	/* Windows only, with `look`. A missing or closed folder is empty; other errors are false. */
	bool (*list)(struct arena *arena, const char *folder, struct listing *listing);
};

struct crossing {
	const char *link;       /* the link's own real location */
	const char *unfollowed; /* the whole path, had the link been a folder */
	bool fixed;
};

struct resolution {
	const char *path; /* NULL if links loop */
	enum entry_type type;
	struct crossing *crossings;
	size_t crossing_count;
};

/* `base` is real, and `rest` is taken from there even if it starts with "/". */
struct resolution place_follow(struct arena *arena, const struct place *place, const char *base,
			       const char *rest);
/*
 * Hundreds of rules start with the same few folders. Between these two calls, place_follow looks at
 * each path once, here and in each copy of the place. Make and remove nothing meanwhile.
 */
void place_remember(struct arena *arena, struct place *place);
void place_forget(struct place *place);
/* What follows /proc/self or /proc/thread-self, which mean another thing to each process. */
const char *path_under_proc_self(const char *path);
bool place_is_absolute(const struct place *place, const char *path);

/*
 * The real location of a path (absolute, or relative to cwd), followed through symlinks as far as
 * it exists. NULL if links loop.
 */
const char *place_resolve(struct arena *arena, const struct place *place, const char *path);

#endif
