/* The layout is the plain part, then each list after its size in bytes. A NUL ends each string. */
#include "runtime/linux/mounts/settings.h"

#include <string.h>

#include "base/linux/kernel.h"
#include "base/text.h"

static void put_bytes(struct text *out, const void *data, size_t size)
{
	text_add_bytes(out, &size, sizeof(size));
	if (size)
		text_add_bytes(out, data, size);
}

static void put_strings(struct text *out, struct strings list)
{
	struct text joined = { .arena = out->arena };
	for (size_t i = 0; i < list.count; i++)
		text_add_bytes(&joined, list.items[i], strlen(list.items[i]) + 1);
	put_bytes(out, joined.data, joined.length);
}

struct bytes orders_encode(struct arena *arena, const struct orders *orders)
{
	struct text out = { .arena = arena };
	text_add_bytes(&out, &orders->plain, sizeof(orders->plain));
	put_bytes(&out, orders->filter.data, orders->filter.size);
	put_bytes(&out, orders->ports.data, orders->ports.size);
	put_bytes(&out, orders->inherit.data, orders->inherit.size);
	put_strings(&out, orders->writable);
	put_strings(&out, orders->sockets);
	put_strings(&out, orders->environment);
	put_strings(&out, orders->command);
	return (struct bytes){ (const unsigned char *)out.data, out.length };
}

static bool take(struct bytes *rest, void *into, size_t size)
{
	if (size > rest->size)
		return false;
	memcpy(into, rest->data, size);
	*rest = (struct bytes){ rest->data + size, rest->size - size };
	return true;
}

/* The items are copied, which aligns them. */
static bool take_items(struct arena *arena, struct bytes *rest, size_t item_size,
		       struct bytes *items)
{
	size_t size = 0;
	if (!take(rest, &size, sizeof(size)) || size > rest->size || size % item_size)
		return false;
	void *copy = arena_alloc(arena, size / item_size, item_size);
	*items = (struct bytes){ copy, size };
	return take(rest, copy, size);
}

static bool take_strings(struct arena *arena, struct bytes *rest, struct strings *list)
{
	struct bytes joined;
	if (!take_items(arena, rest, 1, &joined) || (joined.size && joined.data[joined.size - 1]))
		return false;
	const char *text = (const char *)joined.data;
	for (size_t at = 0; at < joined.size; at += strlen(text + at) + 1)
		strings_add(arena, list, text + at);
	return true;
}

bool orders_decode(struct arena *arena, struct bytes file, struct orders *orders)
{
	*orders = (struct orders){ 0 };
	return take(&file, &orders->plain, sizeof(orders->plain)) &&
	       take_items(arena, &file, sizeof(struct bpf_instruction), &orders->filter) &&
	       take_items(arena, &file, sizeof(uint16_t), &orders->ports) &&
	       take_items(arena, &file, sizeof(int), &orders->inherit) &&
	       take_strings(arena, &file, &orders->writable) &&
	       take_strings(arena, &file, &orders->sockets) &&
	       take_strings(arena, &file, &orders->environment) &&
	       take_strings(arena, &file, &orders->command) && !file.size && orders->filter.size &&
	       orders->command.count >= 2;
}
