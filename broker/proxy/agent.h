/*
 * network.sshAgent: the command's way to the user's SSH agent. The agent itself would also load
 * libraries, forget or lock the keys, and sign anything at all, such as a certificate.
 */
#ifndef LANDSTRIP_PROXY_AGENT_H
#define LANDSTRIP_PROXY_AGENT_H

#include "broker/proxy/wire.h"
#include "policy/ir.h"

#define AGENT_VARIABLE "SSH_AUTH_SOCK"

/* Whether a request, without its length, only lists the keys, or signs a login or for git. */
bool agent_permits(struct bytes request);
/* Holds the agent's socket, so that no command can put another at its name. -1 if there is none. */
int agent_hold(const struct network *network);
/* Passes the permitted requests on. */
void agent_serve(int agent, struct wire *client);

#endif
