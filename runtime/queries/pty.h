/* The user's terminal, and the pty that the command gets in its place. */
#ifndef LANDSTRIP_QUERIES_PTY_H
#define LANDSTRIP_QUERIES_PTY_H

#include <termios.h>

#include "runtime/queries/host.h"

struct relay {
	int terminal, master, slave; /* all -1 once the terminal has hung up */
	unsigned device;             /* of the terminal */
	struct termios modes;        /* as the user had them */
	char keys[4096];             /* typed, and not yet taken by the pty */
	size_t key_count;
	char sequence[64]; /* the escape sequence that the command is printing */
	size_t sequence_length;
	unsigned switched; /* a bit for each private mode that is not as in a new terminal */
	bool full_screen;  /* it has switched to the alternate screen */
	bool hang_up_told;
	bool in_background; /* the user's shell has the terminal, and the command goes on */
};

/* False unless this process is in the foreground of a terminal. */
bool relay_find_terminal(struct relay *relay);
/* The device files that lead to the user's terminal. */
struct strings relay_terminal_names(struct arena *arena, const struct relay *relay);
bool relay_open_pty(struct relay *relay, struct failure *failure);
/* In the host's child, which becomes the leader of the pty's session. */
bool relay_enter(struct relay *relay, struct launch *launch, struct failure *failure);

void relay_make_raw(struct relay *relay);
void relay_restore(const struct relay *relay);
/* Sets the terminal's private modes as a question needs them, or as the command had them. */
void relay_set_modes(const struct relay *relay, bool for_question);
/* Gives the pty the terminal's size. A program repaints all of its screen when that changes. */
void relay_resize(const struct relay *relay, int extra_rows);
/* Passes on a stop of the command, and a new size or the hang-up of the terminal. */
void relay_follow(struct relay *relay, struct front *front);

/* What to wait for, and what to do after the wait, while no question is up. */
void relay_events(const struct relay *relay, struct pollfd events[2]);
void relay_move(struct relay *relay, const struct pollfd events[2]);
/* Shows what the command has printed so far. */
void relay_drain(struct relay *relay);
/* Keeps the pty open, in a process of its own, until the last process lets go of it. */
void relay_outlast(const struct relay *relay);
/* How many keys were read. A terminal that has hung up closes the relay. */
size_t relay_read_keys(struct relay *relay, char *keys, size_t size);

#endif
