#include "runtime/queries/pty.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/host.h"
#include "base/linux/fd.h"
#include "base/posix/descriptors.h"

enum { CONSOLE_MAJOR = 4, ALIAS_MAJOR = 5, SCREEN_MAJOR = 7, MOST_DRAINED = 32 };

bool relay_find_terminal(struct relay *relay)
{
	reserve_closed_streams();
	*relay = (struct relay){ .terminal = open("/dev/tty", O_RDWR | O_CLOEXEC) };
	if (relay->terminal >= 0 && tcgetpgrp(relay->terminal) == getpgrp() &&
	    !tcgetattr(relay->terminal, &relay->modes) &&
	    !fd_control(relay->terminal, TIOCGDEV, &relay->device))
		return true;
	fd_close(&relay->terminal);
	return false;
}

/* A console is also reached through /dev/tty0, /dev/console and its screen memory. */
static bool leads_to(dev_t device, dev_t terminal)
{
	return device == terminal ||
	       (major(terminal) == CONSOLE_MAJOR &&
		(device == makedev(CONSOLE_MAJOR, 0) || device == makedev(ALIAS_MAJOR, 1) ||
		 major(device) == SCREEN_MAJOR));
}

struct strings relay_terminal_names(struct arena *arena, const struct relay *relay)
{
	struct strings names = { 0 };
	glob_t found = { 0 };
	glob("/dev/*", 0, NULL, &found);
	glob("/dev/pts/*", GLOB_APPEND, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct stat status;
		if (!lstat(found.gl_pathv[i], &status) && S_ISCHR(status.st_mode) &&
		    leads_to(status.st_rdev, relay->device))
			strings_add(arena, &names, arena_strdup(arena, found.gl_pathv[i]));
	}
	globfree(&found);
	return names;
}

static bool cannot(struct failure *failure, const char *what)
{
	return fail_setup(failure, "terminal", "--ask cannot %s: %s", what, strerror(errno));
}

bool relay_open_pty(struct relay *relay, struct failure *failure)
{
	int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
	relay->master = posix_openpt(flags | O_NONBLOCK);
	const char *name =
		relay->master < 0 || unlockpt(relay->master) ? NULL : ptsname(relay->master);
	relay->slave = name ? open(name, flags) : -1;
	if (relay->slave < 0 || tcsetattr(relay->slave, TCSANOW, &relay->modes))
		return cannot(failure, "make a terminal for the command");
	relay_resize(relay, 0);
	return true;
}

static bool replace_if_terminal(const struct relay *relay, int fd)
{
	unsigned device = 0;
	return !isatty(fd) || fd_control(fd, TIOCGDEV, &device) || device != relay->device ||
	       dup2(relay->slave, fd) == fd;
}

static bool replace_descriptors(const struct relay *relay, const struct run_options *options)
{
	bool replaced = true;
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		replaced = replaced && replace_if_terminal(relay, fd);
	for (size_t i = 0; i < options->inherit_count; i++)
		replaced = replaced && replace_if_terminal(relay, options->inherit[i]);
	return replaced;
}

bool relay_enter(struct relay *relay, struct launch *launch, struct failure *failure)
{
	fd_close(&relay->terminal);
	fd_close(&relay->master);
	if (setsid() < 0 || fd_control(relay->slave, TIOCSCTTY, NULL) ||
	    !replace_descriptors(relay, &launch->options))
		return cannot(failure, "give the command its terminal");
	launch->own_terminal = true;
	fd_close(&relay->slave);
	return true;
}

void relay_make_raw(struct relay *relay)
{
	struct termios raw = relay->modes;
	cfmakeraw(&raw);
	/* The rest of a pipeline prints here too, and needs its line ends translated. */
	if (!isatty(STDOUT_FILENO) || !isatty(STDERR_FILENO))
		raw.c_oflag = relay->modes.c_oflag;
	tcsetattr(relay->terminal, TCSADRAIN, &raw);
	relay->in_background = false;
}

void relay_restore(const struct relay *relay)
{
	if (!relay->in_background)
		tcsetattr(relay->terminal, TCSADRAIN, &relay->modes);
}

void relay_resize(const struct relay *relay, int extra_rows)
{
	struct winsize size = { 0 };
	if (fd_control(relay->terminal, TIOCGWINSZ, &size))
		return;
	if (size.ws_row > 1)
		size.ws_row = (unsigned short)(size.ws_row + extra_rows);
	fd_control(relay->master, TIOCSWINSZ, &size);
}

/* When the command stops, so do we, and the user's shell gets the terminal as it was. */
void relay_follow(struct relay *relay, struct front *front)
{
	if (front->stopped) {
		relay_drain(relay);
		relay_restore(relay);
		kill(0, SIGTSTP);
		relay->in_background = true;
	}
	/* To take the terminal from the background stops us, as it would stop the command. */
	struct termios wanted;
	bool returns = relay->in_background &&
		       (tcgetpgrp(relay->terminal) == getpgrp() ||
			(!tcgetattr(relay->master, &wanted) && !(wanted.c_lflag & ICANON)));
	if (returns)
		relay_make_raw(relay);
	if (front->stopped)
		message_send(front->channel, MESSAGE_TERMINAL_SIGNAL, SIGCONT);
	if (returns || front->resized)
		relay_resize(relay, 0);
	front->stopped = front->resized = false;
	/* The kernel tells a hang-up of the pty only to its session's leader. */
	if (relay->terminal < 0 && !relay->hang_up_told)
		message_send(front->channel, MESSAGE_TERMINAL_SIGNAL, SIGHUP);
	relay->hang_up_told = relay->terminal < 0;
}

/* Reports of the mouse and the focus would pass for keys, and a marked paste cannot answer. */
static const struct {
	unsigned short number;
	bool at_first, for_question;
} private_modes[] = {
	{ 7, true, true },      { 25, true, true },     { 1000, false, false },
	{ 1002, false, false }, { 1003, false, false }, { 1004, false, false },
	{ 2004, false, true },
};

void relay_set_modes(const struct relay *relay, bool for_question)
{
	for (size_t i = 0; i < COUNT_OF(private_modes); i++) {
		bool wanted = private_modes[i].for_question;
		bool had = private_modes[i].at_first != (relay->switched >> i & 1);
		if (for_question || had != wanted)
			dprintf(relay->terminal, "\033[?%u%c", private_modes[i].number,
				(for_question ? wanted : had) ? 'h' : 'l');
	}
}

static void note_mode(struct relay *relay, uint64_t number, bool on)
{
	if (number == 47 || number == 1047 || number == 1049)
		relay->full_screen = on;
	for (size_t i = 0; i < COUNT_OF(private_modes); i++)
		if (number == private_modes[i].number)
			relay->switched = (relay->switched & ~(1U << i)) |
					  (unsigned)(on != private_modes[i].at_first) << i;
}

/* The command can lie about this, and spoils only its own screen by that. */
static void note_screen(struct relay *relay, char byte)
{
	if (byte == '\033')
		relay->sequence_length = 0;
	if (relay->sequence_length == sizeof(relay->sequence))
		return;
	relay->sequence[relay->sequence_length++] = byte;
	if (byte < 'A' || byte == '[')
		return;
	const char *at = relay->sequence + 2;
	if ((byte == 'h' || byte == 'l') && !strncmp(relay->sequence, "\033[?", 3))
		do
			note_mode(relay, number_at(at + 1, 10, &at), byte == 'h');
		while (*at == ';');
	relay->sequence_length = sizeof(relay->sequence);
}

static bool show_output(struct relay *relay)
{
	char chunk[4096];
	ssize_t count = read(relay->master, chunk, sizeof(chunk));
	for (ssize_t i = 0; i < count; i++)
		note_screen(relay, chunk[i]);
	return count > 0 && !host_write(relay->terminal, chunk, (size_t)count);
}

/* The bound is more than a pty holds, and keeps a process that never stops from holding us. */
void relay_drain(struct relay *relay)
{
	for (int i = 0; i < MOST_DRAINED && show_output(relay); i++)
		continue;
}

/*
 * With the master closed, a server that was left running would fail at its next line of log. What it
 * prints is dropped, since it could otherwise be drawn over a question of a later run.
 */
void relay_outlast(const struct relay *relay)
{
	char chunk[4096];
	if (relay->master < 0 || fork())
		return;
	step_back(FDS(relay->master));
	fcntl(relay->master, F_SETFL, 0);
	while (read(relay->master, chunk, sizeof(chunk)) > 0)
		continue;
	_exit(0);
}

size_t relay_read_keys(struct relay *relay, char *keys, size_t size)
{
	ssize_t count = read(relay->terminal, keys, size);
	if (count > 0)
		return (size_t)count;
	if (count == 0 || errno != EINTR) {
		fd_close(&relay->terminal);
		fd_close(&relay->slave);
		fd_close(&relay->master);
	}
	return 0;
}

void relay_events(const struct relay *relay, struct pollfd events[2])
{
	events[0] = (struct pollfd){ relay->terminal,
				     relay->key_count || relay->in_background ? 0 : POLLIN, 0 };
	events[1] =
		(struct pollfd){ relay->master, relay->key_count ? POLLIN | POLLOUT : POLLIN, 0 };
}

void relay_move(struct relay *relay, const struct pollfd events[2])
{
	if (events[0].revents)
		relay->key_count = relay_read_keys(relay, relay->keys, sizeof(relay->keys));
	ssize_t taken = relay->key_count ? write(relay->master, relay->keys, relay->key_count) : 0;
	if (taken > 0) {
		relay->key_count -= (size_t)taken;
		memmove(relay->keys, relay->keys + taken, relay->key_count);
	}
	if (events[1].revents)
		show_output(relay);
}
