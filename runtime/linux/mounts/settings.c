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

struct bytes init_settings_encode(struct arena *arena, const struct init_settings *settings)
{
	struct text out = { .arena = arena };
	text_add_bytes(&out, &settings->plain, sizeof(settings->plain));
	put_bytes(&out, settings->filter.data, settings->filter.size);
	put_bytes(&out, settings->ports.data, settings->ports.size);
	put_bytes(&out, settings->inherit.data, settings->inherit.size);
	put_strings(&out, settings->writable);
	put_strings(&out, settings->sockets);
	put_strings(&out, settings->environment);
	put_strings(&out, settings->command);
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

bool init_settings_decode(struct arena *arena, struct bytes file, struct init_settings *settings)
{
	*settings = (struct init_settings){ 0 };
	return take(&file, &settings->plain, sizeof(settings->plain)) &&
	       take_items(arena, &file, sizeof(struct bpf_instruction), &settings->filter) &&
	       take_items(arena, &file, sizeof(uint16_t), &settings->ports) &&
	       take_items(arena, &file, sizeof(int), &settings->inherit) &&
	       take_strings(arena, &file, &settings->writable) &&
	       take_strings(arena, &file, &settings->sockets) &&
	       take_strings(arena, &file, &settings->environment) &&
	       take_strings(arena, &file, &settings->command) && !file.size &&
	       settings->filter.size && settings->command.count >= 2;
}
