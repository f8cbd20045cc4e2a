/* Ptys: the command may open the ones whose master it holds, and its controlling terminal. */
#ifndef LANDSTRIP_SUPERVISOR_TERMINAL_H
#define LANDSTRIP_SUPERVISOR_TERMINAL_H

#include "broker/supervisor/core/found.h"

bool terminal_is_own_pty(struct call_request *request, const struct found *found);
bool terminal_is_controlling_alias(const struct found *found);
/* Points `found` at the caller's controlling terminal. */
int terminal_find_controlling(struct call_request *request, struct found *found);
long terminal_open_peer(struct call_request *request);

#endif
