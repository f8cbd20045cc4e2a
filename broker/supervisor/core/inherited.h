/* The descriptors that the command was started with. */
#ifndef LANDSTRIP_CORE_INHERITED_H
#define LANDSTRIP_CORE_INHERITED_H

#include "broker/supervisor/core/found.h"

void inherited_init(struct locked_state *state);
/* Whether it was inherited at all, and with this access. */
bool inherited_is(const struct supervisor *view, const struct found *found);
bool inherited_is_for(const struct supervisor *view, const struct found *found,
		      enum operation operation);

#endif
