/* From a file to UTF-8 text, however an editor or a shell saved it. */
#include "compiler/tree.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"

static bool refuse_size(const struct report *report, const char *name)
{
	return refuse_as(report, CODE_POLICY_LIMIT_EXCEEDED, (struct where){ .name = name },
			 "the file is over the limit of 8 MiB; name folders or use globs instead "
			 "of single files");
}

/* Returns 0 or an errno value, as host_read_file does. */
static int read_standard_input(struct arena *arena, struct bytes *bytes)
{
	struct text text = { .arena = arena };
	char chunk[4096];
	for (ssize_t got; (got = read(STDIN_FILENO, chunk, sizeof(chunk))) != 0;) {
		if (got < 0 && errno != EINTR)
			return errno;
		text_add_bytes(&text, chunk, got < 0 ? 0 : (size_t)got);
		if (text.length > LIMIT_FILE_BYTES)
			return EFBIG;
	}
	*bytes = (struct bytes){ (const unsigned char *)text_string(&text), text.length };
	return 0;
}

bool read_source(const struct report *report, const char *path, struct bytes *bytes)
{
	const char *name = path ? path : "stdin";
	int error = path ? host_read_file(report->arena, path, LIMIT_FILE_BYTES, bytes)
			 : read_standard_input(report->arena, bytes);
	if (error == EFBIG)
		return refuse_size(report, name);
	return !error || fail(report->failure, CODE_POLICY_IO_FAILED,
			      "cannot read the policy %s: %s; name a readable JSON or YAML file",
			      name, strerror(error));
}

struct encoding {
	size_t width;
	bool big_endian;
};

/* A policy starts with a byte order mark or with ASCII, whose zero bytes tell as much. */
static struct encoding detect_encoding(struct bytes bytes)
{
	const unsigned char *b = bytes.data;
	if (bytes.size >= 4 && !b[0] && !b[1] && b[3])
		return (struct encoding){ 4, true };
	if (bytes.size >= 4 && b[0] && !b[2] && !b[3] && (!b[1] || b[1] == 0xfe))
		return (struct encoding){ 4, false };
	if (bytes.size < 2)
		return (struct encoding){ 1, false };
	bool even = bytes.size % 2 == 0;
	if ((b[0] == 0xfe && b[1] == 0xff) || (even && !b[0] && b[1]))
		return (struct encoding){ 2, true };
	if ((b[0] == 0xff && b[1] == 0xfe) || (even && b[0] && !b[1]))
		return (struct encoding){ 2, false };
	return (struct encoding){ 1, false };
}

static uint32_t unit_at(const unsigned char *at, struct encoding encoding)
{
	uint32_t unit = 0;
	for (size_t i = 0; i < encoding.width; i++)
		unit = unit << 8 | at[encoding.big_endian ? i : encoding.width - 1 - i];
	return unit;
}

/* What is no character comes out as invalid UTF-8, for check_text to point at. */
static char *put_utf8(char *out, uint32_t c)
{
	static const unsigned char leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	if (c > 0x10ffff)
		c = UTF8_STRAY;
	int extra = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
	*out++ = (char)(leads[extra] | c >> (6 * extra));
	while (extra-- > 0)
		*out++ = (char)(0x80 | ((c >> (6 * extra)) & 0x3f));
	return out;
}

static char *transcode(char *out, struct bytes bytes, struct encoding encoding)
{
	const unsigned char *at = bytes.data, *end = at + bytes.size;
	for (; (size_t)(end - at) >= encoding.width; at += encoding.width) {
		uint32_t c = unit_at(at, encoding);
		bool high = encoding.width == 2 && (c & 0xfc00) == 0xd800 && end - at >= 4;
		if (high && (unit_at(at + 2, encoding) & 0xfc00) == 0xdc00) {
			at += 2;
			c = 0x10000 + ((c & 0x3ff) << 10 | (unit_at(at, encoding) & 0x3ff));
		}
		out = put_utf8(out, c);
	}
	return at < end ? put_utf8(out, UTF8_STRAY) : out;
}

/* A path in a legacy encoding would name another file, and its rule would protect nothing. */
static bool check_text(const struct report *report, const char *name, const char *text,
		       const char *end)
{
	for (const char *at = text; at < end;) {
		const char *start = at;
		uint32_t c = (*at & 0x80) ? utf8_next(&at, end) : (uint32_t)*at++;
		if (c && (c & ~0xffU) != UTF8_STRAY)
			continue;
		struct where where = { name, 1, 1 };
		where_advance(&where, text, start);
		return c ? refuse(report, where, "this is not Unicode text; save the file as UTF-8")
			 : refuse_nul(report, where);
	}
	return true;
}

bool decode_source(const struct report *report, const char *name, struct bytes bytes, char **text)
{
	static const char mark[] = "\xef\xbb\xbf";
	if (bytes.size > LIMIT_FILE_BYTES)
		return refuse_size(report, name);

	struct encoding encoding = detect_encoding(bytes);
	char *end;
	if (encoding.width == 1) {
		*text = arena_strndup(report->arena, (const char *)bytes.data, bytes.size);
		end = *text + bytes.size;
	} else {
		*text = arena_alloc(report->arena, bytes.size / 2 + 2, 3);
		end = transcode(*text, bytes, encoding);
	}
	while (strncmp(*text, mark, strlen(mark)) == 0)
		*text += strlen(mark);
	if (strncmp(*text, "```", 3) == 0)
		return refuse(report, (struct where){ name, 1, 1 },
			      "this is a Markdown code fence; remove the lines with ```");
	return check_text(report, name, *text, end);
}
