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
#define ZLIB "/usr/lib/libz.1.dylib"
#else
#define LIBRARY "libssl.so.3"
#define ZLIB "libz.so.1"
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
	void *zlib = dlopen(ZLIB, RTLD_NOW | RTLD_LOCAL);
	for (size_t i = 0; i < COUNT_OF(wanted); i++) {
		void *holder = text_starts_with(wanted[i].name, "inflate") ? zlib : library;
		*wanted[i].pointer = holder ? dlsym(holder, wanted[i].name) : NULL;
		if (!*wanted[i].pointer)
			return holder == library ? LIBRARY " cannot be loaded; install OpenSSL 3"
						 : ZLIB " cannot be loaded; install zlib";
	}
	return NULL;
}

#endif
