#include "targets/windows/acl.h"

#include <string.h>

enum { ACL_HEADER = 8, ACE_HEADER = 4, ACE_SID_OFFSET = 8, TYPE_ALLOW = 0, TYPE_DENY = 1 };
enum { TO_CHILDREN = ACE_TO_FILES | ACE_TO_FOLDERS };

struct ace_reader {
	struct bytes rest;
	size_t remaining;
};

struct acl_writer {
	struct text bytes;
	size_t count;
};

struct sids sids_binary(struct arena *arena, struct strings texts)
{
	struct sids sids = { 0 };
	for (size_t i = 0; i < texts.count; i++) {
		struct bytes sid = sid_binary(arena, texts.items[i]);
		if (sid.data)
			*arena_push(arena, sids.items, sids.count) = sid;
	}
	return sids;
}

void access_pin(struct acl_access *access)
{
	access->self.allow &= ~(uint32_t)MASK_DELETE;
	access->self.deny |= MASK_DENY_RENAME;
}

struct acl_access access_of_existing(struct rights rights)
{
	struct acl_access access = { rights, rights };
	/* Under another name, the next run would make it readable. */
	if ((rights.allow & MASK_DELETE) && (rights.deny & MASK_READ_DATA))
		access_pin(&access);
	return access;
}

static size_t add_aces(struct ace *aces, bool deny, uint32_t self, uint32_t below)
{
	size_t count = 0;
	if (self)
		aces[count++] = (struct ace){ deny, self == below ? TO_CHILDREN : 0, self };
	if (below && below != self)
		aces[count++] = (struct ace){ deny, TO_CHILDREN | ACE_NOT_TO_SELF, below };
	return count;
}

size_t access_aces(const struct acl_access *access, struct ace aces[MOST_ACES])
{
	size_t denials = add_aces(aces, true, access->self.deny, access->below.deny);
	return denials + add_aces(aces + denials, false, access->self.allow, access->below.allow);
}

bool access_equal(const struct acl_access *a, const struct acl_access *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

static bool reader_start(struct ace_reader *reader, struct bytes acl)
{
	if (acl.size < ACL_HEADER)
		return false;
	reader->rest = (struct bytes){ acl.data + ACL_HEADER, acl.size - ACL_HEADER };
	reader->remaining = word_load(acl.data + 4, 2);
	return true;
}

/* False at the end; some then remain if the ACL is malformed. */
static bool reader_next(struct ace_reader *reader, struct bytes *ace)
{
	if (!reader->remaining || reader->rest.size < ACE_HEADER)
		return false;
	size_t size = word_load(reader->rest.data + 2, 2);
	if (size < ACE_HEADER || size > reader->rest.size)
		return false;
	*ace = (struct bytes){ reader->rest.data, size };
	reader->rest.data += size;
	reader->rest.size -= size;
	reader->remaining--;
	return true;
}

static bool ace_names(struct bytes ace, struct sids sids)
{
	if (ace.data[0] != TYPE_ALLOW && ace.data[0] != TYPE_DENY)
		return false;
	for (size_t i = 0; i < sids.count; i++) {
		struct bytes sid = sids.items[i];
		if (ace.size >= ACE_SID_OFFSET + sid.size &&
		    memcmp(ace.data + ACE_SID_OFFSET, sid.data, sid.size) == 0)
			return true;
	}
	return false;
}

/* Inherit-only ACEs often hold GENERIC_ALL, _EXECUTE, _WRITE or _READ, in the top four bits. */
static uint32_t specific_rights(uint32_t mask)
{
	static const uint32_t meanings[] = { 0x1f01ff, 0x1200a0, 0x120116, 0x120089 };
	uint32_t specific = mask & 0x0fffffff;
	for (size_t i = 0; i < COUNT_OF(meanings); i++)
		if (mask >> (28 + i) & 1)
			specific |= meanings[i];
	return specific;
}

bool acl_access(struct bytes acl, struct sids sids, struct acl_access *access)
{
	struct ace_reader reader;
	*access = (struct acl_access){ 0 };
	if (!reader_start(&reader, acl))
		return false;
	for (struct bytes ace; reader_next(&reader, &ace);) {
		if (!ace_names(ace, sids))
			continue;
		uint32_t mask = specific_rights(word_load(ace.data + ACE_HEADER, 4));
		bool deny = ace.data[0] == TYPE_DENY;
		if (!(ace.data[1] & ACE_NOT_TO_SELF))
			*(deny ? &access->self.deny : &access->self.allow) |= mask;
		if (ace.data[1] & TO_CHILDREN)
			*(deny ? &access->below.deny : &access->below.allow) |= mask;
	}
	return !reader.remaining;
}

static void write_ace(struct acl_writer *writer, const struct ace *ace, struct bytes sid)
{
	unsigned char head[ACE_SID_OFFSET] = { ace->deny ? TYPE_DENY : TYPE_ALLOW, ace->flags };
	word_put(head + 2, 2, (uint32_t)(sizeof(head) + sid.size));
	word_put(head + ACE_HEADER, 4, ace->mask);
	text_add_bytes(&writer->bytes, head, sizeof(head));
	text_add_bytes(&writer->bytes, sid.data, sid.size);
	writer->count++;
}

static void write_ours(struct acl_writer *writer, struct sids sids, const struct acl_access *access,
		       bool deny)
{
	struct ace aces[MOST_ACES];
	size_t count = access_aces(access, aces);
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; aces[i].deny == deny && j < sids.count; j++)
			write_ace(writer, &aces[i], sids.items[j]);
}

static void copy_ace(struct acl_writer *writer, struct bytes ace)
{
	text_add_bytes(&writer->bytes, ace.data, ace.size);
	writer->count++;
}

/* Copies other SIDs' ACEs, to the end or only to the first inherited one. */
static void write_others(struct acl_writer *writer, struct ace_reader *reader, struct sids sids,
			 bool to_end)
{
	struct ace_reader ahead = *reader;
	for (struct bytes ace; reader_next(&ahead, &ace); *reader = ahead) {
		if (!to_end && (ace.data[1] & ACE_WAS_INHERITED))
			return;
		if (!ace_names(ace, sids))
			copy_ace(writer, ace);
	}
}

static bool finish(struct acl_writer *writer, const struct ace_reader *reader, struct bytes *acl)
{
	if (reader->remaining || writer->bytes.length > UINT16_MAX)
		return false;
	unsigned char *data = (unsigned char *)writer->bytes.data;
	word_put(data + 2, 2, (uint32_t)writer->bytes.length);
	word_put(data + 4, 2, (uint32_t)writer->count);
	*acl = (struct bytes){ data, writer->bytes.length };
	return true;
}

bool acl_replace(struct arena *arena, struct bytes acl, struct sids sids,
		 const struct acl_access *access, struct bytes *changed)
{
	struct ace_reader reader;
	if (!reader_start(&reader, acl))
		return false;
	struct acl_writer writer = { .bytes.arena = arena };
	text_add_bytes(&writer.bytes, acl.data, ACL_HEADER);
	/* The first ACE that matches wins, so the order stays canonical with our denials in front. */
	write_ours(&writer, sids, access, true);
	write_others(&writer, &reader, sids, false);
	write_ours(&writer, sids, access, false);
	write_others(&writer, &reader, sids, true);
	return finish(&writer, &reader, changed);
}

bool acl_set_controller(struct arena *arena, struct bytes acl, struct bytes sid, bool present,
			struct bytes *changed)
{
	/* WRITE_DAC, and what a walk needs besides. */
	static const struct ace controller = { .flags = TO_CHILDREN | ACE_NOT_TO_SELF,
					       .mask = 0x160081 };
	const struct sids nobody = { 0 };
	struct ace_reader reader;
	if (!reader_start(&reader, acl))
		return false;
	struct acl_writer writer = { .bytes.arena = arena };
	struct acl_writer sought = { .bytes.arena = arena };
	text_add_bytes(&writer.bytes, acl.data, ACL_HEADER);
	write_ace(&sought, &controller, sid);
	if (present) {
		write_others(&writer, &reader, nobody, false);
		write_ace(&writer, &controller, sid);
	}
	for (struct bytes ace; !present && reader_next(&reader, &ace); copy_ace(&writer, ace))
		if (ace.size == sought.bytes.length &&
		    memcmp(ace.data, sought.bytes.data, ace.size) == 0)
			break;
	write_others(&writer, &reader, nobody, true);
	return finish(&writer, &reader, changed);
}
