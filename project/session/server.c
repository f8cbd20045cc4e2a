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
#include "runtime/linux/supervised/leftovers.h"
#include "runtime/posix/posix.h"

enum { STEP_MS = 20, GRACE_MS = 2000, GIVE_UP_MS = 8000, LOOKS_A_LIMIT = 4 };
enum { LISTENER, OWNER, SIGNALS, WATCHED };

_Static_assert(sizeof(struct session_header) <= SESSION_HEADER_SIZE, "the header must fit");

struct keeper {
	struct arena *arena;
	struct session_header header;
	struct stamp temp;
	struct pollfd watched[WATCHED];
	int store;
	int idle; /* in seconds */
};

static bool publish(const struct keeper *keeper)
{
	return pwrite(keeper->store, &keeper->header, sizeof(keeper->header), 0) ==
	       sizeof(keeper->header);
}

/* An O_PATH descriptor, if the name still leads to what was made. */
static int open_made(const char *path, const struct stamp *made)
{
	struct stamp now;
	AUTO_CLOSE int fd = open_exact(AT_FDCWD, path, O_PATH | O_NOFOLLOW, 0);
	return fd >= 0 && !stamp_of(fd, &now) && stamp_equal(made, &now) ? fd_take(&fd) : -1;
}

static bool make_temp_in(struct keeper *keeper, const char *folder)
{
	const char *real = folder && *folder ? posix_trusted_path(keeper->arena, folder) : NULL;
	char *temp = keeper->header.temp;
	const char *made = real ? temp_make(keeper->arena, real) : NULL;
	if (!made || snprintf(temp, PATH_MAX, "%s", made) >= PATH_MAX)
		return false;
	/* Should we be killed, a later run will find the folder abandoned. */
	leftovers_begin(temp);
	AUTO_CLOSE int fd = open_exact(AT_FDCWD, temp, O_PATH | O_DIRECTORY, 0);
	return fd >= 0 && !stamp_of(fd, &keeper->temp);
}

/* A command may have removed the folder, or put something else there for the next run to be given. */
static void keep_temp(struct keeper *keeper)
{
	AUTO_CLOSE int fd = open_made(keeper->header.temp, &keeper->temp);
	if (fd >= 0)
		return;
	if (!make_temp_in(keeper, getenv("TMPDIR")) && !make_temp_in(keeper, "/tmp"))
		keeper->header.temp[0] = '\0';
	publish(keeper);
}

static bool find_proof(pid_t visitor, struct greeting *greeting)
{
	static const char start[] = "/memfd:" PROOF_PREFIX;
	AUTO_CLOSE int process = proc_open(visitor);
	AUTO_CLOSE_LIST DIR *fds = proc_list(process, "fd");
	for (int fd; (fd = proc_next(fds)) >= 0;) {
		char name[sizeof("2147483647")];
		snprintf(name, sizeof(name), "%d", fd);
		memset(greeting->proof, 0, sizeof(greeting->proof));
		if (readlinkat(dirfd(fds), name, greeting->proof, sizeof(greeting->proof) - 1) >
			    0 &&
		    !strncmp(greeting->proof, start, strlen(start)))
			return true;
	}
	return false;
}

static void greet(struct keeper *keeper)
{
	struct ucred visitor;
	socklen_t size = sizeof(visitor);
	struct greeting greeting = { .store = keeper->store };
	AUTO_CLOSE int fd = accept4(keeper->watched[LISTENER].fd, NULL, NULL, SOCK_CLOEXEC);
	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &visitor, &size) < 0 ||
	    visitor.uid != geteuid() || !find_proof(visitor.pid, &greeting))
		return;
	keep_temp(keeper);
	send(fd, &greeting, sizeof(greeting), MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* The store's time says when a run last began, or was last seen. */
static bool is_abandoned(const struct keeper *keeper)
{
	struct stat status;
	struct flock lock = { .l_type = F_WRLCK, .l_len = 1 };
	if (fcntl(keeper->store, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK)
		futimens(keeper->store, NULL);
	return !fstat(keeper->store, &status) && time(NULL) - status.st_mtime > keeper->idle &&
	       session_lock(keeper->store, F_WRLCK);
}

static void serve(struct keeper *keeper)
{
	struct pollfd *watched = keeper->watched;
	int pause =
		keeper->idle > 60 ? 60 * 1000 / LOOKS_A_LIMIT : keeper->idle * 1000 / LOOKS_A_LIMIT;
	while (!keeper->idle || !is_abandoned(keeper)) {
		if (poll(watched, WATCHED, keeper->idle ? pause : -1) <= 0)
			continue;
		if (watched[OWNER].revents || watched[SIGNALS].revents)
			return;
		greet(keeper);
	}
}

static void stop_member(void *number, pid_t pid, int member)
{
	(void)pid;
	proc_signal(member, *(int *)number, NULL);
	proc_signal(member, SIGCONT, NULL);
}

static void stop_members(const struct keeper *keeper)
{
	for (int waited = 0; !session_lock(keeper->store, F_WRLCK) && waited < GIVE_UP_MS;
	     waited += STEP_MS) {
		if (!waited || waited >= GRACE_MS)
			session_file_each_member(keeper->store, stop_member,
						 &(int){ waited ? SIGKILL : SIGTERM });
		poll(NULL, 0, STEP_MS);
	}
}

static void end(struct keeper *keeper)
{
	keeper->header.ended = true;
	publish(keeper);
	stop_members(keeper);
	AUTO_CLOSE int temp = open_made(keeper->header.temp, &keeper->temp);
	if (temp >= 0)
		leftover_remove(keeper->arena, temp, keeper->header.temp);
}

/* Otherwise pkill and pgrep would take the keeper for the first run's command. */
static void retitle(char **argv, const char *name)
{
	while (argv[1])
		argv++;
	char *start = program_invocation_name;
	size_t size = (size_t)(strchr(*argv, '\0') - start);
	memset(start, 0, size);
	snprintf(start, size, "landstrip: session %s", name);
}

static _Noreturn void keep(struct keeper *keeper, char **argv)
{
	sigset_t ending;
	sigemptyset(&ending);
	sigaddset(&ending, SIGTERM);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGHUP);
	sigprocmask(SIG_SETMASK, &ending, NULL);
	step_back(FDS(keeper->store, keeper->watched[LISTENER].fd, keeper->watched[OWNER].fd));
	retitle(argv, keeper->header.name);
	keeper->watched[SIGNALS] = (struct pollfd){ signalfd(-1, &ending, SFD_CLOEXEC), POLLIN, 0 };
	keep_temp(keeper);
	/* The kernel names whoever listens to those who connect. */
	if (!listen(keeper->watched[LISTENER].fd, SOMAXCONN))
		serve(keeper);
	end(keeper);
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
	AUTO_CLOSE int store = memfd_create("landstrip-session", MFD_CLOEXEC);
	struct keeper keeper = {
		.arena = arena,
		.header = { .started = time(NULL), .owner = options->owner },
		.watched = { [LISTENER] = { listener, POLLIN, 0 }, [OWNER] = { owner, POLLIN, 0 } },
		.store = store,
		.idle = options->idle || options->owner ? options->idle : USUAL_IDLE,
	};
	snprintf(keeper.header.name, sizeof(keeper.header.name), "%s", options->name);
	int forked = store >= 0 && !ftruncate(store, SESSION_HEADER_SIZE) ? fork_detached() : -1;
	if (!forked)
		keep(&keeper, launch->argv);
	return forked > 0 || fail_setup(failure, "session", "cannot start the session %s: %s",
					options->name, strerror(errno));
}
