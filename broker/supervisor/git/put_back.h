/* Takes back what one git command has changed, but never what another process wrote meanwhile. */
#ifndef LANDSTRIP_GIT_PUT_BACK_H
#define LANDSTRIP_GIT_PUT_BACK_H

#include "broker/supervisor/git/originals.h"

/*
 * The command must be making no change. Gives a few words for each path that is not as it was.
 * Closes the request's descriptors.
 */
struct strings git_put_back(struct call_request *request, struct originals *all);

/* To be asked first: the commit that a rebase has reached, if it holds a person's words, or NULL. */
const char *git_edited_commit(struct call_request *request, struct originals *all);

#endif
