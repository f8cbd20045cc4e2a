#include "project/session/server.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>

#include "base/linux/fd.h"
#include "base/posix/descriptors.h"
#include "base/posix/helpers.h"
#include "base/text.h"
#include "runtime/linux/supervised/leftovers.h"
#include "runtime/posix/posix.h"

enum { STEP_MS = 20, GRACE_MS = 2000, GIVE_UP_MS = 8000, LOOKS_A_LIMIT = 4 };
enum { LISTENER, OWNER, SIGNALS, WATCHED };

_Static_assert(sizeof(struct session_header) <= SESSION_HEADER_SIZE, "the header must fit");

struct session_server {
	struct arena *arena;
	struct session_header header;
	struct stamp temp;
	const char *hidden; /* the folder of the private homes, or NULL */
	struct pollfd watched[WATCHED];
	int file;
	int idle; /* in seconds */
};

static bool publish(const struct session_server *server)
{
	return pwrite(server->file, &server->header, sizeof(server->header), 0) ==
	       sizeof(server->header);
}

/* An O_PATH descriptor, if the name still leads to what was made. */
static int open_made(const char *path, const struct stamp *made)
{
	struct stamp now;
	AUTO_CLOSE int fd = open_exact(AT_FDCWD, path, O_PATH | O_NOFOLLOW, 0);
	return fd >= 0 && !stamp_of(fd, &now) && stamp_equal(made, &now) ? fd_take(&fd) : -1;
}

static bool make_temp_in(struct session_server *server, const char *folder)
{
	const char *real = folder && *folder ? posix_trusted_path(server->arena, folder) : NULL;
	char *temp = server->header.temp;
	const char *made = real ? temp_make(server->arena, real) : NULL;
	if (!made || snprintf(temp, PATH_MAX, "%s", made) >= PATH_MAX)
		return false;
	/* Should we be killed, a later run will find the folder abandoned. */
	leftovers_begin(temp);
	AUTO_CLOSE int fd = open_exact(AT_FDCWD, temp, O_PATH | O_DIRECTORY, 0);
	return fd >= 0 && !stamp_of(fd, &server->temp);
}

/* A command may have removed the folder, or put something else there for the next run to be given. */
static void renew_temp(struct session_server *server)
{
	AUTO_CLOSE int fd = open_made(server->header.temp, &server->temp);
	if (fd >= 0)
		return;
	if (!make_temp_in(server, server->hidden) && !make_temp_in(server, getenv("TMPDIR")) &&
	    !make_temp_in(server, "/tmp"))
		server->header.temp[0] = '\0';
	publish(server);
}

static bool find_proof(pid_t client, struct greeting *greeting)
{
	static const char start[] = "/memfd:" PROOF_PREFIX;
	AUTO_CLOSE int process = proc_open(client);
	AUTO_CLOSE_LIST DIR *fds = proc_list(process, "fd");
	for (int fd; (fd = proc_next(fds)) >= 0;) {
		memset(greeting->proof, 0, sizeof(greeting->proof));
		if (readlinkat(dirfd(fds), fd_number(fd).text, greeting->proof,
			       sizeof(greeting->proof) - 1) > 0 &&
		    text_starts_with(greeting->proof, start))
			return true;
	}
	return false;
}

static void greet(struct session_server *server)
{
	struct ucred client;
	socklen_t size = sizeof(client);
	struct greeting greeting = { .file = server->file };
	AUTO_CLOSE int fd = accept4(server->watched[LISTENER].fd, NULL, NULL, SOCK_CLOEXEC);
	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &client, &size) < 0 ||
	    client.uid != geteuid() || !find_proof(client.pid, &greeting))
		return;
	renew_temp(server);
	send(fd, &greeting, sizeof(greeting), MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* The session file's time says when a run last began, or was last seen. */
static bool is_abandoned(const struct session_server *server)
{
	struct stat status;
	struct flock lock = { .l_type = F_WRLCK, .l_len = 1 };
	if (fcntl(server->file, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK)
		futimens(server->file, NULL);
	return !fstat(server->file, &status) && time(NULL) - status.st_mtime > server->idle &&
	       session_lock(server->file, F_WRLCK);
}

static void serve(struct session_server *server)
{
	struct pollfd *watched = server->watched;
	int pause =
		server->idle > 60 ? 60 * 1000 / LOOKS_A_LIMIT : server->idle * 1000 / LOOKS_A_LIMIT;
	while (!server->idle || !is_abandoned(server)) {
		if (poll(watched, WATCHED, server->idle ? pause : -1) <= 0)
			continue;
		if (watched[OWNER].revents || watched[SIGNALS].revents)
			return;
		greet(server);
	}
}

static void stop_member(void *number, pid_t pid, int member)
{
	(void)pid;
	proc_signal(member, *(int *)number, NULL);
	proc_signal(member, SIGCONT, NULL);
}

static void stop_members(const struct session_server *server)
{
	for (int waited = 0; !session_lock(server->file, F_WRLCK) && waited < GIVE_UP_MS;
	     waited += STEP_MS) {
		if (!waited || waited >= GRACE_MS)
			session_file_each_member(server->file, stop_member,
						 &(int){ waited ? SIGKILL : SIGTERM });
		poll(NULL, 0, STEP_MS);
	}
}

static void end(struct session_server *server)
{
	server->header.ended = true;
	publish(server);
	stop_members(server);
	AUTO_CLOSE int temp = open_made(server->header.temp, &server->temp);
	if (temp >= 0)
		leftover_remove(server->arena, temp, server->header.temp);
}

/* Otherwise pkill and pgrep would take the server for the first run's command. */
static void retitle(char **argv, const char *name)
{
	while (argv[1])
		argv++;
	char *start = program_invocation_name;
	size_t size = (size_t)(strchr(*argv, '\0') - start);
	memset(start, 0, size);
	snprintf(start, size, "landstrip: session %s", name);
}

static _Noreturn void run_server(struct session_server *server, char **argv)
{
	sigset_t ending;
	sigemptyset(&ending);
	sigaddset(&ending, SIGTERM);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGHUP);
	sigprocmask(SIG_SETMASK, &ending, NULL);
	step_back(FDS(server->file, server->watched[LISTENER].fd, server->watched[OWNER].fd));
	retitle(argv, server->header.name);
	server->watched[SIGNALS] = (struct pollfd){ signalfd(-1, &ending, SFD_CLOEXEC), POLLIN, 0 };
	renew_temp(server);
	/* The kernel names whoever listens to those who connect. */
	if (!listen(server->watched[LISTENER].fd, SOMAXCONN))
		serve(server);
	end(server);
	_exit(0);
}

bool session_server_start(struct arena *arena, const struct launch *launch, int listener,
			  struct failure *failure)
{
	enum { USUAL_IDLE = 3600 };
	const struct session_options *options = &launch->options.session;
	AUTO_CLOSE int owner = options->owner ? process_watch(options->owner) : -1;
	if (options->owner && owner < 0)
		return fail_setup(failure, "session", "--session-owner %d: %s", options->owner,
				  strerror(errno));
	struct place place = { 0 };
	if (!posix_place(arena, &place, failure))
		return false;
	AUTO_CLOSE int file = memfd_create("landstrip-session", MFD_CLOEXEC);
	struct session_server server = {
		.arena = arena,
		.header = { .started = time(NULL), .owner = options->owner },
		.watched = { [LISTENER] = { listener, POLLIN, 0 }, [OWNER] = { owner, POLLIN, 0 } },
		.hidden = temp_hidden_parent(arena, &launch->artifact->ir, &place),
		.file = file,
		.idle = options->idle || options->owner ? options->idle : USUAL_IDLE,
	};
	snprintf(server.header.name, sizeof(server.header.name), "%s", options->name);
	int forked = file >= 0 && !ftruncate(file, SESSION_HEADER_SIZE) ? fork_detached() : -1;
	if (!forked)
		run_server(&server, launch->argv);
	return forked > 0 || fail_setup(failure, "session", "cannot start the session %s: %s",
					options->name, strerror(errno));
}
