/* runtime/launch.h for Windows. */
#include "runtime/windows/win32.h"

#include <errno.h>
#include <shlobj.h>
#include <stdlib.h>

#include "runtime/backend.h"
#include "runtime/system.h"
#include "runtime/windows/child.h"
#include "runtime/windows/installation.h"
#include "targets/windows/path.h"

static const char *variable(struct arena *arena, const char *name)
{
	const wchar_t *value = _wgetenv(host_widen(arena, name));
	return value ? host_narrow(arena, value) : NULL;
}

enum target_id system_target(void)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct failure ignored;
	const struct loader loader = { &arena, "", &ignored };
	return installation_exists(&loader) ? TARGET_WINDOWS_RESTRICTED_USER : TARGET_WINDOWS;
}

bool system_place(struct arena *arena, struct place *place, struct failure *failure)
{
	const char *profile = variable(arena, "USERPROFILE");
	const char *home = winpath_from_native(arena, profile ? profile : "");
	*place = (struct place){ .cwd = win32_full_path(arena, "."),
				 .home = winpath_has_drive(home) ? home : NULL,
				 .windows = true,
				 .fold_case = true,
				 .variable = variable,
				 .look = os_look,
				 .list = list_path };
	return winpath_has_drive(place->cwd) ||
	       fail(failure, CODE_POLICY_IO_FAILED,
		    "the starting directory %s is not on a local drive; change to one that is",
		    place->cwd);
}

struct strings system_folder_names(struct arena *arena, const char *path)
{
	struct listing listing = { 0 };
	struct strings names = { 0 };
	list_path(arena, path, &listing);
	for (size_t i = 0; i < listing.count; i++)
		strings_add(arena, &names, listing.items[i].name);
	return names;
}

void system_remove_tree(const char *path)
{
	os_remove_tree(path);
}

bool system_find_program(struct arena *arena, const char *name, const char **path,
			 struct failure *failure)
{
	struct strings candidates = program_candidates(arena, name, variable(arena, "PATH"),
						       variable(arena, "PATHEXT"));
	for (size_t i = 0; i < candidates.count; i++) {
		*path = win32_full_path(arena, candidates.items[i]);
		DWORD attributes = GetFileAttributesW(win32_path(arena, *path));
		if (attributes != INVALID_FILE_ATTRIBUTES &&
		    !(attributes & FILE_ATTRIBUTE_DIRECTORY))
			return true;
	}
	return fail_launch(failure, name, ENOENT);
}

bool system_attached_policy(struct arena *arena, const char *program, struct bytes *policy,
			    struct failure *failure)
{
	const char *stream = arena_printf(arena, "%s:landstrip.policy", program);
	os_error error = os_load_file(arena, stream, policy);
	if (error == OS_OK)
		return true;
	*policy = (struct bytes){ 0 };
	/* A filesystem without streams finds the name invalid. */
	return error == OS_MISSING || error == ERROR_INVALID_NAME || error == ERROR_NOT_SUPPORTED ||
	       fail(failure, CODE_POLICY_IO_FAILED, "cannot read the policy attached to %s: %s",
		    program, os_explain(arena, error));
}

/* Not %ComSpec%, nor a search: this one parses the quoting that we write. */
static bool find_shell(struct arena *arena, const char **shell, struct failure *failure)
{
	const char *system;
	if (win32_known_folder(arena, CSIDL_SYSTEM, &system) != OS_OK)
		return fail(failure, CODE_INTERNAL_ERROR, "cannot find the system folder");
	*shell = winpath_join(arena, system, "cmd.exe");
	return true;
}

bool win32_surroundings(struct arena *arena, struct surroundings *surroundings,
			struct failure *failure)
{
	if (!system_place(arena, &surroundings->place, failure))
		return false;
	wchar_t *temp = arena_array(arena, wchar_t, LONGEST_PATH);
	GetTempPathW(LONGEST_PATH, temp);
	const char *spelled = winpath_from_native(arena, host_narrow(arena, temp));
	surroundings->temp = place_resolve(arena, &surroundings->place, spelled);
	if (!winpath_has_drive(spelled) || !surroundings->temp)
		return fail(failure, CODE_POLICY_IO_FAILED,
			    "the temp folder %s is not on a local drive; set TMP to one that is",
			    spelled);
	return find_shell(arena, &surroundings->shell, failure);
}

/*
 * A run binds and plans for itself, so it is entered with no plan: the plan depends on a temp
 * folder, which may be made only under the run's lock and after a note in its journal.
 */
static void enter_run(struct arena *arena, const struct launch *launch,
		      const struct emission *emission, struct failure *failure)
{
	(void)emission;
	struct surroundings surroundings;
	uint32_t status;
	if (win32_surroundings(arena, &surroundings, failure) &&
	    run_confined(arena, launch, &surroundings, &status, failure))
		exit((int)status);
}

const struct backend system_backends[] = {
	{ "appContainer", TARGET_WINDOWS, &acl_emitter, enter_run, NULL, 0 },
	{ "restrictedUser", TARGET_WINDOWS_RESTRICTED_USER, &acl_emitter, enter_run, NULL, 0 },
	{ "writeRestrictedToken", TARGET_WINDOWS_WRITE_RESTRICTED, &acl_emitter, enter_run, NULL,
	  0 },
	{ 0 },
};

void system_launch(struct arena *arena, const struct launch *launch, struct failure *failure)
{
	struct emission emission;
	const struct backend *backend = backend_for_launch(arena, launch, &emission, failure);
	if (backend)
		backend->enter(arena, launch, &emission, failure);
}

void system_launch_unconfined(struct arena *arena, const struct launch *launch,
			      struct failure *failure)
{
	const struct loader loader = { arena, "none", failure };
	struct child_request request = { .inherit = launch->options.inherit,
					 .inherit_count = launch->options.inherit_count };
	for (char **entry = launch->envp; *entry; entry++)
		strings_add(arena, &request.environment, *entry);
	const char *shell = NULL;
	struct windows_child child = { 0 };
	uint32_t status;
	if (find_shell(arena, &shell, failure) &&
	    command_line_make(arena, launch->program, launch->argv + 1, shell, &request.line,
			      failure) &&
	    child_spawn(&loader, &request, &child) && child_resume(&loader, &child) &&
	    child_wait(&loader, &child, &status))
		exit((int)status);
}
