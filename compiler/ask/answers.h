/* What the user's answers have settled so far, and what a new query may be granted. */
#ifndef LANDSTRIP_ASK_ANSWERS_H
#define LANDSTRIP_ASK_ANSWERS_H

#include "base/keyset.h"
#include "compiler/analysis/offer.h"
#include "policy/query.h"

enum ruling { RULING_ASK, RULING_ALLOW, RULING_DENY };

struct answers {
	const struct compilation *given;
	struct policy policy;
	struct compilation widened; /* the given policy with all that was granted for this run */
	struct policy widened_policy;
	struct keyset allowed, rejected; /* single requests */
	bool reject_all;
	/* The caller sets these after answers_start. */
	const char *command; /* as in struct violation */
	bool hosts_only;
};

/* What the user is told about a query, and may grant. */
struct choices {
	bool final;       /* no answer would change the denial */
	const char *rule; /* the one that denies, in words; or NULL */
	struct grant exact, folder;
	bool for_run;  /* "once" is not on offer, since a program connects many times */
	bool may_hold; /* the exact path is a folder, or is missing and could become one */
};

bool answers_start(struct answers *answers, const struct compilation *given, struct place place,
		   struct failure *failure);
enum ruling answers_rule(const struct answers *answers, const struct query *query);
struct choices answers_offer(struct arena *arena, const struct answers *answers,
			     const struct query *query);
/* Each holds for the rest of the run. A grant that is not on offer allows just this request. */
void answers_allow(struct answers *answers, const struct query *query, const struct grant *grant);
void answers_reject(struct answers *answers, const struct query *query);

/* Adding a grant to the user's own policy file. */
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
