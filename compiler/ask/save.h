/* Adding a grant to the user's own policy file. */
#ifndef LANDSTRIP_ASK_SAVE_H
#define LANDSTRIP_ASK_SAVE_H

#include "compiler/analysis/offer.h"

struct policy_file {
	const char *name; /* as the user gave it; NULL if there is none to save to */
	const char *path; /* real, as it was before the command started */
	bool yaml;
};

/* The last of the given files, if it is a regular one. */
struct policy_file policy_file_of(struct arena *arena, const struct sources *sources);
/* Only inserts text. A failure leaves the file alone, and says what to add by hand. */
bool policy_file_add(struct arena *arena, const struct policy_file *file, const struct grant *grant,
		     struct failure *failure);

#endif
