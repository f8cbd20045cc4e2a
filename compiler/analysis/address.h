/* IP addresses as people write them. */
#ifndef LANDSTRIP_ADVICE_ADDRESS_H
#define LANDSTRIP_ADVICE_ADDRESS_H

#include "policy/domain.h"
#include "policy/network.h"

/* As endpoint_parse, but port 0, which asks for any free one, is the same as none. */
bool address_parse(struct arena *arena, const char *what, struct endpoint *target);
/* False if the host is a name other than localhost. */
bool address_of(const struct endpoint *target, struct inet_address *address);

#endif
