#include "broker/proxy/dns.h"

#include <string.h>

enum { HEAD_SIZE = 12, AT_FLAGS = 2, AT_STATUS = 3, AT_QUESTIONS = 4, AT_ANSWERS = 6 };
enum { IS_REPLY = 0x80, OPCODE = 0x78, WANTS_RECURSION = 0x01, HAS_RECURSION = 0x80 };
enum { LONGEST_LABEL = 63, TYPE_AND_CLASS_SIZE = 4, SECONDS_TO_LIVE = 60 };

/* A dot or a NUL within a label would make the text another name than the one asked for. */
static bool is_plain_label(const uint8_t *label, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (!label[i] || strchr(".:[", label[i]))
			return false;
	return true;
}

/* Gives the offset after the name, or 0. A question's name is never compressed. */
static size_t read_name(struct bytes message, char text[HOST_NAME_LIMIT + 2], bool *plain)
{
	size_t used = 0;
	for (size_t at = HEAD_SIZE; at < message.size;) {
		size_t length = message.data[at++];
		if (!length)
			return at;
		if (length > LONGEST_LABEL || length > message.size - at ||
		    used + length > HOST_NAME_LIMIT)
			break;
		*plain &= is_plain_label(message.data + at, length);
		memcpy(text + used, message.data + at, length);
		text[used + length] = '.';
		used += length + 1;
		at += length;
	}
	return 0;
}

enum dns_status dns_read_query(struct bytes message, struct dns_query *query)
{
	static const uint8_t one[] = { 0, 1 }, internet_address[] = { 0, 1, 0, 1 };
	char text[HOST_NAME_LIMIT + 2] = "";
	bool plain = true;
	*query = (struct dns_query){ 0 };
	if (message.size < HEAD_SIZE || (message.data[AT_FLAGS] & IS_REPLY))
		return DNS_MALFORMED;
	query->asked = (struct bytes){ message.data, HEAD_SIZE };
	size_t end = read_name(message, text, &plain);
	if ((message.data[AT_FLAGS] & OPCODE) || memcmp(message.data + AT_QUESTIONS, one, 2) != 0 ||
	    !end || message.size - end < TYPE_AND_CLASS_SIZE)
		return DNS_MALFORMED;
	query->asked.size = end + TYPE_AND_CLASS_SIZE;
	query->wants_v4 = !memcmp(message.data + end, internet_address, TYPE_AND_CLASS_SIZE);
	bool named = plain && endpoint_parse(text, &query->name) && !query->name.is_address;
	return named ? DNS_FOUND : DNS_NO_SUCH_NAME;
}

size_t dns_write_reply(const struct dns_query *query, enum dns_status status, const uint8_t *v4,
		       uint8_t reply[DNS_MESSAGE_LIMIT])
{
	/* A pointer to the question's name, type A, class IN, a lifetime, and the data's length. */
	static const uint8_t record[] = { 0xc0, HEAD_SIZE,       0, 1, 0, 1, 0, 0,
					  0,    SECONDS_TO_LIVE, 0, 4 };
	size_t size = query->asked.size;
	memcpy(reply, query->asked.data, size);
	reply[AT_FLAGS] = IS_REPLY | (reply[AT_FLAGS] & (OPCODE | WANTS_RECURSION));
	reply[AT_STATUS] = (uint8_t)(HAS_RECURSION | status);
	memset(reply + AT_QUESTIONS, 0, HEAD_SIZE - AT_QUESTIONS);
	reply[AT_QUESTIONS + 1] = size > HEAD_SIZE;
	if (!v4)
		return size;
	reply[AT_ANSWERS + 1] = 1;
	memcpy(reply + size, record, sizeof(record));
	memcpy(reply + size + sizeof(record), v4, 4);
	return size + sizeof(record) + 4;
}
