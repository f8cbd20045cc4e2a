/* IP addresses as people write them. */
#ifndef LANDSTRIP_ADVICE_ADDRESS_H
#define LANDSTRIP_ADVICE_ADDRESS_H

#include "policy/domain.h"
#include "policy/network.h"

/* As authority_parse, but port 0, which asks for any free one, is the same as none. */
bool address_parse(struct arena *arena, const char *what, struct authority *target);
/* False if the host is a name other than localhost. */
bool address_of(struct arena *arena, const struct authority *authority,
		struct inet_address *address);

#endif
