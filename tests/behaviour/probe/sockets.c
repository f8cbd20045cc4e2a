/* Verbs on sockets. An address is 127.0.0.1:80, [::1]:80, @abstract, or a path with a slash. */
#include "probe.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static const char greeting[] = "hello";

static const struct constant socket_types[] = {
	{ "stream", SOCK_STREAM },
	{ "datagram", SOCK_DGRAM },
	{ NULL, 0 },
};

struct endpoint {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_un local;
	};
	socklen_t length;
	int type;
};

static void parse_local(const char *text, struct endpoint *end)
{
	end->local.sun_family = AF_UNIX;
	snprintf(end->local.sun_path, sizeof end->local.sun_path, "%s", text);
	end->length = offsetof(struct sockaddr_un, sun_path) + strlen(end->local.sun_path);
	if (text[0] == '@')
		end->local.sun_path[0] = '\0';
}

static int parse_inet(char *text, struct endpoint *end)
{
	char *colon = strrchr(text, ':');

	if (!colon)
		return 0;
	*colon = '\0';
	/* Both families keep the port in the same place. */
	end->v4.sin_port = htons(number(colon + 1));
	end->any.sa_family = text[0] == '[' ? AF_INET6 : AF_INET;
	end->length = text[0] == '[' ? sizeof end->v6 : sizeof end->v4;
	if (text[0] != '[')
		return inet_pton(AF_INET, text, &end->v4.sin_addr);
	colon[-1] = '\0';
	return inet_pton(AF_INET6, text + 1, &end->v6.sin6_addr);
}

/* Makes a socket for the words TYPE and ADDRESS. */
static int open_endpoint(char **words, struct endpoint *end)
{
	memset(end, 0, sizeof *end);
	end->type = constants(socket_types, words[0]);
	if (words[1][0] == '@' || strchr(words[1], '/')) {
		parse_local(words[1], end);
	} else if (parse_inet(words[1], end) != 1) {
		errno = EDESTADDRREQ;
		return -1;
	}
	return socket(end->any.sa_family, end->type, 0);
}

static long greet(int fd, const struct endpoint *end)
{
	if (fd < 0 || connect(fd, &end->any, end->length) < 0)
		return -1;
	return write(fd, greeting, strlen(greeting));
}

static long print_received(int fd)
{
	char text[sizeof greeting] = "";

	return fd < 0 || read(fd, text, sizeof text - 1) < 0 ? -1 : puts(text);
}

static long do_connect(char **words)
{
	struct endpoint end;
	int fd = open_endpoint(words, &end);

	return greet(fd, &end);
}

static long do_sendto(char **words)
{
	struct endpoint end;
	int fd = open_endpoint(words, &end);

	return fd < 0 ? -1 : sendto(fd, greeting, strlen(greeting), 0, &end.any, end.length);
}

/* Binds and listens, then connects to itself and prints what arrives. */
static long do_serve(char **words)
{
	struct endpoint end;
	int fd = open_endpoint(words, &end);

	if (fd < 0 || bind(fd, &end.any, end.length) < 0)
		return -1;
	if (end.type == SOCK_STREAM && listen(fd, 1) < 0)
		return -1;
	if (end.any.sa_family != AF_UNIX && getsockname(fd, &end.any, &end.length) < 0)
		return -1;
	if (greet(socket(end.any.sa_family, end.type, 0), &end) < 0)
		return -1;
	return print_received(end.type == SOCK_STREAM ? accept(fd, NULL, NULL) : fd);
}

/* The kernel binds such a socket to a port on every address. */
static long do_listen_unbound(char **words)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	(void)words;
	return fd < 0 ? -1 : listen(fd, 1);
}

static long do_pair(char **words)
{
	int pair[2];

	if (socketpair(AF_UNIX, constants(socket_types, words[0]), 0, pair) < 0)
		return -1;
	return write(pair[0], greeting, strlen(greeting)) < 0 ? -1 : print_received(pair[1]);
}

static long do_interfaces(char **words)
{
	struct ifaddrs *list;

	(void)words;
	if (getifaddrs(&list) < 0)
		return -1;
	for (const struct ifaddrs *item = list; item; item = item->ifa_next)
		puts(item->ifa_name);
	freeifaddrs(list);
	return 0;
}

const struct verb socket_verbs[] = {
	{ "connect", 2, do_connect },
	{ "sendto", 2, do_sendto },
	{ "serve", 2, do_serve },
	{ "listen-unbound", 0, do_listen_unbound },
	{ "pair", 1, do_pair },
	{ "interfaces", 0, do_interfaces },
	{ NULL, 0, NULL },
};
