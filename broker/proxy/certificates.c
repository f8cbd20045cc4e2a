#include "broker/proxy/certificates.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

/* A certificate starts with two sequences, each with a length of two bytes, and then a version. */
enum { DER_START = 4, VERSION_AT = 8 };

static size_t sequence_size(const unsigned char *der)
{
	return der[0] == 0x30 && der[1] == 0x82 ? DER_START + (size_t)(der[2] << 8 | der[3]) : 0;
}

/* OpenSSL's "TRUSTED CERTIFICATE" is followed by the uses for which it is trusted, or is not. */
static bool has_uses(struct bytes der)
{
	return sequence_size(der.data) && sequence_size(der.data) < der.size;
}

/* Most differ in size, so this is faster than to hash them. */
void certificates_join(struct certificates *set, const struct certificates *more)
{
	for (size_t i = 0; i < more->count; i++) {
		struct bytes der = more->items[i];
		bool known = false;
		for (size_t j = 0; !known && j < set->count; j++)
			known = set->items[j].size == der.size &&
				!memcmp(set->items[j].data, der.data, der.size);
		if (!known)
			*arena_push(set->arena, set->items, set->count) = der;
	}
}

static void add_copy(struct certificates *set, const unsigned char *der, size_t size)
{
	struct bytes copy = { memcpy(arena_alloc(set->arena, size, 1), der, size), size };
	certificates_join(set, &(struct certificates){ .items = &copy, .count = 1 });
}

void certificates_add(struct certificates *set, X509 *certificate)
{
	unsigned char *der = NULL;
	int size = openssl.i2d_X509(certificate, &der);
	if (size > 0)
		add_copy(set, der, (size_t)size);
	openssl.CRYPTO_free(der, "", 0);
	openssl.X509_free(certificate);
}

/* Nothing is parsed, which for a system's bundle would add some 50 ms to the launch. */
void certificates_read_pem(struct certificates *set, struct bytes file)
{
	BIO *in = openssl.BIO_new_mem_buf(file.data, (int)file.size);
	while (in && openssl.BIO_ctrl(in, BIO_CTRL_PENDING, 0, NULL) > 0) {
		char *label, *header;
		unsigned char *der;
		long size, before = openssl.BIO_ctrl(in, BIO_CTRL_PENDING, 0, NULL);
		if (!openssl.PEM_read_bio(in, &label, &header, &der, &size)) {
			if (openssl.BIO_ctrl(in, BIO_CTRL_PENDING, 0, NULL) == before)
				break;
			continue;
		}
		if (size > VERSION_AT &&
		    (!strcmp(label, PEM_STRING_X509) || !strcmp(label, PEM_STRING_X509_TRUSTED)))
			add_copy(set, der, (size_t)size);
		openssl.CRYPTO_free(label, "", 0);
		openssl.CRYPTO_free(header, "", 0);
		openssl.CRYPTO_free(der, "", 0);
	}
	openssl.BIO_free(in);
	openssl.ERR_clear_error();
}

static void read_encrypted(struct certificates *set, struct bytes file, const char *password)
{
	STACK_OF(X509) *all = NULL;
	PKCS12 *store = openssl.d2i_PKCS12(NULL, &file.data, (long)file.size);
	if (store && openssl.PKCS12_parse(store, password, NULL, NULL, &all))
		for (X509 *each; (each = openssl.OPENSSL_sk_pop((OPENSSL_STACK *)all));)
			certificates_add(set, each);
	openssl.OPENSSL_sk_free((OPENSSL_STACK *)all);
	openssl.PKCS12_free(store);
	openssl.ERR_clear_error();
}

/* In JKS, and in the open PKCS #12 that the JDK ships, each certificate comes after its size. */
void certificates_read_java(struct certificates *set, struct bytes file, const char *password)
{
	bool found = false;
	for (size_t at = 2; at + VERSION_AT < file.size; at++) {
		const unsigned char *der = file.data + at;
		size_t size = sequence_size(der);
		if (size <= VERSION_AT || size != (size_t)(der[-2] << 8 | der[-1]) ||
		    size > file.size - at || der[DER_START] != 0x30 ||
		    (der[VERSION_AT] != 0xa0 && der[VERSION_AT] != V_ASN1_INTEGER))
			continue;
		add_copy(set, der, size);
		found = true;
		at += size - 1;
	}
	if (!found && file.size)
		read_encrypted(set, file, password);
}

struct strings certificates_named_in(struct arena *arena, const char *settings, const char *key)
{
	struct strings paths = { 0 }, lines = text_split(arena, settings, "\r\n");
	for (size_t i = 0; i < lines.count; i++) {
		/* The first line may start with the mark of UTF-8. */
		struct strings words = text_split(arena, lines.items[i], "= \t\xef\xbb\xbf");
		const char *value = strchr(lines.items[i], '=');
		if (!value || !words.count || strcasecmp(words.items[0], key) != 0)
			continue;
		value += strspn(value, "= \t\"'");
		size_t length = strcspn(value, "\"'");
		while (length && strchr(" \t", value[length - 1]))
			length--;
		strings_add(arena, &paths, arena_strndup(arena, value, length));
	}
	return paths;
}

bool certificates_write_pem(const struct certificates *set, BIO *out)
{
	for (size_t i = 0; i < set->count; i++)
		if (!openssl.PEM_write_bio(out,
					   has_uses(set->items[i]) ? PEM_STRING_X509_TRUSTED
								   : PEM_STRING_X509,
					   "", set->items[i].data, (long)set->items[i].size))
			return false;
	return true;
}

static void add_number(struct text *out, uint64_t number, int size)
{
	while (size--)
		text_add_bytes(out, &(unsigned char){ (unsigned char)(number >> 8 * size) }, 1);
}

static void add_counted(struct text *out, struct bytes bytes, int count_size)
{
	add_number(out, bytes.size, count_size);
	text_add_bytes(out, bytes.data, bytes.size);
}

/* As JKS, since Java ignores a certificate in PKCS #12 that lacks a mark which OpenSSL 3.0 cannot set. */
bool certificates_write_java(const struct certificates *set, BIO *out)
{
	struct text store = { .arena = set->arena };
	unsigned char digest[SHA_DIGEST_LENGTH];
	size_t count = 0;
	for (size_t i = 0; i < set->count; i++)
		count += !has_uses(set->items[i]);
	/* The digest covers these words, which the file leaves out. */
	for (const char *at = JAVA_PASSWORD; *at; at++)
		add_number(&store, (unsigned char)*at, 2);
	text_add(&store, "Mighty Aphrodite");
	size_t start = store.length;
	add_number(&store, 0xfeedfeed00000002, 8); /* JKS, version 2 */
	add_number(&store, count, 4);
	for (size_t i = 0; i < set->count; i++) {
		if (has_uses(set->items[i]))
			continue;
		add_number(&store, 2, 4); /* a trusted certificate */
		add_counted(&store, bytes_of(arena_printf(set->arena, "%zu", i)), 2);
		add_number(&store, 0, 8); /* its date */
		add_counted(&store, bytes_of("X.509"), 2);
		add_counted(&store, set->items[i], 4);
	}
	if (!openssl.EVP_Digest(store.data, store.length, digest, NULL, openssl.EVP_sha1(), NULL))
		return false;
	text_add_bytes(&store, digest, sizeof(digest));
	return openssl.BIO_write(out, store.data + start, (int)(store.length - start)) > 0;
}
