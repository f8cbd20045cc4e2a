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

struct mask {
	const char *path; /* real */
	const char *text; /* what every read gives, or NULL for the file's own text, masked */
	const char *copy; /* a file with the masked text, if masks_copy has made one */
	bool writable;    /* but for the mask */
};

struct masks {
	size_t count;
	struct mask_note {
		const char *path;
		struct bytes content;
	} * notes; /* for masks_remember to write */
	size_t note_count;
	struct strings agent_links; /* the files of instructions that are symlinks */
};

/* The last step of binding: finds the project's files that hold secrets, and masks them. */
void bind_masks(struct arena *arena, struct policy *policy);
/*
 * At launch: notes which files git did not track, since a command can add any file to its index, and
 * what the folders of a large project held.
 */
void masks_remember(struct arena *arena, const struct policy *policy);
/* For a back end that can mount one file over another: saves each masked text out of reach. */
void masks_copy(struct arena *arena, const struct policy *policy);
/* Masks a file in a policy that is bound. Each read open then visits the supervisor. */
void mask_add(struct arena *arena, struct policy *policy, const char *path, const char *text);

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
/* Where `part` first is in the bytes, from `start` on; or their size. */
size_t bytes_find(struct bytes bytes, size_t start, struct bytes part);

/* .env, or .env.SOMETHING but for the templates. */
bool name_is_env_file(const char *name);
/* AGENTS.md and its like, which an agent reads outside the sandbox. */
bool name_is_for_agents(const char *name);

#endif
