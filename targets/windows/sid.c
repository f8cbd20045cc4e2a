#include "targets/windows/acl.h"

#include <ctype.h>
#include <string.h>

#include "base/sha256.h"

enum { SID_HEADER = 8, MOST_PARTS = 15 };

uint32_t word_load(const unsigned char *bytes, size_t size)
{
	uint32_t value = 0;
	while (size--)
		value = value << 8 | bytes[size];
	return value;
}

void word_put(unsigned char *bytes, size_t size, uint32_t value)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = (unsigned char)(value >> (8 * i));
}

/* The prefix, then the leading words of SHA-256 over the name in UTF-16LE. */
static const char *hashed_sid(struct arena *arena, const char *prefix, size_t words,
			      const char *name, int (*change_case)(int))
{
	size_t length = strlen(name);
	unsigned char *wide = arena_alloc(arena, length, 2);
	for (size_t i = 0; i < length; i++)
		wide[2 * i] = (unsigned char)change_case((unsigned char)name[i]);
	unsigned char digest[SHA256_SIZE];
	sha256(wide, 2 * length, digest);

	struct text sid = { .arena = arena };
	text_add(&sid, prefix);
	for (size_t i = 0; i < words; i++)
		text_printf(&sid, "-%u", (unsigned)word_load(digest + 4 * i, 4));
	return sid.data;
}

const char *sid_of_package(struct arena *arena, const char *name)
{
	return hashed_sid(arena, "S-1-15-2", 7, name, tolower);
}

const char *sid_of_capability(struct arena *arena, const char *name)
{
	return hashed_sid(arena, "S-1-15-3-1024", 8, name, toupper);
}

const char *sid_of_run(struct arena *arena, const char *name)
{
	return hashed_sid(arena, "S-1-5-21", 4, name, tolower);
}

static bool next_part(const char **at, uint32_t *part)
{
	if ((*at)[0] != '-' || !isdigit((unsigned char)(*at)[1]))
		return false;
	uint64_t value = number_at(*at + 1, 10, at);
	*part = (uint32_t)value;
	return value <= UINT32_MAX;
}

struct bytes sid_binary(struct arena *arena, const char *text)
{
	const struct bytes none = { 0 };
	uint32_t part;
	if (strncmp(text, "S-1", 3) != 0)
		return none;
	text += 3;
	if (!next_part(&text, &part) || part > UINT8_MAX)
		return none;

	unsigned char *sid = arena_alloc(arena, SID_HEADER + 4 * MOST_PARTS, 1);
	sid[0] = 1;
	sid[SID_HEADER - 1] = (unsigned char)part;
	size_t count = 0;
	for (; *text; count++) {
		if (count == MOST_PARTS || !next_part(&text, &part))
			return none;
		word_put(sid + SID_HEADER + 4 * count, 4, part);
	}
	sid[1] = (unsigned char)count;
	return (struct bytes){ sid, SID_HEADER + 4 * count };
}
