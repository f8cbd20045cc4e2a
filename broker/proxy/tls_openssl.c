#include "broker/proxy/tls.h"

#include <errno.h>

#include "broker/proxy/certificates.h"

enum { READ_AHEAD = 64 * 1024 };

/* These are written once, before any thread starts. */
static SSL_CTX *client_context, *server_context;
static const struct certificates *trusted_certificates;

/* With no renegotiation a write never waits for a read, which the relay counts on. */
static SSL_CTX *new_context(void)
{
	SSL_CTX *context = openssl.SSL_CTX_new(openssl.TLS_method());
	if (!context)
		return NULL;
	openssl.SSL_CTX_set_options(context,
				    SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
	openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_READ_AHEAD, 1, NULL);
	openssl.SSL_CTX_set_default_read_buffer_len(context, READ_AHEAD);
	return openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL)
		       ? context
		       : NULL;
}

bool tls_prepare_client(const struct certificates *trusted)
{
	trusted_certificates = trusted;
	client_context = new_context();
	if (client_context)
		openssl.SSL_CTX_set_verify(client_context, SSL_VERIFY_PEER, NULL);
	return client_context;
}

/* No protocol is chosen by ALPN, so a client that offers HTTP/2 speaks HTTP/1.1. */
X509 *tls_prepare_server(struct arena *arena, struct strings hosts)
{
	server_context = new_context();
	/* Every client has this cipher, and it is the fastest. */
	return server_context && openssl.SSL_CTX_set_ciphersuites(server_context,
								  "TLS_AES_128_GCM_SHA256")
		       ? authority_make(arena, hosts, server_context)
		       : NULL;
}

/* This is slow, so it waits for the first connection. */
static void parse_trusted(void)
{
	for (size_t i = 0; i < trusted_certificates->count; i++) {
		struct bytes der = trusted_certificates->items[i];
		X509 *one = openssl.d2i_X509_AUX(NULL, &der.data, (long)der.size);
		if (one)
			openssl.X509_STORE_add_cert(openssl.SSL_CTX_get_cert_store(client_context),
						    one);
		openssl.X509_free(one);
	}
	openssl.ERR_clear_error();
}

/* After a call that gave `result`: the event that it waits for, or 0 if it has failed. */
static short awaited(const struct wire *wire, int result)
{
	int error = openssl.SSL_get_error(wire->layer_state, result);
	openssl.ERR_clear_error();
	return (short)(error == SSL_ERROR_WANT_READ    ? POLLIN
		       : error == SSL_ERROR_WANT_WRITE ? POLLOUT
						       : 0);
}

static long as_socket_call(const struct wire *wire, int result)
{
	if (result > 0)
		return result;
	errno = awaited(wire, result) ? EAGAIN : ECONNRESET;
	return -1;
}

static long tls_receive(const struct wire *wire, void *bytes, size_t size, bool peek)
{
	return as_socket_call(wire, (peek ? openssl.SSL_peek : openssl.SSL_read)(wire->layer_state,
										 bytes, (int)size));
}

static long tls_send(const struct wire *wire, const void *bytes, size_t size)
{
	return as_socket_call(wire, openssl.SSL_write(wire->layer_state, bytes, (int)size));
}

static void tls_finish(const struct wire *wire)
{
	while (awaited(wire, openssl.SSL_shutdown(wire->layer_state)) == POLLOUT &&
	       wire_wait(wire, POLLOUT))
		continue;
}

static void tls_end(const struct wire *wire)
{
	openssl.SSL_free(wire->layer_state);
}

static SSL *add_layer(struct wire *wire, SSL_CTX *context)
{
	static const struct wire_layer layer = { tls_receive, tls_send, tls_finish, tls_end };
	SSL *ssl = wire->layer_state = openssl.SSL_new(context);
	wire->layer = ssl ? &layer : NULL;
	return ssl && openssl.SSL_set_fd(ssl, wire->socket) ? ssl : NULL;
}

static bool shake_hands(const struct wire *wire, int (*step)(SSL *))
{
	for (int result; (result = step(wire->layer_state)) != 1;) {
		short events = awaited(wire, result);
		if (!events || !wire_wait(wire, events))
			return false;
	}
	return true;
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
	static CRYPTO_ONCE once = CRYPTO_ONCE_STATIC_INIT;
	openssl.CRYPTO_THREAD_run_once(&once, parse_trusted);
	SSL *ssl = add_layer(wire, client_context);
	if (!ssl || !expect_peer(ssl, peer))
		return "TLS cannot be set up";
	bool done = shake_hands(wire, openssl.SSL_connect);
	long verified = openssl.SSL_get_verify_result(ssl);
	if (verified != X509_V_OK)
		return arena_printf(arena, "its certificate is not trusted: %s",
				    openssl.X509_verify_cert_error_string(verified));
	return done ? NULL : "the TLS handshake failed";
}

bool tls_accept(struct wire *wire)
{
	return add_layer(wire, server_context) && shake_hands(wire, openssl.SSL_accept);
}
