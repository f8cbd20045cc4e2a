#include "broker/proxy/body.h"

#include <ctype.h>
#include <string.h>

static bool enter(struct body *body, enum body_state state)
{
	body->state = state;
	return true;
}

static bool end_line(struct body *body, enum body_state next)
{
	body->after_line = next;
	return enter(body, BODY_LINE_FEED);
}

static bool take_digit(struct body *body, int c)
{
	if (!isxdigit(c) || body->remaining >> 56)
		return false;
	int value = isdigit(c) ? c - '0' : tolower(c) - 'a' + 10;
	body->remaining = body->remaining * 16 + (uint64_t)value;
	return enter(body, BODY_CHUNK_SIZE);
}

static bool take_rest_of_line(struct body *body, int c, enum body_state next)
{
	return c == '\r' ? end_line(body, next) : c >= ' ' || c == '\t';
}

static bool take_framing(struct body *body, int c)
{
	enum body_state after_size = body->remaining ? BODY_CHUNK_DATA : BODY_TRAILER_START;
	switch (body->state) {
	case BODY_CHUNK_START:
		return take_digit(body, c);
	case BODY_CHUNK_SIZE:
		if (c == ';')
			return enter(body, BODY_CHUNK_EXTENSION);
		return c == '\r' ? end_line(body, after_size) : take_digit(body, c);
	case BODY_CHUNK_EXTENSION:
		return take_rest_of_line(body, c, after_size);
	case BODY_CHUNK_END:
		return c == '\r' && end_line(body, BODY_CHUNK_START);
	case BODY_TRAILER_START:
		return c == '\r' ? end_line(body, BODY_ENDED)
				 : c > ' ' && enter(body, BODY_TRAILER);
	case BODY_TRAILER:
		return take_rest_of_line(body, c, BODY_TRAILER_START);
	case BODY_LINE_FEED:
		return c == '\n' && enter(body, body->after_line);
	default:
		return false;
	}
}

static size_t take_data(struct body *body, size_t available)
{
	size_t count = available < body->remaining ? available : (size_t)body->remaining;
	body->remaining -= count;
	if (body->remaining == 0)
		body->state = body->state == BODY_COUNTED ? BODY_ENDED : BODY_CHUNK_END;
	return count;
}

size_t body_take(struct body *body, const char *bytes, size_t size)
{
	if (body->state == BODY_ENDLESS)
		return size;
	size_t taken = 0;
	while (taken < size && body->state != BODY_ENDED) {
		if (body->state == BODY_COUNTED || body->state == BODY_CHUNK_DATA)
			taken += take_data(body, size - taken);
		else if (take_framing(body, (unsigned char)bytes[taken]))
			taken++;
		else
			*body = (struct body){ .state = BODY_ENDED, .malformed = true };
	}
	return taken;
}

size_t body_unwrap(struct body *body, char *bytes, size_t size)
{
	size_t kept = 0;
	if (body->state == BODY_ENDLESS)
		return size;
	for (size_t at = 0, count; at < size && body->state != BODY_ENDED; at += count) {
		bool content = body->state == BODY_COUNTED || body->state == BODY_CHUNK_DATA;
		count = content ? take_data(body, size - at) : body_take(body, bytes + at, 1);
		if (content) {
			memmove(bytes + kept, bytes + at, kept == at ? 0 : count);
			kept += count;
		}
	}
	return kept;
}

size_t body_wants(const struct body *body, size_t size)
{
	if (body->state != BODY_COUNTED && body->state != BODY_CHUNK_DATA)
		return body->state == BODY_ENDLESS ? size : 1;
	return size < body->remaining ? size : (size_t)body->remaining;
}

bool body_has_ended(const struct body *body)
{
	return body->state == BODY_ENDED || (body->state == BODY_COUNTED && !body->remaining);
}
