/* Init's settings. An input is all that follows their plain part, which any bytes fill. */
#include <string.h>

#include "runtime/linux/mounts/settings.h"
#include "tests/fuzz/fuzz.h"

static void require_sound(struct arena *arena, const struct init_settings *settings,
			  struct bytes file)
{
	REQUIRE(settings->filter.size && settings->command.count >= 2);
	REQUIRE((uintptr_t)settings->inherit.data % _Alignof(int) == 0);
	struct bytes again = init_settings_encode(arena, settings);
	REQUIRE(again.size == file.size && !memcmp(again.data, file.data, file.size));
	struct init_settings cut;
	REQUIRE(!init_settings_decode(arena, (struct bytes){ file.data, file.size - 1 }, &cut));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	struct init_settings settings;
	size_t plain = sizeof(settings.plain);
	unsigned char *whole = malloc(plain + size);
	REQUIRE(whole);
	memset(whole, (int)size, plain);
	memcpy(whole + plain, data, size);
	struct bytes file = { whole, plain + size };
	if (init_settings_decode(&arena, file, &settings))
		require_sound(&arena, &settings, file);
	REQUIRE(!init_settings_decode(&arena, (struct bytes){ whole, size % plain }, &settings));
	arena_free(&arena);
	free(whole);
	return 0;
}
