/* The policy inside an artifact. */
/* fuzz-objects: tests/policy/ir_json.o */
#include "tests/fuzz/front.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	struct layers *layers = layers_new(&arena);
	struct artifact artifact = { .policy = arena_strndup(&arena, (const char *)data, size) };
	struct failure failure = { 0 };
	if (layers_add_artifact(layers, &artifact, &failure))
		require_lowering(&arena, layers);
	else
		REQUIRE(failure.code == CODE_ARTIFACT_INVALID);
	arena_free(&arena);
	return 0;
}
