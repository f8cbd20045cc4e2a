/* Reads the sockets of the user's processes, as lsof does. */
#include <arpa/inet.h>
#include <libproc.h>

#include "base/macos/ports.h"

/* For the processes and descriptors that appear between asking for a list's size and for the list. */
enum { SPARE = 4096 };

static void add_socket(pid_t pid, int fd, struct busy_ports *busy)
{
	struct socket_fdinfo info;
	if (proc_pidfdinfo(pid, fd, PROC_PIDFDSOCKETINFO, &info, sizeof(info)) <= 0)
		return;
	bool tcp = info.psi.soi_kind == SOCKINFO_TCP;
	/* A TCP socket's part starts with the same structure. */
	const struct in_sockinfo *ports = &info.psi.soi_proto.pri_in;
	if ((tcp || info.psi.soi_kind == SOCKINFO_IN) && !ports->insi_fport)
		(tcp ? busy->tcp : busy->udp)[ntohs((uint16_t)ports->insi_lport)] = true;
}

static void add_process(pid_t pid, struct busy_ports *busy)
{
	int size = proc_pidinfo(pid, PROC_PIDLISTFDS, 0, NULL, 0);
	if (size <= 0)
		return;
	struct arena arena = { 0 };
	struct proc_fdinfo *fds = arena_alloc(&arena, (size_t)size + SPARE, 1);
	size = proc_pidinfo(pid, PROC_PIDLISTFDS, 0, fds, size + SPARE);
	for (int i = 0; i < size / (int)sizeof(*fds); i++)
		if (fds[i].proc_fdtype == PROX_FDTYPE_SOCKET)
			add_socket(pid, fds[i].proc_fd, busy);
	arena_free(&arena);
}

bool busy_ports_add_own(struct arena *arena, struct busy_ports *busy)
{
	int room = proc_listallpids(NULL, 0) + SPARE;
	pid_t *pids = arena_array(arena, pid_t, (size_t)room);
	int count = proc_listallpids(pids, room * (int)sizeof(*pids));
	for (int i = 0; i < count; i++)
		add_process(pids[i], busy);
	return count > 0;
}
