/*
 * Git checks a name when it adds it to the index, and trusts it from then on. It checks anew those
 * that come from the resolve-undo extension, or from the tree of a sparse folder.
 *
 * Nothing in the file says how long a hash is. The repository's config does, which may be written
 * later. So an index must be well formed for one length, and do no harm when misread with the other.
 */
#include "policy/git/staged.h"

#include <stdint.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { HEADER = 12, SHA1 = 20, SHA256 = 32, LONGEST_NAME = 1 << 16 };
enum { FOLDER = 0040000, SYMLINK = 0120000 };

struct reader {
	struct bytes file;
	size_t hash, at;
	/* Of the entry that was read last. Git copies one byte more than the length. */
	char *name;
	size_t length, kept;
	uint32_t mode;
};

/* Git maps the file, so zeros follow it. */
static uint32_t number_at(const struct reader *reader, size_t at, size_t size)
{
	uint32_t number = 0;
	for (; size--; at++)
		number = number << 8 | (at < reader->file.size ? reader->file.data[at] : 0);
	return number;
}

static bool has_at(const struct reader *reader, size_t at, const char *signature)
{
	return at < reader->file.size && reader->file.size - at >= 4 &&
	       !memcmp(reader->file.data + at, signature, 4);
}

/* Git takes one that overflows for 0, and stays where it was. */
static uint64_t read_varint(const struct reader *reader, size_t *at)
{
	size_t next = *at;
	uint64_t value = number_at(reader, next, 1) & 0x7f;
	while (number_at(reader, next++, 1) & 0x80) {
		if (!++value || value >> 57)
			return 0;
		value = value << 7 | (number_at(reader, next, 1) & 0x7f);
	}
	*at = next;
	return value;
}

enum outcome { ENTRY_READ, GIT_DIES, CANNOT_TELL };

/* As git does it, which goes by the length in the flags wherever the NUL is. */
static enum outcome read_entry(struct reader *reader)
{
	enum { MODE = 24, STATUS = 40, EXTENDED = 0x4000, KNOWN = 0x6000, LENGTH = 0xfff };
	bool is_packed = number_at(reader, 4, 4) == 4;
	size_t at = reader->at + STATUS + reader->hash + 2;
	uint32_t flags = number_at(reader, at - 2, 2);
	if ((flags & EXTENDED) && (number_at(reader, at, 2) & ~(uint32_t)KNOWN))
		return GIT_DIES;
	at += flags & EXTENDED ? 2 : 0;
	/* Version 4 says how much to drop from the name before, and then gives the rest. */
	uint64_t dropped = is_packed ? read_varint(reader, &at) : reader->length;
	if (reader->at != HEADER && dropped > reader->length)
		return GIT_DIES;
	reader->kept = reader->at == HEADER ? 0 : reader->length - (size_t)dropped;
	size_t left = at < reader->file.size ? reader->file.size - at : 0;
	const char *rest = (const char *)reader->file.data + reader->file.size - left;
	reader->length =
		(flags & LENGTH) == LENGTH ? reader->kept + strnlen(rest, left) : flags & LENGTH;
	if (reader->length >= LONGEST_NAME)
		return CANNOT_TELL;
	if (reader->kept > reader->length + 1)
		return GIT_DIES;
	size_t size = reader->length + 1 - reader->kept;
	memset(reader->name + reader->kept, 0, size + 1);
	memcpy(reader->name + reader->kept, rest, size < left ? size : left);
	reader->mode = number_at(reader, reader->at + MODE, 4);
	reader->at = is_packed ? at + size : reader->at + (at + size - reader->at + 7) / 8 * 8;
	return ENTRY_READ;
}

/* FAT and NTFS know .git by its short name too, and pass over what may follow it here. */
static bool is_named(const char *part, const char *name)
{
	size_t length = strlen(name);
	return !strncasecmp(part, name, length) &&
	       strchr("/\\:", part[length + strspn(part + length, ". ")]);
}

static bool leaves_tree(const char *name)
{
	for (const char *part = name; *part; part += strcspn(part, "/")) {
		part += strspn(part, "/");
		size_t dots = strspn(part, ".");
		if (dots ? (dots <= 2 && strchr("/", part[dots])) || is_named(part, ".git")
			 : (*part | ' ') == 'g' && is_named(part, "git~1"))
			return true;
	}
	return false;
}

static bool is_valid(const struct reader *entry)
{
	const char *name = entry->name, *slash = strrchr(name, '/');
	return strlen(name) == entry->length && *name != '/' && !strstr(name, "//") &&
	       (!slash || slash[1] || entry->mode == FOLDER) && !leaves_tree(name) &&
	       (entry->mode != SYMLINK || strcasecmp(name, ".gitmodules") != 0);
}

/* With threads, git reads each block of entries from the offset that this table gives. */
static bool has_true_offsets(struct reader reader, size_t table, size_t size)
{
	uint32_t left = number_at(&reader, 8, 4);
	reader.at = HEADER;
	for (size_t at = table + 4; at < table + size; at += 8) {
		uint32_t count = number_at(&reader, at + 4, 4);
		if (number_at(&reader, at, 4) != reader.at || count > left)
			return false;
		left -= count;
		for (uint32_t i = 0; i < count; i++)
			if (read_entry(&reader) || (!i && reader.kept))
				return false;
	}
	return !left && size % 8 == 4;
}

/* Git looks for that table from the offset that the last extension gives. */
static bool may_skip_elsewhere(const struct reader *reader, size_t extensions)
{
	for (size_t hash = SHA1; hash <= reader->hash; hash += SHA256 - SHA1) {
		size_t at = reader->file.size - reader->hash - hash - 12;
		if (has_at(reader, at, "EOIE") && number_at(reader, at + 4, 4) == hash + 4 &&
		    number_at(reader, at + 8, 4) != extensions)
			return true;
	}
	return false;
}

static bool is_well_formed(struct reader reader)
{
	bool has_nameless = false, is_split = false, has_table = false;
	for (uint32_t left = number_at(&reader, 8, 4); left; left--) {
		if (read_entry(&reader) || reader.at > reader.file.size || !is_valid(&reader))
			return false;
		has_nameless |= !reader.length;
	}
	uint64_t at = reader.at;
	for (uint64_t size; at + 8 + reader.hash <= reader.file.size; at += 8 + size) {
		size = number_at(&reader, at + 4, 4);
		/* A nameless entry takes its name from the shared index, which is judged too. */
		is_split |= has_at(&reader, at, "link");
		if (!has_at(&reader, at, "IEOT"))
			continue;
		if (has_table || size > reader.file.size || !has_true_offsets(reader, at + 8, size))
			return false;
		has_table = true;
	}
	return at + reader.hash == reader.file.size && (is_split || !has_nameless) &&
	       !may_skip_elsewhere(&reader, reader.at);
}

/* A misread name of an honest index may well start with a slash, but then it leads nowhere. */
static bool starts_at_root(char *name)
{
	if (*name != '/')
		return false;
	char *end = name + strspn(name, "/");
	end += strcspn(end, "/");
	char next = *end;
	struct stat status;
	*end = '\0';
	bool exists = !stat(name, &status);
	*end = next;
	return exists;
}

static bool misleads(char *name)
{
	return leaves_tree(name) || starts_at_root(name);
}

/* Git reads every entry before it uses one, and nearly always dies of a misread one. */
static bool is_harmless_misread(struct reader reader)
{
	bool harmless = true;
	if (may_skip_elsewhere(&reader, 0))
		return false;
	for (uint32_t left = number_at(&reader, 8, 4); left && reader.at < reader.file.size;
	     left--) {
		enum outcome outcome = read_entry(&reader);
		if (outcome)
			return outcome == GIT_DIES;
		char last = reader.name[reader.length];
		harmless &= !misleads(reader.name);
		reader.name[reader.length] = '\0';
		harmless &= !misleads(reader.name);
		reader.name[reader.length] = last;
	}
	return harmless;
}

bool git_index_is_harmless(struct arena *arena, struct bytes index)
{
	struct reader one = { .file = index, .hash = SHA1, .at = HEADER };
	if (!has_at(&one, 0, "DIRC"))
		return true;
	one.name = arena_alloc(arena, LONGEST_NAME + 1, 1);
	struct reader other = one;
	other.hash = SHA256;
	uint32_t version = number_at(&one, 4, 4);
	return version >= 2 && version <= 4 &&
	       ((is_well_formed(one) && is_harmless_misread(other)) ||
		(is_well_formed(other) && is_harmless_misread(one)));
}
