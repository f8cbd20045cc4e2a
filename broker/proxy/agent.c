#include "broker/proxy/agent.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

#include "base/format.h"

#ifndef O_PATH /* only Linux has the supervisor that makes such a call */
#define O_PATH O_RDONLY
#endif

/* The numbers of draft-miller-ssh-agent and RFC 4252, and OpenSSH's limit. */
enum { FAILURE = 5, LIST_KEYS = 11, SIGN = 13, EXTENSION = 27, LOGIN = 50 };
enum { LENGTH_SIZE = 4, LARGEST_MESSAGE = 256 * 1024 };
/* The agent may wait for the user to touch a key, and ssh keeps its connection while it runs. */
enum { PATIENCE_MILLISECONDS = INT32_MAX };

/* A read past the end gives nothing, and so does each read after it. */
static struct bytes take(struct bytes *rest, size_t size)
{
	if (size > rest->size)
		return *rest = (struct bytes){ 0 };
	struct bytes taken = { rest->data, size };
	if (size)
		*rest = (struct bytes){ rest->data + size, rest->size - size };
	return taken;
}

static size_t take_number(struct bytes *rest, size_t size)
{
	struct bytes digits = take(rest, size);
	size_t number = 0;
	for (size_t i = 0; i < digits.size; i++)
		number = number << 8 | digits.data[i];
	return number;
}

static struct bytes take_string(struct bytes *rest)
{
	return take(rest, take_number(rest, LENGTH_SIZE));
}

static bool says(struct bytes bytes, const char *text)
{
	return bytes.size == strlen(text) && !memcmp(bytes.data, text, bytes.size);
}

static bool is_for_git(struct bytes data)
{
	return says(take(&data, strlen("SSHSIG")), "SSHSIG") && says(take_string(&data), "git");
}

static bool is_login(struct bytes data)
{
	take_string(&data); /* the session */
	if (take_number(&data, 1) != LOGIN)
		return false;
	take_string(&data); /* the user */
	return says(take_string(&data), "ssh-connection");
}

bool agent_permits(struct bytes request)
{
	size_t kind = take_number(&request, 1);
	/* The extension tells the agent which host asks, for keys that `ssh-add -h` has limited. */
	if (kind != SIGN)
		return kind == LIST_KEYS || (kind == EXTENSION && says(take_string(&request),
								       "session-bind@openssh.com"));
	take_string(&request); /* the key */
	struct bytes data = take_string(&request);
	return is_for_git(data) || is_login(data);
}

/* Gives the size of the message, which is after its length in `buffer`, or 0. */
static size_t receive(const struct wire *wire, uint8_t *buffer)
{
	if (!wire_read(wire, buffer, LENGTH_SIZE))
		return 0;
	size_t size = take_number(&(struct bytes){ buffer, LENGTH_SIZE }, LENGTH_SIZE);
	return size <= LARGEST_MESSAGE && wire_read(wire, buffer + LENGTH_SIZE, size) ? size : 0;
}

static bool pass_one(const struct wire *client, const struct wire *agent, uint8_t *buffer)
{
	static const uint8_t refusal[] = { 0, 0, 0, 1, FAILURE };
	size_t size = receive(client, buffer);
	if (size && !agent_permits((struct bytes){ buffer + LENGTH_SIZE, size }))
		return wire_write(client, refusal, sizeof(refusal));
	return size && wire_write(agent, buffer, LENGTH_SIZE + size) &&
	       (size = receive(agent, buffer)) && wire_write(client, buffer, LENGTH_SIZE + size);
}

int agent_hold(const struct network *network)
{
	const char *name = network->ssh_agent ? getenv(AGENT_VARIABLE) : NULL;
	return name ? open(name, O_PATH | O_CLOEXEC) : -1;
}

void agent_serve(int agent, struct wire *client)
{
	struct arena arena = { 0 };
	uint8_t *buffer = arena_alloc(&arena, LENGTH_SIZE + LARGEST_MESSAGE, 1);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	format_into(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", agent);
	struct wire remote = { .socket = socket(AF_UNIX, SOCK_STREAM, 0) };
	bool open = remote.socket != NO_SOCKET &&
		    !connect(remote.socket, (struct sockaddr *)&address, sizeof(address)) &&
		    wire_adopt(&remote, remote.socket);
	wire_allow(client, PATIENCE_MILLISECONDS);
	wire_allow(&remote, PATIENCE_MILLISECONDS);
	while (open)
		open = pass_one(client, &remote, buffer);
	wire_close(&remote);
	arena_free(&arena);
}
