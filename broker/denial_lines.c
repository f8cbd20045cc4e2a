#include "broker/denial_lines.h"

#include <string.h>

#include "base/host.h"

bool denial_lines_admit(struct denial_lines *lines, const char *subject, bool only_on_failure)
{
	if (host_now_ms() < lines->quiet_until)
		return false;
	for (size_t i = 0; i < lines->count; i++)
		if (!strcmp(lines->items[i].subject, subject) &&
		    (only_on_failure || !lines->items[i].only_on_failure))
			return false;
	bool fits = lines->admitted[only_on_failure] < MOST_DENIAL_LINES;
	(fits ? lines->admitted : lines->left_out)[only_on_failure]++;
	return fits;
}

void denial_lines_add(struct denial_lines *lines, struct denial_line line)
{
	line.subject = arena_strdup(lines->arena, line.subject);
	if (lines->drops)
		screen_show(lines->screen, line.text);
	line.text = lines->drops ? "" : arena_strdup(lines->arena, line.text);
	*arena_push(lines->arena, lines->items, lines->count) = line;
	for (size_t i = 0; i < lines->count; i++) {
		lines->items[i].text = screen_show(lines->screen, lines->items[i].text);
		if (*lines->items[i].text)
			return;
	}
}

void denial_lines_take(struct denial_lines *lines, bool failed, struct text *out)
{
	for (size_t i = 0; i < lines->count; i++) {
		if (failed || !lines->items[i].only_on_failure)
			text_add(out, lines->items[i].text);
		lines->items[i].text = "";
	}
}

const char *denial_line_text(struct arena *arena, const char *message)
{
	return arena_printf(arena, "landstrip: %s\n", text_visible(arena, message));
}
