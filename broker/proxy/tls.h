/* TLS toward an upstream, and toward the command in its name. The build picks OpenSSL, or nothing. */
#ifndef LANDSTRIP_PROXY_TLS_H
#define LANDSTRIP_PROXY_TLS_H

#include "broker/proxy/vault.h"
#include "broker/proxy/wire.h"

/* Loads the library. Returns NULL, or why there is none and what to do. Call it before threads. */
const char *tls_load(void);
/* From here on the wire is encrypted. Returns NULL, or why the peer is not that host. */
const char *tls_begin(struct arena *arena, struct wire *wire, const struct endpoint *peer);
/* The same for a client, which is shown the certificate of the run's authority. */
bool tls_accept(struct wire *wire);

/* It names the folder of the files by which the command's clients trust that authority. */
#define TRUST_VARIABLE "LANDSTRIP_CERTIFICATES"

/*
 * After vault_fill: reads whom to trust, which a confined proxy cannot. If TLS is to be ended, it
 * writes those files and adds their variables.
 */
bool trust_prepare(struct arena *arena, const struct policy *policy, struct vault *vault,
		   struct failure *failure);

#endif
