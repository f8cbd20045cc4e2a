/* For static and cross builds, which cannot load the system's library. */
#include "broker/proxy/tls.h"

#include "broker/proxy/gzip.h"

const char *tls_load(void)
{
	return "this build has no TLS; use one that was built from source with OpenSSL 3, on Linux "
	       "or macOS";
}

const char *tls_begin(struct arena *arena, struct wire *wire, const struct endpoint *peer)
{
	(void)arena;
	(void)wire;
	(void)peer;
	return tls_load();
}

bool tls_accept(struct wire *wire)
{
	(void)wire;
	return false;
}

/* vault_fill has refused every entry. */
bool trust_prepare(struct arena *arena, const struct policy *policy, struct vault *vault,
		   struct failure *failure)
{
	(void)arena;
	(void)policy;
	(void)vault;
	(void)failure;
	return true;
}

struct gzip *gzip_new(const struct mask *mask)
{
	(void)mask;
	return NULL;
}

bool gzip_pass(struct gzip *gzip, struct bytes *bytes, bool last)
{
	(void)gzip;
	(void)bytes;
	(void)last;
	return false;
}
