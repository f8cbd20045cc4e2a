/* What a person who is asked about a denial may grant. Every dialog takes its choices from here. */
#ifndef LANDSTRIP_ANALYSIS_OFFER_H
#define LANDSTRIP_ANALYSIS_OFFER_H

#include "compiler/analysis/explain.h"

struct grant {
	const char *what;   /* the real path or the target; NULL if this grant is not on offer */
	struct edit *edits; /* each adds an entry that means the same from any folder */
	size_t edit_count;
	bool throwaway; /* the name or port will be another next time, so it must not be saved */
};

struct grants {
	struct grant exact;
	struct grant folder;  /* the enclosing one, with all that it holds */
	struct grant proxied; /* for a connection that the proxy asked about */
};

/* `answer` is what explain_path or explain_address gave for the question. */
struct grants offer_for(const struct question *question, const struct explanation *answer);

#endif
