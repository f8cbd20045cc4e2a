#include "broker/proxy/response.h"

#include <string.h>

#include "grammar/http.h"

bool response_parse_head(struct arena *arena, const char *head, struct http_response *response)
{
	const char *end = strchr(head, '\n');
	response->status = http_scan_status(head);
	if (!response->status || !end)
		return false;
	response->line = arena_strndup(arena, head, (size_t)(end + 1 - head));
	return fields_parse(arena, end + 1, &response->fields);
}

bool response_is_interim(const struct http_response *response)
{
	return response->status / 100 == 1;
}

const char *response_forwarded(struct arena *arena, const struct http_response *response)
{
	return arena_printf(arena, "%s%s%s\r\n", response->line,
			    fields_text(arena, fields_end_to_end(arena, response->fields)),
			    response_is_interim(response) ? "" : "Connection: close\r\n");
}
