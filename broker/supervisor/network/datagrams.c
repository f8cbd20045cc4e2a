#include "broker/supervisor/network/datagrams.h"

#include "base/linux/fd.h"
#include "broker/supervisor/network/own_sockets.h"

enum { OPTION_FILTER = 26, OPTION_NO_FILTER = 27 };

static int set_option(int fd, int option, int value)
{
	return (int)result_of(setsockopt(fd, SOL_SOCKET, option, &value, sizeof(value)));
}

int udp_deafen(int fd)
{
	static const struct bpf_instruction drop = { .code = BPF_RETURN };
	struct bpf_program program = { 1, &drop };
	return (int)result_of(setsockopt(fd, SOL_SOCKET, OPTION_FILTER, &program, sizeof(program)));
}

/* Asked with no room, the kernel gives the filter's length. */
bool udp_is_deaf(int fd)
{
	socklen_t length = 0;
	return !getsockopt(fd, SOL_SOCKET, OPTION_FILTER, NULL, &length) && length == 1;
}

int udp_hear(int fd)
{
	return udp_is_deaf(fd) ? set_option(fd, OPTION_NO_FILTER, 0) : 0;
}

int udp_disconnect(const struct socket_call *endpoint)
{
	struct sockaddr nowhere = { .sa_family = AF_UNSPEC };
	bool heard = !udp_is_deaf(endpoint->fd), tied = loopback_is_tied(endpoint->fd);
	struct socket_call before = socket_bound_name(endpoint);
	int error = udp_deafen(endpoint->fd);
	if (!error)
		error = (int)result_of(connect(endpoint->fd, &nowhere, sizeof(nowhere)));
	bool kept = socket_bound_name(endpoint).address.v4.sin_port == before.address.v4.sin_port;
	/* One that lost its port and was given another must not hear. */
	if (error || !heard || !kept || !before.address.v4.sin_port)
		return error;
	/* The kernel has undone its tie. */
	error = tied ? loopback_tie(endpoint->fd) : 0;
	return error ? error : udp_hear(endpoint->fd);
}

bool datagram_is_mute(const struct plan *plan, const struct socket_call *endpoint)
{
	return endpoint->type == SOCK_DGRAM &&
	       (socket_is_inet(endpoint) ? plan->mute_udp
					 : endpoint->family == AF_UNIX && plan->mute_unix);
}

/* Nothing undoes a shutdown, which takes effect even though it reports ENOTCONN. */
int datagram_mute(int fd)
{
	long result = result_of(shutdown(fd, SHUT_WR));
	return result && result != -ENOTCONN ? -EACCES : 0;
}

/* Of two sockets at one address, the kernel delivers to the one that is tied to the device. */
static int share_address(int voice, const struct socket_call *own)
{
	int v6_only = 0;
	socklen_t size = sizeof(v6_only);
	if (!getsockopt(own->fd, IPPROTO_IPV6, IPV6_V6ONLY, &v6_only, &size))
		setsockopt(voice, IPPROTO_IPV6, IPV6_V6ONLY, &v6_only, size);
	int reused = socket_option(own->fd, SO_REUSEADDR);
	set_option(own->fd, SO_REUSEADDR, 1);
	set_option(voice, SO_REUSEADDR, 1);
	int error = loopback_tie(own->fd);
	if (!error)
		error = own_socket_add(voice);
	if (!error)
		error = (int)result_of(bind(voice, &own->address.any, own->length));
	set_option(own->fd, SO_REUSEADDR, reused);
	return error ? error : udp_deafen(voice);
}

int datagram_voice(const struct socket_call *endpoint)
{
	struct socket_call own = socket_bound_name(endpoint);
	AUTO_CLOSE int voice = (int)result_of(socket(own.family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
	/* No two Unix sockets have one name, and a reply to a voice with none would be lost. */
	int error = voice < 0                  ? voice
		    : own.family != AF_UNIX    ? share_address(voice, &own)
		    : own.length > PATH_OFFSET ? -EACCES
					       : 0;
	return error ? error : fd_take(&voice);
}
