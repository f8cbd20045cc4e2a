#include "broker/supervisor/network/sock_diag.h"

#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

#include "base/linux/fd.h"
#include "broker/supervisor/network/own_sockets.h"

/* The sock_diag protocol of netlink, whose headers a musl build lacks. */
enum { SOCK_DIAG = 4, BY_FAMILY = 20, REQUEST_DUMP = 0x301, MESSAGE_DONE = 3 };
enum { STATE_LISTEN = 1 << 10, SHOW_NAME = 1, SHOW_FILE = 2, PART_NAME = 0, PART_FILE = 1 };
enum { REQUEST_ONE = 1, SHOW_PEER = 4, PART_PEER = 2 };
enum { REPLY_SIZE = 8192 };

struct wire_header {
	uint32_t size;
	uint16_t type, flags;
	uint32_t sequence, sender;
};

struct wire_inet_id {
	uint16_t port, peer_port;
	uint8_t address[16], peer[16];
	uint32_t device, cookie[2];
};

struct wire_inet_question {
	struct wire_header header;
	uint8_t family, protocol, extensions, padding;
	uint32_t states;
	struct wire_inet_id id;
};

struct wire_inet_socket {
	uint8_t family, state, timer, retransmits;
	struct wire_inet_id id;
};

struct wire_unix_question {
	struct wire_header header;
	uint8_t family, protocol, padding[2];
	uint32_t states, inode, show, cookie[2];
};

struct wire_unix_socket {
	uint8_t family, type, state, padding;
	uint32_t inode, cookie[2];
};

struct wire_part {
	uint16_t size, type;
};

/* Judges one socket of the kernel's answer. */
typedef enum holder judge_fn(const struct destination *to, const char *data, size_t size);

static size_t padded(size_t size)
{
	return (size + 3) & ~(size_t)3;
}

static enum holder worse(enum holder a, enum holder b)
{
	return a > b ? a : b;
}

static enum holder holder_of(const uint32_t cookie[2])
{
	return own_socket((uint64_t)cookie[1] << 32 | cookie[0]) ? HOLDER_OWN : HOLDER_OTHER;
}

static enum holder judge_inet(const struct destination *to, const char *data, size_t size)
{
	struct wire_inet_socket found;
	if (size < sizeof(found))
		return HOLDER_OTHER;
	memcpy(&found, data, sizeof(found));
	struct inet_address bound = { .v6 = found.family == AF_INET6,
				      .port = ntohs(found.id.port) };
	memcpy(bound.bytes, found.id.address, sizeof(bound.bytes));
	bool meets = inet_may_receive(&bound, &to->address) ||
		     (to->to_bind && inet_may_receive(&to->address, &bound));
	return meets ? holder_of(found.id.cookie) : HOLDER_NOBODY;
}

static bool part_matches(const struct destination *to, int type, const char *data, size_t size)
{
	/* The kernel gives only the low half of an inode's number. */
	uint32_t inode = (uint32_t)to->inode;
	if (to->inode)
		return type == PART_FILE && size >= sizeof(inode) &&
		       !memcmp(data, &inode, sizeof(inode));
	return type == PART_NAME && size == to->name_length && !memcmp(data, to->name, size);
}

static enum holder judge_unix(const struct destination *to, const char *data, size_t size)
{
	struct wire_unix_socket found;
	struct wire_part part;
	if (size < sizeof(found))
		return HOLDER_OTHER;
	memcpy(&found, data, sizeof(found));
	for (size_t at = sizeof(found); at + sizeof(part) <= size; at += padded(part.size)) {
		memcpy(&part, data + at, sizeof(part));
		if (part.size < sizeof(part) || part.size > size - at)
			return HOLDER_OTHER;
		if (found.type == to->type &&
		    part_matches(to, part.type, data + at + sizeof(part), part.size - sizeof(part)))
			return holder_of(found.cookie);
	}
	return HOLDER_NOBODY;
}

/* Returns whether more is to come. */
static bool read_reply(int fd, const struct destination *to, judge_fn *judge, enum holder *holder)
{
	static const int no_error;
	char reply[REPLY_SIZE];
	struct wire_header header;
	ssize_t got = recv(fd, reply, sizeof(reply), MSG_DONTWAIT);
	size_t size = got < 0 ? 0 : (size_t)got, at = 0;
	for (; at + sizeof(header) <= size; at += padded(header.size)) {
		memcpy(&header, reply + at, sizeof(header));
		const char *data = reply + at + sizeof(header);
		if (header.size < sizeof(header) + sizeof(no_error) || header.size > size - at)
			break;
		if (header.type == MESSAGE_DONE && !memcmp(data, &no_error, sizeof(no_error)))
			return false;
		if (header.type != BY_FAMILY)
			break;
		*holder = worse(*holder, judge(to, data, header.size - sizeof(header)));
	}
	if (!size || at < size)
		*holder = HOLDER_OTHER;
	return *holder != HOLDER_OTHER;
}

static int send_question(const void *question, size_t size)
{
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, SOCK_DIAG);
	return fd < 0 || send(fd, question, size, 0) < 0 ? -1 : fd_take(&fd);
}

static enum holder ask(const void *question, size_t size, const struct destination *to,
		       judge_fn *judge)
{
	enum holder holder = HOLDER_NOBODY;
	AUTO_CLOSE int fd = send_question(question, size);
	if (fd < 0)
		return HOLDER_OTHER;
	while (read_reply(fd, to, judge, &holder))
		continue;
	return holder;
}

static uint32_t receiving_states(const struct destination *to)
{
	return to->type == SOCK_DGRAM ? UINT32_MAX : STATE_LISTEN;
}

static enum holder ask_inet(const struct destination *to, uint8_t family)
{
	struct wire_inet_question question = {
		.header = { .size = sizeof(question), .type = BY_FAMILY, .flags = REQUEST_DUMP },
		.family = family,
		.protocol = to->type == SOCK_DGRAM ? IPPROTO_UDP : IPPROTO_TCP,
		.states = receiving_states(to),
		.id.port = htons(to->address.port),
	};
	return ask(&question, sizeof(question), to, judge_inet);
}

static enum holder ask_unix(const struct destination *to)
{
	struct wire_unix_question question = {
		.header = { .size = sizeof(question), .type = BY_FAMILY, .flags = REQUEST_DUMP },
		.family = AF_UNIX,
		.states = receiving_states(to),
		.show = to->inode ? SHOW_FILE : SHOW_NAME,
	};
	return ask(&question, sizeof(question), to, judge_unix);
}

enum holder sock_diag_holder(const struct destination *destination)
{
	if (destination->inode || destination->name_length)
		return ask_unix(destination);
	/* A socket of either family can take an IPv4 connection. */
	return worse(ask_inet(destination, AF_INET), ask_inet(destination, AF_INET6));
}

/* The kernel gives the parts in the order of their numbers, so the one asked for comes first. */
uint32_t sock_diag_inode(uint32_t inode, bool of_peer)
{
	struct wire_unix_question question = {
		.header = { .size = sizeof(question), .type = BY_FAMILY, .flags = REQUEST_ONE },
		.family = AF_UNIX,
		.inode = inode,
		.show = of_peer ? SHOW_PEER : SHOW_FILE,
		.cookie = { UINT32_MAX, UINT32_MAX },
	};
	struct {
		struct wire_header header;
		struct wire_unix_socket found;
		struct wire_part part;
		uint32_t inode;
	} reply;
	AUTO_CLOSE int fd = send_question(&question, sizeof(question));
	return recv(fd, &reply, sizeof(reply), MSG_DONTWAIT) == sizeof(reply) &&
			       reply.header.type == BY_FAMILY &&
			       reply.part.type == (of_peer ? PART_PEER : PART_FILE)
		       ? reply.inode
		       : 0;
}

/* Nothing can stand at port 0, and no name is this one. */
bool sock_diag_works(void)
{
	struct destination port = { .type = SOCK_STREAM };
	struct destination name = { .type = SOCK_RAW, .name_length = 1 };
	return sock_diag_holder(&port) == HOLDER_NOBODY && sock_diag_holder(&name) == HOLDER_NOBODY;
}
