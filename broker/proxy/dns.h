/* The little of DNS (RFC 1035) that a stub resolver needs: one question, and at most one address. */
#ifndef LANDSTRIP_PROXY_DNS_H
#define LANDSTRIP_PROXY_DNS_H

#include "policy/endpoint.h"

enum { DNS_MESSAGE_LIMIT = 512 };
enum dns_status { DNS_FOUND = 0, DNS_MALFORMED = 1, DNS_FAILED = 2, DNS_NO_SUCH_NAME = 3 };

struct dns_query {
	struct bytes asked; /* the head and the question, which a reply repeats */
	struct endpoint name;
	bool wants_v4;
};

/*
 * DNS_FOUND if it asks about a name that a host could have. Otherwise the status to reply with,
 * unless `asked` is empty: then it is no query at all.
 */
enum dns_status dns_read_query(struct bytes message, struct dns_query *query);
/* `v4` is four bytes, or NULL for no address. Gives the reply's size. */
size_t dns_write_reply(const struct dns_query *query, enum dns_status status, const uint8_t *v4,
		       uint8_t reply[DNS_MESSAGE_LIMIT]);

#endif
