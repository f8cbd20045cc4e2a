/* Every function of OpenSSL and zlib that landstrip calls. tls_load fills the table. */
#ifndef LANDSTRIP_PROXY_LIBSSL_H
#define LANDSTRIP_PROXY_LIBSSL_H

#include <openssl/err.h>
#include <openssl/pkcs12.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <zlib.h>

/* clang-format off */
#define OPENSSL_FUNCTIONS(X) \
	X(BIO_ctrl) X(BIO_free) X(BIO_new_fp) X(BIO_new_mem_buf) X(BIO_write) X(CRYPTO_free) \
	X(CRYPTO_THREAD_run_once) X(ERR_clear_error) X(EVP_Digest) X(EVP_PKEY_Q_keygen) \
	X(EVP_PKEY_free) X(EVP_sha1) X(EVP_sha256) X(OPENSSL_sk_pop) X(OPENSSL_sk_free) \
	X(PEM_read_bio) X(PEM_write_bio) X(PKCS12_free) X(PKCS12_parse) X(SSL_CTX_ctrl) \
	X(SSL_CTX_get_cert_store) X(SSL_CTX_new) X(SSL_CTX_set_ciphersuites) \
	X(SSL_CTX_set_default_read_buffer_len) X(SSL_CTX_set_options) X(SSL_CTX_set_verify) \
	X(SSL_CTX_use_PrivateKey) X(SSL_CTX_use_certificate) X(SSL_accept) X(SSL_connect) \
	X(SSL_ctrl) X(SSL_free) X(SSL_get0_param) X(SSL_get_error) X(SSL_get_verify_result) \
	X(SSL_new) X(SSL_peek) X(SSL_read) X(SSL_set1_host) X(SSL_set_fd) X(SSL_set_hostflags) \
	X(SSL_shutdown) X(SSL_write) X(TLS_method) X(ASN1_INTEGER_set) X(X509V3_EXT_nconf) \
	X(X509V3_set_ctx) X(X509_EXTENSION_free) X(X509_NAME_add_entry_by_txt) \
	X(X509_STORE_add_cert) X(X509_VERIFY_PARAM_set1_ip_asc) X(X509_add_ext) X(X509_free) \
	X(X509_get_default_cert_dir) X(X509_get_default_cert_file) X(X509_get_serialNumber) \
	X(X509_get_subject_name) X(X509_getm_notAfter) X(X509_getm_notBefore) X(X509_gmtime_adj) \
	X(X509_new) X(X509_set_issuer_name) X(X509_set_pubkey) X(X509_set_version) X(X509_sign) \
	X(X509_verify_cert_error_string) X(d2i_PKCS12) X(d2i_X509_AUX) X(i2d_X509) \
	X(inflate) X(inflateInit2_) X(inflateReset)
#define OPENSSL_POINTER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
/* clang-format on */

extern struct openssl {
	OPENSSL_FUNCTIONS(OPENSSL_POINTER)
} openssl;

#endif
