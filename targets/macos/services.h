/* The Mach services that a policy opens beyond the baseline. */
#ifndef LANDSTRIP_TARGETS_MACOS_SERVICES_H
#define LANDSTRIP_TARGETS_MACOS_SERVICES_H

#include "policy/artifact.h"

bool sbpl_add_services(struct text *out, const struct ir *ir, struct failure *failure);

#endif
