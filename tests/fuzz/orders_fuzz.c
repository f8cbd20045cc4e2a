/* The orders that cross bwrap. An input is all that follows their plain part, which any bytes fill. */
#include <string.h>

#include "runtime/linux/mounts/settings.h"
#include "tests/fuzz/fuzz.h"

static void require_sound(struct arena *arena, const struct orders *orders, struct bytes file)
{
	REQUIRE(orders->filter.size && orders->command.count >= 2);
	REQUIRE((uintptr_t)orders->inherit.data % _Alignof(int) == 0);
	struct bytes again = orders_encode(arena, orders);
	REQUIRE(again.size == file.size && !memcmp(again.data, file.data, file.size));
	struct orders cut;
	REQUIRE(!orders_decode(arena, (struct bytes){ file.data, file.size - 1 }, &cut));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	struct orders orders;
	size_t plain = sizeof(orders.plain);
	unsigned char *whole = malloc(plain + size);
	REQUIRE(whole);
	memset(whole, (int)size, plain);
	memcpy(whole + plain, data, size);
	struct bytes file = { whole, plain + size };
	if (orders_decode(&arena, file, &orders))
		require_sound(&arena, &orders, file);
	REQUIRE(!orders_decode(&arena, (struct bytes){ whole, size % plain }, &orders));
	arena_free(&arena);
	free(whole);
	return 0;
}
