/* From a file in UTF-8, or in UTF-16 with its mark, to UTF-8 text. */
#include "compiler/tree.h"

#include <errno.h>
#include <string.h>
#include <yaml.h>

#include "base/host.h"
#include "base/text.h"

#define NOT_UNICODE "this is not Unicode text"
#define NUL_BYTE                                                                                   \
	"a NUL character, as in UTF-32 or in UTF-16 without a byte order mark, cannot be part of " \
	"a policy"

static bool refuse_size(const struct report *report, const char *name)
{
	return refuse_as(report, CODE_POLICY_LIMIT_EXCEEDED, (struct where){ .name = name },
			 "the file is over the limit of 8 MiB; name folders or use globs instead "
			 "of single files");
}

bool read_source(const struct report *report, const char *path, struct bytes *bytes)
{
	const char *name = path ? path : "stdin";
	int error = host_read_file(report->arena, path, LIMIT_FILE_BYTES, bytes);
	if (error == EFBIG)
		return refuse_size(report, name);
	return !error || fail(report->failure, CODE_POLICY_IO_FAILED,
			      "cannot read the policy %s: %s; name a readable JSON or YAML file",
			      name, strerror(error));
}

/* libyaml exports the reader that feeds its scanner, and declares it only in a private header. */
YAML_DECLARE(int) yaml_parser_update_buffer(yaml_parser_t *parser, size_t length);

static bool refuse_encoding(const struct report *report, const char *name, const char *text,
			    const char *at, const char *cause)
{
	struct where where = { name, 1, 1 };
	where_advance(&where, text, at);
	return refuse(report, where, "%s; save the file as UTF-8", cause);
}

static bool decode_utf16(const struct report *report, const char *name, struct bytes bytes,
			 struct text *out)
{
	yaml_parser_t reader;
	if (!yaml_parser_initialize(&reader))
		return fail(report->failure, CODE_INTERNAL_ERROR, "out of memory");
	yaml_parser_set_input_string(&reader, bytes.data, bytes.size);
	bool decoded;
	do {
		decoded = yaml_parser_update_buffer(&reader, 1);
		text_add_bytes(out, reader.buffer.pointer,
			       (size_t)(reader.buffer.last - reader.buffer.pointer));
		reader.buffer.pointer = reader.buffer.last;
		reader.unread = 0;
	} while (decoded && !reader.eof);
	const char *problem = reader.problem;
	bool at_nul = reader.problem_value == 0;
	yaml_parser_delete(&reader);
	/* The reader ends its text with a NUL. */
	out->length -= decoded;
	return decoded ||
	       refuse_encoding(report, name, out->data, out->data + out->length,
			       at_nul ? NUL_BYTE
				      : arena_printf(report->arena, NOT_UNICODE " (%s)", problem));
}

/* A path in a legacy encoding would name another file, and its rule would protect nothing. */
static bool check_text(const struct report *report, const char *name, const char *text,
		       const char *end)
{
	for (const char *at = text; at < end;) {
		const char *start = at;
		uint32_t c = (*at & 0x80) ? utf8_next(&at, end) : (uint32_t)*at++;
		if (!c || utf8_is_stray(c))
			return refuse_encoding(report, name, text, start,
					       c ? NOT_UNICODE : NUL_BYTE);
	}
	return true;
}

bool decode_source(const struct report *report, const char *name, struct bytes bytes, char **text)
{
	static const char mark[] = "\xef\xbb\xbf";
	if (bytes.size > LIMIT_FILE_BYTES)
		return refuse_size(report, name);

	/* Only the mark of UTF-16 starts so. UTF-8 skips libyaml, which refuses more than JSON. */
	struct text out = { .arena = report->arena };
	text_add(&out, "");
	if (!bytes.size || bytes.data[0] < 0xfe)
		text_add_bytes(&out, bytes.data, bytes.size);
	else if (!decode_utf16(report, name, bytes, &out))
		return false;
	*text = out.data;
	while (text_starts_with(*text, mark))
		*text += strlen(mark);
	if (strncmp(*text, "```", 3) == 0)
		return refuse(report, (struct where){ name, 1, 1 },
			      "this is a Markdown code fence; remove the lines with ```");
	return check_text(report, name, *text, out.data + out.length);
}
