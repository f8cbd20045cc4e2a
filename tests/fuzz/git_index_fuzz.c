/* The two binary files of git that we read: the index of what is staged, and that of a pack. */
/* fuzz-objects: broker/supervisor/git/index.o base/linux/checksum.o */
#include <string.h>

#include "broker/supervisor/git/index.h"
#include "tests/fuzz/fuzz.h"

static void require_within(void *context, struct bytes id)
{
	const struct bytes *file = context;
	REQUIRE(id.data > file->data && id.data + id.size < file->data + file->size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const unsigned char id[32] =
		"\x78\x98\x19\x22\x61\x3b\x2a\xfb\x60\x25\x04\x2f\xf6\xbd\x87\x8a\xc1\x99\x4e\x85";
	struct bytes file = { data, size };
	REQUIRE(!checksum_staged(file) || !memcmp(data, "DIRC", 4));
	struct arena arena = { 0 };
	REQUIRE(git_index_is_harmless(&arena, file) || !memcmp(data, "DIRC", 4));
	arena_free(&arena);
	each_staged(file, require_within, &file);
	for (size_t length = 20; length <= 32; length += 12)
		REQUIRE(pack_index_has(file, (struct bytes){ id, length }) ||
			!memcmp(data, "\377tOc", 4));
	return 0;
}
