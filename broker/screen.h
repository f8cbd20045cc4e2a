/* The user's terminal, to which a line can be written without ever waiting. */
#ifndef LANDSTRIP_BROKER_SCREEN_H
#define LANDSTRIP_BROKER_SCREEN_H

/* A descriptor of our own for stderr, or -1 if that is no terminal or cannot be opened. */
int screen_open(void);
/* Writes what the terminal will take now, and returns the rest of the text. */
const char *screen_show(int screen, const char *text);

#endif
