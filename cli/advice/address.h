/* IP addresses as people write them. */
#ifndef LANDSTRIP_ADVICE_ADDRESS_H
#define LANDSTRIP_ADVICE_ADDRESS_H

#include "cli/proxy/domain.h"
#include "runtime/policy.h"

/* False if the host is a name other than localhost. */
bool address_of(struct arena *arena, const struct authority *authority,
		struct inet_address *address);

#endif
