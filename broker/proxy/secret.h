/* Random words that a client must know: the proxy's token, and the stand-ins for keys. */
#ifndef LANDSTRIP_PROXY_SECRET_H
#define LANDSTRIP_PROXY_SECRET_H

#include "base/failure.h"

/* NULL on failure. */
const char *secret_new(struct arena *arena, struct failure *failure);
/* Whether the first `length` bytes are the same. Takes the same time wherever they differ. */
bool secret_equal(const char *a, const char *b, size_t length);
bool secret_is(const char *given, const char *secret);

#endif
