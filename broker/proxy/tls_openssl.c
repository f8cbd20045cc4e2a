/* OpenSSL through dlopen, so that a launch with no credentials does not pay for loading it. */
#include "broker/proxy/tls.h"

#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#ifdef __APPLE__
#define LIBRARY OPENSSL_LIBDIR "/libssl.3.dylib"
#else
#define LIBRARY "libssl.so.3"
#endif

/* clang-format off */
#define FUNCTIONS(X) \
	X(ERR_clear_error) X(SSL_CTX_ctrl) X(SSL_CTX_new) X(SSL_CTX_set_default_verify_paths) \
	X(SSL_CTX_set_verify) X(SSL_connect) X(SSL_ctrl) X(SSL_free) X(SSL_get0_param) \
	X(SSL_get_error) X(SSL_get_verify_result) X(SSL_new) X(SSL_peek) X(SSL_read) X(SSL_set1_host) \
	X(SSL_set_fd) X(SSL_set_hostflags) X(SSL_write) X(TLS_client_method) \
	X(X509_VERIFY_PARAM_set1_ip_asc) X(X509_verify_cert_error_string)
#define POINTER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define ROW(name) { #name, (void **)&openssl.name },
/* clang-format on */

/* Both are written once, before any thread starts. */
static struct {
	FUNCTIONS(POINTER)
} openssl;
static SSL_CTX *context;

const char *tls_load(void)
{
	static const struct {
		const char *name;
		void **pointer;
	} wanted[] = { FUNCTIONS(ROW) };
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
	for (size_t i = 0; i < COUNT_OF(wanted); i++) {
		*wanted[i].pointer = library ? dlsym(library, wanted[i].name) : NULL;
		if (!*wanted[i].pointer)
			return LIBRARY " cannot be loaded; install OpenSSL 3";
	}
	return NULL;
}

bool tls_load_trust(void)
{
	context = openssl.SSL_CTX_new(openssl.TLS_client_method());
	if (!context)
		return false;
	openssl.SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
	return openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION,
				    NULL) &&
	       openssl.SSL_CTX_set_default_verify_paths(context);
}

/* After a call that gave `result`: whether it only had to wait, and can now be made again. */
static bool may_retry(const struct wire *wire, int result)
{
	int error = openssl.SSL_get_error(wire->layer_state, result);
	openssl.ERR_clear_error();
	return (error == SSL_ERROR_WANT_READ && wire_wait(wire, POLLIN)) ||
	       (error == SSL_ERROR_WANT_WRITE && wire_wait(wire, POLLOUT));
}

static size_t tls_receive(const struct wire *wire, void *bytes, size_t size, bool peek)
{
	int count;
	do
		count = (peek ? openssl.SSL_peek : openssl.SSL_read)(wire->layer_state, bytes,
								     (int)size);
	while (count <= 0 && may_retry(wire, count));
	return count > 0 ? (size_t)count : 0;
}

static bool tls_write(const struct wire *wire, const void *bytes, size_t size)
{
	while (size) {
		int count = openssl.SSL_write(wire->layer_state, bytes, (int)size);
		if (count > 0 || !may_retry(wire, count))
			return count > 0;
	}
	return true;
}

static void tls_end(const struct wire *wire)
{
	openssl.SSL_free(wire->layer_state);
}

static bool expect_peer(SSL *ssl, const struct endpoint *peer)
{
	if (peer->is_address)
		return openssl.X509_VERIFY_PARAM_set1_ip_asc(openssl.SSL_get0_param(ssl),
							     peer->host);
	openssl.SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
	return openssl.SSL_set1_host(ssl, peer->host) &&
	       openssl.SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
				(void *)peer->host);
}

const char *tls_begin(struct arena *arena, struct wire *wire, const struct endpoint *peer)
{
	static const struct wire_layer layer = { tls_receive, tls_write, tls_end };
	SSL *ssl = openssl.SSL_new(context);
	wire->layer = &layer;
	wire->layer_state = ssl;
	if (!ssl || !openssl.SSL_set_fd(ssl, wire->socket) || !expect_peer(ssl, peer))
		return "TLS cannot be set up";
	int result;
	do
		result = openssl.SSL_connect(ssl);
	while (result != 1 && may_retry(wire, result));
	long verified = openssl.SSL_get_verify_result(ssl);
	if (verified != X509_V_OK)
		return arena_printf(arena, "its certificate is not trusted: %s",
				    openssl.X509_verify_cert_error_string(verified));
	return result == 1 ? NULL : "the TLS handshake failed";
}
