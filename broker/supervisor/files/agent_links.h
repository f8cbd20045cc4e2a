/*
 * An agent outside the sandbox reads AGENTS.md and its like, and follows a symlink of such a name.
 * Under filesystem.maskSecrets one may therefore lead only to what the command could read. As in
 * temp_links.h, each symlink and folder that gets a name is checked for diverting one.
 */
#ifndef LANDSTRIP_SUPERVISOR_AGENT_LINKS_H
#define LANDSTRIP_SUPERVISOR_AGENT_LINKS_H

#include "broker/supervisor/files/change.h"

int agent_links_guard(struct change *change);
/* Two calls can each pass the check and divert a link together. This removes such a link. */
void agent_links_after(struct call_request *request, const struct found *at);

#endif
