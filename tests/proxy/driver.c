/* Parts of the proxy that the landstrip program cannot show, or not within a test's time. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "broker/proxy/server.h"

static struct arena arena;
static struct failure failure;

/* serve CONNECTIONS REQUEST_MILLISECONDS IDLE_MILLISECONDS: allows 127.0.0.1 until stdin ends. */
static bool serve(char **limits)
{
	static const char *allowed[] = { "127.0.0.1" };
	static const struct ir ir = { .network.allowed_domains = { allowed, 1 } };
	static struct server server = { .reporter.stream = -1 };
	server_process_prepare();
	if (!server_open(&arena, &ir, 0, &server, &failure))
		return false;
	server.limits = (struct server_limits){ atoi(limits[0]), atoi(limits[1]), atoi(limits[2]) };
	if (!server_start(&arena, &server, &failure))
		return false;
	printf("{\"port\":%u,\"token\":\"%s\"}\n", server.port, server.token);
	fflush(stdout);
	reporter_read_answers(&server.reporter, STDIN_FILENO, -1);
	return true;
}

/* open MODE PATH...: prints whether each opens once the process is confined. */
static bool try_opening(const char *mode, char **paths)
{
	if (!server_process_confine(-1, &failure))
		return false;
	for (; *paths; paths++) {
		FILE *file = fopen(*paths, mode);
		puts(file ? "opened" : "refused");
		if (file)
			fclose(file);
	}
	return true;
}

/* classify ADDRESS...: connects to nothing. */
static bool classify(char **addresses)
{
	for (struct endpoint endpoint; *addresses; addresses++) {
		if (!endpoint_parse(*addresses, &endpoint))
			return fail(&failure, CODE_USAGE_ERROR, "%s is malformed", *addresses);
		puts(endpoint_is_private(&endpoint) ? "private" : "public");
	}
	return true;
}

static bool dispatch(int argc, char **argv)
{
	if (argc == 5 && strcmp(argv[1], "serve") == 0)
		return serve(argv + 2);
	if (argc > 3 && strcmp(argv[1], "open") == 0)
		return try_opening(argv[2], argv + 3);
	if (argc > 2 && strcmp(argv[1], "classify") == 0)
		return classify(argv + 2);
	return fail(&failure, CODE_USAGE_ERROR, "expected serve, open or classify");
}

int main(int argc, char **argv)
{
	bool done = dispatch(argc, argv);
	fputs(failure.message, stderr);
	fflush(stdout);
	/* A confined process cannot read /proc, which LeakSanitizer would do on the way out. */
	_exit(!done);
}
