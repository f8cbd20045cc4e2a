#include "broker/proxy/socks.h"

#include <string.h>

#include "broker/proxy/request.h"

enum { METHOD_OPEN = 0, METHOD_PASSWORD = 2, METHOD_NONE = 0xff };
enum { LOGIN_VERSION = 1, COMMAND_CONNECT = 1 };
enum { ADDRESS_V4 = 1, ADDRESS_NAME = 3, ADDRESS_V6 = 4 };

struct counted {
	uint8_t length;
	char text[SOCKS_TEXT_LIMIT + 1];
};

static bool expect(const struct wire *wire, uint8_t wanted)
{
	uint8_t byte;
	return wire_read(wire, &byte, 1) && byte == wanted;
}

static bool read_counted(const struct wire *wire, struct counted *out)
{
	*out = (struct counted){ 0 };
	return wire_read(wire, &out->length, 1) && wire_read(wire, out->text, out->length);
}

static bool read_text(const struct wire *wire, struct counted *out)
{
	return read_counted(wire, out) && strlen(out->text) == out->length;
}

static bool read_port(const struct wire *wire, uint16_t *port)
{
	uint8_t bytes[2];
	if (!wire_read(wire, bytes, sizeof(bytes)))
		return false;
	*port = (uint16_t)(bytes[0] << 8 | bytes[1]);
	return true;
}

static bool write_pair(const struct wire *wire, uint8_t first, uint8_t second)
{
	const uint8_t bytes[] = { first, second };
	return wire_write(wire, bytes, sizeof(bytes));
}

const char *socks_read_login(struct arena *arena, const struct wire *client)
{
	struct counted methods, user, password;
	if (!expect(client, SOCKS_VERSION) || !read_counted(client, &methods))
		return NULL;
	bool offered = memchr(methods.text, METHOD_PASSWORD, methods.length);
	if (!write_pair(client, SOCKS_VERSION, offered ? METHOD_PASSWORD : METHOD_NONE) || !offered)
		return NULL;
	if (!expect(client, LOGIN_VERSION) || !read_text(client, &user) ||
	    !read_text(client, &password))
		return NULL;
	return basic_credentials(arena, user.text, password.text);
}

bool socks_answer_login(const struct wire *client, bool accepted)
{
	return write_pair(client, LOGIN_VERSION, !accepted) && accepted;
}

static bool read_named_target(struct arena *arena, const struct wire *client,
			      struct endpoint *target)
{
	struct counted name;
	struct endpoint given = { 0 };
	if (!read_text(client, &name) || !read_port(client, &given.port) ||
	    name.length > HOST_NAME_LIMIT)
		return false;
	memcpy(given.host, name.text, name.length);
	return endpoint_parse(endpoint_text(arena, &given), target);
}

static bool read_address(const struct wire *wire, uint8_t type, struct endpoint *target)
{
	struct inet_address address = { .v6 = type == ADDRESS_V6 };
	if ((type != ADDRESS_V4 && type != ADDRESS_V6) ||
	    !wire_read(wire, address.bytes, address.v6 ? 16 : 4) || !read_port(wire, &address.port))
		return false;
	endpoint_of_address(&address, target);
	return true;
}

/* What a request and a reply both begin with. */
struct preamble {
	uint8_t version, code, reserved, address_type;
};

static bool read_preamble(const struct wire *wire, uint8_t code, struct preamble *preamble)
{
	return wire_read(wire, preamble, sizeof(*preamble)) && preamble->version == SOCKS_VERSION &&
	       preamble->code == code;
}

enum socks_status socks_read_target(struct arena *arena, const struct wire *client,
				    struct endpoint *target)
{
	struct preamble request;
	if (!read_preamble(client, COMMAND_CONNECT, &request))
		return SOCKS_BAD_COMMAND;
	bool read = request.address_type == ADDRESS_NAME
			    ? read_named_target(arena, client, target)
			    : read_address(client, request.address_type, target);
	return read && target->port ? SOCKS_GRANTED : SOCKS_BAD_ADDRESS;
}

bool socks_answer(const struct wire *client, enum socks_status status)
{
	const uint8_t reply[10] = { SOCKS_VERSION, (uint8_t)status, 0, ADDRESS_V4 };
	return wire_write(client, reply, sizeof(reply));
}

static void add_byte(struct text *out, size_t value)
{
	uint8_t byte = (uint8_t)value;
	text_add_bytes(out, &byte, 1);
}

static void add_counted(struct text *out, const char *text)
{
	add_byte(out, strlen(text));
	text_add(out, text);
}

static bool log_in(struct arena *arena, const struct wire *proxy, const char *user,
		   const char *password)
{
	const uint8_t greeting[] = { SOCKS_VERSION, user ? 2 : 1, METHOD_OPEN, METHOD_PASSWORD };
	uint8_t method;
	if (!wire_write(proxy, greeting, 2U + greeting[1]) || !expect(proxy, SOCKS_VERSION) ||
	    !wire_read(proxy, &method, 1))
		return false;
	if (method != METHOD_PASSWORD || !user)
		return method == METHOD_OPEN;

	struct text login = { .arena = arena };
	add_byte(&login, LOGIN_VERSION);
	add_counted(&login, user);
	add_counted(&login, password);
	return wire_write(proxy, login.data, login.length) && expect(proxy, LOGIN_VERSION) &&
	       expect(proxy, 0);
}

static void add_target(struct text *out, const struct endpoint *target)
{
	uint8_t bytes[16];
	bool v6 = strchr(target->host, ':');
	if (inet_pton(v6 ? AF_INET6 : AF_INET, target->host, bytes) == 1) {
		add_byte(out, v6 ? ADDRESS_V6 : ADDRESS_V4);
		text_add_bytes(out, bytes, v6 ? 16 : 4);
	} else {
		add_byte(out, ADDRESS_NAME);
		add_counted(out, target->host);
	}
	add_byte(out, target->port >> 8);
	add_byte(out, target->port);
}

bool socks_open(struct arena *arena, const struct wire *proxy, const char *user,
		const char *password, const struct endpoint *target)
{
	const uint8_t command[] = { SOCKS_VERSION, COMMAND_CONNECT, 0 };
	struct text request = { .arena = arena };
	text_add_bytes(&request, command, sizeof(command));
	add_target(&request, target);

	struct preamble reply;
	if (!log_in(arena, proxy, user, password) ||
	    !wire_write(proxy, request.data, request.length) ||
	    !read_preamble(proxy, SOCKS_GRANTED, &reply))
		return false;
	struct counted name;
	struct endpoint bound;
	if (reply.address_type == ADDRESS_NAME)
		return read_counted(proxy, &name) && read_port(proxy, &bound.port);
	return read_address(proxy, reply.address_type, &bound);
}
