/* The descriptors that the command was started with. */
#ifndef LANDSTRIP_CORE_INHERITED_H
#define LANDSTRIP_CORE_INHERITED_H

#include "broker/supervisor/core/found.h"

void owned_init(struct supervisor *supervisor);
/* Whether it was inherited at all, and with this access. */
bool owned_inherited(const struct supervisor *view, const struct found *found);
bool owned_inherited_for(const struct supervisor *view, const struct found *found,
			 enum operation operation);

#endif
