#include "project/session/client.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include "base/posix/descriptors.h"
#include "base/posix/helpers.h"

#define ADDRESS_START "landstrip-session/%u/"

enum { RETRY_MS = 2, MOST_TRIES = 2500 };
/* This is longer than a server takes to end. */
static const struct timeval patience = { .tv_sec = 15 };

static socklen_t address_of(const char *name, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	int length = snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1,
			      ADDRESS_START "%s", (unsigned)geteuid(), name);
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

/* A socket that holds the name, or -1. */
static int claim_name(const char *name)
{
	struct sockaddr_un address;
	socklen_t size = address_of(name, &address);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	return fd >= 0 && !bind(fd, (struct sockaddr *)&address, size) ? fd_take(&fd) : -1;
}

struct strings session_names(struct arena *arena)
{
	/* The flags of a listener. A connection to it is listed under the same name. */
	static const char listening[] = " 00010000 0005 ";
	struct strings names = { 0 };
	const char *start = arena_printf(arena, " @" ADDRESS_START, (unsigned)geteuid());
	FILE *table = fopen("/proc/net/unix", "re");
	for (char line[512]; table && fgets(line, sizeof(line), table);) {
		const char *at = strstr(line, listening) ? strstr(line, start) : NULL;
		const char *name = at ? at + strlen(start) : "";
		name = arena_strndup(arena, name, strcspn(name, "\n"));
		if (session_name_is_valid(name))
			strings_add(arena, &names, name);
	}
	if (table)
		fclose(table);
	return names;
}

static int call_server(const char *name)
{
	struct sockaddr_un address;
	socklen_t size = address_of(name, &address);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	bool connected = fd >= 0 &&
			 !setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) &&
			 !setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) &&
			 !connect(fd, (struct sockaddr *)&address, size);
	return connected ? fd_take(&fd) : -1;
}

/* False if the session has ended. */
static bool read_header(struct session_client *client)
{
	struct session_header *header = &client->header;
	errno = ECONNRESET;
	return pread(client->file, header, sizeof(*header), 0) == sizeof(*header) && !header->ended;
}

void session_close(struct session_client *client)
{
	fd_close(&client->server);
	fd_close(&client->file);
}

/* Sets errno when it fails. */
static bool hear_server(struct arena *arena, int fd, const char *proof,
			struct session_client *client)
{
	struct ucred server;
	socklen_t size = sizeof(server);
	struct greeting greeting = { 0 };
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &server, &size) < 0 ||
	    (client->server = process_watch(server.pid)) < 0 ||
	    recv(fd, &greeting, sizeof(greeting) - 1, 0) < 0)
		return false;
	errno = EPERM;
	if (server.uid != geteuid() || !strstr(greeting.proof, proof))
		return false;
	const char *path = arena_printf(arena, "/proc/%d/fd/%d", (int)server.pid, greeting.file);
	client->file = open(path, O_RDWR | O_APPEND | O_CLOEXEC);
	return client->file >= 0 && read_header(client);
}

enum session_result session_open(struct arena *arena, const char *name,
				 struct session_client *client, struct failure *failure)
{
	unsigned char noise[16];
	*client = (struct session_client){ .server = -1, .file = -1 };
	bool random = getrandom(noise, sizeof(noise), 0) == sizeof(noise);
	const char *proof =
		random ? arena_printf(arena, PROOF_PREFIX "%s", hex_of(arena, noise, sizeof(noise)))
		       : NULL;
	AUTO_CLOSE int shown = proof ? memfd_create(proof, MFD_CLOEXEC) : -1;
	AUTO_CLOSE int fd = shown >= 0 ? call_server(name) : -1;
	if (fd >= 0 && hear_server(arena, fd, proof, client) && !strcmp(client->header.name, name))
		return SESSION_OPEN;
	session_close(client);
	if (errno == ECONNREFUSED || errno == ECONNRESET || errno == ESRCH || errno == ENOENT)
		return SESSION_ABSENT;
	fail_setup(failure, "session",
		   "cannot reach the session %s: %s; a confined command cannot use sessions, and "
		   "if one has taken this name, choose another",
		   name, strerror(errno));
	return SESSION_FAILED;
}

/* Whoever binds the name first starts the server, and the others try again until it listens. */
bool session_enter(struct arena *arena, const struct launch *launch, struct session_client *client,
		   struct failure *failure)
{
	const char *name = launch->options.session.name;
	for (int tries = 0; tries < MOST_TRIES; tries++) {
		enum session_result result = session_open(arena, name, client, failure);
		if (result == SESSION_FAILED)
			return false;
		if (result == SESSION_OPEN && session_lock(client->file, F_RDLCK) &&
		    read_header(client))
			return true;
		session_close(client);
		AUTO_CLOSE int listener = claim_name(name);
		if (listener >= 0 && !session_server_start(arena, launch, listener, failure))
			return false;
		poll(NULL, 0, RETRY_MS);
	}
	return fail_setup(failure, "session",
			  "something else holds the name of the session %s; choose another", name);
}

bool session_end(const struct session_client *client, struct failure *failure)
{
	long error = proc_signal(client->server, SIGTERM, NULL);
	if (error && error != -ESRCH)
		return fail_setup(failure, "session", "cannot end the session %s: %s",
				  client->header.name, strerror((int)-error));
	await_readable(client->server);
	return session_lock(client->file, F_WRLCK) || !session_lock(client->file, F_RDLCK) ||
	       fail_setup(failure, "session",
			  "the session %s has ended, but one of its runs could not be stopped",
			  client->header.name);
}
