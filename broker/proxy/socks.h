/* SOCKS5 (RFC 1928) with a user and a password (RFC 1929), from both ends. CONNECT only. */
#ifndef LANDSTRIP_PROXY_SOCKS_H
#define LANDSTRIP_PROXY_SOCKS_H

#include "broker/proxy/wire.h"
#include "policy/endpoint.h"

enum { SOCKS_VERSION = 5, SOCKS_TEXT_LIMIT = 255 };

enum socks_status {
	SOCKS_GRANTED = 0,
	SOCKS_NOT_ALLOWED = 2,
	SOCKS_UNREACHABLE = 4,
	SOCKS_BAD_COMMAND = 7,
	SOCKS_BAD_ADDRESS = 8,
};

/* Reads as far as the client's login, and gives it as basic_credentials would; or NULL. */
const char *socks_read_login(struct arena *arena, const struct wire *client);
bool socks_answer_login(const struct wire *client, bool accepted);
enum socks_status socks_read_target(struct arena *arena, const struct wire *client,
				    struct endpoint *target);
bool socks_answer(const struct wire *client, enum socks_status status);

/* Asks another proxy for a tunnel. `user` may be NULL. */
bool socks_open(struct arena *arena, const struct wire *proxy, const char *user,
		const char *password, const struct endpoint *target);

#endif
