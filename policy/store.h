/* The store of recorded runs, which undo trusts, and which no confined command may use. */
#ifndef LANDSTRIP_POLICY_STORE_H
#define LANDSTRIP_POLICY_STORE_H

#include "policy/policy.h"

/* Its path, or NULL with the failure filled in. No variable but HOME moves it. */
const char *store_needed(struct arena *arena, const struct place *place, struct failure *failure);
/* Adds the rules that close it. */
void bind_store(struct arena *arena, struct policy *policy);
/* Its real path if it is missing and the policy lets its parent be written, or else NULL. */
const char *store_left_to_make(struct arena *arena, const struct policy *policy);
/* Takes its rules out again if it is missing, and says whether there were any. */
bool store_leave_open(struct arena *arena, struct policy *policy);

#endif
