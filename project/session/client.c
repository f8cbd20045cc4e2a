#include "project/session/client.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include "base/linux/fd.h"
#include "base/posix/detach.h"

#define ADDRESS_START "landstrip-session/%u/"

/* Longer than a keeper takes to end. */
static const struct timeval patience = { .tv_sec = 15 };

static socklen_t address_of(const char *name, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	int length = snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1,
			      ADDRESS_START "%s", (unsigned)geteuid(), name);
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

int session_claim_name(const char *name)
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

static int call_keeper(const char *name)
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

bool visit_refresh(struct visit *visit)
{
	struct session_header *header = &visit->header;
	errno = ECONNRESET;
	return pread(visit->store, header, sizeof(*header), 0) == sizeof(*header) && !header->ended;
}

void visit_leave(struct visit *visit)
{
	fd_close(&visit->keeper);
	fd_close(&visit->store);
}

/* Sets errno when it fails. */
static bool hear_keeper(struct arena *arena, int fd, const char *proof, struct visit *visit)
{
	struct ucred keeper;
	socklen_t size = sizeof(keeper);
	struct greeting greeting = { 0 };
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &keeper, &size) < 0 ||
	    (visit->keeper = process_watch(keeper.pid)) < 0 ||
	    recv(fd, &greeting, sizeof(greeting) - 1, 0) < 0)
		return false;
	errno = EPERM;
	if (keeper.uid != geteuid() || !strstr(greeting.proof, proof))
		return false;
	const char *path = arena_printf(arena, "/proc/%d/fd/%d", (int)keeper.pid, greeting.store);
	AUTO_CLOSE int store = open(path, O_RDWR | O_APPEND | O_CLOEXEC);
	/* Above 2, in case the caller left a standard descriptor closed. */
	return store >= 0 &&
	       (visit->store = fcntl(store, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) >= 0 &&
	       visit_refresh(visit);
}

enum visit_result visit_session(struct arena *arena, const char *name, struct visit *visit,
				struct failure *failure)
{
	uint64_t noise[2];
	*visit = (struct visit){ .keeper = -1, .store = -1 };
	bool random = getrandom(noise, sizeof(noise), 0) == sizeof(noise);
	const char *proof =
		random ? arena_printf(arena, PROOF_PREFIX "%" PRIx64 "%" PRIx64, noise[0], noise[1])
		       : NULL;
	AUTO_CLOSE int shown = proof ? memfd_create(proof, MFD_CLOEXEC) : -1;
	AUTO_CLOSE int fd = shown >= 0 ? call_keeper(name) : -1;
	if (fd >= 0 && hear_keeper(arena, fd, proof, visit) && !strcmp(visit->header.name, name))
		return VISIT_MADE;
	visit_leave(visit);
	if (errno == ECONNREFUSED || errno == ECONNRESET || errno == ESRCH || errno == ENOENT)
		return VISIT_NOBODY;
	fail_setup(failure, "session",
		   "cannot reach the session %s: %s; a confined command cannot use sessions, and "
		   "if one has taken this name, choose another",
		   name, strerror(errno));
	return VISIT_FAILED;
}
