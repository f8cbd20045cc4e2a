/* The two binary files of git that undo reads: the index of what is staged, and that of a pack. */
/* fuzz-objects: project/journal/git_index.o project/journal/checksum.o project/journal/objects.o project/undo/pack_index.o */
#include <string.h>

#include "project/journal/git_index.h"
#include "project/undo/git_objects.h"
#include "tests/fuzz/fuzz.h"

static void require_within(void *context, struct bytes id)
{
	const struct bytes *file = context;
	REQUIRE(id.data > file->data && id.data + id.size < file->data + file->size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char id[] = "78981922613b2afb6025042ff6bd878ac1994e85000000000000000000000000";
	struct bytes file = { data, size };
	REQUIRE(!checksum_staged(file) || !memcmp(data, "DIRC", 4));
	each_staged(file, require_within, &file);
	for (size_t digits = 40; digits <= 64; digits += 24)
		REQUIRE(pack_index_has(file, id, digits) || !memcmp(data, "\377tOc", 4));
	return 0;
}
