#include "broker/lines.h"

void lines_split(struct line_splitter *splitter, const char *bytes, size_t size,
		 line_handler *handle, void *context)
{
	struct text *line = &splitter->line;
	for (size_t i = 0; i < size; i++) {
		if (line->length <= splitter->longest)
			text_add_bytes(line, &bytes[i], 1);
		if (bytes[i] != '\n')
			continue;
		if (line->length <= splitter->longest)
			handle(context, line->data, line->length);
		line->length = 0;
	}
}
