#include "broker/proxy/reply.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "broker/proxy/wire.h"

enum { SWITCHING = 101, NO_CONTENT = 204, PARTIAL = 206, NOT_MODIFIED = 304 };
/* The first two bytes of a WebSocket's frame. */
enum { FINAL = 0x80, EXTENDED = 0x70, CONTROL = 0x08 };
enum { SCRAMBLED = 0x80, SIZE_IN_2 = 126, SIZE_IN_8 = 127 };

void reply_prepare(struct arena *arena, struct reply *reply, const struct http_request *request)
{
	*reply = (struct reply){ .request = request, .take = UINT64_MAX };
	reply->mask.held.arena = reply->head.arena = reply->out.arena = arena;
}

/* Steps over `before` and a number. Gives UINT64_MAX if either is missing. */
static uint64_t number_after(const char **at, const char *before)
{
	if (!text_starts_with(*at, before))
		return UINT64_MAX;
	*at += strlen(before);
	uint64_t number = isdigit((unsigned char)**at) ? number_at(*at, 10, at) : UINT64_MAX;
	return number > INT64_MAX ? UINT64_MAX : number;
}

static uint64_t less(uint64_t number, uint64_t part)
{
	return number > part ? number - part : 0;
}

/* A slice could hold part of a key, so the server is asked for a key's length more on each side. */
static const char *wider_range(struct reply *reply, const char *range)
{
	struct arena *arena = reply->out.arena;
	uint64_t margin = reply->mask.longest;
	if (!range || !text_starts_with(range, "bytes=") || !strchr(range, '-'))
		return NULL;
	uint64_t first = reply->first = number_after(&range, "bytes=");
	uint64_t last = reply->last = number_after(&range, "-");
	if (*range || (first == UINT64_MAX ? last == UINT64_MAX : last < first))
		return NULL;
	reply->sliced = true;
	return arena_printf(
		arena, "bytes=%s-%s",
		first == UINT64_MAX ? "" : arena_printf(arena, "%" PRIu64, less(first, margin)),
		last == UINT64_MAX ? "" : arena_printf(arena, "%" PRIu64, last + margin));
}

struct fields reply_ask_plainly(struct reply *reply, struct fields fields)
{
	static const char *const hiding[] = { "Accept-Charset", "Request-Range",
					      "Sec-WebSocket-Extensions", NULL };
	struct arena *arena = reply->out.arena;
	if (!reply->mask.sought.count)
		return fields;
	fields = fields_with(arena, fields, "Range",
			     wider_range(reply, fields_find(fields, "Range")));
	return fields_with(arena, fields_without(arena, fields, hiding), "Accept-Encoding",
			   "identity");
}

/* Makes the head that of the slice which the client asked for. */
static const char *narrow(struct reply *reply, struct arena *arena, struct http_response *response)
{
	const char *range = fields_find(response->fields, "Content-Range"),
		   *at = range ? range : "";
	uint64_t start = number_after(&at, "bytes "), end = number_after(&at, "-");
	uint64_t total = number_after(&at, "/"), margin = reply->mask.longest;
	bool suffix = reply->first == UINT64_MAX;
	uint64_t first = suffix ? less(total, reply->last) : reply->first;
	uint64_t stop = end + 1 == total ? total : less(end + 1, margin);
	if (!suffix && reply->last < stop)
		stop = reply->last + 1;
	if (end == UINT64_MAX || start > less(first, margin) || (first >= stop && first < total))
		return "it gave another range than it was asked for";
	const char *whole = total == UINT64_MAX ? "*" : arena_printf(arena, "%" PRIu64, total);
	reply->skip = first - start;
	reply->take = less(stop, first);
	range = arena_printf(arena, "bytes %" PRIu64 "-%" PRIu64 "/%s", first, stop - 1, whole);
	if (!reply->take) {
		response->line = "HTTP/1.1 416 Range Not Satisfiable\r\n";
		range = arena_printf(arena, "bytes */%s", whole);
	}
	response->fields = fields_with(arena, response->fields, "Content-Range", range);
	if (fields_find(response->fields, "Content-Length"))
		response->fields = fields_with(arena, response->fields, "Content-Length",
					       arena_printf(arena, "%" PRIu64, reply->take));
	return NULL;
}

/* Returns NULL, or why the reply cannot be passed on. */
static const char *plan_body(struct reply *reply, struct arena *arena,
			     struct http_response *response)
{
	const struct http_request *request = reply->request;
	bool searched = reply->mask.sought.count;
	reply->upgraded = response->status == SWITCHING && request->websocket;
	if (response->status == SWITCHING && !request->websocket)
		return "it switched to a protocol that nobody asked for";
	if (reply->upgraded || (!searched && !request->keep)) {
		reply->state = searched ? REPLY_FRAMES : REPLY_AS_IT_IS;
		return NULL;
	}
	const char *problem = fields_framing(response->fields, true, &reply->body);
	if (reply->body.state == BODY_ENDED)
		reply->body.state = BODY_ENDLESS;
	if (!strcmp(request->method, "HEAD") || response->status == NO_CONTENT ||
	    response->status == NOT_MODIFIED)
		reply->body.state = BODY_ENDED;
	reply->state = REPLY_BODY;
	reply->chunked = reply->body.state == BODY_CHUNK_START;
	/* A server may turn a request away unread, and take its body for the start of the next. */
	reply->keep = request->keep && reply->body.state != BODY_ENDLESS &&
		      (response->status / 100 == 2 || body_has_ended(&request->body)) &&
		      text_starts_with(response->line, "HTTP/1.1") &&
		      !fields_list(arena, response->fields, "Connection", "close");
	struct strings codings = fields_words(arena, response->fields, "Content-Encoding");
	const char *coding = codings.count == 1 ? codings.items[0]
			     : codings.count    ? ""
						: "identity";
	if (searched && !body_has_ended(&reply->body) && strcmp(coding, "identity") != 0 &&
	    (response->status == PARTIAL ||
	     !words_match("gzip x-gzip deflate", coding, text_equals) ||
	     !(reply->gzip = gzip_new(&reply->mask))))
		return "its reply is compressed in a way that cannot be searched for the key";
	return !problem && reply->sliced && response->status == PARTIAL
		       ? narrow(reply, arena, response)
		       : problem;
}

/* A redirect is passed on like any reply. The client may follow it, with the stand-in alone. */
static void pass_head(struct reply *reply)
{
	struct arena arena = { 0 };
	struct http_response response;
	if (!head_has_ended(&reply->head) ||
	    !response_parse_head(&arena, reply->head.data, &response))
		reply->problem = "it gave no HTTP reply";
	else if (!response_is_interim(&response))
		reply->problem = plan_body(reply, &arena, &response);
	if (reply->problem) {
		reply->state = REPLY_ENDED;
		reply->keep = false;
	} else {
		size_t start = reply->out.length;
		text_add(&reply->out, response_forwarded(&arena, &response, reply->keep));
		mask_blot(&reply->mask, reply->out.data + start, reply->out.length - start);
	}
	reply->head.length = 0;
	arena_free(&arena);
}

/* Chunks are taken apart and made anew, since a key could lie across two of them. */
static struct bytes pass_body(struct reply *reply, char *bytes, size_t size, bool last)
{
	struct body *body = &reply->body;
	size = body_unwrap(body, bytes, size);
	/* A reply that was cut short stays so, and what was held back may be part of a key. */
	bool whole = body->state == BODY_ENDLESS ? last : body_has_ended(body) && !body->malformed;
	struct bytes safe = mask_pass(&reply->mask, bytes, size, whole);
	if (reply->gzip && !gzip_pass(reply->gzip, &safe, whole)) {
		body->malformed = true;
		whole = false;
		safe.size = 0;
	}
	size_t skipped = safe.size - (size_t)less(safe.size, reply->skip);
	size_t taken = safe.size - skipped - (size_t)less(safe.size - skipped, reply->take);
	reply->skip -= skipped;
	reply->take -= taken;
	if (whole || last || body->malformed) {
		reply->state = REPLY_ENDED;
		reply->keep &= whole && !last;
	}
	if (!reply->out.length && !reply->chunked)
		return (struct bytes){ safe.data + skipped, taken };
	if (taken && reply->chunked)
		text_printf(&reply->out, "%x\r\n", (unsigned)taken);
	text_add_bytes(&reply->out, safe.data + skipped, taken);
	text_add(&reply->out, taken && reply->chunked ? "\r\n" : "");
	text_add(&reply->out, whole && reply->chunked ? "0\r\n\r\n" : "");
	return (struct bytes){ (const unsigned char *)reply->out.data, reply->out.length };
}

static void add_frame(struct text *out, unsigned first, struct bytes payload)
{
	int extra = payload.size < SIZE_IN_2 ? 0 : payload.size <= UINT16_MAX ? 2 : 8;
	uint8_t head[2] = { (uint8_t)first, (uint8_t)(!extra       ? payload.size
						      : extra == 2 ? SIZE_IN_2
								   : SIZE_IN_8) };
	text_add_bytes(out, head, sizeof(head));
	while (extra--)
		text_add_bytes(out, &(uint8_t){ (uint8_t)((uint64_t)payload.size >> 8 * extra) },
			       1);
	text_add_bytes(out, payload.data, payload.size);
}

/*
 * Frames are made anew too. `head` gathers one whole, since some clients cannot join fragments.
 * Gives how many more bytes it needs.
 */
static size_t pass_frame(struct reply *reply)
{
	enum { FRAME_LIMIT = 256 * 1024 * 1024 };
	uint8_t *frame = (uint8_t *)reply->head.data;
	size_t have = reply->head.length;
	size_t start = have < 2 || frame[1] < SIZE_IN_2 ? 2 : frame[1] == SIZE_IN_2 ? 4 : 10;
	if (have < start)
		return start - have;
	uint64_t size = start == 2 ? frame[1] : 0;
	for (size_t i = 2; i < start; i++)
		size = size << 8 | frame[i];
	if (frame[0] & EXTENDED || frame[1] & SCRAMBLED || size > FRAME_LIMIT) {
		reply->state = REPLY_ENDED;
		return 0;
	}
	if (have < start + size)
		return start + (size_t)size - have;
	struct bytes payload = { frame + start, (size_t)size };
	if (frame[0] & CONTROL)
		mask_blot(&reply->mask, (char *)frame + start, payload.size);
	else
		payload = mask_pass(&reply->mask, (char *)frame + start, payload.size,
				    frame[0] & FINAL);
	add_frame(&reply->out, frame[0], payload);
	reply->head.length = 0;
	return 2;
}

struct bytes reply_pass(struct reply *reply, char *bytes, size_t size, bool last)
{
	const char *end = bytes + size;
	reply->out.length = 0;
	reply->heard |= size > 0;
	while (reply->state == REPLY_HEAD && (bytes < end || last)) {
		bool more = bytes < end;
		if (more)
			text_add_bytes(&reply->head, bytes++, 1);
		if (!more || head_has_ended(&reply->head) || reply->head.length > HEAD_LIMIT)
			pass_head(reply);
	}
	for (size_t wanted;
	     reply->state == REPLY_FRAMES && (wanted = pass_frame(reply)) && bytes < end;
	     bytes += wanted) {
		wanted -= (size_t)less(wanted, (size_t)(end - bytes));
		text_add_bytes(&reply->head, bytes, wanted);
	}
	if (reply->state == REPLY_BODY)
		return pass_body(reply, bytes, (size_t)(end - bytes), last);
	if (reply->state == REPLY_AS_IT_IS)
		text_add_bytes(&reply->out, bytes, (size_t)(end - bytes));
	return (struct bytes){ (const unsigned char *)text_string(&reply->out), reply->out.length };
}
