/* A policy file in YAML, from its bytes to the IR. */
/* fuzz-objects: tests/policy/ir_json.o */
#include "tests/fuzz/front.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_document(data, size, FORMAT_YAML);
}
