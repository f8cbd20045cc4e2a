/* A file of settings. Its secrets lie within it, in order, and a stand-in keeps its lines. */
#include <string.h>

#include "base/text.h"
#include "policy/masks.h"
#include "policy/secret.h"
#include "tests/fuzz/fuzz.h"

static void check(struct arena *arena, struct bytes text, struct secret_spans spans)
{
	char *masked = memcpy(arena_alloc(arena, text.size + 1, 1), text.data, text.size);
	for (size_t i = 0, end = 0; i < spans.count; i++) {
		struct secret_span span = spans.items[i];
		REQUIRE(span.length && span.start >= end && span.start + span.length <= text.size);
		end = span.start + span.length;
		secret_overwrite(arena, span, masked);
	}
	for (size_t i = 0; i < text.size; i++)
		REQUIRE((masked[i] == '\n') == (text.data[i] == '\n'));
}

/* The masked text, renamed onto the file as it is, is accepted, unless the kernel could run it. */
static void check_round_trip(struct arena *arena, struct bytes real)
{
	static const struct ir ir;
	struct bytes text = mask_text(arena, &ir, real);
	bool is_program = real.size >= 4 && !memcmp(real.data, "\177ELF", 4);
	REQUIRE(mask_restore(arena, &ir, real, &text) ? text.size == real.size : is_program);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	const char *value = arena_strndup(&arena, (const char *)data, size);
	check(&arena, (struct bytes){ data, size },
	      secrets_of_text(&arena, (struct bytes){ data, size }));
	check(&arena, bytes_of(value), secrets_of_value(&arena, "A_DSN", value));
	check(&arena, bytes_of(value), secrets_of_value(&arena, value, value));
	check_round_trip(&arena, (struct bytes){ data, size });
	arena_free(&arena);
	return 0;
}
