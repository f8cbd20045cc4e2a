/* Finds a session's keeper, and gets its store. keeper.h says why either side can be trusted. */
#ifndef LANDSTRIP_SESSION_CLIENT_H
#define LANDSTRIP_SESSION_CLIENT_H

#include "project/session/server.h"

struct visit {
	int keeper; /* a pidfd */
	int store;
	struct session_header header;
};

enum visit_result { VISIT_MADE, VISIT_NOBODY, VISIT_FAILED };

/* Only a visit that was made holds descriptors, which `visit_leave` closes. */
enum visit_result visit_session(struct arena *arena, const char *name, struct visit *visit,
				struct failure *failure);
void visit_leave(struct visit *visit);
/* Reads the header again. False if the session has ended. */
bool visit_refresh(struct visit *visit);

/* A socket that holds the session's name, or -1. */
int session_claim_name(const char *name);
/* The names that are held for this user, by keepers or not. */
struct strings session_names(struct arena *arena);

#endif
