/*
 * load PROCESSES ROUNDS [interrupt|restart]: for each line of input, starts that many processes at
 * once, and prints how many calls they made. Each checks the result of every call, under a storm of
 * timer signals if asked. Names that end in .pem must be write-denied, unless UNCONFINED is set.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLS_A_ROUND = 10, TIMER_MICROSECONDS = 150 };

static volatile sig_atomic_t signals;

static void check(bool passed, const char *what)
{
	if (passed)
		return;
	perror(what);
	_exit(1);
}

/* An interrupted call must have had no effect, so the retry fails if it was done twice. */
#define ONCE(call) check(TEMP_FAILURE_RETRY(call) == 0, #call)

static void make_file(const char *name, int free_fd)
{
	int fd = (int)TEMP_FAILURE_RETRY(open(name, O_CREAT | O_EXCL | O_WRONLY, 0644));
	check(fd == free_fd, "open gave no descriptor, or one was left behind");
	close(fd);
}

static void be_refused(long round, bool confined)
{
	char name[64];
	snprintf(name, sizeof name, "%ld-%ld.pem", (long)getpid(), round);
	long result = TEMP_FAILURE_RETRY(mkdir(name, 0755));
	check(confined ? result < 0 && errno == EACCES : result == 0, "mkdir of a denied name");
}

static void one_round(long round, int free_fd, bool confined)
{
	ONCE(mkdir("folder", 0755));
	make_file("folder/first", free_fd);
	ONCE(chmod("folder/first", 0600));
	ONCE(rename("folder/first", "folder/second"));
	ONCE(link("folder/second", "folder/third"));
	ONCE(truncate("folder/third", 1));
	ONCE(unlink("folder/second"));
	ONCE(unlink("folder/third"));
	ONCE(rmdir("folder"));
	be_refused(round, confined);
}

static void on_timer(int number)
{
	(void)number;
	signals = 1;
}

static void start_timer(const char *manner)
{
	struct sigaction action = { .sa_handler = on_timer };
	struct itimerval timer = { { 0, TIMER_MICROSECONDS }, { 0, TIMER_MICROSECONDS } };
	if (strcmp(manner, "restart") == 0)
		action.sa_flags = SA_RESTART;
	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &timer, NULL);
}

static void work(long index, long rounds, const char *timer, int gate)
{
	char name[32];
	snprintf(name, sizeof name, "worker%ld", index);
	check(mkdir(name, 0755) == 0 || errno == EEXIST, "mkdir");
	check(chdir(name) == 0 && read(gate, name, 1) == 0, "waiting for the others");
	close(gate);
	int free_fd = dup(STDERR_FILENO);
	close(free_fd);
	if (timer)
		start_timer(timer);
	for (long round = 0; round < rounds; round++)
		one_round(round, free_fd, !getenv("UNCONFINED"));
	check(!timer || signals, "no signal came");
	_exit(0);
}

static void wave(long processes, long rounds, const char *timer)
{
	int gate[2];
	check(pipe(gate) == 0, "pipe");
	for (long index = 0; index < processes; index++) {
		pid_t child = fork();
		check(child >= 0, "fork");
		if (child == 0) {
			close(gate[1]);
			work(index, rounds, timer, gate[0]);
		}
	}
	close(gate[0]);
	close(gate[1]);
	for (int status = 0; wait(&status) > 0;)
		check(status == 0, "a worker failed");
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	long processes = strtol(argv[1], NULL, 10);
	long rounds = strtol(argv[2], NULL, 10);
	for (char line[8]; fgets(line, sizeof line, stdin);) {
		wave(processes, rounds, argv[3]);
		printf("%ld %ld\n", processes * rounds * CALLS_A_ROUND, (long)getppid());
		fflush(stdout);
	}
	return 0;
}
