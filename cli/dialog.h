/* One question on the user's terminal. */
#ifndef LANDSTRIP_ASK_DIALOG_H
#define LANDSTRIP_ASK_DIALOG_H

#include "compiler/ask/answers.h"
#include "runtime/queries/pty.h"

/* Each is the key that chooses it. */
enum reply {
	REPLY_NONE = 0,
	REPLY_INTERRUPT = 3,
	REPLY_ONCE = 'o',
	REPLY_RUN = 'r',
	REPLY_SAVE = 's',
	REPLY_FOLDER = 'f',
	REPLY_SAVE_FOLDER = 'p',
	REPLY_YES = 'y',
	REPLY_REJECT = 'n',
	REPLY_REJECT_ALL = 'x',
};

struct dialog {
	struct text words; /* the question with its choices */
	struct text keys;  /* those on offer */
	const char
		*marks; /* the replies by which the terminal will say that it shows the question */
	char *heard;    /* its last bytes, as many */
	bool listening;
	long long listen_at; /* in milliseconds, if nothing arrives before */
	char typed;
};

/* `file` is where a grant can be saved, or NULL. */
struct dialog dialog_new(struct arena *arena, const struct query *query,
			 const struct choices *offer, const char *file);
void dialog_show(struct dialog *dialog, const struct relay *relay);
void dialog_hide(const struct relay *relay);
/* How long to wait for keys before the next dialog_step. */
int dialog_timeout(const struct dialog *dialog);
enum reply dialog_step(struct dialog *dialog, struct relay *relay, bool has_keys);

#endif
