/* Finds a session's server, and gets its file. server.h says why either side can be trusted. */
#ifndef LANDSTRIP_SESSION_CLIENT_H
#define LANDSTRIP_SESSION_CLIENT_H

#include "project/session/server.h"

struct session_client {
	int server; /* a pidfd */
	int file;
	struct session_header header;
};

enum session_result { SESSION_OPEN, SESSION_ABSENT, SESSION_FAILED };

/* Only SESSION_OPEN leaves descriptors for session_close to close. */
enum session_result session_open(struct arena *arena, const char *name,
				 struct session_client *client, struct failure *failure);
/* The same for a run, which starts the session if need be, and holds it open. */
bool session_enter(struct arena *arena, const struct launch *launch, struct session_client *client,
		   struct failure *failure);
void session_close(struct session_client *client);
/* Returns once its server and its runs have ended. */
bool session_end(const struct session_client *client, struct failure *failure);

/* The names that are held for this user, by servers or not. */
struct strings session_names(struct arena *arena);

#endif
