/* The text of a masked file. masks_find.c says which files those are. */
#include "policy/masks.h"

#include <string.h>

#include "policy/environment.h"
#include "policy/secret.h"

/* Vim's swap and undo files have lines out of order and unended, so only a header is shown. */
static size_t size_shown(const char *text, size_t size)
{
	enum { SWAP_HEADER_SIZE = 1024, UNDO_HEADER_SIZE = 11 };
	return text_starts_with(text, "b0VIM")         ? SWAP_HEADER_SIZE
	       : text_starts_with(text, "Vim\x9fUnDo") ? UNDO_HEADER_SIZE
						       : size;
}

static unsigned char *copy_of(struct arena *arena, struct bytes bytes)
{
	return memcpy(arena_alloc(arena, bytes.size + 1, 1), bytes.data, bytes.size);
}

/* Without these bytes, which are in no UTF-8 text, UTF-16 reads as its ASCII does. */
static bool is_padding(unsigned char byte)
{
	return !byte || byte >= 0xfe;
}

struct bytes mask_text(struct arena *arena, const struct ir *ir, struct bytes real)
{
	unsigned char *narrow = copy_of(arena, real), *masked = copy_of(arena, real);
	size_t size = 0;
	for (size_t i = 0; i < real.size; i++)
		if (!is_padding(real.data[i]))
			narrow[size++] = real.data[i];
	struct secret_spans spans = secrets_of_text(arena, (struct bytes){ narrow, size });
	for (size_t i = 0; i < spans.count; i++)
		if (!environment_allows(&ir->environment, spans.items[i].name, false))
			secret_overwrite(arena, spans.items[i], (char *)narrow);
	for (size_t i = 0; i < real.size; i++)
		if (!is_padding(real.data[i]))
			masked[i] = *narrow++;
	for (size_t i = size_shown((const char *)masked, real.size); i < real.size; i++)
		masked[i] = masked[i] == '\n' ? '\n' : 0;
	return (struct bytes){ masked, real.size };
}

size_t bytes_find(struct bytes bytes, size_t start, struct bytes part)
{
	for (size_t at = start; at + part.size <= bytes.size; at++) {
		const unsigned char *next = memchr(bytes.data + at, part.data[0], bytes.size - at);
		at = next ? (size_t)(next - bytes.data) : bytes.size;
		if (at + part.size <= bytes.size && !memcmp(bytes.data + at, part.data, part.size))
			return at;
	}
	return bytes.size;
}

/* One that ends the file without a newline may have gained one. */
static size_t find_line(struct bytes text, size_t from, struct bytes line)
{
	for (size_t at = from; (at = bytes_find(text, at, line)) < text.size; at++)
		if ((!at || text.data[at - 1] == '\n') &&
		    (at + line.size == text.size || text.data[at + line.size] == '\n'))
			return at;
	return text.size;
}

bool starts_no_text(int byte)
{
	return (byte >= 0 && byte < '\t') || (byte > '\r' && byte < ' ') ||
	       (byte >= 0x80 && byte < 0xc2);
}

bool mask_restore(struct arena *arena, const struct ir *ir, struct bytes real, struct bytes *edited)
{
	struct bytes masked = mask_text(arena, ir, real), given = *edited;
	unsigned char *restored = copy_of(arena, given);
	struct {
		size_t start, size;
	} *places = NULL;
	size_t count = 0;
	for (size_t start = 0, end = 0, at = 0; start < real.size; start = end + 1) {
		for (end = start; end < real.size && real.data[end] != '\n';)
			end++;
		struct bytes line = { masked.data + start, end - start };
		if (!memcmp(line.data, real.data + start, line.size))
			continue;
		if ((at = find_line(given, at, line)) == given.size)
			return false;
		memcpy(restored + at, real.data + start, line.size);
		arena_push(arena, places, count)->start = at;
		places[count - 1].size = line.size;
		at += line.size;
	}
	/* The lines around one can change its meaning, as a quote that is opened before it does. */
	*edited = (struct bytes){ restored, given.size };
	struct bytes again = mask_text(arena, ir, *edited);
	for (size_t i = 0; i < count; i++)
		if (memcmp(again.data + places[i].start, given.data + places[i].start,
			   places[i].size) != 0)
			return false;
	/* The kernel would run it with the real text. */
	if (count && text_starts_with((const char *)restored, "\177ELF"))
		return false;
	/* A file that comes to start like a binary one would lose its mask. */
	return !count || !starts_no_text(*restored) || starts_no_text(*real.data);
}
