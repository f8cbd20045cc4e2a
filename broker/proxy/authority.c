/* The run's own certificate authority. It signs one certificate, and then its key is gone. */
#include "broker/proxy/certificates.h"

#include "base/text.h"

enum { DAY_SECONDS = 24 * 60 * 60, LIFE_DAYS = 365 };

struct party {
	X509 *certificate;
	EVP_PKEY *key;
};

/* `extensions` are pairs of a name and a value, as in openssl.cnf, and end with NULL. */
static bool issue(struct party *made, const struct party *issuer, const char *name,
		  const char *const *extensions)
{
	X509V3_CTX context = { 0 };
	X509 *it = made->certificate = openssl.X509_new();
	made->key = openssl.EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
	bool good =
		it && made->key && openssl.X509_set_version(it, X509_VERSION_3) &&
		openssl.ASN1_INTEGER_set(openssl.X509_get_serialNumber(it), 1 + (made != issuer)) &&
		openssl.X509_gmtime_adj(openssl.X509_getm_notBefore(it), -DAY_SECONDS) &&
		openssl.X509_gmtime_adj(openssl.X509_getm_notAfter(it),
					(long)LIFE_DAYS * DAY_SECONDS) &&
		openssl.X509_NAME_add_entry_by_txt(openssl.X509_get_subject_name(it), "CN",
						   MBSTRING_ASC, (const unsigned char *)name, -1,
						   -1, 0) &&
		openssl.X509_set_issuer_name(it,
					     openssl.X509_get_subject_name(issuer->certificate)) &&
		openssl.X509_set_pubkey(it, made->key);
	openssl.X509V3_set_ctx(&context, issuer->certificate, it, NULL, NULL, 0);
	for (; good && *extensions; extensions += 2) {
		X509_EXTENSION *one =
			openssl.X509V3_EXT_nconf(NULL, &context, extensions[0], extensions[1]);
		good = one && openssl.X509_add_ext(it, one, -1);
		openssl.X509_EXTENSION_free(one);
	}
	return good && openssl.X509_sign(it, issuer->key, openssl.EVP_sha256());
}

X509 *authority_make(struct arena *arena, struct strings hosts, SSL_CTX *server)
{
	/* A kind of name that no constraint mentions is open, so both kinds always have one. */
	struct text names = { .arena = arena }, limits = { .arena = arena };
	bool has_address = false;
	text_add(&names, "DNS:landstrip.invalid");
	text_add(&limits, "critical,permitted;DNS:landstrip.invalid");
	for (size_t i = 0; i < hosts.count; i++) {
		struct endpoint host;
		endpoint_parse(hosts.items[i], &host);
		const char *kind = host.is_address ? "IP" : "DNS";
		text_printf(&names, ",%s:%s", kind, host.host);
		text_printf(&limits, ",permitted;%s:%s%s", kind, host.host,
			    !host.is_address ? ""
			    : text_holds(host.host, ":")
				    ? "/ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"
				    : "/255.255.255.255");
		has_address |= host.is_address;
	}
	text_add(&limits, has_address ? "" : ",excluded;IP:0.0.0.0/0.0.0.0,excluded;IP:::/::");
	/* clang-format off */
	const char *const of_authority[] = {
		"basicConstraints", "critical,CA:TRUE,pathlen:0", "keyUsage", "critical,keyCertSign",
		"subjectKeyIdentifier", "hash", "nameConstraints", limits.data, NULL };
	const char *const of_server[] = {
		"basicConstraints", "critical,CA:FALSE", "keyUsage", "critical,digitalSignature",
		"extendedKeyUsage", "serverAuth", "authorityKeyIdentifier", "keyid",
		"subjectAltName", names.data, NULL };
	/* clang-format on */
	struct failure failure;
	struct party authority = { 0 }, own = { 0 };
	/* Clients find an issuer by its name, and a run inside another trusts two. */
	const char *mark = secret_new(arena, &failure);
	bool good = mark &&
		    issue(&authority, &authority, arena_printf(arena, "landstrip run %s", mark),
			  of_authority) &&
		    issue(&own, &authority, "landstrip proxy", of_server) &&
		    openssl.SSL_CTX_use_certificate(server, own.certificate) &&
		    openssl.SSL_CTX_use_PrivateKey(server, own.key);
	openssl.EVP_PKEY_free(authority.key);
	openssl.EVP_PKEY_free(own.key);
	openssl.X509_free(own.certificate);
	return good ? authority.certificate : NULL;
}
