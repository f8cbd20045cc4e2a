/* The queries that a command's resolver sends to the proxy. */
/* fuzz-objects: broker/proxy/dns.o */
#include <string.h>
#include <strings.h>

#include "broker/proxy/dns.h"
#include "tests/fuzz/fuzz.h"

enum { HEAD_SIZE = 12, ANSWER_SIZE = 16 };

/* The name that is judged must be the name that was asked for, label by label. */
static void check_name(const struct dns_query *query)
{
	const uint8_t *label = query->asked.data + HEAD_SIZE;
	for (const char *text = query->name.host; *text; label += 1 + *label) {
		size_t length = strcspn(text, ".");
		REQUIRE(length == *label && !strncasecmp(text, (const char *)label + 1, length));
		text += length + (text[length] == '.');
	}
	REQUIRE(!*label && !query->name.port && !query->name.is_address);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint8_t address[] = { 198, 18, 0, 1 };
	uint8_t reply[DNS_MESSAGE_LIMIT];
	struct dns_query query, again;
	enum dns_status status = dns_read_query((struct bytes){ data, size }, &query);
	REQUIRE(query.asked.size <= size && (query.asked.size || status == DNS_MALFORMED));
	if (!query.asked.size)
		return 0;
	if (status == DNS_FOUND)
		check_name(&query);
	size_t length = dns_write_reply(&query, status, status ? NULL : address, reply);
	REQUIRE(length == query.asked.size + (status ? 0 : ANSWER_SIZE) && !memcmp(reply, data, 2));
	/* A reply is never answered, so that two resolvers cannot keep each other busy. */
	dns_read_query((struct bytes){ reply, length }, &again);
	REQUIRE(!again.asked.size);
	return 0;
}
