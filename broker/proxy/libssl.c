/* OpenSSL through dlopen, so that a launch with no credentials does not pay for loading it. */
#include "broker/proxy/libssl.h"

#include <dlfcn.h>

#include "broker/proxy/tls.h"

#ifdef OPENSSL_LINKED /* a static program cannot load a library */

#define ADDRESS(name) name,
struct openssl openssl = { OPENSSL_FUNCTIONS(ADDRESS) };

const char *tls_load(void)
{
	return NULL;
}

#else

#ifdef __APPLE__
#define LIBRARY OPENSSL_LIBDIR "/libssl.3.dylib"
#else
#define LIBRARY "libssl.so.3"
#endif
#define ROW(name) { #name, (void **)&openssl.name },

struct openssl openssl;

const char *tls_load(void)
{
	static const struct {
		const char *name;
		void **pointer;
	} wanted[] = { OPENSSL_FUNCTIONS(ROW) };
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
	for (size_t i = 0; i < COUNT_OF(wanted); i++) {
		*wanted[i].pointer = library ? dlsym(library, wanted[i].name) : NULL;
		if (!*wanted[i].pointer)
			return LIBRARY " cannot be loaded; install OpenSSL 3";
	}
	return NULL;
}

#endif
