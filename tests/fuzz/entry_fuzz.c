/* One entry as a flag gives it, in any bytes: the glob grammar, domains and variables. */
/* fuzz-objects: tests/policy/ir_json.o */
#include "tests/fuzz/front.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const keys[] = { "filesystem.denyWrite", "network.allowedDomains",
					    "environment.deny", "environment.set" };
	struct arena arena = { 0 };
	const char *entry = arena_strndup(&arena, (const char *)data, size);
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		struct layers *layers = layers_new(&arena);
		struct failure failure = { 0 };
		if (layers_add_entry(layers, "--flag", keys[i], entry, &failure))
			require_lowering(&arena, layers);
		else
			require_reason(&failure);
	}
	arena_free(&arena);
	return 0;
}
