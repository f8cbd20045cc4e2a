/* The descriptors that the command was started with. */
#ifndef LANDSTRIP_SUPERVISOR_OWNED_H
#define LANDSTRIP_SUPERVISOR_OWNED_H

#include "broker/supervisor/found.h"

void owned_init(struct supervisor *supervisor);
/* Whether it was inherited at all, and with this access. */
bool owned_inherited(const struct supervisor *view, const struct found *found);
bool owned_inherited_for(const struct supervisor *view, const struct found *found,
			 enum operation operation);

#endif
