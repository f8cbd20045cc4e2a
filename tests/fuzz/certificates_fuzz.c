/* The files from which the proxy learns whom to trust: bundles, Java's stores and clients' settings. */
/* fuzz-objects: broker/proxy/certificates.o broker/proxy/libssl.o */
#include <string.h>

#include "broker/proxy/certificates.h"
#include "broker/proxy/tls.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static bool loaded;
	REQUIRE(loaded || (loaded = !tls_load()));
	struct arena arena = { 0 };
	struct certificates pem = { .arena = &arena }, java = { .arena = &arena };
	certificates_read_pem(&pem, (struct bytes){ data, size });
	REQUIRE(!pem.count || memmem(data, size, "CERTIFICATE", strlen("CERTIFICATE")));
	certificates_read_java(&java, (struct bytes){ data, size }, JAVA_PASSWORD);
	for (size_t i = 0; i < java.count; i++)
		REQUIRE(java.items[i].data[0] == 0x30);
	const char *text = arena_strndup(&arena, size ? (const char *)data : "", size);
	struct strings paths = certificates_named_in(&arena, text, "cert");
	for (size_t i = 0; i < paths.count; i++)
		REQUIRE(strstr(text, paths.items[i]) && !strchr(paths.items[i], '\n'));
	arena_free(&arena);
	return 0;
}
