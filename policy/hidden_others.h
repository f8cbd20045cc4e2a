/* What a profile hides may also lie under another name: at a symlink's end, or in a backup. */
#ifndef LANDSTRIP_POLICY_HIDDEN_OTHERS_H
#define LANDSTRIP_POLICY_HIDDEN_OTHERS_H

#include "policy/policy.h"

/* Adds a rule for each such place that can be read. The matcher is left as it was. */
void bind_hidden_others(struct arena *arena, struct policy *policy);

#endif
