/*
 * What the supervisor asks of the proxy, for a client that knows of no proxy.
 *
 * For each call the supervisor makes a socket pair, and sends one end over the proxy socket with one
 * byte, the call's kind. Both processes are forks of one program, so they share layouts.
 *
 * For a lookup, the command itself gets the other end, and speaks DNS on it; so it does
 * for the SSH agent. For a connection:
 *
 *	supervisor: struct proxy_call_request
 *	proxy:      struct proxy_call_answer, once the target is judged
 *	proxy:      struct proxy_call_answer, once the server has answered
 *	supervisor: struct sockaddr_in, from which it has connected the command's socket to `port`
 *
 * The supervisor need not wait for the second answer.
 *
 * PROXY_CALL_END says that the program has ended. The proxy closes the channel once it has written the
 * lines that it held back, so that they come before the shell's prompt.
 */
#ifndef LANDSTRIP_BROKER_PROXY_CALL_H
#define LANDSTRIP_BROKER_PROXY_CALL_H

#include "policy/network.h"

enum proxy_call_kind { PROXY_CALL_LOOKUP, PROXY_CALL_CONNECT, PROXY_CALL_AGENT, PROXY_CALL_END };
enum { DNS_PORT = 53, PROXY_CALL_PATH_SIZE = 4096 };

struct proxy_call_request {
	struct inet_address to;
	int pid;
	char exe[PROXY_CALL_PATH_SIZE], cwd[PROXY_CALL_PATH_SIZE]; /* empty if not known */
};

struct proxy_call_answer {
	int error;     /* 0, or the errno for the command */
	uint16_t port; /* on 127.0.0.1, open for this one connection */
};

#endif
