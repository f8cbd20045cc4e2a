/* Sets of certificates in DER, and the files that hold them. Only builds with OpenSSL have these. */
#ifndef LANDSTRIP_PROXY_CERTIFICATES_H
#define LANDSTRIP_PROXY_CERTIFICATES_H

#include "broker/proxy/libssl.h"
#include "broker/proxy/vault.h"

/* The password of the Java store that is written, as of the JDK's own. */
#define JAVA_PASSWORD "changeit"

/* Start with the arena. */
struct certificates {
	struct arena *arena;
	struct bytes *items;
	size_t count;
};

/* Adds those that it lacks, and copies none. */
void certificates_join(struct certificates *set, const struct certificates *more);
/* Frees the certificate. */
void certificates_add(struct certificates *set, X509 *certificate);
/* These take only certificates, since the file may hold a key that the command must not read. */
void certificates_read_pem(struct certificates *set, struct bytes file);
void certificates_read_java(struct certificates *set, struct bytes file, const char *password);
/* The paths that a client's settings, in INI or TOML, give for this key in any section. */
struct strings certificates_named_in(struct arena *arena, const char *settings, const char *key);
bool certificates_write_pem(const struct certificates *set, BIO *out);
bool certificates_write_java(const struct certificates *set, BIO *out);

/* Whom tls_begin trusts. The set must last. */
bool tls_prepare_client(const struct certificates *trusted);
/* Makes an authority for these hosts alone, and the certificate that tls_accept shows. */
X509 *authority_make(struct arena *arena, struct strings hosts, SSL_CTX *server);
X509 *tls_prepare_server(struct arena *arena, struct strings hosts);

#endif
