/* The settings that a command may change, since no value of theirs makes git run its code. */
#ifndef LANDSTRIP_POLICY_GIT_HARMLESS_H
#define LANDSTRIP_POLICY_GIT_HARMLESS_H

#include "policy/git/settings.h"

bool git_is_harmless(struct arena *arena, const struct git_setting *setting);

#endif
