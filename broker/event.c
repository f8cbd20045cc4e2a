#include "broker/event.h"

#include <string.h>

#include "base/host.h"

void event_send(struct arena *arena, int socket, struct event event)
{
	const char *parts[] = { event.operation, event.subject, event.program, event.why };
	struct text packet = { .arena = arena };
	for (size_t i = 0; socket && i < COUNT_OF(parts); i++) {
		text_printf(&packet, "%.*s", LONGEST_EVENT / 4 - 1, parts[i] ? parts[i] : "");
		text_add_bytes(&packet, "", 1);
	}
	if (socket)
		host_write(socket, packet.data, packet.length);
}

const char *mending_clause(struct arena *arena, struct strings mends, const char *subject)
{
	const char *closed = arena_printf(arena, ".%s/", subject);
	for (size_t i = 0; i < mends.count; i++) {
		struct strings words = text_split(arena, mends.items[i], " ");
		for (size_t j = 1; j < words.count; j++)
			if (strstr(closed, arena_printf(arena, "%s/", words.items[j])))
				return arena_printf(
					arena,
					"; to use your login with no secret inside, add "
					"--profile %s",
					words.items[0]);
	}
	return "";
}
