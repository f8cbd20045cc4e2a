/* For static and cross builds, which cannot load the system's library. */
#include "broker/proxy/tls.h"

const char *tls_load(void)
{
	return "this build has no TLS; use one that was built from source with OpenSSL 3, on Linux "
	       "or macOS";
}

bool tls_load_trust(void)
{
	return false;
}

const char *tls_begin(struct arena *arena, struct wire *wire, const struct endpoint *peer)
{
	(void)arena;
	(void)wire;
	(void)peer;
	return tls_load();
}
