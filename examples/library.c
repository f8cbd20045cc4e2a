/*
 * Runs a command that may write only in the current directory, then confines itself likewise.
 *
 *     cc library.c $(pkg-config --cflags --libs landstrip) && ./a.out touch made
 *
 * Set LANDSTRIP_EXEC if landstrip-exec is not where it was installed.
 */
#include <landstrip.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

static int run(struct landstrip_policy *policy, const char *const *command)
{
	const char *const here[] = { ".", NULL };
	if (landstrip_policy_add_list(policy, "filesystem.allowWrite", here) < 0)
		return -1;
	printf("writing ../outside is %s\n",
	       landstrip_decide(policy, LANDSTRIP_WRITE, "../outside") == 1 ? "allowed" : "denied");
	fflush(stdout);

	int status;
	pid_t child = landstrip_spawn(policy, getenv("LANDSTRIP_EXEC"), NULL, command, NULL, NULL);
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return -1;

	if (landstrip_landlock_abi() > 0) {
		const char *const *open = landstrip_confine_thread_to(policy, ".", NULL, NULL);
		if (!open)
			return -1;
		for (; *open; open++)
			printf("left open: %s\n", *open);
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

int main(int argc, char **argv)
{
	(void)argc;
	struct landstrip_policy *policy = landstrip_policy_new();
	int status = run(policy, (const char *const *)argv + 1);
	if (status < 0)
		fprintf(stderr, "%s: %s\n", landstrip_error_code(policy),
			landstrip_error_message(policy));
	landstrip_policy_free(policy);
	return status < 0 ? 1 : status;
}
