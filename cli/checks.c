#include "cli/checks.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/files.h"
#include "base/host.h"
#include "broker/proxy/dial.h"
#include "broker/proxy/system.h"
#include "compiler/tree.h"
#include "policy/environment.h"
#include "policy/spelling.h"
#include "runtime/system.h"

enum { LARGEST_LOG = 1 << 20, SHOWN_LINES = 6, SHOWN_BYTES = 300, BACKLOG = 128 };

static const char table[] =
#include "cli/checks_yaml.h"
	;

/* A check gets no other variable of the user's, so no secret can reach its output. */
static const char passed_variables[] =
	"PATH TMPDIR JAVA_HOME RUSTUP_HOME DEVELOPER_DIR PATHEXT "
	"COMSPEC SYSTEMROOT SYSTEMDRIVE WINDIR LOCALAPPDATA TEMP TMP";

struct checks {
	struct arena *arena;
	const struct doctor_report *report;
	const struct node *files, *rows;
	size_t next;
	bool windows;
	const char *scratch;
	const char *stage; /* in it: the latest command's home, project and log */
	unsigned stages;
	socket_fd listener;
	const char *port;
};

/* Case and the kind of slash do not count, and a match is not part of a longer word. */
static const char *replaced(struct arena *arena, const char *text, const char *old, const char *by)
{
	struct text out = { .arena = arena };
	for (const char *at = text; *at;) {
		size_t same = 0;
		while (old[same] && at[same] &&
		       (tolower((unsigned char)at[same]) == tolower((unsigned char)old[same]) ||
			(strchr("/\\", at[same]) && strchr("/\\", old[same]))))
			same++;
		bool found = same && !old[same] && !isalnum((unsigned char)at[same]) &&
			     (at == text || !isalnum((unsigned char)at[-1]));
		text_add_bytes(&out, found ? by : at, found ? strlen(by) : 1);
		at += found ? same : 1;
	}
	return text_string(&out);
}

const char *without_names(struct arena *arena, const char *text)
{
	struct strings names =
		text_split(arena, "TMPDIR TEMP HOME USERPROFILE USER LOGNAME USERNAME", " ");
	const char *home = "";
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i],
			   *value = environment_value(host_environment(arena), name);
		if (!value || !strcmp(value, "/"))
			continue;
		text = replaced(arena, text, value, arena_printf(arena, "<%s>", name));
		if (words_match("HOME USERPROFILE", name, text_equals))
			home = value;
	}
	struct strings parts = text_split(arena, home, "/\\");
	const char *leaf = parts.count ? parts.items[parts.count - 1] : "home";
	return strcmp(leaf, "home") != 0 ? replaced(arena, text, leaf, "<USER>") : text;
}

static const char *field(const struct node *row, const char *name)
{
	const struct node *value = object_get(row, name);
	return value ? value->text : NULL;
}

static bool put(const struct checks *checks, const char *name, const char *content)
{
	struct failure ignored;
	const char *path = path_join(checks->arena, checks->stage, name);
	return folder_make_private(checks->arena, path_folder(checks->arena, path), &ignored) &&
	       file_replace(checks->arena, path, bytes_of(content), &ignored);
}

static char **variables_of(const struct checks *checks)
{
	struct arena *arena = checks->arena;
	const char *program = host_sibling_program(arena, "landstrip");
	struct environment rules = { .deny = text_split(arena, "*", " "),
				     .allow = text_split(arena, passed_variables, " ") };
	strings_add(arena, &rules.set, arena_printf(arena, "HOME=%s/home", checks->stage));
	strings_add(arena, &rules.set, arena_printf(arena, "USERPROFILE=%s/home", checks->stage));
	strings_add(arena, &rules.set, arena_printf(arena, "PORT=%s", checks->port));
	strings_add(arena, &rules.set, arena_printf(arena, "LANDSTRIP=%s", program ? program : ""));
	/* rustup's proxies would look for their toolchains in the scratch home. */
	const char *home = environment_value(host_environment(arena),
					     checks->windows ? "USERPROFILE" : "HOME");
	if (home && !environment_value(host_environment(arena), "RUSTUP_HOME"))
		strings_add(arena, &rules.set, arena_printf(arena, "RUSTUP_HOME=%s/.rustup", home));
	return environment_apply(arena, &rules, host_environment(arena), NULL, checks->windows);
}

/* A command goes in a file, since cmd.exe has no quoting for one on its command line. */
static int run_script(const struct checks *checks, const char *options, const char *command)
{
	struct arena *arena = checks->arena;
	const char *backend = options ? checks->report->backend : NULL;
	const char *line = arena_printf(arena, "run --trap-format text --backend %s %s -- %s",
					backend ? backend : "auto",
					options ? replaced(arena, options, "$PORT", checks->port)
						: "--mode danger-full-access",
					checks->windows ? ".\\check.cmd" : "/bin/sh check.sh");
	struct trial trial = { text_split(arena, line, " \n"), variables_of(checks),
			       path_join(arena, checks->stage, "home/work"),
			       path_join(arena, checks->stage, "log") };
	bool written = checks->windows ? put(checks, "home/work/check.cmd",
					     arena_printf(arena, "@echo off\r\n%s\r\n", command))
				       : put(checks, "home/work/check.sh",
					     arena_printf(arena, "%s\n", command));
	return written ? system_run_trial(arena, &trial) : TRIAL_NOT_STARTED;
}

/* Each command starts from the same files. */
static bool set_stage(struct checks *checks, const struct node *row)
{
	checks->stage = arena_printf(checks->arena, "%s/%u", checks->scratch, checks->stages++);
	for (size_t i = 0; i < checks->files->count; i++)
		if (!put(checks, checks->files->members[i].key->text,
			 checks->files->members[i].value->text))
			return false;
	const char *policy = field(row, "policy"), *setup = field(row, "setup");
	return (!policy || put(checks, "home/work/policy.yaml", policy)) &&
	       (!setup || run_script(checks, NULL, setup) == 0);
}

static void add_log(const struct checks *checks, struct check_result *result)
{
	struct arena *arena = checks->arena;
	struct bytes log;
	if (host_read_file(arena, path_join(arena, checks->stage, "log"), LARGEST_LOG, &log))
		return;
	const char *text = without_names(
		arena, replaced(arena, (const char *)log.data, checks->stage, "<scratch>"));
	struct strings lines = text_split(arena, text, "\r\n");
	/* Some tools give the cause first, and others last. */
	for (size_t i = 0; i < lines.count; i++)
		if (i < SHOWN_LINES / 2 || i + SHOWN_LINES / 2 >= lines.count)
			strings_add(arena, &result->details,
				    arena_printf(arena, "%.*s", SHOWN_BYTES, lines.items[i]));
}

static bool conclude(const struct checks *checks, struct check_result *result, int outcome,
		     const char *what, const char *command)
{
	result->outcome = outcome;
	strings_add(checks->arena, &result->details,
		    arena_printf(checks->arena, "%s: %s", what, command));
	add_log(checks, result);
	return false;
}

/* A failure means something only if the same command works with no sandbox. */
static bool try_command(struct checks *checks, const struct node *row, const char *command,
			bool works, struct check_result *result)
{
	if (!set_stage(checks, row))
		return conclude(checks, result, CHECK_SKIPPED, "cannot be set up",
				field(row, "setup") ? field(row, "setup") : "no file can be made");
	int status = run_script(checks, field(row, "options"), command);
	if (status < 0)
		return conclude(checks, result, CHECK_FAILED,
				status == TRIAL_TIMED_OUT ? "did not end" : "did not start",
				command);
	if (!status && !works)
		return conclude(checks, result, CHECK_FAILED, "was not stopped", command);
	if (!status) {
		const char *after = field(row, "after");
		if (!field(row, "options"))
			add_log(checks, result);
		return !after || run_script(checks, NULL, after) == 0 ||
		       conclude(checks, result, CHECK_FAILED, "failed afterwards", after);
	}
	const char *confined = checks->stage;
	if (!set_stage(checks, row) || run_script(checks, NULL, command) != 0)
		return conclude(checks, result, CHECK_SKIPPED, "fails with no sandbox too",
				command);
	checks->stage = confined;
	return !works || conclude(checks, result, CHECK_FAILED,
				  arena_printf(checks->arena, "exit status %d", status), command);
}

static bool try_commands(struct checks *checks, const struct node *row, bool works,
			 struct check_result *result)
{
	const struct node *commands = object_get(row, works ? "works" : "fails");
	for (size_t i = 0; commands && i < commands->count; i++)
		if (!try_command(checks, row, commands->members[i].value->text, works, result))
			return false;
	return true;
}

bool checks_next(struct checks *checks, struct check_result *result)
{
	const struct node *row;
	do {
		if (checks->next == checks->rows->count)
			return false;
		row = checks->rows->members[checks->next++].value;
	} while (!words_match(field(row, "systems"), checks->report->platform, text_equals));
	*result = (struct check_result){ .name = field(row, "name") };
	const char *tool = field(row, "needs"), *path;
	struct failure ignored;
	if (tool && !system_find_program(checks->arena, tool, &path, &ignored)) {
		result->outcome = CHECK_SKIPPED;
		strings_add(checks->arena, &result->details,
			    arena_printf(checks->arena, "%s is not installed", tool));
	} else if (try_commands(checks, row, true, result)) {
		try_commands(checks, row, false, result);
	}
	return true;
}

/* Stands for a service of the user's. Connections wait in its queue, and none is read. */
static bool listen_on_loopback(struct checks *checks, struct failure *failure)
{
	struct inet_address address = { .bytes = { 127, 0, 0, 1 } };
	if (!sockets_start(failure))
		return false;
	checks->listener = socket(AF_INET, SOCK_STREAM, 0);
	bool listens =
		checks->listener != NO_SOCKET && dial_listen(checks->listener, &address, BACKLOG);
	checks->port = arena_printf(checks->arena, "%u", address.port);
	return listens || fail(failure, CODE_INTERNAL_ERROR,
			       "cannot listen on loopback, as the checks need to");
}

struct checks *checks_open(struct arena *arena, const struct doctor_report *report,
			   struct failure *failure)
{
	struct checks *checks = arena_new(arena, struct checks);
	struct strings warnings = { 0 };
	const struct node *root;
	if (!read_yaml(&(struct report){ arena, failure, &warnings }, "checks.yaml", table, &root))
		return NULL;
	*checks = (struct checks){ .arena = arena,
				   .report = report,
				   .files = object_get(root, "files"),
				   .rows = object_get(root, "checks"),
				   .windows = !strcmp(report->platform, "windows") };
	if (!listen_on_loopback(checks, failure))
		return NULL;
	checks->scratch = system_make_scratch(arena, failure);
	return checks->scratch ? checks : NULL;
}

void checks_close(struct checks *checks)
{
	socket_close(checks->listener);
	system_remove_tree(checks->scratch);
}
