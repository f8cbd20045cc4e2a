/* `landstrip windows`: manages the restricted users, and serves as their runner. */
#include "runtime/windows/win32.h"

#include <shellapi.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "base/console.h"
#include "runtime/windows/installation.h"
#include "targets/windows/path.h"

/* Our elevated copy is run as `windows elevated USER-SID install ...`. */
#define ELEVATED "elevated"
enum { STATUS_OTHER_USER = 3 };

static struct strings after_first(struct strings words)
{
	return (struct strings){ words.items + 1, words.count - 1 };
}

static bool starts_with(struct strings words, const char *word)
{
	return words.count && strcmp(words.items[0], word) == 0;
}

static int print_status(const struct loader *loader)
{
	struct state state;
	struct installation installation;
	if (!state_find(loader, &state) || !installation_load(loader, &state, &installation))
		return COMMAND_FAILED;
	struct health health = installation_health(loader, &installation);
	struct text out = { .arena = loader->arena };
	installation_report(&out, &installation, health);
	if (!print_document(&out, loader->failure))
		return COMMAND_FAILED;
	return health.healthy ? 0 : STATUS_FAILED;
}

static os_error run_elevated(struct arena *arena, const char *arguments, DWORD *status)
{
	SHELLEXECUTEINFOW request = {
		.cbSize = sizeof(request),
		.fMask = SEE_MASK_NOCLOSEPROCESS | SEE_MASK_NOASYNC,
		.lpVerb = L"runas",
		.lpFile = host_widen(arena, winpath_native(arena, win32_own_path(arena))),
		.lpParameters = host_widen(arena, arguments),
		.nShow = SW_HIDE,
	};
	os_error error =
		win32_result(ShellExecuteExW(&request) && request.hProcess &&
			     WaitForSingleObject(request.hProcess, INFINITE) == WAIT_OBJECT_0 &&
			     GetExitCodeProcess(request.hProcess, status));
	win32_close(&request.hProcess);
	return error;
}

static bool elevate(const struct loader *loader, struct strings words)
{
	const char *user;
	if (!loader_find_user(loader, &user))
		return false;
	struct text arguments = { .arena = loader->arena };
	text_printf(&arguments, "windows " ELEVATED " %s", user);
	for (size_t i = 0; i < words.count; i++)
		command_line_add(&arguments, words.items[i]);
	DWORD status = STATUS_FAILED;
	if (!loader_did(loader, run_elevated(loader->arena, arguments.data, &status),
			"get an administrator's rights"))
		return false;
	if (status == STATUS_OTHER_USER)
		return fail_setup(
			loader->failure, loader->mechanism,
			"an installation belongs to the user who makes it, so it cannot be "
			"made or removed with another administrator's password");
	return status == 0 ||
	       fail_setup(loader->failure, loader->mechanism,
			  "%s failed; run it from an elevated prompt to see why", words.items[0]);
}

static bool only_prepares(struct strings words)
{
	return words.count == 2 && starts_with(words, "install") &&
	       starts_with(after_first(words), "--app-container");
}

/* The accounts do not depend on these entries, so a failure here is only a warning. */
static bool prepare_besides(const struct loader *loader, bool present)
{
	if (!win32_prepare_host(loader, present))
		console_warn(loader->failure->message);
	return true;
}

static bool check_words(struct strings words, struct pool_options *options,
			const struct loader *loader)
{
	if (only_prepares(words))
		return true;
	if (starts_with(words, "install"))
		return pool_options_parse(loader->arena, after_first(words), options,
					  loader->failure);
	if (!starts_with(words, "status") && !starts_with(words, "uninstall"))
		return fail(loader->failure, CODE_USAGE_ERROR, "say install, status or uninstall");
	return words.count == 1 || fail(loader->failure, CODE_USAGE_ERROR,
					"unexpected argument '%.200s'", words.items[1]);
}

static int manage(const struct loader *loader, struct strings words, bool may_elevate)
{
	struct pool_options options = { 0 };
	if (!check_words(words, &options, loader))
		return COMMAND_FAILED;
	bool done = true;
	if (!starts_with(words, "status") && may_elevate && !win32_is_elevated())
		done = elevate(loader, words);
	else if (only_prepares(words))
		done = win32_prepare_host(loader, true);
	else if (starts_with(words, "install"))
		done = installation_set(loader, &options) && prepare_besides(loader, true);
	else if (starts_with(words, "uninstall"))
		done = installation_set(loader, NULL) && prepare_besides(loader, false);
	if (!done)
		return COMMAND_FAILED;
	/* Our elevated copy has nowhere to print; the first one reports. */
	return may_elevate ? print_status(loader) : 0;
}

/* Passwords are sealed for whoever installs, so that must be the user who asked. */
static int manage_for(const struct loader *loader, struct strings words)
{
	const char *user;
	if (!loader_find_user(loader, &user))
		return COMMAND_FAILED;
	return starts_with(words, user) ? manage(loader, after_first(words), false)
					: STATUS_OTHER_USER;
}

int command_windows(const struct invocation *invocation, struct failure *failure)
{
	const struct loader loader = { invocation->arena,
				       windows_mechanism(TARGET_WINDOWS_RESTRICTED_USER), failure };
	struct strings words = invocation->operands;
	uint32_t status;
	if (starts_with(words, "runner")) {
		if (win32_runner_main(loader.arena, &status, failure))
			exit((int)status);
		return COMMAND_FAILED;
	}
	if (starts_with(words, "probe"))
		return win32_probe(loader.arena, after_first(words));
	if (starts_with(words, ELEVATED))
		return manage_for(&loader, after_first(words));
	return manage(&loader, words, true);
}
