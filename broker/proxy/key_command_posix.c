/* Runs a command that prints a key. It has all of the user's rights, so nothing of the project's. */
#include "broker/proxy/key_sources.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/console.h"
#include "base/host.h"
#include "base/posix/descriptors.h"
#include "base/posix/helpers.h"
#include "policy/indirect.h"

#define BREAKS " \t\n\"'=:;,|&<>()`"

enum { PATIENCE_MS = 10 * 1000, MOST_BREAKS = 16 };

/* The caller's PATH may have a folder of any project, such as its .venv/bin. */
static const char program_folders[] =
	"/usr/local/bin /opt/homebrew/bin /usr/bin /bin /home/linuxbrew/.linuxbrew/bin /snap/bin "
	"/run/current-system/sw/bin ~/.nix-profile/bin ~/.local/bin ~/bin";

/* NULL unless the word is an absolute path, or starts in home. */
static const char *path_in(struct arena *arena, const struct place *place, const char *word)
{
	if (place->home && words_match("~/ $HOME/", word, text_starts_with))
		return path_join(arena, place->home, strchr(word, '/') + 1);
	return *word == '/' ? word : NULL;
}

/*
 * The first path in the text that lies where commands write, or NULL. It may follow an option, as
 * in -I/lib, and may hold spaces, so each possible end is tried.
 */
static const char *planted_among(struct arena *arena, const struct policy *policy, const char *text)
{
	for (const char *at = text; *at; at += strcspn(at, BREAKS), at += *at != '\0') {
		at += *at == '-' && isalpha((unsigned char)at[1]) ? 2 : 0;
		if (!words_match("/ ~/ $HOME/", at, text_starts_with))
			continue;
		for (size_t end = 0, tries = 0; tries++ < MOST_BREAKS && at[end];) {
			end += 1 + strcspn(at + end + 1, BREAKS);
			const char *word = arena_strndup(arena, at, end);
			const char *path = path_in(arena, &policy->place, word);
			if (path && path_is_commands(arena, policy, path))
				return word;
			if (strchr(":;|<>\"\n", at[end]))
				break;
		}
	}
	return NULL;
}

/* PYTHONPATH, NODE_OPTIONS, GIT_DIR and many more could bring in the project's code. */
static char **environment_for(struct arena *arena, const struct policy *policy)
{
	struct strings kept = { 0 }, folders = text_split(arena, program_folders, " ");
	struct text path = { .arena = arena };
	for (size_t i = 0; i < folders.count; i++) {
		const char *folder = path_in(arena, &policy->place, folders.items[i]);
		if (folder && !path_is_commands(arena, policy, folder))
			text_printf(&path, "%s%s", path.length ? ":" : "", folder);
	}
	strings_add(arena, &kept, arena_printf(arena, "PATH=%s", text_string(&path)));
	for (char **at = host_environment(arena); *at; at++)
		if (!text_starts_with(*at, "PATH=") && !planted_among(arena, policy, *at))
			strings_add(arena, &kept, *at);
	strings_add(arena, &kept, NULL);
	return (char **)kept.items;
}

/* It has no terminal to ask on, and what it says of a failure could hold the key. */
static _Noreturn void become(const char *command, char **envp, int output)
{
	int null = open("/dev/null", O_RDWR);
	if (setsid() >= 0 && !chdir("/") && dup2(output, STDOUT_FILENO) >= 0 &&
	    dup2(null, STDIN_FILENO) >= 0 && dup2(null, STDERR_FILENO) >= 0 &&
	    close_all_but(NO_FDS, NO_FDS, false))
		execle("/bin/sh", "sh", "-c", command, (char *)NULL, envp);
	_exit(1);
}

/* The end of the process counts, not of the pipe, which a daemon that it starts may keep. */
static const char *run(const char *command, char **envp, char line[static LONGEST_KEY + 2])
{
	int ends[2], status = 1;
	if (pipe(ends) < 0)
		return "could not be started";
	AUTO_CLOSE int reader = ends[0], writer = ends[1];
	signal(SIGCHLD, SIG_DFL);
	pid_t child = fork();
	if (child < 0)
		return "could not be started";
	if (!child)
		become(command, envp, writer);
	AUTO_CLOSE int watch = process_watch(child);
	bool late = watch >= 0 && poll(&(struct pollfd){ watch, POLLIN, 0 }, 1, PATIENCE_MS) <= 0;
	if (late || watch < 0)
		kill(-child, SIGKILL);
	waitpid(child, &status, 0);
	if (status || fcntl(reader, F_SETFL, O_NONBLOCK) < 0 ||
	    read(reader, line, LONGEST_KEY + 1) <= 0)
		return late ? "took over 10 s" : status ? "failed" : "printed nothing";
	line[strcspn(line, "\r\n")] = '\0';
	return *line ? NULL : "printed nothing";
}

const char *key_from_command(struct arena *arena, const struct policy *policy,
			     const struct credential_rule *rule)
{
	char *line = arena_alloc(arena, LONGEST_KEY + 2, 1);
	const char *planted = planted_among(arena, policy, rule->command);
	const char *problem =
		planted ? arena_printf(arena, "names %s, which a sandboxed command can change",
				       planted)
			: run(rule->command, environment_for(arena, policy), line);
	if (problem)
		console_warn(arena_printf(arena, "there is no %s, since its command %s: %s",
					  rule->variable, problem, rule->command));
	return problem ? NULL : line;
}
