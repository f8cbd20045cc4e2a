/*
 * filesystem.maskSecrets. Binding denies each masked file to reading and writing, which any back
 * end can enforce. A supervisor then answers a read with the masked text.
 */
#ifndef LANDSTRIP_POLICY_MASKS_H
#define LANDSTRIP_POLICY_MASKS_H

#include "policy/decide.h"

#define ORIGIN_MASK_SECRETS "filesystem.maskSecrets"
/* What a back end with no supervisor lists, as a gap that the manual accepts. */
#define AGENT_LINKS_GAP "a file of instructions for agents can be made a link to a hidden file"
#define MASKS_GAP                                                                                  \
	"the project's files that hold secrets are hidden, not masked, and " AGENT_LINKS_GAP

enum { LARGEST_MASKED_FILE = 1 << 20 };

/* How a tool asks whether a file is there before it opens it. */
enum { CHECKED_BY_ACCESS = 1, CHECKED_BY_STATX = 2 };

struct mask {
	const char *path;    /* real; NULL in a late mask */
	const char *text;    /* what every read gives, or NULL for the file's own text, masked */
	const char *copy;    /* a file with the masked text, if masks_copy has made one */
	bool writable;       /* but for the mask */
	unsigned checked_by; /* if not 0, it is enough that the file seems missing to that call */
};

struct masks {
	size_t count;           /* of those that need each read to visit the supervisor */
	unsigned checked_by;    /* of the others */
	bool awaited;           /* an untracked .env may get a secret, or the machine has a login */
	const char *top;        /* of the project */
	const char *folder;     /* of the notes, which no command can reach; or NULL */
	struct strings tracked; /* the files that are left alone, whatever they come to hold */
	/* A supervisor sets these to mask what gets a secret during the run. */
	const struct mask *(*late)(const struct policy *policy, const char *path);
	struct bound_rule late_rule;
	struct mask_note {
		const char *path;
		struct bytes content;
	} * notes; /* for masks_remember to write */
	size_t note_count;
	struct strings configs;     /* git's, among the masked files */
	struct strings agent_links; /* the files of instructions that are symlinks */
	const char *link_list; /* a file of those that runs have made, each with a NUL; or NULL */
};

/* The last step of binding: finds the project's files that hold secrets, and masks them. */
void bind_masks(struct arena *arena, struct policy *policy);
/* A part of that: hides the other names of what a profile hides. The matcher is left as it was. */
void bind_hidden_others(struct arena *arena, struct policy *policy);
/* At launch: notes which files git did not track, and what the folders of a large project held. */
void masks_remember(struct arena *arena, const struct policy *policy);
/* For a back end that can mount one file over another: saves each masked text out of reach. */
void masks_copy(struct arena *arena, const struct policy *policy);
/* For a back end that can only hide: adds a warning for each config that git will so miss. */
void masks_warn_of_git(struct arena *arena, struct policy *policy);
/* Masks a file in a policy that is bound. `checked_by` names a call, or is NULL. */
void mask_add(struct arena *arena, struct policy *policy, const char *path, const char *text,
	      const char *checked_by);

/* Whether a secret in the file at this real path would be masked, though the launch found none. */
bool mask_may_come(const struct policy *policy, const char *path);
/* Whether this text of a .env or .npmrc has secrets that are neither a command's own nor in git. */
bool mask_is_needed(struct arena *arena, const struct policy *policy, const struct ir *ir,
		    const char *path, uint64_t inode, struct bytes text);
/* Whether both hold of the file as it is now. */
bool mask_comes(struct arena *arena, const struct policy *policy, const char *path);
/* The names of empty files, or NULL. One says that commands wrote all of this text to the inode. */
const char *mask_own_note(struct arena *arena, const struct masks *masks, uint64_t inode,
			  struct bytes text);
/* The other says that git did not always track the path, since a command can add to its index. */
const char *mask_untracked_note(struct arena *arena, const struct masks *masks, const char *path);
/* The folder of all notes, or NULL if there can be none; and the name of any other note in it. */
const char *folder_of_notes(struct arena *arena, const struct place *place);
const char *state_note(struct arena *arena, const char *folder, const char *kind,
		       const char *subject);

/* The mask on a real path, or NULL. */
const struct mask *mask_at(const struct policy *policy, const char *path);
/* A copy of the same size, with a stand-in for each secret that environment.allow does not name. */
struct bytes mask_text(struct arena *arena, const struct ir *ir, struct bytes real);
/*
 * Puts the secrets of `real` back in an edited copy of its masked text. That fails unless each line
 * with a stand-in is still there as it was, and would be masked as before.
 */
bool mask_restore(struct arena *arena, const struct ir *ir, struct bytes real,
		  struct bytes *edited);
/* Whether no text starts with this byte, in UTF-8 or after a byte order mark. False for -1. */
bool starts_no_text(int byte);
/* Where `part` first is in the bytes, from `start` on; or their size. */
size_t bytes_find(struct bytes bytes, size_t start, struct bytes part);

/* .env, or a like file of settings, such as .npmrc or prod.env. */
bool name_is_maskable(const char *name);
/* AGENTS.md and its like, which an agent reads outside the sandbox. */
bool name_is_for_agents(const char *name);

#endif
