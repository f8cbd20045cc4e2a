/* Calls the installed library as its arguments say, and prints one line for each result. */
#include <errno.h>
#include <fcntl.h>
#include <landstrip.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static struct landstrip_policy *policy;

static void report(long result)
{
	if (result < 0)
		printf("%s %s\n", landstrip_error_code(policy), landstrip_error_message(policy));
	else
		printf("%ld\n", result);
}

static void report_list(const char *const *list)
{
	if (!list) {
		report(-1);
		return;
	}
	for (; *list; list++) {
		for (const char *at = *list; *at; at++)
			putchar(*at == '\n' ? ' ' : *at);
		putchar('\t');
	}
	putchar('\n');
}

static void report_descriptor(int fd)
{
	puts(fd >= 0 ? "ok" : strerror(errno));
	if (fd >= 0)
		close(fd);
}

static void listen_on_loopback(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	bool bound = fd >= 0 && bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0;
	report_descriptor(bound ? fd : -1);
}

static void compile(const char *path)
{
	size_t size = 0;
	const void *artifact = landstrip_compile(policy, &size);
	int fd = artifact ? open(path, O_WRONLY | O_CREAT, 0644) : -1;
	report(fd >= 0 && write(fd, artifact, size) == (ssize_t)size ? close(fd) : -1);
}

/* The child's output and errors are swapped, which is the hard case for arranging them. */
static void spawn(const char *program, const char *script)
{
	const char *const options[] = { "--trap-format", "text", NULL };
	const char *const argv[] = { program, "-c", script, NULL };
	const char *const envp[] = { "PATH=/usr/bin:/bin", "GIVEN=given", NULL };
	const int stdio[] = { 0, 2, 1 };
	int status = 0;
	pid_t child = landstrip_spawn(policy, getenv("LANDSTRIP_EXEC"), options, argv, envp, stdio);
	report(child < 0 || waitpid(child, &status, 0) < 0 ? -1 : WEXITSTATUS(status));
}

static void confine_to(char **paths)
{
	const char *const reads[] = { paths[1], NULL }, *const writes[] = { paths[2], NULL };
	report_list(landstrip_confine_thread_to(policy, paths[0], reads, writes));
}

/* Adds entries until the address space is used up. */
static void exhaust(void)
{
	static char entry[4000];
	const char *const entries[] = { entry, NULL };
	struct rlimit limit = { 64 << 20, 64 << 20 };
	int result = setrlimit(RLIMIT_AS, &limit);
	for (unsigned i = 0; result == 0; i++) {
		snprintf(entry, sizeof(entry), "%03990u", i);
		result = landstrip_policy_add_list(policy, "filesystem.denyRead", entries);
	}
	report(result);
}

static char **step(char **words);

static void *run_steps(void *first)
{
	char **words = first;
	while (*words && strcmp(*words, "end") != 0)
		words = step(words);
	return *words ? words + 1 : words;
}

static char **in_thread(char **words)
{
	pthread_t thread;
	void *rest = NULL;
	if (pthread_create(&thread, NULL, run_steps, words) || pthread_join(thread, &rest))
		abort();
	return rest;
}

/* A step is one word and three arguments, some of them unused. */
static char **step(char **words)
{
	const char *verb = words[0], *first = words[1], *second = words[2];
	if (!strcmp(verb, "thread"))
		return in_thread(words + 4);
	if (!strcmp(verb, "abi"))
		report(landstrip_landlock_abi());
	else if (!strcmp(verb, "has-seatbelt"))
		report(landstrip_seatbelt_available());
	else if (!strcmp(verb, "seatbelt"))
		report_list(landstrip_seatbelt_arguments(policy));
	else if (!strcmp(verb, "mode"))
		report(landstrip_policy_add_mode(policy, first));
	else if (!strcmp(verb, "profile"))
		report(landstrip_policy_add_profile(policy, first));
	else if (!strcmp(verb, "text"))
		report(landstrip_policy_add_text(policy, first, second, strlen(second)));
	else if (!strcmp(verb, "file"))
		report(landstrip_policy_add_file(policy, first));
	else if (!strcmp(verb, "version"))
		printf("%s %d\n", LANDSTRIP_VERSION_STRING, LANDSTRIP_VERSION_NUMBER);
	else if (!strcmp(verb, "list"))
		report(landstrip_policy_add_list(policy, first, (const char *[]){ second, NULL }));
	else if (!strcmp(verb, "decide"))
		report(landstrip_decide(policy, (enum landstrip_access)strtol(first, NULL, 10),
					second));
	else if (!strcmp(verb, "compile"))
		compile(first);
	else if (!strcmp(verb, "spawn"))
		spawn(first, second);
	else if (!strcmp(verb, "confine"))
		report_list(landstrip_confine_thread(policy));
	else if (!strcmp(verb, "confine-to"))
		confine_to(words + 1);
	else if (!strcmp(verb, "exhaust"))
		exhaust();
	else if (!strcmp(verb, "socket"))
		listen_on_loopback();
	else
		report_descriptor(
			open(first, strcmp(verb, "read") ? O_WRONLY | O_CREAT : O_RDONLY, 0644));
	return words + 4;
}

int main(int argc, char **argv)
{
	(void)argc;
	setvbuf(stdout, NULL, _IOLBF, 0);
	policy = landstrip_policy_new();
	run_steps(argv + 1);
	landstrip_policy_free(policy);
	return 0;
}
