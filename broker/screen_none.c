/* Elsewhere a line goes to stderr at once, whatever state the terminal is in. */
#include "broker/denial_lines.h"

int screen_open(void)
{
	return -1;
}

const char *screen_show(int screen, const char *text)
{
	(void)screen;
	return text;
}
