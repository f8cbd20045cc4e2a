/* Random words that a client must know: the proxy's token, and the stand-ins for keys. */
#ifndef LANDSTRIP_PROXY_SECRET_H
#define LANDSTRIP_PROXY_SECRET_H

#include "base/failure.h"

/* NULL on failure. */
const char *secret_new(struct arena *arena, struct failure *failure);
/* Takes the same time wherever the two differ. */
bool secret_is(const char *given, const char *secret);

#endif
