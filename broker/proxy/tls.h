/* TLS toward the upstream of a credential. The build picks OpenSSL, or nothing. */
#ifndef LANDSTRIP_PROXY_TLS_H
#define LANDSTRIP_PROXY_TLS_H

#include "broker/proxy/wire.h"
#include "policy/endpoint.h"

/* Loads the library. Returns NULL, or why there is none and what to do. Call it before threads. */
const char *tls_load(void);
/* Reads the trusted certificates, which a confined proxy no longer can. */
bool tls_load_trust(void);
/* From here on the wire is encrypted. Returns NULL, or why the peer is not that host. */
const char *tls_begin(struct arena *arena, struct wire *wire, const struct endpoint *peer);

#endif
